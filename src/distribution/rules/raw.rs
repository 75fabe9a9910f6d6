//! Finds what a node's raw settings pass on to Kubernetes's own programs, and has it judged for the version.

use std::net::IpAddr;

use super::arguments::{self, API_SERVER, Argument, CONTROLLER_MANAGER, KUBELET, PROXY, SCHEDULER};
use super::kubelet_values::Values;
use super::{SETTING_IGNORED, containerd, kubelet, static_pods};
use crate::blueprint::Builder;
use crate::blueprint::kubelet::CNI_BIN_DIR;
use crate::bundle::{AbsPath, path_below};
use crate::diagnostic::{Report, Spanned, suggest};
use crate::distribution::{flags, k0s, k3s};
use crate::manifest::{Cni, Distribution, Role};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::source::codes::VALUE_INVALID;
use crate::source::{Tree, Value};

const K3S_ARGUMENTS: [(&str, &str); 6] = [
    ("kubelet-arg", KUBELET),
    ("kube-proxy-arg", PROXY),
    ("kube-apiserver-arg", API_SERVER),
    ("kube-controller-manager-arg", CONTROLLER_MANAGER),
    ("kube-controller-arg", CONTROLLER_MANAGER),
    ("kube-scheduler-arg", SCHEDULER),
];
const K0S_ARGUMENTS: [(&str, &str); 4] = [
    ("api", API_SERVER),
    ("controllerManager", CONTROLLER_MANAGER),
    ("scheduler", SCHEDULER),
    ("network.kubeProxy", PROXY),
];
/// What the kubelet sets by itself unless `protectKernelDefaults` forbids it, and no kernel has as its default.
const KERNEL_DEFAULTS: [(&str, &str); 3] =
    [("vm.overcommit_memory", "1"), ("kernel.panic", "10"), ("kernel.panic_on_oops", "1")];

/// The raw settings of the node's own distribution.
fn own_settings<'a>(node: &'a Node<'_>) -> Option<(Distribution, &'a Tree)> {
    let distribution = node.cluster.kubernetes.as_ref()?.distribution;
    let raw = match distribution {
        Distribution::Kubeadm => &node.settings.kubeadm,
        Distribution::K3s => &node.settings.k3s,
        Distribution::K0s => &node.settings.k0s,
    };
    Some((distribution, &raw.as_ref()?.0))
}

fn arguments_in(distribution: Distribution, raw: &Tree) -> Vec<Argument<'_>> {
    let at = |path: &str| raw.get_in(path.split('.'));
    let mut all = Vec::new();
    match distribution {
        Distribution::Kubeadm => {
            let of_kubelet = ["Init", "Join"]
                .map(|kind| (format!("{kind}Configuration.nodeRegistration.kubeletExtraArgs"), KUBELET));
            let others = static_pods::COMPONENTS
                .map(|(program, key)| (format!("ClusterConfiguration.{key}.extraArgs"), program));
            for (path, program) in of_kubelet.into_iter().chain(others) {
                all.extend(at(&path).into_iter().flat_map(|tree| Argument::all_in(program, tree)));
            }
        }
        Distribution::K3s => {
            for entry in raw.entries().iter().filter(|entry| entry.value.entries().is_empty()) {
                let key = entry.key.as_str().unwrap_or_default().trim_end_matches('+');
                let program = K3S_ARGUMENTS.iter().filter(|(own, _)| *own == key);
                all.extend(program.flat_map(|(_, program)| Argument::all_in(program, &entry.value)));
            }
        }
        Distribution::K0s => {
            for (path, program) in K0S_ARGUMENTS {
                all.extend(
                    at(&format!("spec.{path}.extraArgs")).into_iter().flat_map(|tree| Argument::all_in(program, tree)),
                );
                all.extend(
                    at(&format!("spec.{path}.rawArgs")).into_iter().flat_map(|tree| Argument::on_line(program, tree)),
                );
            }
            for (key, program) in
                [("kubelet-extra-args", KUBELET), ("kube-controller-manager-extra-args", CONTROLLER_MANAGER)]
            {
                all.extend(at(key).into_iter().flat_map(|tree| Argument::on_line(program, tree)));
            }
        }
    }
    all
}

/// The node's KubeletConfigurations, the lowest first. kubeadm hands the founder's to every node.
fn kubelet_layers<'a>(node: &'a Node<'_>) -> Vec<&'a Tree> {
    const KIND: &str = "KubeletConfiguration";
    let mut layers = Vec::new();
    if let Some(kubernetes) = node.cluster.kubernetes.as_ref().filter(|it| it.distribution == Distribution::Kubeadm) {
        let founder = kubernetes.control_planes(&node.cluster.members).find(|member| kubernetes.is_founder(member));
        let written =
            founder.filter(|founder| founder.name != node.member.name).into_iter().flat_map(|it| &it.layers.0);
        layers.extend(written.filter_map(|layer| layer.tree.get_in(["kubeadm", KIND])));
        layers.extend(node.settings.kubeadm.as_ref().and_then(|raw| raw.0.get(KIND)));
    }
    layers.extend(node.settings.kubelet.as_ref().map(|raw| &raw.0));
    layers
}

