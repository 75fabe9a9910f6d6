//! What a trial cannot imitate, to be named before it boots.

use super::lan::addresses::Wiring;
use super::lan::web::Site;
use crate::blueprint::Compiled;
use crate::bundle::{Action, Arch};
use crate::diagnostic::{Code, Report, Severity};
use crate::manifest::BondMode;
use crate::resolve::kubernetes::JoinKind;
use crate::resolve::{Cluster, Member};

/// No manifest raises it, so `check` does not list it.
pub const NOT_IMITATED: &Code = &Code {
    name: "not-imitated",
    severity: Severity::Warning,
    is_waivable: false,
    explanation: "The trial differs from the real machines here.",
};

const GO_ONLINE: &str = "the node waits for that unless you give `--online`";

/// The control plane that stands in for an endpoint's name, if one listens on its port.
pub fn endpoint_stand_in<'a>(cluster: &'a Cluster, started: &[&'a Member]) -> Option<&'a Member> {
    let kubernetes = cluster.kubernetes.as_ref()?;
    kubernetes.endpoint.as_ref().filter(|it| it.address().is_none() && it.port == kubernetes.api_port)?;
    started.iter().copied().find(|member| kubernetes.is_founder(member))
}

pub fn of_cluster(cluster: &Cluster, started: &[&Member], limits: &mut Report) {
    let Some(kubernetes) = &cluster.kubernetes else { return };
    if kubernetes.join.value != JoinKind::Generated || kubernetes.founded {
        let span = if kubernetes.founded { kubernetes.span } else { kubernetes.join.span };
        let help = "they wait to join it; to see them join, try a manifest that founds its own cluster";
        limits.add(NOT_IMITATED, span, "the nodes join through something that is not part of the trial", help);
    } else if let Some(founder) = cluster.nodes().find(|member| kubernetes.is_founder(member))
        && !started.iter().any(|member| kubernetes.is_founder(member))
    {
        let message = format!("{} founds the cluster, and is not started", founder.name);
        limits.add(
            NOT_IMITATED,
            founder.name.span,
            message,
            format!("add `--node {}`, or no node can join", founder.name),
        );
    }

    let Some(endpoint) = &kubernetes.endpoint else { return };
    let held = cluster.nodes().flat_map(Member::fixed_addresses).map(|address| address.value);
    if held.chain(kubernetes.virtual_ip.iter().map(|it| it.address.0)).any(|it| endpoint.address() == Some(it)) {
        return;
    }
    let help = match endpoint_stand_in(cluster, started) {
        Some(founder) => format!("here that name leads straight to {}", founder.name),
        None => {
            "nothing answers there unless a node does; to try the rest, set the endpoint from a variable, and give \
                 a control plane's address with `--var`"
                .to_owned()
        }
    };
    let message = format!("the load balancer or DNS record at {} is outside the trial", endpoint.value);
    limits.add(NOT_IMITATED, endpoint.span, message, help);
}

pub fn of_node(Compiled { node, blueprint, .. }: &Compiled<'_>, wiring: &Wiring, limits: &mut Report) {
    if let Some(platform) = node.settings.platform.filter(|platform| platform.profile().is_cloud) {
        let message = format!("the metadata service and the network of {} are not here", platform.profile().name);
        limits.add(NOT_IMITATED, platform.span, message, "the same user-data arrives from QEMU instead");
    }
    if let Some(openbao) = node.openbao.as_ref().filter(|_| blueprint.openbao.is_some()) {
        let help = "give the secrets that it holds with `--secret NAME=FILE`";
        limits.add(NOT_IMITATED, openbao.span, "OpenBao is not part of the trial", help);
    }
    for name in wiring.cards.iter().filter_map(|card| card.name.as_ref()) {
        let message = format!("the trial cannot tell whether a real machine calls its card {name}");
        limits.add(NOT_IMITATED, name.span, message, "here the card is given that name");
    }
    for interface in node.settings.interfaces.values() {
        if let Some(vlan) = &interface.vlan {
            let help = "nodes reach each other there, but no gateway, DHCP, DNS or download";
            limits.add(NOT_IMITATED, vlan.span, "the trial's own services are on no VLAN", help);
        }
        if let Some(bond) = interface.bond.as_ref().filter(|bond| *bond.mode != BondMode::ActiveBackup) {
            let help = "to try the rest, set the mode from a variable, and give `active-backup` with `--var`";
            limits.add(NOT_IMITATED, bond.mode.span, "the trial's switch does not join ports into a group", help);
        }
    }
    for address in &wiring.unplaced {
        let message = format!("no card gets {address}, as the trial has no NAT, DHCPv6 or router advertisements");
        limits.add(NOT_IMITATED, address.span, message, "list it under `interfaces`, if the machine sets it itself");
    }
    if let Some(vendor_data) = node.settings.cloud_init.as_ref().and_then(|raw| raw.0.get("vendor_data")) {
        let help = "if this turns it off, the node cannot be judged";
        limits.add(NOT_IMITATED, vendor_data.span, "the trial's agent arrives as vendor data", help);
    }
}

/// What the node wants from outside.
pub fn offline(Compiled { node, blueprint, .. }: &Compiled<'_>, arch: Arch, site: &Site, limits: &mut Report) {
    for step in blueprint.steps() {
        match &step.action {
            Action::Fetch(fetch) => {
                let pin = fetch.pins.iter().find(|pin| pin.arch.is_none_or(|pinned| pinned == arch));
                let pin = pin.filter(|pin| pin.url.starts_with("http") && !site.has(&pin.url));
                let Some(pin) = pin else { continue };
                let message = format!("{} is out of reach", crate::boot::http::shown(&pin.url));
                let help = "unless the image has it, give a copy with `--serve FILE`, or give `--online`";
                limits.add(NOT_IMITATED, step.span, message, help);
            }
            Action::Packages(packages) => {
                let names: Vec<&str> = packages.install.keys().map(String::as_str).collect();
                let message = format!("no repository is in reach for {}", names.join(", "));
                limits.add(NOT_IMITATED, step.span, message, "unless the image has them, give `--online`");
            }
            _ => {}
        }
    }
    if let Some(kubernetes) = &node.cluster.kubernetes {
        let help = "unless the image has Kubernetes' own container images, give `--online`";
        limits.add(NOT_IMITATED, kubernetes.span, "no container registry is in reach", help);
    }
    if let Some(proxy) = &node.settings.proxy {
        limits.add(NOT_IMITATED, proxy.span, "the proxy is out of reach, and downloads go through it", GO_ONLINE);
    }
}
