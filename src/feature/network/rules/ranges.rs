//! The cluster's ranges, and the nodes' addresses.

use std::collections::HashMap;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::bundle::{Family, is_unicast};
use crate::diagnostic::{Report, Spanned};
use crate::resolve::Cluster;
use crate::resolve::network::{MOST_RANGE_BITS, Network, RANGE_TOO_SMALL};

crate::diagnostic::codes! {
    ADDRESS_TWICE = Error "address-twice", "Two nodes have one address, or a node lists an address twice.";
    ADDRESS_UNUSABLE = Error "address-unusable",
        "No machine can have this address, or a Kubernetes node has two of one family, which the kubelet refuses.";
    RANGE_FAMILIES = Error "range-families",
        "Kubernetes takes one range of each family, and needs the same families, in the same order, for pods and \
         services.";
    RANGE_OVERLAP = Error "range-overlap", "Two of the pod, service and node ranges overlap, so an address has two meanings.";
    RANGE_RESERVED = Error "range-reserved",
        "A pod or service range covers loopback, link-local, multicast or other addresses that cannot be routed.";
    RANGE_TOO_LARGE = Error "range-too-large",
        "The API server refuses a service range of over 20 host bits, and the controller manager refuses to divide a pod \
         range into more than 65,536 parts.";
    RANGE_HOLDS_NODE = Error "range-holds-node",
        "A node's address, the API's endpoint or the node-local DNS address lies in the pod or service range. Traffic for \
         it would go to a pod, or be dropped by kube-proxy.";
}

const RESERVED: [(&str, &str); 9] = [
    ("0.0.0.0/8", "unspecified"),
    ("127.0.0.0/8", "loopback"),
    ("169.254.0.0/16", "link-local"),
    ("224.0.0.0/4", "multicast"),
    ("255.255.255.255/32", "broadcast"),
    ("::/127", "loopback"),
    ("::ffff:0:0/96", "IPv4-mapped"),
    ("fe80::/10", "link-local"),
    ("ff00::/8", "multicast"),
];

fn overlap(a: &IpNet, b: &IpNet) -> bool {
    a.contains(b) || b.contains(a)
}

fn host_bits(range: &IpNet) -> u8 {
    range.max_prefix_len() - range.prefix_len()
}

fn family(range: &Spanned<IpNet>) -> Family {
    Family::of(range.addr())
}

/// Plain hosts too.
pub(super) fn addresses(cluster: &Cluster, report: &mut Report) {
    let mut seen = HashMap::new();
    for member in &cluster.members {
        let addresses = member.fixed_addresses();
        for (index, address) in addresses.iter().enumerate() {
            let is_of_family = |other: &Spanned<IpAddr>| other.is_ipv4() == address.is_ipv4();
            if !is_unicast(**address) {
                report.add(
                    ADDRESS_UNUSABLE,
                    address.span,
                    format!("no machine can have {address}"),
                    "give the node's own address",
                );
            } else if let Some((other, span)) = seen.insert(address.value, (&member.name, address.span)) {
                // An address in a shared layer has one place for all its nodes, and is one mistake.
                let holder = if span == address.span { "another node".to_owned() } else { format!("`{other}`") };
                let message = format!("{address} is already the address of {holder}");
                report
                    .add(ADDRESS_TWICE, address.span, message, "give each node its own address")
                    .also(span, "the other");
            } else if cluster.network.is_some() && addresses[..index].iter().any(is_of_family) {
                let help = "keep the one that other nodes should use; further ones belong in `interfaces`";
                report.add(ADDRESS_UNUSABLE, address.span, "the node has two addresses of one family", help);
            }
        }
    }
}

pub(super) fn cluster(cluster: &Cluster, network: &Network, report: &mut Report) {
    if let Some(address) = network.node_local_dns.filter(|address| !is_unicast(**address) || address.is_loopback()) {
        let help = "use a link-local address such as 169.254.20.10";
        report.add(ADDRESS_UNUSABLE, address.span, format!("a pod cannot reach its node at {address}"), help);
    }
    if !network.ranges_are_whole || !families_agree(network, report) || !are_routable(network, report) {
        return;
    }
    overlaps(network, report);
    for services in &network.services {
        service_size(services, report);
    }
    for pods in &network.pods {
        pod_size(cluster, network, pods, report);
    }
    held_addresses(cluster, network, report);
}

fn families_agree(network: &Network, report: &mut Report) -> bool {
    let mut are_single = true;
    for ranges in [&network.pods, &network.services, &network.node_ranges] {
        let is_repeat = |at: &usize| ranges[..*at].iter().any(|earlier| family(earlier) == family(&ranges[*at]));
        if let Some(at) = (0..ranges.len()).find(is_repeat) {
            let message = format!("{} is a second range of its family", ranges[at]);
            report.add(RANGE_FAMILIES, ranges[at].span, message, "keep one IPv4 and one IPv6 range at most");
            are_single = false;
        }
    }
    if !are_single {
        return false;
    }
    let lone = |ranges: &[Spanned<IpNet>], others: &[Spanned<IpNet>]| {
        ranges.iter().copied().find(|range| others.iter().all(|other| family(other) != family(range)))
    };
    let pods = &network.pods;
    let services = &network.services;
    let (range, other, message, help) = if let Some(range) = lone(services, pods) {
        (range, pods[0], "pods have no range of this family", "add one to `network.pods`, or remove this one")
    } else if let Some(range) = lone(pods, services) {
        let help = "add one to `network.services` (`ula` gives an IPv6 one), or remove this one";
        (range, services[0], "services have no range of this family", help)
    } else if family(&pods[0]) != family(&services[0]) {
        (services[0], pods[0], "services and pods have different primary families", "list the families in one order")
    } else {
        return true;
    };
    report.add(RANGE_FAMILIES, range.span, message, help).also(other.span, "the other ranges");
    false
}