pub(super) fn kubelet_values(node: &Node<'_>) -> Values {
    let mut values = Values::default();
    let layers = kubelet_layers(node);
    let own = own_settings(node);
    let arguments = own.map(|(distribution, raw)| arguments_in(distribution, raw)).unwrap_or_default();
    layers.iter().for_each(|layer| values.add_layer(layer));
    values.add_flags(&arguments);
    let kubernetes = node.cluster.kubernetes.as_ref();
    let k0s = kubernetes.filter(|kubernetes| kubernetes.distribution == Distribution::K0s);
    if k0s.is_some() && values.get("kubeReservedCgroup").is_none() {
        // k0s names one by itself.
        values.add_layer(&Tree::map([("kubeReservedCgroup", Tree::new(Value::Failed, node.span()))], node.span()));
    }
    if let Some((Distribution::K3s, raw)) = own {
        let switch = raw.get("protect-kernel-defaults").map(|switch| ("protectKernelDefaults", switch.clone()));
        values.add_layer(&Tree::map(switch, raw.span));
    }
    let has_others = kubelet_texts(node) > 0
        || values.get("config").or(values.get("configDir")).is_some()
        || layers.iter().any(|layer| matches!(layer.value, Value::Expression(_)))
        || k0s.is_some_and(|kubernetes| k0s_has_profiles(node, kubernetes))
        || node.cluster.network.as_ref().is_some_and(|network| network.made_elsewhere);
    values.is_whole = !has_others;
    values
}

/// How many of the manifest's files and units may give the kubelet settings.
fn kubelet_texts(node: &Node<'_>) -> usize {
    let files = node.settings.files.keys().filter(|path| path.contains("kubelet") || path.contains("config.yaml.d"));
    files.count() + node.settings.units.keys().filter(|name| name.starts_with("kubelet")).count()
}

fn k0s_has_profiles(node: &Node<'_>, kubernetes: &Kubernetes) -> bool {
    let mut layers = kubernetes.control_planes(&node.cluster.members).take(1).flat_map(|member| &member.layers.0);
    layers.any(|layer| layer.tree.get_in(["k0s", "spec", "workerProfiles"]).is_some())
}

/// With `protectKernelDefaults`, the kubelet exits unless these are set already.
pub(in crate::distribution) fn set_kernel_defaults(b: &mut Builder<'_>) {
    let values = kubelet_values(b.node);
    let Some(switch) =
        values.get("protectKernelDefaults").filter(|_| values.switch("protectKernelDefaults") == Some(true))
    else {
        return;
    };
    for (name, value) in KERNEL_DEFAULTS {
        b.sysctl(name, value, switch.span);
    }
}

pub(super) fn check(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let version = &kubernetes.version;
    for layer in kubelet_layers(node) {
        kubelet::check_version(layer, version, report);
    }
    let values = kubelet_values(node);
    values.check(report);
    cluster_dns(node, &values, report);
    if let Some(raw) = &node.settings.containerd {
        containerd::check_in_format(&raw.0, 2, report);
    }
    let Some((distribution, raw)) = own_settings(node) else { return };
    let arguments = arguments_in(distribution, raw);
    arguments::check(&arguments, version, report);
    match distribution {
        Distribution::Kubeadm => {
            if node.member.role == Role::ControlPlane {
                static_pods::check(node, &arguments, report);
            }
            kube_proxy(raw.get("KubeProxyConfiguration"), kubernetes, report);
        }
        Distribution::K3s => k3s::values::check(node, kubernetes, raw, report),
        Distribution::K0s => {
            kube_proxy(raw.get_in(["spec", "network", "kubeProxy"]), kubernetes, report);
            k0s::values::check(raw, version, report);
        }
    }
}

fn kube_proxy(settings: Option<&Tree>, kubernetes: &Kubernetes, report: &mut Report) {
    const MODES: [&str; 3] = ["iptables", "ipvs", "nftables"];
    let Some(settings) = settings else { return };
    if let Some(gates) = settings.get("featureGates") {
        arguments::check_gates(gates, &kubernetes.version, report);
    }
    let Some((mode, span)) = settings.get("mode").and_then(|mode| Some((mode.as_str()?, mode.span))) else { return };
    let modes = &MODES[..if kubernetes.version.minor < 29 { 2 } else { 3 }];
    if !mode.is_empty()
        && !modes.contains(&mode)
        && kubernetes.version.minor >= 26
        && !mode.contains(crate::syntax::MARK)
    {
        let message = format!("kube-proxy {} has no such mode", kubernetes.version);
        report.add(arguments::COMPONENT_FLAG, span, message, suggest(mode, modes.iter().copied(), ""));
    }
}

