//! The script that runs kubeadm. Whether to found, resume, clean up or join depends on what it finds at that moment.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use minijinja::context;
use serde_json::Value;

use super::config::Config;
use super::{Part, install};
use crate::blueprint::{Builder, File, exec, step};
use crate::bundle::{AbsPath, Action, Exec, Mode, Repeat, STATE_DIR, Step};
use crate::distribution::programs::program;
use crate::distribution::virtual_ip;
use crate::profile::ETCD_PORTS;
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::syntax::Text;
use crate::syntax::templates::{self, Builtin, builtin};

/// The secrets that every control plane must share. The script gets `etcd-ca.key` as `ETCD_CA_KEY`.
const SHARED: [&str; 8] =
    ["ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd-ca.crt", "etcd-ca.key", "sa.pub", "sa.key"];

/// What an attempt writes under `/etc/kubernetes`.
const MADE_BY_WORKER: &[&str] = &["kubelet.conf", "bootstrap-kubelet.conf", "pki/ca.crt"];
const MADE_BY_CONTROL_PLANE: &[&str] = &[
    "kubelet.conf",
    "bootstrap-kubelet.conf",
    "admin.conf",
    "super-admin.conf",
    "controller-manager.conf",
    "scheduler.conf",
    "manifests/etcd.yaml",
    "manifests/kube-apiserver.yaml",
    "manifests/kube-controller-manager.yaml",
    "manifests/kube-scheduler.yaml",
];
/// The certificates that it signs. After a power cut one may be empty, which kubeadm refuses.
const SIGNED: [&str; 7] = [
    "apiserver",
    "apiserver-kubelet-client",
    "apiserver-etcd-client",
    "front-proxy-client",
    "etcd/server",
    "etcd/peer",
    "etcd/healthcheck-client",
];

pub(super) fn made(is_control_plane: bool) -> &'static [&'static str] {
    if is_control_plane { MADE_BY_CONTROL_PLANE } else { MADE_BY_WORKER }
}

/// Exists from an attempt's first change until the node has joined.
pub(super) fn mark() -> String {
    format!("{STATE_DIR}/kubeadm-unfinished")
}

/// What a script adds to its search path.
pub(super) fn program_folders(node: &Node<'_>) -> BTreeSet<String> {
    let programs = ["kubeadm", "kubelet", "kubectl"].map(|name| program(node, name));
    programs.iter().filter_map(|path| Some(path.rsplit_once('/')?.0.to_owned())).collect()
}

/// Writes the script, and gives the step that runs it.
pub(super) fn lower(b: &mut Builder<'_>, kubernetes: &Kubernetes, part: Part, config: &Config) -> Step {
    let node = b.node;
    let origin = kubernetes.span;
    let pki = config.pki();
    let mut variables = variables(b, kubernetes, part, config);
    if part.is_control_plane {
        variables.insert("PKI".to_owned(), pki.into());
    }
    let restores = part.is_control_plane && kubernetes.has_own_secrets();
    if restores {
        for name in SHARED {
            variables.insert(name.to_uppercase().replace(['-', '.'], "_"), b.generated_secret(name, origin));
        }
    }
    let is_own = |path: String| path.parse::<AbsPath>().is_ok_and(|path| node.settings.files.contains_key(&path));
    let made = made(part.is_control_plane);
    let is_signed = |name: &&str| config.etcd_data().is_some() || !name.contains("etcd");
    let local_etcd = config.etcd_data().is_some();
    let values = context! {
        control_plane => part.is_control_plane,
        founds => part.founds,
        joins => part.joins,
        local_etcd,
        folders => program_folders(node),
        mark => mark(),
        made => made.iter().filter(|name| !is_own(format!("/etc/kubernetes/{name}"))).collect::<Vec<_>>(),
        signed => SIGNED.into_iter().filter(is_signed).filter(|name| !is_own(format!("{pki}/{name}.crt"))).collect::<Vec<_>>(),
        restores,
        kube_vip => virtual_ip::without_packages(node).map(|_| super::KUBE_VIP_KUBECONFIG),
        has_super_admin => kubernetes.profile().secrets.admin_group.is_some_and(|(since, _)| kubernetes.version.minor >= since),
        init_config => config.init_path,
        join_config => config.join_path,
        kubelet_config => install::KUBELET_CONFIG,
        kubelet_flags => install::KUBELET_FLAGS,
        etcd_client_port => ETCD_PORTS[0],
        etcd_peer_port => ETCD_PORTS[1],
    };
    let script = templates::concatenate(sections(part, restores, local_etcd), &values);
    let path = node.cluster.node_file("kubeadm.sh");
    b.file(path.clone(), File::new(script, origin).with_mode(Mode::PROGRAM));
    let environment = variables.into_iter().map(|(name, value)| (name, value.raw())).collect();
    let action = Action::Exec(Exec { environment, forever: true, ..exec(["sh", &path]) });
    let name = if part.founds { "found or join the cluster" } else { "join the cluster" };
    Step { repeat: Repeat::Never, watch: files_read(b, path, config), ..step(name, action) }
}

