//! Where a controller's API listens, and what it is told of the endpoint.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::config::{SPEC, spec};
use crate::blueprint::Builder;
use crate::blueprint::kubelet::raw_port;
use crate::bundle::Sha256;
use crate::distribution::service::node_addresses;
use crate::distribution::virtual_ip;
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

/// What raw settings say of one of the load balancers under `spec.network`.
fn is_enabled(node: &Node<'_>, balancer: &str) -> Option<bool> {
    spec(node).and_then(|spec| spec.get_in(["network", balancer, "enabled"])).map(|switch| switch.to_json() == true)
}

pub(super) fn has_virtual_address(node: &Node<'_>) -> bool {
    is_enabled(node, "controlPlaneLoadBalancing").unwrap_or(virtual_ip::without_packages(node).is_some())
}

pub(super) fn balances_on_workers(node: &Node<'_>) -> bool {
    is_enabled(node, "nodeLocalLoadBalancing").unwrap_or(needs_balancing_on_workers(node))
}

/// A virtual address leads to one controller, and konnectivity's agents must reach them all.
fn needs_balancing_on_workers(node: &Node<'_>) -> bool {
    let has_several = |it: &Kubernetes| {
        it.control_planes(&node.cluster.members).any(|other| other.name != node.member.name || other.elastic)
    };
    virtual_ip::of(node).is_some() && node.cluster.kubernetes.as_ref().is_some_and(has_several)
}

/// What `kubernetes.virtualIp` adds to `spec.network`.
pub(super) fn balancers(b: &mut Builder<'_>) -> Value {
    let node = b.node;
    let own = virtual_ip::without_packages(node).map(|written| {
        let instance = json!({
            "virtualIPs": [IpNet::from(written.address.0)],
            // It travels in the clear, and only keeps clusters apart.
            "authPass": Sha256::of(node.cluster.name().as_bytes()).to_string()[..8],
            "interface": virtual_ip::interface(b, written),
            "virtualRouterID": virtual_ip::router_id(written),
        });
        json!({"enabled": true, "type": "Keepalived", "keepalived": {"vrrpInstances": [instance]}})
    });
    let on_workers = needs_balancing_on_workers(node).then(|| json!({"enabled": true}));
    json!({"controlPlaneLoadBalancing": own, "nodeLocalLoadBalancing": on_workers})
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

/// The certificate's names, beyond what `externalAddress` brings.
pub(super) fn names(node: &Node<'_>, kubernetes: &Kubernetes) -> Option<Value> {
    let host = kubernetes.endpoint.iter().filter(|_| balances_on_workers(node)).map(|endpoint| &endpoint.host);
    let wanted: Vec<Value> = host.chain(&kubernetes.api_names).map(|name| json!(name)).collect();
    wanted.first()?;
    let written = spec(node).and_then(|spec| spec.get_in(["api", "sans"])).map(Tree::items).unwrap_or_default();
    let mut names: Vec<Value> = written.iter().map(Tree::to_json).collect();
    for name in wanted {
        names.extend((!names.contains(&name)).then_some(name));
    }
    Some(names.into())
}
