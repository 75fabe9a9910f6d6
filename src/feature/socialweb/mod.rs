//! socialweb's nodes: k3s agents behind NAT that join through OpenBao, and carry pod traffic over meshd.

mod claim;
pub mod join;
pub mod meshd;

use crate::blueprint::TaskId;
use crate::bundle::UnitName;
use crate::manifest::Role;
use crate::resolve::{Cluster, Node};

/// What differs on socialweb's own machines, which its scripts and providers rely on.
pub struct Conventions {
    /// The unit of a k3s agent, in place of the usual one.
    pub agent_unit: Option<&'static str>,
    /// An elastic machine has a claim even where the manifest names the join secret's path.
    always_claimed: bool,
}

pub fn conventions(cluster: &Cluster) -> Conventions {
    match cluster.prefix() {
        "socialweb" => Conventions { agent_unit: Some("socialweb-k3s-agent.service"), always_claimed: true },
        _ => Conventions { agent_unit: None, always_claimed: false },
    }
}

/// The unit that fetches the join material, on a worker that joins through OpenBao.
pub fn prep_unit(node: &Node<'_>) -> Option<UnitName> {
    let joins = node.member.role == Role::Worker && node.join.as_ref()?.openbao.is_some();
    joins.then(|| TaskId::unit_of(join::TASK, node.cluster))
}