/// The script, and those of kubeadm's documents and patches that this node has.
fn files_read(b: &Builder<'_>, script: AbsPath, config: &Config) -> Vec<AbsPath> {
    let is_read = |path: &&AbsPath| {
        [&script, &config.init_path, &config.join_path].contains(path) || path.is_under(&config.patches_folder)
    };
    b.out.files.keys().filter(is_read).cloned().collect()
}

/// A node's script holds only the jobs that it may have to do. Each section defines functions, and the last calls them.
fn sections(part: Part, restores: bool, local_etcd: bool) -> impl Iterator<Item = &'static Builtin> {
    let chooses = part.founds && part.joins;
    let joins_control_plane = part.joins && part.is_control_plane;
    let joins_etcd = joins_control_plane && local_etcd;
    let sections = [
        (true, builtin!("kubeadm/attempt.sh")),
        (restores, builtin!("kubeadm/authorities.sh")),
        (part.founds, builtin!("kubeadm/found.sh")),
        (part.joins, builtin!("kubeadm/join.sh")),
        (chooses || joins_etcd, builtin!("kubeadm/etcd-client.sh")),
        (chooses, builtin!("probe.sh")),
        (chooses, builtin!("kubeadm/peers.sh")),
        (joins_etcd, builtin!("kubeadm/etcd-members.sh")),
        (joins_control_plane, builtin!("kubeadm/control-plane.sh")),
        (!part.is_control_plane, builtin!("kubeadm/worker.sh")),
        (true, builtin!("kubeadm/main.sh")),
    ];
    sections.into_iter().filter_map(|(is_needed, section)| is_needed.then_some(section))
}

fn variables(b: &Builder<'_>, kubernetes: &Kubernetes, part: Part, config: &Config) -> BTreeMap<String, Text> {
    let node = b.node;
    let text = |value: &Value| Text::from(value.as_str().unwrap_or_default());
    let mut variables = Vec::new();
    if part.joins {
        variables.push(("NODE", config.registration["name"].as_str().map_or_else(|| node.name.clone(), Text::from)));
        variables.extend(kubernetes.endpoint.as_ref().map(|endpoint| ("ENDPOINT", endpoint.url().into())));
    }
    if part.joins && part.is_control_plane {
        variables.push(("ADDRESS", text(&config.address)));
    }
    if part.is_control_plane {
        variables.extend(config.etcd_data().map(|folder| ("ETCD_DATA", folder.into())));
    }
    if part.joins && part.founds {
        // Its certificate names only the address that a peer advertises.
        let family = node.cluster.address_families()[0];
        let others = kubernetes.control_planes(&node.cluster.members).filter(|peer| peer.name != node.member.name);
        let hosts = others.filter_map(|peer| peer.address_of(family)).map(|address| match address {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        });
        variables.push(("PEERS", hosts.collect::<Vec<_>>().join(" ").into()));
        variables.push(("API_PORT", super::joined_api_port(node, kubernetes).to_string().into()));
    }
    // Before 1.34, a join's last act is to annotate the Node with this, which upgrades need. Later ones ignore it.
    if !part.is_control_plane {
        variables.push(("SOCKET", text(&config.registration["criSocket"])));
    }
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
