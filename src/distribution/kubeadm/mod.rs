//! kubeadm: its programs, its configuration, and the task that founds or joins the cluster.

mod attempt;
mod config;
mod containerd;
mod images;
mod install;
mod raw;
pub mod rules;
mod runtime;
mod tokens;
mod upgrade;

pub use runtime::CODES;
use serde_json::Value;

use super::programs::program;
use super::rules::agreement::SharedSettings;
use super::rules::raw::RawSettings;
use super::{Driver, Installed, Setup, manifests, node_is_ready, virtual_ip};
use crate::blueprint::kubelet::{CniPlugins, Kubelet, Traffic, raw_port};
use crate::blueprint::{Builder, Phase};
use crate::bundle::{AbsPath, UnitName};
use crate::diagnostic::Report;
use crate::manifest::{Install, RawMap, Role};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Node};
use crate::syntax::unit::UnitFile;

const TASK: &str = "kubeadm";
const ADMIN_KUBECONFIG: &str = "/etc/kubernetes/admin.conf";
/// A link, since only a node that founds has a kubeconfig that works before the virtual address does.
const KUBE_VIP_KUBECONFIG: &str = "/etc/kubernetes/kube-vip.conf";

pub struct Kubeadm;

/// Where the API of a control plane that has joined listens.
fn joined_api_port(node: &Node<'_>, kubernetes: &Kubernetes) -> u16 {
    let keys = ["JoinConfiguration", "controlPlane", "localAPIEndpoint", "bindPort"];
    raw_port(&node.settings.kubeadm, &keys, kubernetes.api_port)
}

impl Driver for Kubeadm {
    fn kubelet(&self, node: &Node<'_>, kubernetes: &Kubernetes) -> Kubelet {
        let init = ["InitConfiguration", "localAPIEndpoint", "bindPort"];
        let mut api_ports =
            vec![raw_port(&node.settings.kubeadm, &init, kubernetes.api_port), joined_api_port(node, kubernetes)];
        api_ports.dedup();
        Kubelet {
            unit: UnitName::known("kubelet.service"),
            runs_pods: true,
            kubeconfig: AbsPath::known("/etc/kubernetes/kubelet.conf"),
            kubectl: vec![program(node, "kubectl")],
            crictl_host: None,
            prep_unit: None,
            api_ports,
            peer_ports: Vec::new(),
            uses_vrrp: virtual_ip::uses_keepalived(node),
            node_traffic: Traffic::default(),
            // The packages depend on them, and the release archive lacks them.
            cni_plugins: if *kubernetes.install == Install::Download {
                CniPlugins::None
            } else {
                CniPlugins::Installed
            },
        }
    }

    fn lower(&self, b: &mut Builder<'_>, setup: &Setup<'_>) {
        lower(b, setup);
    }

    fn installed(&self, node: &Node<'_>, _: &Kubernetes) -> Installed {
        Installed { running: upgrade::running(node), download: install::release_folder(node) }
    }

    fn raw_settings(&self) -> &dyn RawSettings {
        self
    }

    fn check_cluster(&self, cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report) {
        rules::version(kubernetes, report);
        install::check(cluster, kubernetes, report);
    }

    fn check_node(&self, node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
        rules::node(node, kubernetes, report);
    }

    fn shared_settings(&self, node: &Node<'_>) -> Option<SharedSettings> {
        rules::shared_settings(node)
    }
}

/// What kubeadm may have to do on a node. A founder with peers can do either.
#[derive(Clone, Copy)]
struct Part {
    is_control_plane: bool,
    founds: bool,
    joins: bool,
}

fn lower(b: &mut Builder<'_>, setup: &Setup<'_>) {
    let Setup { kubernetes, kubelet, needs } = setup;
    let node = b.node;
    let origin = kubernetes.span;
    let Some(network) = &node.cluster.network else { return };
    let founds = kubernetes.is_founder(node.member);
    let has_peers = kubernetes.control_planes(&node.cluster.members).len() > 1;
    let part = Part { is_control_plane: node.member.role == Role::ControlPlane, founds, joins: !founds || has_peers };

    let config = config::lower(b, setup, network, part);
    let runtime = containerd::lower(b, kubernetes, &config);
    b.pod_units.extend(runtime.clone());
    install::lower(b, setup, runtime.as_ref());
    if let Some(containerd) = &runtime {
        images::lower(b, containerd);
    }
    upgrade::lower(b, setup, &config);
    virtual_ip::keepalived(b, kubernetes.api_port, "/readyz");
    virtual_ip::kube_vip(b, "/etc/kubernetes/manifests", KUBE_VIP_KUBECONFIG, kubernetes.api_port);

    b.known_unit(&kubelet.unit, origin)
        .uses
        .extend(["/var/lib/kubelet"].into_iter().chain(config.etcd_data()).map(str::to_owned));

    // Not ordered against the kubelet, which kubeadm restarts and waits for.
    let order = |unit: UnitFile| unit.needs("network-online.target").needs_all(runtime).needs_all(&needs.units);
    let task = b.task(TASK, "Bring this node into the cluster with kubeadm", order, origin);
    let attempt = attempt::lower(b, kubernetes, part, &config);
    b.step(task, Phase::Commands, attempt, origin);

    b.ready_probe = Some(node_is_ready(node, kubelet));
    if part.is_control_plane {
        let api = kubelet.administrator(ADMIN_KUBECONFIG);
        tokens::keep_current(b, task, kubernetes, &api);
        manifests::apply(b, setup, &api, &task.unit(node.cluster));
        b.api = Some(api);
    }
}

fn raw_json(raw: &Option<RawMap>) -> Value {
    raw.as_ref().map_or_else(|| serde_json::json!({}), |raw| raw.0.to_json())
}

/// The manifest's settings for one kind of document.
fn raw_document(node: &Node<'_>, kind: &str) -> Value {
    let written = node.settings.kubeadm.as_ref().and_then(|raw| raw.0.get(kind));
    written.map(|tree| tree.to_json()).filter(Value::is_object).unwrap_or_else(|| serde_json::json!({}))
}
