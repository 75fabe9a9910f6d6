//! The files of netplan, systemd-networkd, NetworkManager and the resolvers. Each gives its name servers as `dns`.

use std::net::IpAddr;
use std::sync::LazyLock;

use super::{Format, Parse, Setting, data};
use crate::diagnostic::Span;
use crate::source::shape::{Shape, is_range};
use crate::source::{Entry, Tree, Value};

static NETPLAN: LazyLock<Shape> = LazyLock::new(|| Shape::known(include_str!("shapes/netplan.yaml")));
static NETWORKD: LazyLock<Shape> = LazyLock::new(|| Shape::known(include_str!("shapes/networkd.yaml")));
static KEYFILE: LazyLock<Shape> = LazyLock::new(|| Shape::known(include_str!("shapes/keyfile.yaml")));

fn name_servers(parse: &mut Parse<'_>, list: &str, span: Span) {
    let servers = list.split([' ', ';', ',']).filter(|word| !word.is_empty());
    parse.out.settings.extend(servers.map(|server| Setting { key: "dns".into(), value: server.into(), span }));
}

/// The values of a key in each section of a name.
fn values<'t>(file: &'t Tree, section: &'t str, key: &'t str) -> impl Iterator<Item = (&'t str, Span)> {
    let all = |tree: &'t Tree, name: &'t str| tree.entries().iter().filter(move |it| it.key.as_str() == Some(name));
    let entries = all(file, section).flat_map(move |section| all(&section.value, key));
    entries.filter_map(|entry| Some((entry.value.as_str()?, entry.value.span)))
}

pub fn netplan(parse: &mut Parse<'_>) {
    let Some(document) = data::yaml(parse).into_iter().flatten().next() else { return };
    parse.compare(&document, &NETPLAN, parse.code, false);
    let kinds = document.get("network").into_iter().flat_map(Tree::entries);
    for device in kinds.flat_map(|kind| kind.value.entries()).map(|entry| &entry.value) {
        for server in device.get_in(["nameservers", "addresses"]).into_iter().flat_map(Tree::items) {
            name_servers(parse, server.as_str().unwrap_or_default(), server.span);
        }
        for route in device.get("routes").into_iter().flat_map(Tree::items).filter(|it| !it.entries().is_empty()) {
            match route.get("to") {
                None => parse.add(parse.code, route.span, "a route needs `to`", "add `to: default`, or a range"),
                Some(to) if to.as_str().is_some_and(|to| to != "default" && !is_range(to)) => {
                    parse.add(
                        parse.code,
                        to.span,
                        "netplan cannot read where this route leads",
                        "write `default`, or a range",
                    );
                }
                _ => {}
            }
        }
    }
}

/// Sections of `key=value` lines, as a map in which a name may come several times. An empty value is `null`.
fn ini<'a>(parse: &mut Parse<'a>, is_systemds: bool) -> Tree {
    let mut sections: Vec<(Tree, Vec<Entry>)> = Vec::new();
    let read = |parse: &mut Parse<'a>, line: &'a str| {
        let text = |piece: &str| Tree::text(piece, parse.span(piece));
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return sections.push((text(name), Vec::new()));
        }
        match (line.split_once('='), sections.last_mut()) {
            (Some((key, value)), Some((_, entries))) => {
                let value = value.trim_ascii();
                let value = if value.is_empty() { Tree::new(Value::Null, parse.span(value)) } else { text(value) };
                entries.push(Entry { key: text(key.trim_ascii()), value });
            }
            (Some(_), None) => {
                parse.fault(line, "this line stands before the first section", "put it under its `[section]`")
            }
            (None, _) => {
                parse.fault(line, "this is neither `[section]` nor `key=value`", "correct it, or start it with `#`")
            }
        }
    };
    if is_systemds {
        parse.each_joined_line(&['#', ';'], read);
    } else {
        parse.each_line(&['#'], read);
    }
    let is_free = |name: &Tree| name.as_str().is_some_and(|name| name.starts_with("X-"));
    let sections = sections.into_iter().filter(|(name, _)| !is_free(name));
    let entries = sections.map(|(key, entries)| Entry { value: Tree::new(Value::Map(entries.into()), key.span), key });
    Tree::new(Value::Map(entries.collect()), Span::default())
}

