//! What the units of k3s and k0s share: limits, the kubelet's settings, and the founder's choice.

use serde_json::json;

use super::{kubectl, kubelet_unit, manifests, node_is_ready};
use crate::blueprint::{Builder, File, exec};
use crate::bundle::{AbsPath, Exec, Template};
use crate::feature::network;
use crate::manifest::Role;
use crate::resolve::{Addresses, Node};
use crate::source::Tree;
use crate::syntax::unit::UnitFile;
use crate::syntax::{Text, data, toml};

crate::diagnostic::codes! {
    CONTAINERD_SETTING = Error "containerd-setting",
        "The containerd inside this k3s or k0s release would refuse or ignore the setting: it is of another \
         configuration format, or repeats a table that k3s writes.";
}

/// Begins the unit of a daemon that waits for its cluster, and whose containers outlive it.
pub fn daemon(node: &Node<'_>, description: &str) -> UnitFile {
    let unit = UnitFile::new(description).detached().needs("network-online.target");
    let unit = network::units_before_kubelet(node).into_iter().fold(unit, UnitFile::needs);
    let settings = [
        ("KillMode", "process"),
        ("Delegate", "yes"),
        ("LimitNOFILE", "1048576"),
        ("LimitNPROC", "infinity"),
        ("LimitCORE", "infinity"),
        ("TasksMax", "infinity"),
        ("Restart", "always"),
        ("RestartSec", "5"),
    ];
    let unit = settings.into_iter().fold(unit, |unit, (key, value)| unit.service(key, value));
    unit.unit("StartLimitIntervalSec", 0).installed()
}

/// Whether a control plane runs ordinary pods. Left unsaid, it does when no other node could.
pub fn is_schedulable(node: &Node<'_>) -> bool {
    let members = &node.cluster.members;
    let has_workers =
        node.cluster.kubernetes.as_ref().is_some_and(|it| it.control_planes(members).len() < members.len());
    node.settings.schedulable.map_or(!has_workers, |schedulable| schedulable.value)
}

/// Has a control plane apply the manifests, and says how to tell that the node is ready.
pub fn follow_up(b: &mut Builder<'_>, admin_kubeconfig: &str, runs_kubelet: bool) {
    let (node, admin) = (b.node, kubectl(b.node, admin_kubeconfig));
    if node.member.role == Role::ControlPlane {
        manifests::apply(b, &admin, &kubelet_unit(node));
    }
    let api_is_ready = exec(admin.iter().map(String::as_str).chain(["get", "--raw", "/readyz"]));
    b.ready_probe = Some(if runs_kubelet { node_is_ready(node) } else { Exec { forever: true, ..api_is_ready } });
}

/// Writes the raw `kubelet` settings, if there are any, as a KubeletConfiguration.
pub fn kubelet_settings(b: &mut Builder<'_>, path: AbsPath) -> Option<AbsPath> {
    let raw = &b.node.settings.kubelet.as_ref().filter(|raw| !raw.0.entries().is_empty())?.0;
    let mut document = json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"});
    data::merge(&mut document, raw.to_json());
    b.file(path.clone(), File::new(data::yaml([&document]), raw.span));
    Some(path)
}

/// The node's addresses in the cluster's families, the primary one first. The kubelet refuses any other.
pub fn node_addresses(node: &Node<'_>) -> Vec<Text> {
    if let Addresses::Auto(_) = node.member.addresses {
        return node.addresses.clone();
    }
    node.cluster
        .address_families()
        .into_iter()
        .filter_map(|family| node.member.address_of(family))
        .map(|address| address.to_string().into())
        .collect()
}

/// The raw `containerd` settings as TOML, for a containerd that reads this `format`.
pub fn containerd_settings(b: &mut Builder<'_>, format: u8, says_format: bool) -> Option<Template> {
    let raw = &b.node.settings.containerd.as_ref().filter(|raw| !raw.0.entries().is_empty())?.0;
    let plugins = raw.get("plugins").into_iter().flat_map(Tree::entries).map(|entry| &entry.key);
    let (other_names, own_names) = match format {
        2 => ("io.containerd.cri.v1.", "`io.containerd.grpc.v1.cri`"),
        _ => ("io.containerd.grpc.v1.cri", "`io.containerd.cri.v1.runtime` and `io.containerd.cri.v1.images`"),
    };
    let misnamed = plugins.filter(|key| key.as_str().is_some_and(|key| key.starts_with(other_names)));
    let version = raw.get("version").filter(|version| version.as_str() != Some(&format.to_string()));
    for wrong in misnamed.chain(version) {
        let message = format!("this release's containerd is configured in format {format}");
        b.report.add(CONTAINERD_SETTING, wrong.span, message, format!("leave out `version`, and use {own_names}"));
    }
    let mut document = json!({});
    data::merge(&mut document, raw.to_json());
    data::merge(&mut document, json!({"version": says_format.then_some(format)}));
    Some(toml::document(&document))
}
