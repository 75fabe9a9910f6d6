//! kubeadm's documents, in the API that fits the version, with the manifest's raw settings laid over them.

use std::collections::BTreeMap;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::super::{labels, service};
use super::{Part, raw_document, raw_json, tokens};
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Check, Family, Hole, Source};
use crate::diagnostic::Span;
use crate::distribution::labels::CONTROL_PLANE_TAINT;
use crate::distribution::{Needs, Setup};
use crate::manifest::{Cni, List, Role};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::network::Network;
use crate::resolve::{Addresses, Node};
use crate::syntax::{Text, data};

pub(super) const CONTAINERD_SOCKET: &str = "unix:///run/containerd/containerd.sock";
const WRITABLE_VOLUME_PLUGINS: &str = "/opt/libexec/kubernetes/kubelet-plugins/volume/exec/";

/// The minor version from which kubeadm's API is v1beta4.
pub(super) const V1BETA4_SINCE: u32 = 31;

/// Where each kind of document holds command-line arguments.
const ARGUMENT_LISTS: [&str; 5] = [
    "/nodeRegistration/kubeletExtraArgs",
    "/apiServer/extraArgs",
    "/controllerManager/extraArgs",
    "/scheduler/extraArgs",
    "/etcd/local/extraArgs",
];

/// The files that were written, and the values in them that other steps depend on.
pub(super) struct Config {
    pub init_path: AbsPath,
    pub join_path: AbsPath,
    pub patches_folder: AbsPath,
    /// The folder of patches that kubeadm is given, which raw settings may have moved.
    pub patches: Option<String>,
    /// `nodeRegistration`, as it came out.
    pub registration: Value,
    /// The address that a control plane advertises.
    pub address: Value,
    /// The ClusterConfiguration, as it came out.
    pub cluster: Value,
}

impl Config {
    pub fn pki(&self) -> &str {
        self.cluster["certificatesDir"].as_str().unwrap_or("/etc/kubernetes/pki")
    }

    /// `None` with an external etcd.
    pub fn etcd_data(&self) -> Option<&str> {
        etcd_data(&self.cluster)
    }
}

fn etcd_data(cluster: &Value) -> Option<&str> {
    let etcd = &cluster["etcd"];
    etcd["external"].is_null().then(|| etcd["local"]["dataDir"].as_str().unwrap_or("/var/lib/etcd"))
}

pub(super) fn lower(b: &mut Builder<'_>, setup: &Setup<'_>, network: &Network, part: Part) -> Config {
    let kubernetes = setup.kubernetes;
    let node = b.node;
    let origin = kubernetes.span;
    let writer = Writer { node, minor: kubernetes.version.minor };
    let mut config = Config {
        init_path: node.cluster.node_file("kubeadm-init.yaml"),
        join_path: node.cluster.node_file("kubeadm-join.yaml"),
        patches_folder: node.cluster.node_file("kubeadm-patches"),
        patches: None,
        registration: Value::Null,
        address: Value::Null,
        cluster: writer.document("ClusterConfiguration", cluster(node, kubernetes, network)),
    };
    add_api_names(&mut config.cluster, &kubernetes.api_names);
    let addresses = addresses(b, network, part);
    let mut own = json!({"nodeRegistration": registration(b, &setup.needs, part, &addresses)});
    let api = json!({"advertiseAddress": addresses.first(), "bindPort": kubernetes.api_port});
    let kubelet = kubelet_patch(node, network);
    if kubelet.is_some() {
        own["patches"] = json!({"directory": config.patches_folder});
    }
    let mut patch_folders = Vec::new();
    let mut finish = |kind: &str, generated: Value| {
        let mut document = writer.document(kind, generated);
        if let Some(data) = etcd_data(&config.cluster).filter(|_| part.is_control_plane) {
            allow_existing(&mut document["nodeRegistration"], data);
        }
        patch_folders.extend(document["patches"]["directory"].as_str().map(str::to_owned));
        let api = document.get("controlPlane").unwrap_or(&document).get("localAPIEndpoint");
        config.address = api.map_or(Value::Null, |api| api["advertiseAddress"].clone());
        config.registration = document["nodeRegistration"].clone();
        document
    };

    // A control plane that only joins needs the ClusterConfiguration too, to make itself a kubeconfig.
    let mut for_init = vec![config.cluster.clone()];
    if part.founds {
        let mut init = own.clone();
        data::merge(&mut init, json!({"bootstrapTokens": tokens::for_init(b, origin), "localAPIEndpoint": api}));
        for_init.insert(0, finish("InitConfiguration", init));
        for_init.push(writer.document("KubeletConfiguration", json!({"cgroupDriver": "systemd"})));
        for_init.push(writer.document("KubeProxyConfiguration", proxy(writer.minor, network)));
    }
    if part.is_control_plane {
        b.file(config.init_path.clone(), File::new(data::yaml(&for_init), origin));
    }
    if part.joins {
        data::merge(&mut own, json!({"discovery": {"bootstrapToken": tokens::for_join(b, kubernetes)}}));
        if part.is_control_plane {
            let key = tokens::certificate_key(b);
            data::merge(&mut own, json!({"controlPlane": {"localAPIEndpoint": api, "certificateKey": key}}));
        }
        b.file(config.join_path.clone(), File::new(data::yaml([&finish("JoinConfiguration", own)]), origin));
    }
    patch_folders.dedup();
    config.patches = patch_folders.last().cloned();
    if let Some((patch, origin)) = kubelet {
        let path =
            |folder: &String| format!("{}/kubeletconfiguration+merge.json", folder.trim_end_matches('/')).parse();
        for path in patch_folders.iter().flat_map(path) {
            b.file(path, File::new(data::json(&patch), origin));
        }
    }
    config
}

