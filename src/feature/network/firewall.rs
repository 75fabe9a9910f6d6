//! The node's firewall: one generated table, and the manifest's raw ones.

use std::collections::BTreeSet;

use ipnet::IpNet;

use super::cluster_ports;
use super::ruleset::{self, Ruleset};
use crate::blueprint::kubelet::Kubelet;
use crate::blueprint::{Builder, File};
use crate::bundle::Family;
use crate::diagnostic::Spanned;
use crate::manifest::{Allow, Firewall, Hosts, PodAccess, Protocol, Role};
use crate::resolve::Node;
use crate::syntax::nft;

pub(super) const UNIT: &str = "firewall";

const FORWARD: &str = "type filter hook forward priority filter";

/// Without these a host loses its replies, its addresses and its neighbours.
const ESSENTIALS: [&str; 6] = [
    "ct state established,related accept",
    "iifname \"lo\" accept",
    "meta l4proto { icmp, ipv6-icmp } accept",
    "meta l4proto igmp accept",
    "meta nfproto ipv4 udp sport 67 udp dport 68 accept comment \"DHCP\"",
    "ip6 daddr fe80::/10 udp dport 546 accept comment \"DHCPv6\"",
];

/// Azure has a second service beside the usual one; the IPv6 addresses are AWS's and GCP's.
const METADATA: [&str; 3] = [
    "meta l4proto { tcp, udp } th dport 53 accept comment \"some clouds serve DNS at the same address\"",
    "ip daddr { 168.63.129.16, 169.254.169.254 } drop",
    "ip6 daddr { fd00:ec2::254, fd20:ce::254 } drop",
];

pub(super) fn is_needed(node: &Node<'_>) -> bool {
    node.settings.firewall.as_ref().is_some_and(|firewall| {
        firewall.drops_inbound()
            || firewall.drops_pod_metadata()
            || firewall.pod_access.is_some()
            || !firewall.tables.is_empty()
            || firewall.api.is_some() && node.cluster.kubernetes.is_some() && node.member.role == Role::ControlPlane
    })
}

pub(super) fn lower(b: &mut Builder<'_>, kubelet: Option<&Kubelet>) {
    let node = b.node;
    let cluster = b.node.cluster;
    let Some(firewall) = node.settings.firewall.as_ref().filter(|_| is_needed(node)) else { return };
    let own =
        Some((ruleset::own_table(cluster, UNIT), chains(node, kubelet, firewall))).filter(|(_, body)| !body.is_empty());
    let raw = firewall.tables.iter().map(|(name, body)| (name.to_string(), body.value.clone()));
    let tables: Vec<(String, String)> = own.into_iter().chain(raw).collect();

    // The unit leaves a note of the tables that it loaded, so that the next load drops those that an update removed.
    let loaded = format!("/run/{}-{UNIT}", cluster.prefix());
    let unload = cluster.node_file("firewall-unload.nft");
    let removals: String = tables.iter().map(|(name, _)| nft::remove_table(name)).collect();
    b.file(unload.clone(), File::new(removals, firewall.span));
    let mut script =
        format!("# Removes the tables of the last load, in the same transaction.\ninclude \"{loaded}/*.nft\"\n");
    script.extend(tables.iter().map(|(name, body)| format!("\n{}", nft::replace_table(name, body))));

    let mut after_load = vec![format!("install -D {unload} {loaded}/unload.nft")];
    if node.system().enforces_selinux {
        // nft may read what is labelled like `/etc`, but not like `/run`. This fails where SELinux is turned off.
        after_load.push(format!("-chcon -R --reference={unload} {loaded}"));
    }
    let unload = format!("nft -f {loaded}/unload.nft");
    ruleset::add(b, Ruleset { name: UNIT, job: "the firewall", script, after_load, unload }, firewall.span);
}

