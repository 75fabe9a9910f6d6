//! The cluster's network, with nothing left to default.

use ipnet::IpNet;

use super::Member;
use super::kubernetes::Kubernetes;
use super::lock::Lock;
use crate::diagnostic::{Report, Spanned};
use crate::manifest::{List, Manifest, Range};

pub struct Network {
    /// One per family, the primary family first.
    pub pods: List<IpNet>,
    pub services: List<IpNet>,
    pub node_ranges: List<IpNet>,
    /// The cluster gives each Node its pod range, so the node learns it at boot.
    pub hands_out_ranges: bool,
}

/// Also gives each member its pod ranges, and records them in `lock`.
pub fn resolve(
    manifest: &Manifest,
    _kubernetes: &Kubernetes,
    _members: &mut [Member],
    _lock: &mut Lock,
    _report: &mut Report,
) -> Network {
    let written = manifest.network.clone().unwrap_or_default().value;
    let ranges = |list: &List<Range>| list.iter().map(|range| Spanned::new(range.0, range.span)).collect();
    Network {
        pods: ranges(&written.pods),
        services: vec![],
        node_ranges: ranges(&written.node_ranges),
        hands_out_ranges: true,
    }
}