fn are_routable(network: &Network, report: &mut Report) -> bool {
    let mut are_routable = true;
    for range in network.pods.iter().chain(&network.services) {
        let is_covered =
            |(reserved, _): &(&str, &str)| reserved.parse().is_ok_and(|reserved| overlap(range, &reserved));
        if let Some((reserved, kind)) = RESERVED.into_iter().find(is_covered) {
            let message = format!("{range} overlaps the {kind} addresses {reserved}");
            report.add(
                RANGE_RESERVED,
                range.span,
                message,
                "use a private range, such as a part of 10.0.0.0/8 or fd00::/8",
            );
            are_routable = false;
        }
    }
    are_routable
}

fn overlaps(network: &Network, report: &mut Report) {
    let kinds = [("pod", &network.pods), ("service", &network.services), ("node", &network.node_ranges)];
    let all: Vec<_> = kinds.iter().flat_map(|(kind, ranges)| ranges.iter().map(move |range| (kind, range))).collect();
    for (at, (kind, range)) in all.iter().enumerate() {
        for (other_kind, other) in all[..at].iter().filter(|(_, other)| overlap(range, other)) {
            let message = format!("the {kind} range {range} overlaps the {other_kind} range {other}");
            let help = "choose separate ranges, such as 10.244.0.0/16 for pods and 10.96.0.0/12 for services";
            // A default has no line of its own.
            let (here, there) = if range.span == network.span { (other, range) } else { (range, other) };
            report.add(RANGE_OVERLAP, here.span, message, help).also(there.span, "the other range");
        }
    }
}

fn service_size(services: &Spanned<IpNet>, report: &mut Report) {
    let bits = services.max_prefix_len();
    if host_bits(services) < 4 {
        let message = format!("{services} has no tenth address for the cluster's DNS service");
        report
            .add(RANGE_TOO_SMALL, services.span, message, format!("use a /{} or a shorter prefix", bits - 4))
            .waivable();
    } else if host_bits(services) > 20 {
        let message = format!("{services} is more than Kubernetes takes for services");
        report.add(RANGE_TOO_LARGE, services.span, message, format!("write `{}/{}`", services.addr(), bits - 20));
    }
}

fn pod_size(cluster: &Cluster, network: &Network, pods: &Spanned<IpNet>, report: &mut Report) {
    let prefix = network.node_prefix(pods);
    let longest = pods.max_prefix_len() - 2;
    let (code, message, help) = match prefix.checked_sub(pods.prefix_len()) {
        _ if *prefix > longest => {
            let message = format!("a /{prefix} has no room for a gateway and a pod");
            (RANGE_TOO_SMALL, message, format!("set `network.nodePrefix` to {longest} or less"))
        }
        None => {
            let message = format!("{pods} is smaller than the /{prefix} that each node gets");
            (RANGE_TOO_SMALL, message, "widen `network.pods`, or give each node less with `network.nodePrefix`".into())
        }
        Some(_) if !network.hands_out_ranges || network.made_elsewhere => return,
        Some(bits) if bits > MOST_RANGE_BITS => {
            let message = format!("the cluster cannot divide {pods} into /{prefix} ranges");
            (
                RANGE_TOO_LARGE,
                message,
                format!("use a /{} for pods, or a shorter `network.nodePrefix`", *prefix - MOST_RANGE_BITS),
            )
        }
        // An elastic pool counts as one node.
        Some(bits) if cluster.members.len() > 1 << bits => {
            let message = format!("{pods} has a /{prefix} for only {} of the nodes", 1 << bits);
            (RANGE_TOO_SMALL, message, "widen `network.pods`, or give each node less with `network.nodePrefix`".into())
        }
        Some(_) => return,
    };
    report.add(code, prefix.span, message, help).also(pods.span, "the pod range").waivable();
}

fn held_addresses(cluster: &Cluster, network: &Network, report: &mut Report) {
    let endpoint = cluster.kubernetes.as_ref().and_then(|kubernetes| kubernetes.endpoint.as_ref());
    let endpoint = endpoint.and_then(|endpoint| Some(Spanned::new(endpoint.address()?, endpoint.span)));
    for (kind, ranges) in [("pod", &network.pods), ("service", &network.services)] {
        for range in ranges {
            let nodes = cluster.members.iter().flat_map(|member| member.fixed_addresses());
            let mut held =
                nodes.chain(&endpoint).chain(&network.node_local_dns).filter(|address| range.contains(&address.value));
            let Some(first) = held.next() else { continue };
            let more = match held.filter(|other| other.value != first.value).count() {
                0 => String::new(),
                count => format!(", as do {count} more"),
            };
            let message = format!("{first} lies in the {kind} range {range}{more}");
            let help = format!("choose a {kind} range that no machine uses, or another address");
            report.add(RANGE_HOLDS_NODE, first.span, message, help).also(range.span, format!("the {kind} range"));
        }
    }
}
