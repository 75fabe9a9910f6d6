//! Rules over control planes: how many there are, which one founds the cluster, and where nodes find them.

use crate::diagnostic::Report;
use crate::manifest::Role;
use crate::resolve::kubernetes::{JoinKind, Kubernetes};
use crate::resolve::{Addresses, Cluster, Member};

crate::diagnostic::codes! {
    NO_CONTROL_PLANE = Fatal "no-control-plane",
        "No node is a control plane and `kubernetes.join` names no other cluster, so there is nothing to join.";
    CONTROL_PLANES_EVEN = Warning "control-planes-even",
        "etcd needs a majority, so an even number of members survives no more failures than one fewer would.";
    INIT_MISSING = Fatal "init-missing", "One listed control plane must found the cluster, and with several, `init` says which.";
    INIT_TWICE = Error "init-twice", "Each node with `init: true` would found a cluster of its own.";
    INIT_MISPLACED = Error "init-misplaced", "Only a control plane can found a cluster, and not one that was made elsewhere.";
    ENDPOINT_MISSING = Fatal "endpoint-missing",
        "Nodes need one address for the API. It can only be left out with a single control plane whose address is known.";
    ENDPOINT_FRAGILE = Warning "endpoint-fragile",
        "The endpoint is one machine's own address: loopback, a worker's, or that of one control plane among several.";
}

pub(super) fn check(cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report) {
    let planes: Vec<&Member> = kubernetes.control_planes(&cluster.members).collect();
    let has_join = cluster.manifest.kubernetes.as_ref().is_some_and(|written| written.join.is_some());
    // A role that could not be read counts as a worker's.
    let are_roles_read = || cluster.members.iter().all(|member| !has_unread_role(member));
    if planes.is_empty() && !has_join && !cluster.members.is_empty() && are_roles_read() {
        let help = "give a node `role: control-plane`, or set `endpoint` and `join` for a cluster made elsewhere";
        report.add(NO_CONTROL_PLANE, kubernetes.span, "there is no control plane to join", help);
    }
    founder(cluster, kubernetes, &planes, report);
    endpoint(cluster, kubernetes, &planes, report);
    let is_counted = kubernetes.has_own_secrets() && planes.iter().all(|member| !member.elastic);
    if let Some(last) = planes.last().filter(|_| is_counted && planes.len().is_multiple_of(2) && are_roles_read()) {
        let count = planes.len();
        let fewer = planes.len() - 1;
        let message = format!("{count} control planes survive no more failures than {fewer}, and have more to fail");
        report.add(CONTROL_PLANES_EVEN, last.name.span, message, format!("use {fewer} or {}", count + 1));
    }
}

fn has_unread_role(member: &Member) -> bool {
    member.role_span == member.name.span && is_written(member, "role")
}

fn has_no_address(member: &Member) -> bool {
    match &member.addresses {
        Addresses::Auto(_) => true,
        // One that could not be read is not missing as well.
        Addresses::Fixed(addresses) => addresses.is_empty() && !is_written(member, "addresses"),
    }
}

fn is_written(member: &Member, key: &str) -> bool {
    member.layers.0.iter().rev().find_map(|layer| layer.tree.get(key)).is_some_and(|value| !value.items().is_empty())
}

fn founder(cluster: &Cluster, kubernetes: &Kubernetes, planes: &[&Member], report: &mut Report) {
    let marked = cluster.nodes().filter_map(|node| Some((node, node.init.filter(|init| init.value)?.span)));
    let mut first = None;
    let mut is_marked = false;
    for (node, span) in marked {
        is_marked = true;
        if node.role != Role::ControlPlane && !has_unread_role(node) {
            let help = "give it `role: control-plane`, or remove `init`";
            report.add(INIT_MISPLACED, span, format!("{} is a worker, and cannot found the cluster", node.name), help);
        } else if *kubernetes.join == JoinKind::Token {
            let message = "`join.token` says that the cluster was made elsewhere";
            report.add(INIT_MISPLACED, span, message, "remove `init`").also(kubernetes.join.span, "here");
        } else if let Some(first) = first {
            let message = format!("{} would found a second cluster", node.name);
            report
                .add(INIT_TWICE, span, message, "keep `init: true` on one node")
                .also(first, "this one founds the first");
        } else {
            first = Some(span);
        }
    }
    if is_marked || kubernetes.founded || !kubernetes.has_own_secrets() {
        return;
    }
    let listed: Vec<_> = planes.iter().filter(|member| !member.elastic).collect();
    let (span, message) = match listed[..] {
        [] => (planes[0].role_span, "an elastic pool cannot found the cluster, since each of its machines would"),
        [only] => match only.init {
            Some(init) => (init.span, "the only control plane is told not to found the cluster"),
            None => return,
        },
        [first, ..] => (first.name.span, "nothing says which control plane founds the cluster"),
    };
    let help = "set `init: true` on one listed control plane, or `kubernetes.founded: true` if the cluster exists";
    report.add(INIT_MISSING, span, message, help);
}

fn endpoint(cluster: &Cluster, kubernetes: &Kubernetes, planes: &[&Member], report: &mut Report) {
    let is_given = cluster
        .manifest
        .kubernetes
        .as_ref()
        .is_some_and(|written| written.endpoint.is_some() || written.virtual_ip.is_some());
    let has_several = planes.len() > 1 || planes.iter().any(|member| member.elastic);
    if !is_given {
        let others_join = *kubernetes.join == JoinKind::Generated && cluster.members.len() > 1;
        let message = match planes {
            _ if *kubernetes.join == JoinKind::Token => "nothing says where the cluster that was made elsewhere is",
            _ if has_several => "several control planes need an endpoint that outlives each of them",
            [only] if has_no_address(only) && (others_join || kubernetes.founded) => {
                "the control plane's address is not known, so no node can find it"
            }
            _ => return,
        };
        let help = "set `kubernetes.endpoint` to the `host:port` of a load balancer or a DNS name, or set `kubernetes.virtualIp`";
        report.add(ENDPOINT_MISSING, kubernetes.span, message, help);
        return;
    }
    let Some((address, span)) = kubernetes.endpoint.as_ref().and_then(|it| Some((it.address()?, it.span))) else {
        return;
    };
    if kubernetes.virtual_ip.as_ref().is_some_and(|it| it.address.0 == address) {
        return;
    }
    let holder = cluster.nodes().find(|node| node.fixed_addresses().iter().any(|own| own.value == address));
    let message = match holder {
        Some(node) if node.role == Role::Worker => format!("the endpoint is the address of the worker {}", node.name),
        Some(node) if has_several => format!("the endpoint is the address of {}, and fails with it", node.name),
        None if address.is_loopback() && cluster.members.len() > 1 => "the endpoint is each node's own loopback".into(),
        _ => return,
    };
    let help = "use a load balancer or a virtual address; waive this if a proxy does answer there";
    report.add(ENDPOINT_FRAGILE, span, message, help);
}
