//! Rules over the network and the firewall.

mod cni;
mod firewall;
mod idle;
mod mesh;
mod ranges;
pub mod tables;

pub use firewall::FIREWALL_BLOCKS_SSH;

use crate::blueprint::{Compiled, Subject};
use crate::diagnostic::{Code, Report};
use crate::resolve::Cluster;

pub const SUBJECT: Subject = Subject { title: "Network", codes: CODE_LISTS, cluster, node };
const CODE_LISTS: &[&[&Code]] = &[
    ranges::CODES,
    crate::resolve::network::CODES,
    cni::CODES,
    mesh::CODES,
    firewall::CODES,
    tables::CODES,
    idle::CODES,
];

/// Whether an entry could not be read and was left out, so that a gap may be no second mistake.
pub fn has_gaps(report: &Report) -> bool {
    let is_unread = |name| crate::source::codes::CODES.iter().any(|code| code.name == name);
    report.sorted().iter().any(|diagnostic| is_unread(diagnostic.code.name))
}

fn cluster(cluster: &Cluster, report: &mut Report) {
    ranges::addresses(cluster, report);
    cni::settings(cluster, report);
    if let Some(network) = &cluster.network {
        ranges::cluster(cluster, network, report);
        mesh::cluster(cluster, network, report);
        idle::link_mtu(network, report);
    }
}

fn node(compiled: &Compiled<'_>, report: &mut Report) {
    if let Some(network) = &compiled.node.cluster.network {
        cni::node(compiled, network, report);
        mesh::node(&compiled.node, network, report);
    }
    firewall::node(&compiled.node, report);
    if !report.has_errors() {
        idle::node(compiled, report);
    }
}
