//! Rules over `kubernetes.virtualIp`.

use std::net::IpAddr;

use crate::bundle::Family;
use crate::diagnostic::{Report, Span, suggest};
use crate::distribution::virtual_ip;
use crate::manifest::{Interface, VirtualIp};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Node};

crate::diagnostic::codes! {
    VIRTUAL_IP_INVALID = Error "virtual-ip-invalid",
        "No control plane could hold the virtual address: it belongs to a machine, a pod or a service, its interface \
         cannot carry it, or control planes would elect its holder in two different ways.";
    VIRTUAL_IP_UNREACHABLE = Warning "virtual-ip-unreachable",
        "A virtual address is announced to the neighbours on one link. It is outside that link's subnet, or the link is \
         a cloud's, which passes no such announcement.";
}

pub(super) fn cluster(cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report) {
    let Some(written) = &kubernetes.virtual_ip else { return };
    let (address, span) = (written.address.0, written.address.span);
    let mut refuse = |whose: String, other: Span| {
        let help = "choose a free address in the control planes' subnet";
        report.add(VIRTUAL_IP_INVALID, span, format!("{address} {whose}"), help).also(other, "here");
    };
    if address.is_unspecified() || address.is_loopback() || address.is_multicast() {
        return refuse("cannot be a machine's".into(), span);
    }
    for member in cluster.nodes() {
        let interfaces = || member.interfaces.values();
        let statics = interfaces().flat_map(|it| &it.addresses).map(|it| (it.0.addr(), it.span));
        let mut own = member.fixed_addresses().iter().map(|it| (it.value, it.span)).chain(statics);
        if let Some((_, other)) = own.find(|(own, _)| *own == address) {
            return refuse(format!("is the own address of {}", member.name), other);
        }
        let mut routers = interfaces().flat_map(|it| it.gateways.iter().chain(it.routes.values()));
        if let Some(router) = routers.find(|router| router.0 == address) {
            return refuse("is a router's".into(), router.span);
        }
    }
    let mut ranges = cluster.network.iter().flat_map(|network| network.pods.iter().chain(&network.services));
    if let Some(range) = ranges.find(|range| range.contains(&address)) {
        return refuse(format!("lies in the cluster's range {range}"), range.span);
    }
    if kubernetes.control_planes(&cluster.members).len() == 0 && !report.has_errors() {
        let help = "for a cluster that was made elsewhere, write `kubernetes.endpoint`";
        report.add(VIRTUAL_IP_INVALID, written.span, "there is no control plane to hold this", help);
    }
}

pub(super) fn node(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let Some(written) = virtual_ip::of(node) else { return };
    if let Some(platform) = node.settings.platform.filter(|platform| platform.profile().is_cloud) {
        let message = format!("the network of {} does not follow a virtual address", platform.profile().name);
        let help = "use the cloud's load balancer as `kubernetes.endpoint`; waive this if its ports allow the address";
        report.add(VIRTUAL_IP_UNREACHABLE, written.span, message, help).also(platform.span, "the platform");
    }
    same_election(node, kubernetes, report);
    if !report.has_errors() {
        interface(node, written, report);
    }
}

/// keepalived and kube-vip do not see each other, so each would give the address to a node.
fn same_election(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let Some(first) = kubernetes.control_planes(&node.cluster.members).next() else { return };
    let written = first.layers.0.iter().rev().find_map(|layer| layer.tree.get("os"));
    let theirs = written.and_then(|os| serde_json::from_value::<crate::manifest::Os>(os.to_json()).ok());
    // One that an expression or a module gives is not known here.
    let Some(theirs) = theirs.or(written.is_none().then(Default::default).filter(|_| node.settings.os.is_some()))
    else {
        return;
    };
    let has_modules = first.layers.0.iter().any(|layer| layer.tree.get("modules").is_some());
    if theirs.profile().packages.is_some() != node.system().packages.is_some() && (written.is_some() || !has_modules) {
        let message =
            format!("{} and {} hold a virtual address in different ways", theirs.profile().title, node.system().title);
        let span = node.settings.os.map_or(node.span(), |os| os.span);
        report
            .add(VIRTUAL_IP_INVALID, span, message, "give all control planes one system")
            .also(first.name.span, "the other");
    }
}

fn interface(node: &Node<'_>, written: &VirtualIp, report: &mut Report) {
    let address: IpAddr = written.address.0;
    let all = &node.settings.interfaces;
    let may_carry = |it: &Interface| it.reaches(address) || it.is_automatic(Family::of(address));
    let is_carried = match &written.interface {
        Some(name) => match all.get(name) {
            Some(named) if named.master.is_some() => {
                let message = format!("{name} is a member of another interface, and so has no addresses");
                report.add(VIRTUAL_IP_INVALID, name.span, message, "name the bond, bridge or VLAN");
                return;
            }
            Some(named) => may_carry(named),
            None if all.values().any(|it| it.mac.is_some()) || all.is_empty() => true,
            None => {
                let help = suggest(name, all.keys().map(|name| &*name.value), "leave it out");
                report.add(VIRTUAL_IP_UNREACHABLE, name.span, format!("`interfaces` has no {name}"), help);
                return;
            }
        },
        None => all.is_empty() || all.values().any(may_carry),
    };
    if !is_carried {
        let message = format!("{address} is in no subnet of the interface that would hold it");
        report.add(
            VIRTUAL_IP_UNREACHABLE,
            written.address.span,
            message,
            "choose a free address beside the control planes' own",
        );
    }
}
