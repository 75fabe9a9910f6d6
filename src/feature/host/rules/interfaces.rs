//! Rules over network interfaces.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::net::IpAddr;

use crate::bundle::Family;
use crate::diagnostic::{Code, Report, Span, Spanned};
use crate::manifest::{Cni, Interface, Mesh};
use crate::profile::{FirstBoot, IPV6_MTU};
use crate::resolve::{Cluster, Member, Node};
use crate::source::{Tree, Value};

crate::diagnostic::codes! {
    GATEWAY_OUTSIDE_SUBNET = Error "gateway-outside-subnet",
        "A gateway is not a neighbour of the interface, so the kernel refuses the route. Where a provider really puts \
         the gateway outside the subnet, waive this: the route is then marked as on the link.";
    GATEWAY_INVALID = Error "gateway-invalid",
        "A node has one default gateway per family. It is another machine, on an interface with a static address of \
         that family.";
    DNS_UNREACHABLE = Error "dns-unreachable", "An interface has a name server of a family in which it has no address.";
    INTERFACE_MTU = Error "interface-mtu",
        "An interface's MTU is below the least that its addresses need, 68 for IPv4 and 1280 for IPv6, or below \
         what the pods' traffic or a VLAN on it needs.";
    INTERFACE_ADDRESS_TWICE = Error "interface-address-twice",
        "Two interfaces have one address, so traffic reaches either of them by turns.";
    MAC_TWICE = Error "mac-twice", "Two interfaces have one MAC address. One of them would match no card, or the wrong one.";
    INTERFACE_IN_CLUSTER_RANGE = Error "interface-in-cluster-range",
        "An interface's subnet overlaps the pod or service range, so its neighbours and the cluster's addresses \
         cannot be told apart.";
    INTERFACE_ELASTIC = Error "interface-elastic",
        "Every machine of an elastic pool gets the same bundle, so it can hold no static address and no MAC address.";
    ADDRESS_NOT_ON_INTERFACE = Warning "address-not-on-interface",
        "A node's interfaces are all static, and none has the address by which the cluster knows the node.";
    INTERFACES_TOO_LATE = Error "interfaces-too-late",
        "The carrier cannot put `interfaces` in force before the network is needed. cloud-init takes them only from a \
         NoCloud seed, never from a cloud's user-data. Ignition fetches remote sources before it has written them.";
}

pub fn check_node(node: &Node<'_>, report: &mut Report) {
    let interfaces = &node.settings.interfaces;
    let Some(first) = interfaces.keys().next() else { return };
    let mut gateways: Vec<(Family, Span)> = Vec::new();
    for interface in interfaces.values() {
        for gateway in &interface.gateways {
            let family = Family::of(gateway.0);
            if let Some((_, other)) = gateways.iter().find(|(taken, _)| *taken == family) {
                let message = "this is a second default gateway of its family";
                report.add(GATEWAY_INVALID, gateway.span, message, "keep one of them").also(*other, "the first");
            }
            gateways.push((family, gateway.span));
            check_gateway(interface, Spanned::new(gateway.0, gateway.span), report);
        }
        check_link(interface, report);
        check_ranges(node, interface, report);
        check_pod_mtu(node, interface, report);
        let own = interface.addresses.first().map(|address| address.span).or(interface.mac.map(|mac| mac.span));
        if let Some(span) = own.filter(|_| node.member.elastic) {
            let message = "every machine of the elastic pool would be given this";
            report.add(
                INTERFACE_ELASTIC,
                span,
                message,
                "match by name and use DHCP, or list the machines under `nodes`",
            );
        }
    }
    check_node_addresses(node, report);
    check_carrier(node, first.span, report);
}

