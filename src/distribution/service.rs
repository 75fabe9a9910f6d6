//! What the units of k3s and k0s share: limits, the kubelet's settings, and what follows their start.

use serde_json::json;

use super::{Setup, manifests, node_is_ready};
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Check, Hole, Source, Template, Transform};
use crate::distribution::Needs;
use crate::manifest::Role;
use crate::resolve::{Addresses, Node};
use crate::syntax::unit::UnitFile;
use crate::syntax::{Text, data};

pub const KUBELET_API: &str = "kubelet.config.k8s.io/v1beta1";

/// Begins the unit of a daemon that waits for its cluster, and whose containers outlive it.
pub fn daemon(needs: &Needs, description: &str) -> UnitFile {
    let unit = UnitFile::new(description).detached().needs("network-online.target").needs_all(&needs.units);
    let settings = [
        ("KillMode", "process"),
        ("Delegate", "yes"),
        ("LimitNOFILE", "1048576"),
        ("LimitNPROC", "infinity"),
        ("LimitCORE", "infinity"),
        ("TasksMax", "infinity"),
        ("Restart", "always"),
        ("RestartSec", "5"),
    ];
    let unit = settings.into_iter().fold(unit, |unit, (key, value)| unit.service(key, value));
    unit.unit("StartLimitIntervalSec", 0).installed()
}

/// Whether a control plane runs ordinary pods. Left unsaid, it does when no other node could.
pub fn is_schedulable(node: &Node<'_>) -> bool {
    let members = &node.cluster.members;
    let has_workers =
        node.cluster.kubernetes.as_ref().is_some_and(|it| it.control_planes(members).len() < members.len());
    node.settings.schedulable.map_or(!has_workers, |schedulable| schedulable.value)
}

/// Has a control plane apply the manifests, and says how to tell that the node is ready.
pub fn follow_up(b: &mut Builder<'_>, setup: &Setup<'_>, admin_kubeconfig: &str) {
    let kubelet = &setup.kubelet;
    let api = kubelet.administrator(admin_kubeconfig);
    b.ready_probe = Some(if kubelet.runs_pods { node_is_ready(b.node, kubelet) } else { api.probe() });
    if b.node.member.role == Role::ControlPlane {
        manifests::apply(b, setup, &api, &kubelet.unit);
        b.api = Some(api);
    }
}

/// Writes the raw `kubelet` settings, if there are any, as a KubeletConfiguration.
pub fn kubelet_settings(b: &mut Builder<'_>, path: AbsPath) -> Option<AbsPath> {
    let raw = &b.node.settings.kubelet.as_ref().filter(|raw| !raw.0.entries().is_empty())?.0;
    let mut document = json!({"apiVersion": KUBELET_API, "kind": "KubeletConfiguration"});
    data::merge(&mut document, raw.to_json());
    b.file(path.clone(), File::new(data::yaml([&document]), raw.span));
    Some(path)
}

/// The node's addresses in the cluster's families, the primary one first. The kubelet refuses any other.
pub fn node_addresses(node: &Node<'_>) -> Vec<Text> {
    if let Addresses::Auto(_) = node.member.addresses {
        return node.addresses.clone();
    }
    node.cluster
        .address_families()
        .into_iter()
        .filter_map(|family| node.member.address_of(family))
        .map(|address| address.to_string().into())
        .collect()
}

/// Prints the name of the interface that has the address `$0`.
pub const INTERFACE_OF: &str = r#"ip -o address show to "$0" | awk '{print $2; exit}'"#;

pub fn interface_of(b: &mut Builder<'_>, address: &Text) -> Text {
    found_by(b, "node.interface", vec!["sh".into(), "-c".into(), INTERFACE_OF.into(), address.raw()])
}

/// A hole for the one word that a command prints.
pub fn found_by(b: &mut Builder<'_>, name: &str, command: Vec<Template>) -> Text {
    b.hole(name, Hole::new(Source::Command(command)).then(Transform::Trim).checked(Check::Token), b.node.span())
}
