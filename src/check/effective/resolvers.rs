//! Whether a node can reach its name servers, and what it fetches.

use std::net::IpAddr;

use super::{FETCH_UNREACHABLE, RESOLVER_IN_CLUSTER_RANGE, settings};
use crate::blueprint::Compiled;
use crate::bundle::Action;
use crate::check::files::{Format, KnownFile};
use crate::diagnostic::{Report, Span, Spanned};
use crate::manifest::Interface;
use crate::profile::FirstBoot;
use crate::resolve::Node;
use crate::source::Tree;

/// Stands for the mirror of a stock image, which lies beyond the gateway.
const SYSTEMS_MIRROR: &str = "http://mirror.invalid";

pub(super) fn check(compiled: &Compiled<'_>, files: &[KnownFile], report: &mut Report) {
    let node = &compiled.node;
    let address = |text: &str, span: Span| Some(Spanned::new(text.parse::<IpAddr>().ok()?, span));
    let interfaces = node.settings.interfaces.values();
    let mut servers: Vec<_> = interfaces.flat_map(|it| &it.dns).map(|it| Spanned::new(it.0, it.span)).collect();
    let in_files = settings(files).filter(|given| given.setting.key == "dns");
    servers.extend(in_files.filter_map(|given| address(&given.setting.value, given.span())));
    let raw = node.settings.cloud_init.iter().filter_map(|raw| raw.0.get_in(["resolv_conf", "nameservers"]));
    servers.extend(raw.flat_map(Tree::items).filter_map(|server| address(server.as_str()?, server.span)));
    in_cluster_ranges(node, &servers, report);

    let has_more =
        files.iter().any(|file| matches!(file.reader.format, Format::Netplan | Format::Networkd | Format::Keyfile));
    let has_resolver = files.iter().any(|file| matches!(file.reader.format, Format::ResolvConf | Format::Resolved));
    if !has_more && !report.has_errors() {
        way_out(compiled, !servers.is_empty() || has_resolver, report);
    }
}

fn in_cluster_ranges(node: &Node<'_>, servers: &[Spanned<IpAddr>], report: &mut Report) {
    let Some(network) = node.cluster.network.as_ref().filter(|network| network.ranges_are_whole) else { return };
    // A subnet that overlaps a range has a rule of its own.
    let is_neighbour = |server: IpAddr| node.settings.interfaces.values().any(|it| it.reaches(server));
    let is_the_clusters =
        |server: IpAddr| server == network.dns_service() || network.node_local_dns.is_some_and(|it| *it == server);
    for server in servers.iter().filter(|server| !is_the_clusters(server.value) && !is_neighbour(server.value)) {
        let mut ranges =
            network.pods.iter().map(|it| ("pod", it)).chain(network.services.iter().map(|it| ("service", it)));
        if let Some((kind, range)) = ranges.find(|(_, range)| range.contains(&server.value)) {
            let message = format!("the name server {server} lies in the {kind} range {range}");
            let help = format!("set `network.{kind}s` to a range that your network does not use");
            report.add(RESOLVER_IN_CLUSTER_RANGE, server.span, message, help).also(range.span, "the range");
        }
    }
}

fn way_out(Compiled { node, blueprint, .. }: &Compiled<'_>, has_name_server: bool, report: &mut Report) {
    let interfaces = &node.settings.interfaces;
    let Some(first) = interfaces.keys().next().filter(|_| !interfaces.values().any(|it| it.uses_dhcp())) else {
        return;
    };
    let has_gateway = interfaces.values().any(|interface| !interface.gateways.is_empty());
    // With Ignition, a card that is not listed asks for DHCP, and may be the way out.
    if !has_gateway && node.system().first_boot == FirstBoot::Ignition {
        return;
    }
    let proxy = node.settings.proxy.as_ref().and_then(|proxy| proxy.https.as_ref().or(proxy.http.as_ref()));
    let knows_names = has_name_server || node.supplies("/etc/hosts") || node.settings.hosts.is_some();
    let lack = |url: &str| match url::Url::parse(proxy.map_or(url, |proxy| proxy.as_marked())).ok()?.host()? {
        url::Host::Domain(_) if !knows_names => Some("name server"),
        // Any other name may well be a neighbour's.
        url::Host::Domain(name) => {
            (!has_gateway && Some(name) == SYSTEMS_MIRROR.strip_prefix("http://")).then_some("gateway")
        }
        url::Host::Ipv4(address) => {
            let address = IpAddr::from(address);
            let leads_there =
                |it: &Interface| it.reaches(address) || it.routes.keys().any(|to| to.0.contains(&address));
            (!has_gateway && !interfaces.values().any(leads_there)).then_some("gateway")
        }
        url::Host::Ipv6(_) => None,
    };
    let has_own_mirror = !node.settings.repositories.is_empty()
        || node.settings.files.keys().any(|path| path.is_under("/etc/apt") || path.is_under("/etc/yum.repos.d"));
    let lacks = blueprint.steps().find_map(|step| match &step.action {
        Action::Fetch(fetch) => fetch.pins.iter().find_map(|pin| lack(&pin.url)).zip(Some(step.span)),
        // What only a feature asks for may be in the image already.
        Action::Packages(_) if !has_own_mirror => {
            let own = node.settings.packages.keys().next().map(|name| name.span);
            lack(SYSTEMS_MIRROR).zip(own)
        }
        _ => None,
    });
    if let Some((what, needed_by)) = lacks {
        let message = format!("the node has no {what}, and so cannot fetch what it needs");
        let help = "add `gateways` and `dns` to the interface that leads out, or use `dhcp: true`";
        report.add(FETCH_UNREACHABLE, first.span, message, help).also(needed_by, "needed for this");
    }
}
