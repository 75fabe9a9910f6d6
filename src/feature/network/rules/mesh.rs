//! Whether the mesh reaches every node, and whether pods' packets fit through it.

use std::net::IpAddr;

use crate::bundle::Family;
use crate::diagnostic::Report;
use crate::manifest::{Cni, Interface, Mesh};
use crate::profile::IPV6_MTU;
use crate::resolve::network::Network;
use crate::resolve::{Addresses, Cluster, Node};

crate::diagnostic::codes! {
    MESH_ELASTIC = Fatal "mesh-elastic",
        "With `routes` and `wireguard` every bundle lists every node, so they cannot reach a machine of an elastic pool.";
    MESH_NO_ADDRESS = Fatal "mesh-no-address",
        "Other nodes need this node's address when they are compiled: one of each pod family for `routes`, and one of \
         the family that all nodes share for `wireguard`.";
    MESH_OFF_LINK = Warning "mesh-off-link",
        "`routes` needs all nodes on one link that carries packets from pod addresses. A node in another subnet is not \
         on it, and clouds drop such packets unless they are set up for it.";
    MTU_TOO_LARGE = Error "mtu-too-large",
        "Pods' packets, with the mesh's overhead, do not fit the link. Small packets pass, and large transfers hang.";
    MTU_BELOW_IPV6 = Error "mtu-below-ipv6", "The kernel turns IPv6 off on a link whose MTU is below 1280.";
    MTU_TOO_SMALL = Error "mtu-too-small", "IPv4 hosts must take packets of 576 bytes.";
    MTU_PLATFORM = Warning "mtu-platform", "The platform's network has a smaller MTU than the 1500 that is assumed.";
}

const IPV4_MTU: u16 = 576;

pub(super) fn cluster(cluster: &Cluster, network: &Network, report: &mut Report) {
    // The families are those of the pod ranges.
    if network.mesh.lists_peers() && network.ranges_are_whole {
        peers(cluster, network, report);
    }
    if *network.cni == Cni::Bridge || matches!(*network.mesh, Mesh::Wireguard | Mesh::Meshd) {
        mtu(network, report);
    }
}

/// The families in which peers must know each other.
fn peer_families(network: &Network) -> Vec<Family> {
    match *network.mesh {
        Mesh::Wireguard => vec![network.underlay],
        _ => network.pods.iter().map(|pods| Family::of(pods.addr())).collect(),
    }
}

fn peers(cluster: &Cluster, network: &Network, report: &mut Report) {
    let mesh = network.mesh.name();
    let families = peer_families(network);
    for member in &cluster.members {
        if member.elastic {
            let message = format!("`mesh: {mesh}` cannot reach the machines of an elastic pool");
            let help = "use `mesh: meshd`, `mesh: none` on a network that routes pod ranges, or another `cni`";
            report.add(MESH_ELASTIC, member.name.span, message, help).also(network.mesh.span, "the mesh");
        } else if let Some(family) = families.iter().find(|family| member.address_of(**family).is_none())
            && cluster.members.len() > 1
            && !network.hands_out_ranges
        {
            let span = match &member.addresses {
                Addresses::Auto(span) => *span,
                Addresses::Fixed(addresses) => addresses.first().map_or(member.name.span, |first| first.span),
            };
            let family = if *family == Family::Ipv4 { "IPv4" } else { "IPv6" };
            let message = format!("`mesh: {mesh}` needs a fixed {family} address for `{}`", member.name);
            let help = "add it to the node's `addresses`, or choose a mesh that needs none";
            report.add(MESH_NO_ADDRESS, span, message, help).also(network.mesh.span, "the mesh");
        }
    }
}