pub fn networkd(parse: &mut Parse<'_>, format: Format) {
    let file = ini(parse, true);
    parse.compare(&file, &NETWORKD, parse.code, false);
    for (list, span) in values(&file, "Network", "DNS") {
        name_servers(parse, list, span);
    }
    for (gateway, span) in values(&file, "Network", "Gateway").chain(values(&file, "Route", "Gateway")) {
        if !gateway.starts_with('_') && gateway.parse::<IpAddr>().is_err() {
            parse.add(parse.code, span, "a gateway is one address", "write it with no prefix length and no comment");
        }
    }
    // An empty file masks another, and a misspelt name has been reported.
    let Some(first) = file.entries().first().filter(|_| parse.out.findings.sorted().is_empty()) else { return };
    let lacks = |key: &&str| values(&file, "NetDev", key).next().is_none();
    if format == Format::Networkd && file.get("Match").is_none_or(|section| section.entries().is_empty()) {
        let help = "add `[Match]` with `Name=`, which may be `*`";
        parse.add(parse.code, first.key.span, "systemd-networkd skips a file that matches nothing", help);
    } else if let Some(key) = ["Name", "Kind"].into_iter().find(lacks).filter(|_| format == Format::Netdev) {
        let message = format!("systemd-networkd skips a device that has no `{key}=`");
        parse.add(parse.code, first.key.span, message, "add it under `[NetDev]`");
    }
}

pub fn keyfile(parse: &mut Parse<'_>) {
    let file = ini(parse, false);
    parse.compare(&file, &KEYFILE, parse.code, false);
    for family in ["ipv4", "ipv6"] {
        for (list, span) in values(&file, family, "dns") {
            name_servers(parse, list, span);
        }
        let entries = file.get(family).into_iter().flat_map(Tree::entries);
        let is_address =
            |key: &str| ["address", "addresses"].contains(&key.trim_end_matches(|c: char| c.is_ascii_digit()));
        let addresses: Vec<_> = entries.filter(|entry| entry.key.as_str().is_some_and(is_address)).collect();
        for Entry { value, .. } in &addresses {
            if value.as_str().and_then(|text| text.split([',', ';']).next()).is_some_and(|it| !is_range(it.trim())) {
                parse.add(
                    parse.code,
                    value.span,
                    "NetworkManager cannot read this address",
                    "write it as 192.0.2.10/24",
                );
            }
        }
        if let Some((_, span)) =
            values(&file, family, "method").find(|(method, _)| *method == "manual" && addresses.is_empty())
        {
            parse.add(parse.code, span, "NetworkManager skips a manual profile that has no address", "add `address1=`");
        }
    }
    // A section such as `[ethernet]` tells the type too.
    let is_general = |entry: &Entry| matches!(entry.key.as_str(), Some("connection" | "ipv4" | "ipv6" | "proxy"));
    let has_type = values(&file, "connection", "type").next().is_some() || !file.entries().iter().all(is_general);
    if let Some(first) = file.entries().first().filter(|_| !has_type) {
        let help = "add `type=` under `[connection]`";
        parse.add(parse.code, first.key.span, "NetworkManager skips a profile that has no type", help);
    }
}

pub fn resolved(parse: &mut Parse<'_>) {
    let file = ini(parse, true);
    // A server that answers for some domains alone may well be one of the cluster's own.
    let is_for_all = values(&file, "Resolve", "Domains").all(|(domains, _)| !domains.contains('~') || domains == "~.");
    for (list, span) in values(&file, "Resolve", "DNS").filter(|_| is_for_all) {
        name_servers(parse, list, span);
    }
    for section in file.entries().iter().filter(|entry| entry.key.as_str() != Some("Resolve")) {
        parse.add(parse.code, section.key.span, "systemd-resolved has no such section", "write `[Resolve]`");
    }
}

pub fn resolv_conf(parse: &mut Parse<'_>) {
    parse.each_line(&['#', ';'], |parse, line| {
        let mut words = line.split_ascii_whitespace();
        let (Some("nameserver"), Some(server)) = (words.next(), words.next()) else { return };
        parse.set(server, "dns", server);
        if server.split(['%', '#', ';']).next().is_some_and(|address| address.parse::<IpAddr>().is_err()) {
            parse.fault(server, "a name server is one IP address", "give each a `nameserver` line of its own");
        }
    });
}
