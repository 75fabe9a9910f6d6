//! What a node can have besides a Kubernetes distribution. Each feature holds its lowering and its rules.

pub mod carrier;
pub mod host;
pub mod network;
pub mod openbao;
pub mod socialweb;

use crate::blueprint::kubelet::{Kubelet, Needs};
use crate::resolve::Node;

/// What the features need of the node's Kubernetes.
pub fn needs(node: &Node<'_>, kubelet: &Kubelet) -> Needs {
    let mut needs = Needs::default();
    socialweb::meshd::add_needs(node, &mut needs);
    network::add_needs(node, kubelet, &mut needs);
    needs
}