struct Writer<'a> {
    node: &'a Node<'a>,
    minor: u32,
}

impl Writer<'_> {
    fn is_v1beta4(&self) -> bool {
        self.minor >= V1BETA4_SINCE
    }

    fn document(&self, kind: &str, generated: Value) -> Value {
        let api = match kind {
            "KubeletConfiguration" => service::KUBELET_API,
            "KubeProxyConfiguration" => "kubeproxy.config.k8s.io/v1alpha1",
            _ if self.is_v1beta4() => "kubeadm.k8s.io/v1beta4",
            _ => "kubeadm.k8s.io/v1beta3",
        };
        let mut raw = raw_document(self.node, kind);
        if self.node.member.role == Role::Worker
            && let Some(raw) = raw.as_object_mut()
        {
            // Set in `defaults`, it would make a control plane of every node.
            raw.remove("controlPlane");
        }
        let lists = ARGUMENT_LISTS.map(|place| self.arguments(generated.pointer(place), raw.pointer(place)));
        let mut document = json!({"apiVersion": api, "kind": kind});
        data::merge(&mut document, generated);
        data::merge(&mut document, raw);
        for (place, arguments) in ARGUMENT_LISTS.into_iter().zip(lists) {
            if let Some(slot) = document.pointer_mut(place) {
                *slot = arguments;
            }
        }
        document
    }

    /// Arguments merge by name, since a list that replaced them would drop the node's address and labels unnoticed.
    /// The manifest may use either API's form.
    fn arguments(&self, generated: Option<&Value>, raw: Option<&Value>) -> Value {
        let pairs = |value: Option<&Value>| -> Vec<(String, Value)> {
            match value {
                Some(Value::Object(map)) => map.clone().into_iter().collect(),
                Some(Value::Array(items)) => items.iter().map(|it| (text(&it["name"]), it["value"].clone())).collect(),
                _ => Vec::new(),
            }
        };
        let mut all = pairs(generated);
        let raw = pairs(raw);
        all.retain(|(name, _)| raw.iter().all(|(replaced, _)| replaced != name));
        let all = all.into_iter().chain(raw).filter(|(_, value)| !value.is_null());
        if self.is_v1beta4() {
            all.map(|(name, value)| json!({"name": name, "value": text(&value)})).collect()
        } else {
            all.map(|(name, value)| (name, text(&value))).collect()
        }
    }
}

