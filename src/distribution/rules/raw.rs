//! Finds what a node's raw settings pass on to Kubernetes's own programs, and has it judged for the version.

use std::net::IpAddr;

use super::arguments::{self, Argument, KUBELET};
use super::kubelet_values::Values;
use super::{SETTING_IGNORED, containerd, kubelet};
use crate::blueprint::Builder;
use crate::blueprint::kubelet::CNI_BIN_DIR;
use crate::bundle::{AbsPath, path_below};
use crate::diagnostic::{Report, Spanned, suggest};
use crate::distribution::{driver, flags};
use crate::manifest::{Cni, RawMap};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::source::codes::VALUE_INVALID;
use crate::source::{Tree, Value};

/// What the kubelet sets by itself unless `protectKernelDefaults` forbids it, and no kernel has as its default.
const KERNEL_DEFAULTS: [(&str, &str); 3] =
    [("vm.overcommit_memory", "1"), ("kernel.panic", "10"), ("kernel.panic_on_oops", "1")];

/// Where a distribution keeps what it passes on.
pub(in crate::distribution) trait RawSettings {
    fn of<'a>(&self, node: &'a Node<'_>) -> Option<&'a RawMap>;

    fn arguments<'a>(&self, raw: &'a Tree) -> Vec<Argument<'a>>;

    /// KubeletConfigurations that lie below the node's `kubelet`, the lowest first.
    fn kubelet_layers<'a>(&self, _: &'a Node<'_>, _: &'a Kubernetes) -> Vec<&'a Tree> {
        Vec::new()
    }

    /// Adds what the distribution itself tells the kubelet.
    fn amend(&self, _: &Node<'_>, _: &Kubernetes, _: &mut Values) {}

    fn check(&self, node: &Node<'_>, kubernetes: &Kubernetes, raw: &Tree, report: &mut Report);

    /// For one of k3s's own configuration files.
    fn check_k3s_file(&self, _: &Node<'_>, _: &Kubernetes, _: &Tree, _: &mut Report) {}

    fn data_folder(&self) -> Option<DataFolder> {
        None
    }
}

pub(in crate::distribution) struct DataFolder {
    /// Unless `data-dir` moves it.
    pub usual: &'static str,
    /// The folder in it from which programs run.
    pub programs: &'static str,
    /// Those of its own CNI are among them.
    pub has_cni_plugins: bool,
}

fn reader(kubernetes: &Kubernetes) -> &'static dyn RawSettings {
    driver(kubernetes.distribution).raw_settings()
}

fn kubelet_layers<'a>(node: &'a Node<'_>, kubernetes: &'a Kubernetes) -> Vec<&'a Tree> {
    let mut layers = reader(kubernetes).kubelet_layers(node, kubernetes);
    layers.extend(node.settings.kubelet.as_ref().map(|raw| &raw.0));
    layers
}

pub(super) fn kubelet_values(node: &Node<'_>) -> Values {
    let mut values = Values::default();
    let Some(kubernetes) = &node.cluster.kubernetes else { return values };
    let (reader, layers) = (reader(kubernetes), kubelet_layers(node, kubernetes));
    layers.iter().for_each(|layer| values.add_layer(layer));
    values.add_flags(&reader.of(node).map(|raw| reader.arguments(&raw.0)).unwrap_or_default());
    let has_others = kubelet_texts(node) > 0
        || values.get("config").or(values.get("configDir")).is_some()
        || layers.iter().any(|layer| matches!(layer.value, Value::Expression(_)))
        || node.cluster.network.as_ref().is_some_and(|network| network.made_elsewhere);
    values.is_whole = !has_others;
    reader.amend(node, kubernetes, &mut values);
    values
}

/// How many of the manifest's files and units may give the kubelet settings.
fn kubelet_texts(node: &Node<'_>) -> usize {
    let files = node.settings.files.keys().filter(|path| path.contains("kubelet") || path.contains("config.yaml.d"));
    files.count() + node.settings.units.keys().filter(|name| name.starts_with("kubelet")).count()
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
    for layer in kubelet_layers(node, kubernetes) {
        kubelet::check_version(layer, version, report);
    }
    let values = kubelet_values(node);
    values.check(report);
    cluster_dns(node, &values, report);
    if let Some(raw) = &node.settings.containerd {
        containerd::check_in_format(&raw.0, 2, report);
    }
    let reader = reader(kubernetes);
    if let Some(raw) = reader.of(node).map(|raw| &raw.0) {
        arguments::check(&reader.arguments(raw), version, report);
        reader.check(node, kubernetes, raw, report);
    }
}

pub(in crate::distribution) fn kube_proxy(settings: Option<&Tree>, kubernetes: &Kubernetes, report: &mut Report) {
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
    if let Some(kubernetes) = &node.cluster.kubernetes {
        reader(kubernetes).check_k3s_file(node, kubernetes, file, report);
    }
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
        Some(kubernetes) if kubernetes.profile().programs.contains(&KUBELET) => {
            let arguments = Argument::on_line(KUBELET, words);
            arguments::check(&arguments, &kubernetes.version, report);
            let mut values = Values::default();
            values.add_flags(&arguments);
            values.is_whole = kubelet_texts(node) == 1
                && kubelet_layers(node, kubernetes).is_empty()
                && reader(kubernetes).of(node).is_none()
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

/// The distribution's data folder, and where the node has it.
fn data_folder(node: &Node<'_>) -> Option<(DataFolder, AbsPath)> {
    let reader = reader(node.cluster.kubernetes.as_ref()?);
    let folder = reader.data_folder()?;
    let own = flags::data_dir(reader.of(node), folder.usual);
    Some((folder, own))
}

/// `path` as it would be if `data-dir` had not moved it.
pub fn at_default_place(node: &Node<'_>, path: &str) -> String {
    let moved =
        data_folder(node).and_then(|(folder, own)| Some(format!("{}/{}", folder.usual, path_below(path, &own)?)));
    moved.unwrap_or_else(|| path.to_owned())
}

/// Patterns for the programs that the distribution puts on the node and then runs.
pub fn program_folders(node: &Node<'_>) -> Vec<Spanned<String>> {
    let Some(kubernetes) = &node.cluster.kubernetes else { return Vec::new() };
    let data = data_folder(node);
    let has_own_plugins = data.as_ref().is_some_and(|(folder, _)| folder.has_cni_plugins)
        && node.cluster.network.as_ref().is_some_and(|network| *network.cni == Cni::Distribution);
    let own = data.map(|(folder, own)| format!("{own}/{}", folder.programs));
    let folders = own.into_iter().chain((!has_own_plugins).then(|| CNI_BIN_DIR.to_owned()));
    folders.map(|folder| Spanned::new(format!("{folder}/*"), kubernetes.span)).collect()
}
