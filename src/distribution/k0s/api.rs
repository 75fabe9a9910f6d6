//! Where a controller's API listens, and what it is told of the endpoint.

use serde_json::{Value, json};

use super::config::{SPEC, spec};
use crate::blueprint::kubelet::raw_port;
use crate::distribution::service::node_addresses;
use crate::profile::Version;
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::source::Tree;

const FIRST_UNPRIVILEGED_PORT: u16 = 1024;
const UNPRIVILEGED_SYSCTL: &str = "net.ipv4.ip_unprivileged_port_start";
/// From this minor version, k0s lets the API server bind any port.
const BINDS_ANY_PORT_SINCE: u32 = 37;
/// That of k0s's own load balancer, to which it redirects the virtual address.
const PROXY_PORT: u16 = 6444;

/// Whether one of the load balancers under `spec.network` is switched on.
fn is_enabled(node: &Node<'_>, balancer: &str) -> bool {
    let switch = spec(node).and_then(|spec| spec.get_in(["network", balancer, "enabled"]));
    switch.is_some_and(|switch| switch.to_json() == true)
}

pub(super) fn has_virtual_address(node: &Node<'_>) -> bool {
    is_enabled(node, "controlPlaneLoadBalancing")
}

pub(super) fn balances_on_workers(node: &Node<'_>) -> bool {
    is_enabled(node, "nodeLocalLoadBalancing")
}

pub(super) fn proxy_port(node: &Node<'_>) -> u16 {
    let keys = [SPEC, "network", "controlPlaneLoadBalancing", "keepalived", "userSpaceProxyBindPort"];
    raw_port(&node.settings.k0s, &keys, PROXY_PORT)
}

/// Whether `externalAddress` may hold a port.
fn takes_external_port(version: &Version) -> bool {
    let since = [(31, 13), (32, 10), (33, 6)];
    version.minor >= 34 || since.iter().any(|&(minor, patch)| version.minor == minor && version.patch >= patch)
}

/// The API server does not run as root.
fn is_privileged(node: &Node<'_>, port: u16) -> bool {
    let mut sysctls = node.settings.sysctls.iter();
    let lowered = sysctls.find(|(name, _)| name.replace('/', ".") == UNPRIVILEGED_SYSCTL);
    port < lowered.and_then(|(_, first)| first.parse().ok()).unwrap_or(FIRST_UNPRIVILEGED_PORT)
}

pub(super) fn can_bind(node: &Node<'_>, kubernetes: &Kubernetes, port: u16) -> bool {
    !is_privileged(node, port) || kubernetes.version.minor >= BINDS_ANY_PORT_SINCE
}

/// The port that the API server listens on. It is the endpoint's, unless that is privileged and can be told apart.
pub(super) fn port(node: &Node<'_>, kubernetes: &Kubernetes) -> u16 {
    let outer = kubernetes.endpoint.as_ref().map_or(kubernetes.api_port, |endpoint| endpoint.port);
    // k0s's own balancer takes the API's port to the API's port.
    let may_differ =
        !has_virtual_address(node) && (takes_external_port(&kubernetes.version) || balances_on_workers(node));
    let usual = if may_differ && is_privileged(node, outer) { kubernetes.api_port } else { outer };
    raw_port(&node.settings.k0s, &[SPEC, "api", "port"], usual)
}

/// The generated part of `spec.api`.
pub(super) fn settings(node: &Node<'_>, kubernetes: &Kubernetes) -> Value {
    let address = node_addresses(node).into_iter().next();
    let Some(endpoint) = &kubernetes.endpoint else { return json!({"address": address}) };
    let port = port(node, kubernetes);
    let is_own = address.as_ref().is_some_and(|address| address.as_literal() == Some(&endpoint.host));
    // k0s refuses to balance on workers beside an external address.
    let external = (!is_own && !balances_on_workers(node)).then(|| {
        let has_port = port != endpoint.port && takes_external_port(&kubernetes.version);
        if has_port { endpoint.to_string() } else { endpoint.host.clone() }
    });
    json!({"address": address, "externalAddress": external, "port": port})
}

/// The certificate's names, where `externalAddress` does not bring the endpoint's.
pub(super) fn names(node: &Node<'_>, kubernetes: &Kubernetes) -> Option<Value> {
    let host = Value::from(&*kubernetes.endpoint.as_ref().filter(|_| balances_on_workers(node))?.host);
    let written = spec(node).and_then(|spec| spec.get_in(["api", "sans"])).map(Tree::items).unwrap_or_default();
    let mut names: Vec<Value> = written.iter().map(Tree::to_json).collect();
    names.extend((!names.contains(&host)).then_some(host));
    Some(names.into())
}