fn check_gateway(interface: &Interface, gateway: Spanned<IpAddr>, report: &mut Report) {
    let subnets: Vec<_> = interface.subnets(Family::of(gateway.value)).collect();
    if subnets.is_empty() {
        // An address that could not be read is not missing as well.
        if !report.has_errors() {
            let message = format!("the interface has no static address from which to reach {gateway}");
            report.add(GATEWAY_INVALID, gateway.span, message, "add one to `addresses`, or leave the gateway to DHCP");
        }
    } else if subnets.iter().any(|subnet| subnet.addr() == gateway.value) {
        let message = format!("the gateway {gateway} is the interface's own address");
        report.add(GATEWAY_INVALID, gateway.span, message, "write the router's address");
    } else if !interface.reaches(gateway.value) {
        let subnet = interface.addresses.iter().find(|address| address.0 == subnets[0]).map(|address| address.span);
        let message = format!("the gateway {gateway} is not a machine in the subnet {}", subnets[0].trunc());
        let help = "correct the gateway, or the address's prefix length";
        let diagnostic = report.add(GATEWAY_OUTSIDE_SUBNET, gateway.span, message, help);
        diagnostic.also(subnet.unwrap_or(gateway.span), "the interface's address");
    }
}

fn check_link(interface: &Interface, report: &mut Report) {
    let is_static = |family| interface.subnets(family).next().is_some();
    for server in &interface.dns {
        let family = Family::of(server.0);
        if !is_static(family) && !interface.is_automatic(family) && !report.has_errors() {
            let message = format!("the interface has no address from which to reach {server}");
            report.add(DNS_UNREACHABLE, server.span, message, "move it to an interface with an address of its family");
        }
    }
    let (least, family) = if is_static(Family::Ipv6) { (IPV6_MTU, "IPv6") } else { (68, "IPv4") };
    if let Some(mtu) = interface.mtu.filter(|mtu| mtu.value < least) {
        let message = format!("an MTU of {mtu} is too small for {family}");
        report.add(INTERFACE_MTU, mtu.span, message, format!("use at least {least}"));
    }
}

fn check_ranges(node: &Node<'_>, interface: &Interface, report: &mut Report) {
    let Some(network) = node.cluster.network.as_ref().filter(|network| network.ranges_are_whole) else { return };
    let pods = network.pods.iter().map(|range| ("pod", range));
    for (kind, range) in pods.chain(network.services.iter().map(|range| ("service", range))) {
        for address in interface.addresses.iter().filter(|own| range.contains(&own.0) || own.0.contains(&range.value)) {
            // The network's own rules speak for the address by which the cluster knows the node.
            if is_node_address(node.member, address.0.addr()) && range.contains(&address.0.addr()) {
                continue;
            }
            let message = format!("the subnet of {address} overlaps the {kind} range {range}");
            let help = format!("choose a {kind} range that no machine's subnet uses");
            report.add(INTERFACE_IN_CLUSTER_RANGE, address.span, message, help).also(range.span, "the range");
        }
    }
}

fn check_pod_mtu(node: &Node<'_>, interface: &Interface, report: &mut Report) {
    let (Some(network), Some(mtu)) = (&node.cluster.network, interface.mtu) else { return };
    let carries_pods = (*network.cni == Cni::Bridge || *network.mesh == Mesh::Wireguard)
        && interface.addresses.iter().any(|address| is_node_address(node.member, address.0.addr()));
    // Pods that do not fit `linkMtu` either are for the network's own rules.
    let needed = network.pod_mtu.saturating_add(network.mesh_overhead()).min(*network.link_mtu);
    if carries_pods && *mtu < needed {
        let message = format!("this interface carries {mtu} bytes, and pod traffic needs {needed}");
        let help = format!("set `network.linkMtu: {mtu}`");
        report.add(INTERFACE_MTU, mtu.span, message, help).also(network.pod_mtu.span, "the pod MTU comes from here");
    }
}

fn is_node_address(member: &Member, address: IpAddr) -> bool {
    member.fixed_addresses().iter().any(|own| own.value == address)
}

fn check_node_addresses(node: &Node<'_>, report: &mut Report) {
    for address in node.member.fixed_addresses() {
        let family = Family::of(address.value);
        let may_have = |interface: &Interface| {
            interface.is_automatic(family) || interface.subnets(family).any(|subnet| subnet.addr() == address.value)
        };
        if !node.settings.interfaces.values().any(may_have) && !report.has_errors() {
            let help = "leave `addresses` out to take the interfaces', or add this one to an interface";
            report.add(ADDRESS_NOT_ON_INTERFACE, address.span, format!("no interface has {address}"), help);
        }
    }
}

