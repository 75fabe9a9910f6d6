//! Raw k3s settings that are well formed, and still wrong for this release, this node or this network.

use std::net::IpAddr;

use super::table::{ARRIVALS, FLAGS};
use crate::bundle::file_name;
use crate::diagnostic::{Report, Span, suggest};
use crate::distribution::rules::{SETTING_IGNORED, SETTING_REFUSED};
use crate::manifest::Role;
use crate::profile::Version;
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::source::Tree;
use crate::source::shape::{flag, shown_key};

const COMPONENTS: [&str; 6] = ["coredns", "servicelb", "traefik", "local-storage", "metrics-server", "runtimes"];
/// `disable` also takes the name of any file of k3s's own manifests.
const MANIFESTS: &str = "ccm rolebindings aggregated-metrics-reader auth-delegator auth-reader metrics-apiservice \
    metrics-server-deployment metrics-server-service resource-reader gateway-api-crd";

/// A server skips a key that it lacks, and an agent exits.
fn report_missing(node: &Node<'_>, span: Span, cause: &str, help: String, report: &mut Report) {
    match node.member.role {
        Role::Worker => report.add(SETTING_REFUSED, span, format!("{cause}, and an agent exits on that"), help),
        Role::ControlPlane => report.add(SETTING_IGNORED, span, format!("{cause}, and a server skips it"), help),
    };
}

/// For a file, whose keys have not been read against the table.
pub fn check_names(node: &Node<'_>, file: &Tree, report: &mut Report) {
    let role = node.member.role;
    for entry in file.entries().iter().take(200) {
        let key = entry.key.as_str().unwrap_or_default().trim_end_matches('+');
        // Flags also have names of one letter.
        if key.len() > 1 && !FLAGS.names(role).any(|name| name == key) {
            let cause = format!("k3s {} has no setting {}", FLAGS.command(role), shown_key(key));
            report_missing(
                node,
                entry.key.span,
                &cause,
                suggest(key, FLAGS.names(role), "remove it for this role"),
                report,
            );
        }
    }
}

/// k3s adds a flag to every maintained branch in the same month. A minor version comes every four months and a patch
/// every month, so this counts months across branches.
fn month(minor: u32, patch: u32) -> u32 {
    minor.saturating_mul(4).saturating_add(patch)
}

fn lacks(version: &Version, (minor, patch): (u32, u32)) -> bool {
    const MAINTAINED: u32 = 3;
    version.minor <= minor
        && (month(version.minor, version.patch) < month(minor, patch) || version.minor + MAINTAINED < minor)
}

pub fn check(node: &Node<'_>, kubernetes: &Kubernetes, raw: &Tree, report: &mut Report) {
    let version = &kubernetes.version;
    let is_server = node.member.role == Role::ControlPlane;
    for entry in raw.entries().iter().filter(|entry| !entry.value.is_null()) {
        let key = entry.key.as_str().unwrap_or_default().trim_end_matches('+');
        let is_it = |name: &str| name == key || !is_server && name.strip_prefix("agent:") == Some(key);
        let arrival = ARRIVALS
            .iter()
            .rfind(|(names, _)| names.split(' ').any(is_it) && FLAGS.names(node.member.role).any(|it| it == key));
        if let Some((_, (minor, patch))) = arrival.filter(|(_, arrival)| lacks(version, *arrival)) {
            let help = format!("remove it, or use a release of k3s that came after 1.{minor}.{patch}");
            report_missing(node, entry.key.span, &format!("k3s {version} has no setting `{key}`"), help, report);
        }
    }
    if !is_server {
        return;
    }
    let is_on = |name: &str| raw.get(name).filter(|switch| switch.as_str().and_then(flag) == Some(true));
    let is_set = |name: &str| raw.get(name).is_some_and(|value| !value.is_null());
    if is_set("datastore-endpoint") {
        for switch in ["disable-etcd", "disable-apiserver"].into_iter().filter_map(is_on) {
            report.add(SETTING_REFUSED, switch.span, "k3s exits on this beside `datastore-endpoint`", "remove it");
        }
    } else if let Some(switch) =
        is_on("disable-etcd").filter(|_| kubernetes.is_founder(node.member) && !kubernetes.founded && !is_set("server"))
    {
        let help = "give `init: true` to a control plane that runs etcd";
        report.add(SETTING_REFUSED, switch.span, "a founder without etcd has no server to join, and exits", help);
    }
    disabled_components(node, raw, report);
    if !words(raw, "disable").any(|(name, _)| name == "coredns") && !is_set("service-cidr") {
        cluster_dns(node, raw, report);
    }
}

/// The items of a list, each of which may hold several with commas between them.
fn words<'a>(raw: &'a Tree, key: &'a str) -> impl Iterator<Item = (&'a str, Span)> {
    let entries =
        raw.entries().iter().filter(move |entry| entry.key.as_str().is_some_and(|it| it.trim_end_matches('+') == key));
    let items = entries.flat_map(|entry| entry.value.items());
    let words =
        items.flat_map(|item| item.as_str().unwrap_or_default().split(',').map(|word| (word.trim(), item.span)));
    words.filter(|(word, _)| !word.is_empty() && !word.contains(crate::syntax::MARK))
}

fn disabled_components(node: &Node<'_>, raw: &Tree, report: &mut Report) {
    let is_own_file =
        |name: &str| node.settings.files.keys().any(|path| file_name(path).split('.').next() == Some(name));
    let is_known =
        |name: &str| COMPONENTS.into_iter().chain(MANIFESTS.split(' ')).any(|it| it == name) || is_own_file(name);
    for (name, span) in words(raw, "disable").filter(|(name, _)| !is_known(name)) {
        let switch = format!("disable-{name}");
        let help = match FLAGS.names(Role::ControlPlane).any(|flag| flag == switch) {
            true => format!("write `{switch}: true`"),
            false if name == "flannel" => "set `network.cni`".to_owned(),
            false => suggest(name, COMPONENTS, ""),
        };
        report.add(
            SETTING_IGNORED,
            span,
            format!("k3s has no component {}, so this turns nothing off", shown_key(name)),
            help,
        );
    }
}

fn cluster_dns(node: &Node<'_>, raw: &Tree, report: &mut Report) {
    let Some(network) = node.cluster.network.as_ref().filter(|network| network.ranges_are_whole) else { return };
    for (text, span) in words(raw, "cluster-dns") {
        if text.parse::<IpAddr>().is_ok_and(|address| !network.services.iter().any(|range| range.contains(&address))) {
            let message =
                format!("CoreDNS's Service cannot have the address {text}, which is outside the service range");
            let help = format!(
                "remove it, or write {}; for a cache on each node, use `network.nodeLocalDns`",
                network.dns_service()
            );
            report.add(SETTING_REFUSED, span, message, help).also(network.services[0].span, "the range");
        }
    }
}
