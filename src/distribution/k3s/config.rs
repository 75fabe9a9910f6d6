//! The settings that follow from the node's identity and the cluster's network.

use serde_json::{Map, Value, json};

use crate::blueprint::Builder;
use crate::bundle::Family;
use crate::distribution::flags::{FLAG_OVERRIDES, RawFlags};
use crate::distribution::labels::{self, CONTROL_PLANE_TAINT};
use crate::distribution::{Kubelet, Setup, service};
use crate::manifest::{Cni, Endpoint, List, Role};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::network::Network;
use crate::syntax::{Text, data};

/// An empty list or `null` stands for a setting that is left out.
pub(super) fn generated(b: &mut Builder<'_>, setup: &Setup<'_>, raw: &RawFlags) -> Map<String, Value> {
    let Setup { kubernetes, kubelet, needs } = setup;
    let node = b.node;
    let Some(network) = &node.cluster.network else { return Map::new() };
    let is_server = node.member.role == Role::ControlPlane;
    let mut taints = labels::taint_words(node);
    if is_server && !service::is_schedulable(node) && labels::taints(node).all(|(key, _)| key != CONTROL_PLANE_TAINT) {
        taints.push(format!("{CONTROL_PLANE_TAINT}:NoSchedule"));
    }
    let addresses = addresses(node, kubelet);
    // flannel takes the interface of the default route, which on a cloud is often the public one.
    let wants_interface = network.cni.value == Cni::Distribution
        && kubelet.runs_pods
        && !["flannel-iface", "node-ip", "vpn-auth", "vpn-auth-file"].iter().any(|name| raw.contains_key(name));
    let interface = addresses.first().filter(|_| wants_interface).map(|address| service::interface_of(b, address));
    let mut arguments = Vec::from_iter(network.node_local_dns.map(|address| format!("cluster-dns={address}")));
    if kubernetes.has_external_cloud {
        // k3s passes these only while its own cloud controller is on.
        arguments.push("cloud-provider=external".to_owned());
        arguments.extend(addresses.get(1).map(|second| format!("node-ip={},{second}", addresses[0])));
    }
    let mut config = json!({
        "node-name": node.name,
        "node-ip": addresses,
        "node-label": labels::label_words(b, needs),
        "node-taint": taints,
        "kubelet-arg": arguments,
        "flannel-iface": interface,
    });
    if is_server {
        data::merge(&mut config, of_server(kubernetes, network));
    }
    let backend = raw.get("flannel-backend").filter(|backend| backend.value != "none");
    if let Some(backend) = backend.filter(|_| network.cni.value != Cni::Distribution) {
        let message = "flannel would run in place of the plugins that `network.cni` names";
        let help = "remove it, or set `network.cni: distribution`";
        b.report.add(FLAG_OVERRIDES, backend.span, message, help).also(network.cni.span, "set here");
    }
    serde_json::from_value(config).unwrap_or_default()
}

fn addresses(node: &Node<'_>, kubelet: &Kubelet) -> Vec<Text> {
    // A machine behind NAT often has a new address at each boot, and k3s follows it if it is told none.
    let is_behind_nat = kubelet.prep_unit.is_some() && node.member.elastic;
    let has_ranges = node.cluster.network.as_ref().is_some_and(|network| !network.node_ranges.is_empty());
    if is_behind_nat && !has_ranges { Vec::new() } else { service::node_addresses(node) }
}

fn of_server(kubernetes: &Kubernetes, network: &Network) -> Value {
    let ranges = |list: &List<ipnet::IpNet>| list.iter().map(ToString::to_string).collect::<Vec<_>>();
    let has_flannel = network.cni.value == Cni::Distribution;
    let allocation: Vec<String> = if !network.hands_out_ranges {
        vec!["allocate-node-cidrs=false".to_owned()]
    } else {
        (network.pods.iter())
            .filter_map(|pods| match (Family::of(pods.addr()), network.node_prefix(pods).value) {
                (Family::Ipv4, 24) | (Family::Ipv6, 64) => None,
                (Family::Ipv4, length) => Some(format!("node-cidr-mask-size-ipv4={length}")),
                (Family::Ipv6, length) => Some(format!("node-cidr-mask-size-ipv6={length}")),
            })
            .collect()
    };
    let masquerades_ipv6 =
        has_flannel && network.written.masquerade.is_none_or(|on| on.value) && network.pods_of(Family::Ipv6).is_some();
    json!({
        "cluster-cidr": ranges(&network.pods),
        "service-cidr": ranges(&network.services),
        "tls-san": Vec::from_iter(kubernetes.endpoint.iter().map(|endpoint| &endpoint.host).chain(&kubernetes.api_names)),
        "disable-cloud-controller": kubernetes.has_external_cloud.then_some(true),
        "https-listen-port": (kubernetes.api_port != Endpoint::DEFAULT_PORT).then_some(kubernetes.api_port),
        "flannel-backend": (!has_flannel).then_some("none"),
        "flannel-ipv6-masq": masquerades_ipv6.then_some(true),
        // A network that is installed by other means brings its own policy engine.
        "disable-network-policy": (network.cni.value == Cni::External).then_some(true),
        "kube-controller-manager-arg": allocation,
    })
}