/// Pods may be given any name server, but these two are copied from guides for clusters with the default range.
fn cluster_dns(node: &Node<'_>, values: &Values, report: &mut Report) {
    let Some(network) = node.cluster.network.as_ref().filter(|it| it.ranges_are_whole && !it.made_elsewhere) else {
        return;
    };
    for server in values.get("clusterDNS").into_iter().flat_map(Tree::items) {
        let Some(address) = server.as_str().and_then(|text| text.parse::<IpAddr>().ok()) else { continue };
        let is_a_default = ["10.96.0.10", "10.43.0.10"].contains(&&*address.to_string());
        if is_a_default && !network.services.iter().any(|range| range.contains(&address)) {
            let message = format!("pods would ask {address} for names, which is outside the service range");
            let help = format!("remove it, or write {}", network.dns_service());
            report.add(super::DNS_OUTSIDE, server.span, message, help).also(network.services[0].span, "the range");
        }
    }
}

/// One of k3s's own configuration files, which the manifest writes.
pub fn k3s_file(node: &Node<'_>, file: &Tree, report: &mut Report) {
    let Some(kubernetes) = node.cluster.kubernetes.as_ref().filter(|it| it.distribution == Distribution::K3s) else {
        return;
    };
    k3s::values::check_names(node, file, report);
    k3s::values::check(node, kubernetes, file, report);
    let arguments = arguments_in(Distribution::K3s, file);
    arguments::check(&arguments, &kubernetes.version, report);
    let mut values = Values::default();
    values.add_flags(&arguments);
    values.check(report);
}

/// A KubeletConfiguration that the manifest writes as a file.
pub fn kubelet_file(node: &Node<'_>, file: &Tree, report: &mut Report) {
    let Some(kubernetes) = &node.cluster.kubernetes else { return };
    for key in ["apiVersion", "kind"].into_iter().filter(|key| file.get(key).is_none()).take(1) {
        let help = "start it with `apiVersion: kubelet.config.k8s.io/v1beta1` and `kind: KubeletConfiguration`";
        report.add(VALUE_INVALID, file.span, format!("the kubelet cannot read a file without `{key}`"), help);
    }
    // The kubelet reads more words as numbers and booleans than raw settings do.
    let mut is_read_otherwise = |tree: &Tree| {
        let is_typed = |text: &str| text.parse::<f64>().is_ok() || crate::source::shape::flag(text).is_some();
        matches!(&tree.value, Value::Scalar { text, plain: true } if is_typed(text)) && tree.to_json().is_string()
    };
    if !file.any(&mut is_read_otherwise) {
        kubelet::check(file, report);
    }
    kubelet::check_version(file, &kubernetes.version, report);
    let mut values = Values::default();
    values.add_layer(file);
    values.check(report);
}

/// The words of `KUBELET_EXTRA_ARGS`.
pub fn kubelet_arguments(node: &Node<'_>, words: &Tree, report: &mut Report) {
    match &node.cluster.kubernetes {
        Some(kubernetes) if kubernetes.distribution == Distribution::Kubeadm => {
            let arguments = Argument::on_line(KUBELET, words);
            arguments::check(&arguments, &kubernetes.version, report);
            let mut values = Values::default();
            values.add_flags(&arguments);
            values.is_whole = kubelet_texts(node) == 1
                && kubelet_layers(node).is_empty()
                && own_settings(node).is_none()
                && values.get("config").or(values.get("configDir")).is_none()
                && node.cluster.network.as_ref().is_some_and(|network| !network.made_elsewhere);
            values.check(report);
        }
        Some(kubernetes) => {
            let name = kubernetes.profile().name;
            let help = format!("pass the flags under `{name}`, or use `kubelet`");
            report.add(SETTING_IGNORED, words.span, format!("{name} starts its kubelet without this file"), help);
        }
        None => {}
    }
}

/// The distribution's data folder as it is by default, and as the node has it.
fn data_dirs(node: &Node<'_>) -> Option<(&'static str, AbsPath)> {
    let (usual, raw) = match node.cluster.kubernetes.as_ref()?.distribution {
        Distribution::Kubeadm => return None,
        Distribution::K3s => (k3s::DATA_DIR, &node.settings.k3s),
        Distribution::K0s => (k0s::DATA_DIR, &node.settings.k0s),
    };
    Some((usual, flags::data_dir(raw.as_ref(), usual)))
}

/// `path` as it would be if `data-dir` had not moved it.
pub fn at_default_place(node: &Node<'_>, path: &str) -> String {
    let moved = data_dirs(node).and_then(|(usual, own)| Some(format!("{usual}/{}", path_below(path, &own)?)));
    moved.unwrap_or_else(|| path.to_owned())
}

/// Patterns for the programs that the distribution puts on the node and then runs.
pub fn program_folders(node: &Node<'_>) -> Vec<Spanned<String>> {
    let Some(kubernetes) = &node.cluster.kubernetes else { return Vec::new() };
    let is_k3s = kubernetes.distribution == Distribution::K3s;
    let own = data_dirs(node).map(|(_, own)| format!("{own}/{}", if is_k3s { "data" } else { "bin" }));
    let has_own_plugins =
        is_k3s && node.cluster.network.as_ref().is_some_and(|network| *network.cni == Cni::Distribution);
    let folders = own.into_iter().chain((!has_own_plugins).then(|| CNI_BIN_DIR.to_owned()));
    folders.map(|folder| Spanned::new(format!("{folder}/*"), kubernetes.span)).collect()
}
