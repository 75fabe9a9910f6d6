//! Firewall settings that would let in too much, or too little.

use super::{has_gaps, tables};
use crate::diagnostic::{Report, Span, Spanned};
use crate::feature::network::cluster_ports::node_addresses;
use crate::feature::network::generated_tables;
use crate::manifest::{Allow, ApiClients, List, Maybe, Role};
use crate::resolve::Node;

crate::diagnostic::codes! {
    FIREWALL_EMPTY = Error "firewall-empty",
        "An `allow` entry or `podAccess` names nothing, or has an empty list. That could mean everything or nothing.";
    FIREWALL_CLUSTER_OPEN = Warning "firewall-cluster-open",
        "`inbound: drop` opens the kubelet, etcd and overlay ports to the cluster's nodes. When some nodes' addresses are \
         unknown, it has to open them to everyone.";
    FIREWALL_NO_PORTS = Error "firewall-no-ports", "An `allow` entry has `ports`, and a protocol that knows none.";
    API_CLOSED = Warning "firewall-api-closed",
        "`firewall.api.from` admits the nodes by their addresses. A node whose address is unknown, or a load balancer, \
         is dropped unless the list holds it.";
    FIREWALL_BLOCKS_SSH = Warning "firewall-blocks-ssh",
        "The node has SSH keys or moves sshd's port, and `inbound: drop` or a chain of its own lets nothing reach that port.";
    NFT_TABLE_TAKEN = Error "nft-table-taken",
        "A raw table replaces the table of its name whenever it is loaded, and this one is generated or holds the rules \
         of kube-proxy or a CNI plugin.";
}

/// iptables keeps its rules in the tables named after its own.
const CLUSTER_TABLES: [&str; 7] =
    ["filter", "nat", "mangle", "raw", "kube-proxy", "cni_hostport", "cni_plugins_masquerade"];

pub(super) fn node(node: &Node<'_>, report: &mut Report) {
    let Some(firewall) = &node.settings.firewall else { return };
    if !has_gaps(report) {
        for (name, allow) in &firewall.allow {
            refuse_empty(allow, name.span, report);
        }
        if let Some(access) =
            firewall.pod_access.as_ref().filter(|it| it.open.is_empty() && it.outbound_only.is_empty())
        {
            report.add(FIREWALL_EMPTY, access.span, "`podAccess` names no range", "add `open` or `outboundOnly`");
        }
        if let Some(inbound) = firewall.inbound.filter(|_| firewall.drops_inbound()) {
            dropping(node, inbound.span, report);
        }
        if let Some(api) = firewall.api.as_ref().filter(|_| node.member.role == Role::ControlPlane) {
            api_clients(node, api, report);
        }
    }
    let own = generated_tables(node.cluster);
    for (name, body) in &firewall.tables {
        let is_of_cluster =
            matches!(name.split_once(' '), Some(("ip" | "ip6", table)) if CLUSTER_TABLES.contains(&table));
        if own.iter().any(|table| *table == *name.value) || (is_of_cluster && node.cluster.kubernetes.is_some()) {
            let message = format!("loading `{name}` would wipe rules that are not yours");
            report.add(NFT_TABLE_TAKEN, name.span, message, "give the table a name of its own, such as `inet site`");
        }
        tables::check(body, report);
    }
}

fn refuse_empty(allow: &Allow, span: Span, report: &mut Report) {
    fn if_empty<T>(list: &Maybe<List<T>>) -> Option<Span> {
        list.as_ref().filter(|list| list.is_empty()).map(|list| list.span)
    }
    let lists =
        [if_empty(&allow.ports), if_empty(&allow.protocols), if_empty(&allow.from), if_empty(&allow.interfaces)];
    for span in lists.into_iter().flatten() {
        report.add(FIREWALL_EMPTY, span, "this list is empty", "fill it, or leave the key out to allow any");
    }
    let portless = allow.protocols.iter().flat_map(|list| list.iter()).find(|protocol| !protocol.has_ports());
    if let Some(protocol) = portless.filter(|_| allow.ports.is_some()) {
        report.add(FIREWALL_NO_PORTS, protocol.span, "this protocol has no ports", "give it an entry of its own");
    }
    if allow.ports.is_none() && allow.from.is_none() && allow.interfaces.is_none() && portless.is_none() {
        report.add(FIREWALL_EMPTY, span, "this entry would allow everything", "add `ports`, `from` or `interfaces`");
    }
}

fn api_clients(node: &Node<'_>, api: &Spanned<ApiClients>, report: &mut Report) {
    let cluster = node.cluster;
    let Some((kubernetes, network)) = cluster.kubernetes.as_ref().zip(cluster.network.as_ref()) else { return };
    if node_addresses(cluster, network).is_none() && cluster.members.len() > 1 {
        let message = "some nodes' addresses are unknown, so they could not join unless this list holds them";
        report.add(
            API_CLOSED,
            api.span,
            message,
            "say where the nodes are with `network.nodeRanges`, in each pod family",
        );
    }
    let Some((balancer, span)) = kubernetes.endpoint.as_ref().and_then(|it| Some((it.address()?, it.span))) else {
        return;
    };
    let ranges = api.from.iter().map(|hosts| hosts.0).chain(network.node_ranges.iter().map(|range| range.value));
    let held = cluster.nodes().flat_map(|member| member.fixed_addresses()).map(|address| address.value);
    let held = held.chain(kubernetes.virtual_ip.iter().map(|it| it.address.0)).map(ipnet::IpNet::from);
    if !balancer.is_loopback() && !ranges.chain(held).any(|range| range.contains(&balancer)) {
        let help = "add the addresses that it sends from; waive this if it keeps its clients' addresses";
        let message = format!("the load balancer at {balancer} is not admitted");
        report.add(API_CLOSED, api.span, message, help).also(span, "the endpoint");
    }
}

fn dropping(node: &Node<'_>, span: Span, report: &mut Report) {
    if node.cluster.network.as_ref().is_some_and(|network| node_addresses(node.cluster, network).is_none()) {
        let message = "some nodes' addresses are unknown, so the ports between nodes stay open to everyone";
        report.add(
            FIREWALL_CLUSTER_OPEN,
            span,
            message,
            "say where the nodes are with `network.nodeRanges`, in each pod family",
        );
    }
}
