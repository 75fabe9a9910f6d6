//! The pod network and the firewall.

use crate::bundle::{AbsPath, UnitName};
use crate::lower::Builder;
use crate::resolve::Node;

pub fn lower(_: &mut Builder<'_>) {}

/// The units that the kubelet's, k3s's or k0s's unit wants and follows. None of them waits without end.
pub fn units_before_kubelet(_node: &Node<'_>) -> Vec<UnitName> {
    Vec::new()
}

/// The Kubernetes objects that the network needs, by name, as YAML. Control planes apply them.
pub fn manifests(_node: &Node<'_>) -> Vec<(String, String)> {
    Vec::new()
}

/// The labels that the network needs on the Node.
pub fn labels(node: &Node<'_>) -> Vec<(&'static str, &'static str)> {
    let has_dns = node.cluster.network.as_ref().is_some_and(|network| network.node_local_dns.is_some());
    has_dns.then_some(("socialweb.computer/node-local-dns", "true")).into_iter().collect()
}

/// Where the container runtime finds CNI plugins.
pub fn cni_bin_dir(_node: &Node<'_>) -> AbsPath {
    AbsPath::known("/opt/cni/bin")
}