fn mtu(network: &Network, report: &mut Report) {
    let link = network.link_mtu;
    let pod = network.pod_mtu;
    let overhead = network.mesh_overhead();
    let most = link.saturating_sub(overhead);
    if *pod > most {
        let message = match overhead {
            0 => format!("a pod MTU of {pod} does not fit a link of {link}"),
            _ => format!("a pod MTU of {pod} does not fit: {link} less WireGuard's {overhead} bytes leaves {most}"),
        };
        let help = format!("set `podMtu` to {most} or less, or raise `linkMtu` if the link allows it");
        report.add(MTU_TOO_LARGE, pod.span, message, help).also(link.span, "the link's MTU");
    } else if let Some(pods) = network.pods_of(Family::Ipv6).filter(|_| *pod < IPV6_MTU) {
        let message = format!("the pod MTU is {pod}, and IPv6 needs {IPV6_MTU}");
        let help =
            format!("raise `podMtu` to {IPV6_MTU} on a link of {}, or remove the IPv6 ranges", IPV6_MTU + overhead);
        report.add(MTU_BELOW_IPV6, pod.span, message, help).also(pods.span, "the IPv6 pod range");
    } else if *pod < IPV4_MTU {
        report.add(MTU_TOO_SMALL, pod.span, format!("the pod MTU is {pod}"), format!("leave pods at least {IPV4_MTU}"));
    }
}

pub(super) fn node(node: &Node<'_>, network: &Network, report: &mut Report) {
    if *network.cni == Cni::Bridge || *network.mesh == Mesh::Wireguard {
        platform_mtu(node, network, report);
    }
    if *network.mesh == Mesh::Routes && node.cluster.members.len() > 1 && !network.hands_out_ranges {
        shared_link(node, network, report);
    }
}

/// The interface that has the node's address of this family.
fn uplink<'a>(node: &'a Node<'_>, family: Family) -> Option<&'a Interface> {
    let address = node.member.address_of(family)?;
    node.settings.interfaces.values().find(|interface| interface.subnets(family).any(|own| own.addr() == address))
}

fn platform_mtu(node: &Node<'_>, network: &Network, report: &mut Report) {
    let needed = network.pod_mtu.saturating_add(network.mesh_overhead());
    if uplink(node, network.underlay).is_some_and(|interface| interface.mtu.is_some()) {
        return;
    }
    let Some(platform) = node.settings.platform.filter(|_| network.written.link_mtu.is_none()) else { return };
    let is_private = matches!(node.member.address_of(Family::Ipv4), Some(IpAddr::V4(address)) if address.is_private());
    let usual = if is_private { node.platform().private_mtu } else { node.platform().mtu };
    let Some(usual) = usual else { return };
    if needed > usual {
        let message = format!("this platform's network usually carries {usual} bytes, and pod traffic needs {needed}");
        report.add(
            MTU_PLATFORM,
            platform.span,
            message,
            format!("set `network.linkMtu` to {usual}, or to what yours carries"),
        );
    }
}

fn shared_link(node: &Node<'_>, network: &Network, report: &mut Report) {
    const HELP: &str = "use `mesh: wireguard`, or `mesh: none` if the network routes each node's pod range";
    if let Some(platform) = node.settings.platform.filter(|platform| platform.profile().is_cloud)
        && network.written.mesh.is_none()
    {
        let message = "the default mesh, `routes`, sends packets from pod addresses, which this platform drops";
        report.add(
            MESH_OFF_LINK,
            platform.span,
            message,
            format!("{HELP}; or say `mesh: routes` if yours allows them"),
        );
    }
    for family in peer_families(network) {
        let Some(interface) = uplink(node, family) else { continue };
        let mut bounds = address_bounds(node.cluster, network).iter().filter(|peer| Family::of(**peer) == family);
        let is_on_link = |peer: &IpAddr| node.settings.interfaces.values().any(|interface| interface.reaches(*peer));
        if let (Some(peer), Some(own)) = (bounds.find(|peer| !is_on_link(peer)), interface.addresses.first()) {
            let message = format!("the node at {peer} is in no subnet of this node, so no route can lead through it");
            report.add(MESH_OFF_LINK, own.span, message, HELP).also(network.mesh.span, "the mesh");
        }
    }
}

/// A subnet that holds these holds every node, which spares each node a look at all the others.
fn address_bounds<'a>(cluster: &Cluster, network: &'a Network) -> &'a [IpAddr] {
    network.shared.address_bounds.get_or_init(|| {
        let of = |family| cluster.nodes().filter_map(move |member| member.address_of(family));
        [Family::Ipv4, Family::Ipv6]
            .into_iter()
            .flat_map(|family| [of(family).min(), of(family).max()])
            .flatten()
            .collect()
    })
}
