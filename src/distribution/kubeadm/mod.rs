//! kubeadm: its programs, its configuration, and the task that founds or joins the cluster.

mod attempt;
mod config;
mod containerd;
mod install;
pub mod rules;
mod tokens;

pub use containerd::CODES;
use serde_json::Value;

use super::{kubectl, manifests, node_is_ready};
use crate::blueprint::{Builder, Phase};
use crate::feature::network;
use crate::manifest::{RawMap, Role};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::syntax::unit::UnitFile;

const TASK: &str = "kubeadm";
const ADMIN_KUBECONFIG: &str = "/etc/kubernetes/admin.conf";

/// What kubeadm may have to do on a node. A founder with peers can do either.
#[derive(Clone, Copy)]
struct Part {
    is_control_plane: bool,
    founds: bool,
    joins: bool,
}

pub(super) fn lower(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    let (node, origin) = (b.node, kubernetes.span);
    let Some(network) = &node.cluster.network else { return };
    let founds = kubernetes.is_founder(node.member);
    let has_peers = kubernetes.control_planes(&node.cluster.members).len() > 1;
    let part = Part { is_control_plane: node.member.role == Role::ControlPlane, founds, joins: !founds || has_peers };

    let config = config::lower(b, kubernetes, network, part);
    let runtime = containerd::lower(b, kubernetes, &config);
    install::lower(b, kubernetes, runtime.as_ref());

    // Not ordered against the kubelet, which kubeadm restarts and waits for.
    let order = |unit: UnitFile| {
        unit.needs("network-online.target").needs_all(runtime).needs_all(network::units_before_kubelet(node))
    };
    let task = b.task(TASK, "Bring this node into the cluster with kubeadm", order, origin);
    let attempt = attempt::lower(b, kubernetes, part, &config);
    b.step(task, Phase::Commands, attempt, origin);

    b.ready_probe = Some(node_is_ready(node));
    if part.is_control_plane {
        let kubectl = kubectl(node, ADMIN_KUBECONFIG);
        tokens::keep_current(b, task, kubernetes, &kubectl);
        manifests::apply(b, &kubectl, &task.unit(node.cluster));
    }
}

fn raw_json(raw: &Option<RawMap>) -> Value {
    raw.as_ref().map_or_else(|| serde_json::json!({}), |raw| raw.0.to_json())
}

/// The manifest's settings for one kind of document.
fn raw_document(node: &Node<'_>, kind: &str) -> Value {
    let written = node.settings.kubeadm.as_ref().and_then(|raw| raw.0.get(kind));
    written.map(|tree| tree.to_json()).filter(Value::is_object).unwrap_or_else(|| serde_json::json!({}))
}
