//! A controller's ClusterConfig.

use serde_json::{Map, Value, json};

use super::api;
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Family};
use crate::distribution::service::node_addresses;
use crate::manifest::{Cni, List};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::network::Network;
use crate::source::Tree;
use crate::syntax::data;

/// The raw key that goes to the ClusterConfig. Every other one is a flag.
pub const SPEC: &str = "spec";
const PATH: &str = "/etc/k0s/k0s.yaml";

pub fn spec<'a>(node: &'a Node<'_>) -> Option<&'a Tree> {
    node.settings.k0s.as_ref()?.0.get(SPEC).filter(|spec| !spec.is_null())
}

/// Writes the file, adds the flags that go with it, and gives its path.
pub(super) fn lower(b: &mut Builder<'_>, kubernetes: &Kubernetes, flags: &mut Map<String, Value>) -> AbsPath {
    let node = b.node;
    let address = node_addresses(node).into_iter().next();
    let raw = spec(node).filter(|spec| !spec.entries().is_empty());
    let has_etcd = stores_in_etcd(node);
    let mut spec = json!({});
    data::merge(
        &mut spec,
        json!({
            "api": api::settings(node, kubernetes),
            "storage": address.as_ref().filter(|_| has_etcd).map(|address| json!({"etcd": {"peerAddress": address}})),
        }),
    );
    if let Some(network) = &node.cluster.network {
        data::merge(&mut spec, of_network(network, kubernetes));
        data::merge(&mut spec, json!({"network": api::balancers(b)}));
        if network.pods.iter().all(|range| range.addr().is_ipv6()) {
            flags.insert("feature-gates".into(), json!(["IPv6SingleStack=true"]));
        }
    }
    if let Some(raw) = raw {
        data::merge(&mut spec, raw.to_json());
    }
    if let Some(names) = api::names(node, kubernetes) {
        data::merge(&mut spec, json!({"api": {"sans": names}}));
    }
    quote_arguments(&mut spec);
    let document = json!({"apiVersion": "k0s.k0sproject.io/v1beta1", "kind": "ClusterConfig", "metadata": {"name": "k0s"}, "spec": spec});
    flags.insert("config".into(), PATH.into());
    b.file(AbsPath::known(PATH), File::new(data::yaml([&document]), kubernetes.span));
    AbsPath::known(PATH)
}

fn of_network(network: &Network, kubernetes: &Kubernetes) -> Value {
    let range = |list: &List<ipnet::IpNet>, at: usize| list.get(at).map(ToString::to_string);
    let is_dual = network.pods.len() > 1;
    let dual_stack = json!({"enabled": true, "IPv6podCIDR": range(&network.pods, 1), "IPv6serviceCIDR": range(&network.services, 1)});
    let mut arguments = Map::new();
    if !network.hands_out_ranges {
        arguments.insert("allocate-node-cidrs".into(), "false".into());
    }
    for pods in network.pods.iter().filter(|_| network.hands_out_ranges) {
        let family = Family::of(pods.addr());
        let length = network.node_prefix(pods).value;
        // k0s passes masks of its own, /24 and /117, under these names. The controller manager refuses a mix of them.
        let name = match (is_dual, family) {
            (false, _) => "node-cidr-mask-size",
            (true, Family::Ipv4) => "node-cidr-mask-size-ipv4",
            (true, Family::Ipv6) => "node-cidr-mask-size-ipv6",
        };
        arguments.extend(((family, length) != (Family::Ipv4, 24)).then(|| (name.to_owned(), length.into())));
    }
    // Untold, k0s goes by the endpoint, and takes any name for IPv4.
    let primary = if network.pods[0].addr().is_ipv4() { "IPv4" } else { "IPv6" };
    json!({
        "network": {
            "primaryAddressFamily": (kubernetes.version.minor >= 34).then_some(primary),
            "provider": if network.cni.value == Cni::Distribution { "kuberouter" } else { "custom" },
            "podCIDR": range(&network.pods, 0),
            "serviceCIDR": range(&network.services, 0),
            "dualStack": is_dual.then_some(dual_stack),
        },
        "controllerManager": (!arguments.is_empty()).then(|| json!({"extraArgs": arguments})),
    })
}

/// k0s takes only text as the value of an extra argument.
fn quote_arguments(value: &mut Value) {
    for (key, inner) in value.as_object_mut().into_iter().flatten() {
        if key != "extraArgs" {
            quote_arguments(inner);
            continue;
        }
        let arguments = inner.as_object_mut().into_iter().flat_map(Map::values_mut);
        for it in arguments.filter(|it| it.is_number() || it.is_boolean()) {
            *it = it.to_string().into();
        }
    }
}

/// Whether the controller keeps its data in etcd, its own or an external one.
pub(super) fn stores_in_etcd(node: &Node<'_>) -> bool {
    spec(node).and_then(|raw| raw.get("storage")?.get("type")?.as_str()).is_none_or(|kind| kind == "etcd")
        && super::flags::is_on(node.settings.k0s.as_ref(), "single") != Some(true)
}