/// Whether the usual folder of volume plugins is read-only.
fn needs_other_volume_plugins(node: &Node<'_>) -> bool {
    !node.system().is_writable(&AbsPath::known("/usr/libexec/kubernetes"))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn joined(ranges: &List<IpNet>) -> String {
    ranges.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

fn cluster(node: &Node<'_>, kubernetes: &Kubernetes, network: &Network) -> Value {
    let mut arguments = BTreeMap::new();
    if network.hands_out_ranges {
        for pods in &network.pods {
            let family = if pods.addr().is_ipv4() { "-ipv4" } else { "-ipv6" };
            let name = format!("node-cidr-mask-size{}", if network.pods.len() > 1 { family } else { "" });
            arguments.insert(name, network.node_prefix(pods).to_string());
        }
    } else {
        arguments.insert("allocate-node-cidrs".to_owned(), "false".to_owned());
    }
    if needs_other_volume_plugins(node) {
        arguments.insert("flex-volume-plugin-dir".to_owned(), WRITABLE_VOLUME_PLUGINS.to_owned());
    }
    if kubernetes.has_external_cloud {
        arguments.insert("cloud-provider".to_owned(), "external".to_owned());
    }
    json!({
        "clusterName": node.cluster.name(),
        "kubernetesVersion": kubernetes.version.to_string(),
        "controlPlaneEndpoint": kubernetes.endpoint.as_ref().map(ToString::to_string),
        "networking": {"podSubnet": joined(&network.pods), "serviceSubnet": joined(&network.services)},
        "controllerManager": {"extraArgs": arguments},
    })
}

/// They go beside any that raw settings give.
fn add_api_names(cluster: &mut Value, names: &[String]) {
    if names.is_empty() {
        return;
    }
    let mut all = cluster["apiServer"]["certSANs"].as_array().cloned().unwrap_or_default();
    all.retain(|written| names.iter().all(|name| written != name));
    all.extend(names.iter().map(|name| json!(name)));
    data::merge(cluster, json!({"apiServer": {"certSANs": all}}));
}

/// The nftables mode is stable from 1.33. Another CNI may have to be told about it, so it keeps kubeadm's default.
fn proxy(minor: u32, network: &Network) -> Value {
    json!({"mode": (minor >= 33 && *network.cni != Cni::External).then_some("nftables")})
}

/// The node's addresses in the cluster's families, the primary one first. A control plane always has that one.
fn addresses(b: &mut Builder<'_>, network: &Network, part: Part) -> Vec<Text> {
    let node = b.node;
    let mut addresses = service::node_addresses(node);
    let family = node.cluster.address_families()[0];
    let is_fixed = matches!(node.member.addresses, Addresses::Fixed(_));
    if part.is_control_plane && is_fixed && node.member.address_of(family).is_none() {
        let range = network.node_ranges.iter().map(|range| range.value).find(|it| Family::of(it.addr()) == family);
        let hole = Hole::new(Source::Address { family, range }).checked(Check::Address(family));
        addresses.insert(0, b.hole("node.apiAddress", hole, node.span()));
    }
    addresses
}

fn registration(b: &mut Builder<'_>, needs: &Needs, part: Part, addresses: &[Text]) -> Value {
    let node = b.node;
    let some = |words: Vec<String>| (!words.is_empty()).then(|| words.join(","));
    let arguments = json!({
        "node-ip": some(addresses.iter().map(ToString::to_string).collect()),
        "cloud-provider": node.cluster.kubernetes.as_ref().filter(|it| it.has_external_cloud).map(|_| "external"),
        "node-labels": some(labels::label_words(b, needs)),
    });
    let taint = |key: &str, value: &str, effect: &str| match value {
        "" => json!({"key": key, "effect": effect}),
        _ => json!({"key": key, "value": value, "effect": effect}),
    };
    let mut taints: Vec<Value> = labels::taints(node).map(|(key, it)| taint(key, &it.value, it.effect)).collect();
    // Any list, even an empty one, replaces kubeadm's own taint.
    if part.is_control_plane
        && !service::is_schedulable(node)
        && taints.iter().all(|taint| taint["key"] != CONTROL_PLANE_TAINT)
    {
        taints.insert(0, taint(CONTROL_PLANE_TAINT, "", "NoSchedule"));
    }
    json!({"name": node.name, "criSocket": CONTAINERD_SOCKET, "taints": taints, "kubeletExtraArgs": arguments})
}

/// etcd's folder may be a mount point, or hold the data of an init that is being resumed.
fn allow_existing(registration: &mut Value, etcd_data: &str) {
    let Some(registration) = registration.as_object_mut() else { return };
    let ignored = registration.entry("ignorePreflightErrors").or_insert(json!([]));
    if ignored.is_string() {
        *ignored = json!([ignored]);
    }
    if let Some(ignored) = ignored.as_array_mut().filter(|ignored| !ignored.contains(&json!("all"))) {
        ignored.push(format!("DirAvailable-{}", etcd_data.replace('/', "-")).into());
    }
}

/// A joining node takes the kubelet's settings from the cluster, so its own have to be a patch.
fn kubelet_patch(node: &Node<'_>, network: &Network) -> Option<(Value, Span)> {
    let mut patch = serde_json::Map::new();
    if let Some(address) = network.node_local_dns {
        patch.insert("clusterDNS".into(), json!([address.value]));
    }
    if node.settings.swap.is_some_and(|swap| swap.value) {
        patch.insert("failSwapOn".into(), false.into());
    }
    if needs_other_volume_plugins(node) {
        patch.insert("volumePluginDir".into(), WRITABLE_VOLUME_PLUGINS.into());
    }
    if let Value::Object(raw) = raw_json(&node.settings.kubelet) {
        patch.extend(raw);
    }
    let origin = node.settings.kubelet.as_ref().map_or(node.span(), |raw| raw.0.span);
    (!patch.is_empty()).then(|| (patch.into(), origin))
}
