//! The Kubernetes distributions, and what they have in common.

mod bootstrap_token;
pub mod flags;
mod founding;
pub mod k0s;
pub mod k3s;
pub mod kubeadm;
pub mod labels;
mod manifests;
mod programs;
pub mod rules;
pub mod service;

pub use manifests::manifest_path;
pub use programs::program;

use crate::blueprint::{Builder, exec};
use crate::bundle::{AbsPath, Exec, UnitName};
use crate::manifest::{Distribution, Role};
use crate::resolve::Node;

pub fn lower(b: &mut Builder<'_>) {
    let Some(kubernetes) = &b.node.cluster.kubernetes else { return };
    match kubernetes.distribution {
        Distribution::K3s => k3s::lower(b, kubernetes),
        Distribution::K0s => k0s::lower(b, kubernetes),
        Distribution::Kubeadm => kubeadm::lower(b, kubernetes),
    }
}

fn distribution(node: &Node<'_>) -> Distribution {
    node.cluster.kubernetes.as_ref().map_or(Distribution::Kubeadm, |kubernetes| kubernetes.distribution)
}

/// The unit in which the kubelet runs.
pub fn kubelet_unit(node: &Node<'_>) -> UnitName {
    UnitName::known(match (distribution(node), node.member.role) {
        (Distribution::Kubeadm, _) => "kubelet.service",
        (Distribution::K3s, Role::Worker) if node.cluster.prefix() == "socialweb" => "socialweb-k3s-agent.service",
        (Distribution::K3s, Role::Worker) => "k3s-agent.service",
        (Distribution::K3s, Role::ControlPlane) => "k3s.service",
        (Distribution::K0s, Role::Worker) => "k0sworker.service",
        (Distribution::K0s, Role::ControlPlane) => "k0scontroller.service",
    })
}

/// The kubelet's own credentials, which appear when the node joins.
pub fn kubelet_kubeconfig(node: &Node<'_>) -> AbsPath {
    AbsPath::known(match distribution(node) {
        Distribution::Kubeadm => "/etc/kubernetes/kubelet.conf".to_owned(),
        Distribution::K3s => format!("{}/agent/kubelet.kubeconfig", k3s::data_dir(node)),
        Distribution::K0s => format!("{}/kubelet.conf", k0s::data_dir(node)),
    })
}

/// The distribution's kubectl with these credentials.
pub fn kubectl(node: &Node<'_>, kubeconfig: &str) -> Vec<String> {
    let mut words = match distribution(node) {
        Distribution::Kubeadm => vec![program(node, "kubectl")],
        other => vec![program(node, other.profile().name), "kubectl".to_owned()],
    };
    words.extend(["--kubeconfig".to_owned(), kubeconfig.to_owned()]);
    words
}

/// kubectl as the node itself, which may read its own Node.
pub fn node_kubectl(node: &Node<'_>) -> Vec<String> {
    kubectl(node, &kubelet_kubeconfig(node))
}

/// A `Builder::ready_probe` for any node that runs a kubelet.
fn node_is_ready(node: &Node<'_>) -> Exec {
    let wait = ["wait", "--for=condition=Ready", "--timeout=60s", &format!("node/{}", node.name)].map(str::to_owned);
    Exec { forever: true, ..exec(node_kubectl(node).into_iter().chain(wait)) }
}