fn check_carrier(node: &Node<'_>, interfaces: Span, report: &mut Report) {
    let settings = &node.settings;
    if node.system().first_boot == FirstBoot::Ignition {
        let remote = settings.ignition.as_ref().and_then(|raw| remote_source(&raw.0));
        if let Some(source) = remote.filter(|_| !settings.interfaces.values().any(Interface::uses_dhcp)) {
            let message = "Ignition fetches this before the static addresses are in force";
            let help = "move it to `downloads`, or waive this if kernel arguments give the initramfs a network";
            report.add(INTERFACES_TOO_LATE, source, message, help).also(interfaces, "no interface uses DHCP");
        }
    } else if let Some(platform) = settings.platform.filter(|platform| platform.profile().is_cloud) {
        let message = "cloud-init reads no network settings from a cloud's user-data, so this would never be in force";
        let help = "leave the network to the cloud, or set `platform: metal` and boot from seed.iso";
        report.add(INTERFACES_TOO_LATE, interfaces, message, help).also(platform.span, "the platform");
    }
}

/// Where raw Ignition settings name a source that is not in the config itself.
fn remote_source(tree: &Tree) -> Option<Span> {
    let is_remote =
        |source: &&Tree| source.as_str().is_some_and(|url| url.contains("://") && !url.starts_with("data:"));
    let items = if let Value::List(items) = &tree.value { &items[..] } else { &[] };
    let mut children = tree.entries().iter().map(|entry| &entry.value).chain(items);
    tree.get("source").filter(is_remote).map(|source| source.span).or_else(|| children.find_map(remote_source))
}

pub fn check_cluster(cluster: &Cluster, report: &mut Report) {
    let mut macs = Claims::new(MAC_TWICE);
    let mut addresses = Claims::new(INTERFACE_ADDRESS_TWICE);
    // Two nodes that the cluster knows by one address are for the network's own rules.
    for member in cluster.nodes() {
        for address in member.fixed_addresses() {
            addresses.taken.entry(address.value).or_insert((member, address.span));
        }
    }
    for member in cluster.nodes() {
        let mut own_addresses: Vec<IpAddr> = member.fixed_addresses().iter().map(|address| address.value).collect();
        for interface in member.interfaces.values() {
            if let Some(mac) = interface.mac {
                macs.claim(member, mac, report);
            }
            for address in interface.addresses.iter().filter(|address| !address.is_link_local()) {
                let address = Spanned::new(address.0.addr(), address.span);
                match own_addresses.iter().position(|own| *own == address.value) {
                    Some(claimed) => drop(own_addresses.swap_remove(claimed)),
                    None => addresses.claim(member, address, report),
                }
            }
        }
    }
}

/// Values that only one interface in the cluster may have.
struct Claims<'a, T> {
    code: &'static Code,
    taken: BTreeMap<T, (&'a Member, Span)>,
    /// A value in a shared layer is one mistake, however many nodes have it.
    reported: BTreeSet<Span>,
}

impl<'a, T: Ord + Copy + Display> Claims<'a, T> {
    fn new(code: &'static Code) -> Self {
        Self { code, taken: BTreeMap::new(), reported: BTreeSet::new() }
    }

    fn claim(&mut self, member: &'a Member, value: Spanned<T>, report: &mut Report) {
        let (owner, span) = match self.taken.entry(value.value) {
            Entry::Vacant(free) => {
                free.insert((member, value.span));
                return;
            }
            Entry::Occupied(taken) => *taken.get(),
        };
        if self.reported.insert(value.span) {
            let message = if owner.name == member.name {
                format!("{} has {value} twice", member.name)
            } else {
                format!("{} and {} both have {value}", owner.name, member.name)
            };
            report.add(self.code, value.span, message, "give each interface its own").also(span, "also here");
        }
    }
}
