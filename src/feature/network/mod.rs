//! The pod network and the firewall.

mod cluster_ports;
mod cni;
mod dns;
mod firewall;
mod forwarding;
mod mesh;
mod meshd;
mod plugins;
pub mod rules;
mod ruleset;

pub use cluster_ports::node_addresses;
pub use plugins::cni_bin_dir;

use crate::blueprint::{Builder, Content};
use crate::bundle::UnitName;
use crate::diagnostic::Span;
use crate::distribution::{k0s, k3s};
use crate::manifest::{Distribution, Mesh};
use crate::resolve::{Cluster, Node};
use crate::syntax::data;
use crate::syntax::unit::UnitFile;

/// The bridge that pods are attached to.
const BRIDGE: &str = "cni0";

pub fn lower(b: &mut Builder<'_>) {
    if let Some(network) = &b.node.cluster.network {
        mesh::lower(b, network);
        if runs_pods(b.node) {
            forwarding::lower(b, network);
            dns::lower(b, network);
            cni::lower(b, network);
            meshd::lower(b, network);
        }
    }
    firewall::lower(b);
}

/// The units that the kubelet's, k3s's or k0s's unit wants and follows. None of them waits without end.
pub fn units_before_kubelet(node: &Node<'_>) -> Vec<UnitName> {
    let Some(network) = node.cluster.network.as_ref().filter(|_| runs_pods(node)) else { return Vec::new() };
    let units = [
        network.node_local_dns.map(|_| dns::UNIT),
        network.masquerade.then_some(forwarding::MASQUERADE),
        firewall::is_needed(node).then_some(firewall::UNIT),
        mesh::unit(node.cluster, network),
    ];
    units.into_iter().flatten().map(|name| node.cluster.service(name)).collect()
}

/// The Kubernetes objects that the network needs, by name, as YAML. Control planes apply them.
pub fn manifests(node: &Node<'_>) -> Vec<(String, String)> {
    let Some(network) = &node.cluster.network else { return Vec::new() };
    let prefix = node.cluster.prefix();
    let reader = (*network.mesh == Mesh::Meshd).then(|| meshd::node_reader(prefix));
    let text = |(name, objects): (String, Vec<_>)| {
        (name, String::from_utf8_lossy(&Content::from(data::yaml(&objects)).shown()).into_owned())
    };
    reader.into_iter().chain(dns::cache(prefix, network)).map(text).collect()
}

/// The labels that the network needs on the Node.
pub fn labels(node: &Node<'_>) -> Vec<(&'static str, &'static str)> {
    let has_dns = node.cluster.network.as_ref().is_some_and(|network| network.node_local_dns.is_some());
    has_dns.then_some((dns::LABEL, "true")).into_iter().collect()
}

/// The nftables tables that are the compiler's, as "family name".
pub fn generated_tables(cluster: &Cluster) -> [String; 2] {
    [firewall::UNIT, forwarding::MASQUERADE].map(|name| ruleset::own_table(cluster, name))
}

fn distribution(node: &Node<'_>) -> Option<Distribution> {
    node.cluster.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution)
}

/// A k0s controller or a k3s server may have no kubelet.
fn runs_pods(node: &Node<'_>) -> bool {
    distribution(node).is_some_and(|distribution| match distribution {
        Distribution::K3s => k3s::runs_kubelet(node),
        Distribution::K0s => k0s::runs_worker(node),
        Distribution::Kubeadm => true,
    })
}

/// A unit that sets up kernel state on every boot, and tries again until it has.
fn setup_unit(node: &Node<'_>, job: &str) -> UnitFile {
    let unit = UnitFile::new(&format!("{} node: {job}", node.cluster.prefix())).unit("StartLimitIntervalSec", 0);
    let unit = unit.service("Type", "oneshot").service("RemainAfterExit", "yes");
    unit.service("Restart", "on-failure").service("RestartSec", 5).on_console().installed()
}

fn install_ip(b: &mut Builder<'_>, origin: Span) {
    if let Some(packages) = b.node.system().packages {
        b.package(packages.ip, None, origin);
    }
}
