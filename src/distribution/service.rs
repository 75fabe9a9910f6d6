//! What the units of k3s and k0s share: limits, the kubelet's settings, and the founder's choice.

use minijinja::context;
use serde_json::json;

use super::{kubectl, kubelet_unit, manifests, node_is_ready};
use crate::blueprint::{Builder, File, Phase, exec, step};
use crate::bundle::{AbsPath, Action, Exec, Repeat, Step, Template};
use crate::diagnostic::Span;
use crate::feature::network;
use crate::manifest::{Endpoint, Role};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Addresses, Node};
use crate::source::Tree;
use crate::syntax::templates::builtin;
use crate::syntax::unit::UnitFile;
use crate::syntax::{Text, data, toml};

crate::diagnostic::codes! {
    CONTAINERD_SETTING = Error "containerd-setting",
        "The containerd inside this k3s or k0s release would refuse or ignore the setting: it is of another \
         configuration format, or repeats a table that k3s writes.";
}

const FOUNDER_TASK: &str = "found-or-join";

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

/// How a founder tells whether the cluster exists, and the flag that it takes either way.
pub struct Founding<'a> {
    /// The CA that a peer's certificate must come from.
    pub ca: &'a AbsPath,
    /// The port to ask at on the endpoint, and on a control plane itself.
    pub ports: [u16; 2],
    /// May use `$peer`, the `host:port` that answered.
    pub to_join: &'a str,
    pub to_found: &'a str,
}

/// Makes `unit` wait for the founder's choice, which is made once. Gives the words that end its command line.
pub fn found_or_join(
    b: &mut Builder<'_>,
    kubernetes: &Kubernetes,
    founding: Founding<'_>,
    unit: UnitFile,
    origin: Span,
) -> (UnitFile, String) {
    let (node, cluster) = (b.node, b.node.cluster);
    let Founding { ca, ports: [endpoint_port, own_port], to_join, to_found } = founding;
    let is_own = |address| node.member.fixed_addresses().iter().any(|own| own.value == address);
    let endpoint = kubernetes.endpoint.iter().filter(|endpoint| !endpoint.address().is_some_and(is_own));
    let endpoint = endpoint.map(|endpoint| Endpoint { port: endpoint_port, ..endpoint.value.clone() });
    let others = kubernetes.control_planes(&cluster.members).filter(|member| member.name != node.member.name);
    let others = others.filter_map(|member| Some(Endpoint::at(member.fixed_addresses().first()?.value, own_port)));
    let peers: Vec<String> = endpoint.chain(others).map(|peer| peer.to_string()).collect();
    if peers.is_empty() || kubernetes.control_planes(&cluster.members).len() == 1 {
        return (unit, to_found.to_owned());
    }
    let (script, choice) = (cluster.node_file("found-or-join.sh"), cluster.node_file("found-or-join.env"));
    let text = builtin!("found-or-join.sh").render(context! { peers, ca, choice, to_join, to_found });
    b.file(script.clone(), File::new(text, origin));
    let choose = step("ask whether the cluster exists", Action::Exec(exec(["/bin/sh", &*script])));
    b.step(FOUNDER_TASK, Phase::Commands, Step { repeat: Repeat::Never, ..choose }, origin);
    let name = cluster.service(FOUNDER_TASK);
    let description = format!("{} node: found the cluster, or join it if a peer answers", cluster.prefix());
    let task = b.task_unit(FOUNDER_TASK, &name, &description).needs("network-online.target");
    b.unit(&name, task, origin);
    let unit = unit.needs(name).service("ExecStartPre", format!("/usr/bin/test -s {choice}"));
    (unit.service("EnvironmentFile", choice), "$FOUND_OR_JOIN".to_owned())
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