fn chains(node: &Node<'_>, kubelet: Option<&Kubelet>, firewall: &Firewall) -> String {
    let mut chains = String::new();
    if firewall.drops_inbound() {
        let (cluster_rules, from_nodes) =
            kubelet.map(|kubelet| cluster_ports::rules(node, kubelet)).unwrap_or_default();
        let allowed = firewall.allow.iter().flat_map(|(name, allow)| allow_rules(name, allow));
        let rules: Vec<String> = ESSENTIALS.map(String::from).into_iter().chain(cluster_rules).chain(allowed).collect();
        chains += &from_nodes;
        chains += &nft::chain("input", "type filter hook input priority filter", "drop", &rules);
    }
    if let Some((api, kubelet)) = firewall.api.as_ref().zip(kubelet).filter(|_| node.member.role == Role::ControlPlane)
    {
        let rules = cluster_ports::api_rules(node, kubelet, ranges(&api.from));
        chains += &nft::chain("api", "type filter hook input priority filter", "accept", &rules);
    }
    if let Some(access) = &firewall.pod_access {
        chains += &nft::chain("pod-access", FORWARD, "drop", &pod_access_rules(node, access));
    }
    if firewall.drops_pod_metadata() {
        chains += &nft::chain("pod-metadata", FORWARD, "accept", &METADATA.map(String::from));
    }
    chains
}

fn ranges(hosts: &[Spanned<Hosts>]) -> impl Iterator<Item = IpNet> {
    hosts.iter().map(|hosts| hosts.0)
}

/// One rule for each family of sources.
fn allow_rules(name: &str, allow: &Allow) -> Vec<String> {
    let interfaces = allow.interfaces.as_ref().map(|names| {
        format!("iifname {}", nft::set(names.iter().map(|name| nft::string(name)).collect::<BTreeSet<_>>()))
    });
    let protocols: BTreeSet<Protocol> = match &allow.protocols {
        Some(written) => written.iter().map(|protocol| protocol.value).collect(),
        None => allow.ports.iter().map(|_| Protocol::TCP).collect(),
    };
    let ports = allow.ports.as_ref().map(|ports| nft::port_set(ports.iter().map(|ports| ports.value)));
    let service = match (ports, protocols.len()) {
        (None, 0) => None,
        (None, _) => Some(format!("meta l4proto {}", nft::set(protocols))),
        (Some(ports), 1) => Some(format!("{} dport {ports}", nft::set(protocols))),
        (Some(ports), _) => Some(format!("meta l4proto {} th dport {ports}", nft::set(protocols))),
    };
    let sources: Vec<Option<String>> = match &allow.from {
        Some(from) => {
            nft::address_sets(ranges(from)).iter().map(|(ip, set)| Some(format!("{ip} saddr {set}"))).collect()
        }
        None => vec![None],
    };
    let rule = |source: &Option<String>| {
        let tests: String =
            [&interfaces, source, &service].into_iter().flatten().map(|test| format!("{test} ")).collect();
        format!("{tests}accept comment {}", nft::string(name))
    };
    sources.iter().map(rule).collect()
}

fn pod_access_rules(node: &Node<'_>, access: &PodAccess) -> Vec<String> {
    let named: BTreeSet<Family> =
        ranges(&access.open).chain(ranges(&access.outbound_only)).map(|range| Family::of(range.addr())).collect();
    let mut rules = Vec::new();
    for (family, name) in [(Family::Ipv4, "ipv4"), (Family::Ipv6, "ipv6")] {
        if !named.contains(&family) {
            rules.push(format!("meta nfproto {name} accept"));
        }
    }
    rules.push("ct state established,related accept".into());
    // With br_netfilter, what pods on one bridge send each other passes this hook too.
    rules.push("icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept".into());
    let pods = node.cluster.network.iter().flat_map(|network| &network.pods).map(|pods| pods.value);
    let pods = pods.filter(|pods| named.contains(&Family::of(pods.addr())));
    let senders = nft::address_sets(ranges(&access.open).chain(ranges(&access.outbound_only)).chain(pods));
    rules.extend(senders.iter().map(|(ip, set)| format!("{ip} saddr {set} accept")));
    rules.extend(nft::address_sets(ranges(&access.open)).iter().map(|(ip, set)| format!("{ip} daddr {set} accept")));
    rules
}
