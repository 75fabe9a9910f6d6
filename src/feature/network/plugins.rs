//! The reference CNI plugins, from wherever the node's distribution and system have them.

use serde_json::Value;

use crate::blueprint::{Builder, TaskId};
use crate::bundle::{AbsPath, Arch, Fetch, Mode, Unpack};
use crate::diagnostic::{Span, Spanned};
use crate::distribution::k3s;
use crate::manifest::{ByArch, Distribution, Install, KubernetesDownload, OneOr, Url};
use crate::resolve::Node;
use crate::resolve::network::Network;

const RELEASE: &str = "v1.8.0";

const IN_K3S: [&str; 7] = ["bandwidth", "bridge", "firewall", "flannel", "host-local", "loopback", "portmap"];
const REFERENCE: [&str; 18] = [
    "bandwidth",
    "bridge",
    "dhcp",
    "dummy",
    "firewall",
    "host-device",
    "host-local",
    "ipvlan",
    "loopback",
    "macvlan",
    "portmap",
    "ptp",
    "sbr",
    "static",
    "tap",
    "tuning",
    "vlan",
    "vrf",
];

/// Where the container runtime finds CNI plugins.
pub fn cni_bin_dir(_node: &Node<'_>) -> AbsPath {
    AbsPath::known("/opt/cni/bin")
}

/// The reference plugins that a conflist's plugins run, and `loopback`, which containerd runs for every pod.
pub(super) fn used_by(plugins: &[Value]) -> Vec<&'static str> {
    let is_used = |name: &&str| plugins.iter().any(|plugin| plugin["type"] == *name || plugin["ipam"]["type"] == *name);
    REFERENCE.into_iter().filter(|name| *name == "loopback" || is_used(name)).collect()
}

/// Puts these plugins in `cni_bin_dir`, unless the manifest or the image does. `task` links those of k3s.
pub(super) fn supply(b: &mut Builder<'_>, network: &Network, names: &[&str], task: TaskId) {
    let (node, origin) = (b.node, network.cni.span);
    let Some(kubernetes) = &node.cluster.kubernetes else { return };
    if let Some(written) = &network.written.cni_download {
        return download(b, written, written.span);
    }
    let folder = cni_bin_dir(node);
    let paths = names.iter().map(|name| (*name, AbsPath::known(format!("{folder}/{name}"))));
    let missing: Vec<_> = paths.filter(|(_, path)| !is_supplied(node, path)).collect();
    let is_in_kubeadm = kubernetes.distribution == Distribution::Kubeadm && *kubernetes.install != Install::Download;
    if missing.is_empty() || is_in_kubeadm {
        return;
    }
    if kubernetes.distribution == Distribution::K3s && missing.iter().all(|(name, _)| IN_K3S.contains(name)) {
        let multicall = format!("{}/data/current/bin/cni", k3s::data_dir(node));
        return missing.into_iter().for_each(|(_, path)| b.link(task, path, &multicall, origin));
    }
    let Some(packages) = node.system().packages else {
        return download(b, &KubernetesDownload { url: None, sha256: None }, origin);
    };
    let packaged = packages.cni_plugin_dir;
    b.package("containernetworking-plugins", None, origin);
    missing.into_iter().for_each(|(name, path)| b.link(task, path, &format!("{packaged}/{name}"), origin));
}

fn is_supplied(node: &Node<'_>, path: &AbsPath) -> bool {
    let settings = &node.settings;
    settings.provided.programs.iter().any(|program| program.value == *path)
        || settings.files.contains_key(path)
        || settings.links.contains_key(path)
        || settings.downloads.keys().any(|place| place.value == *path || place.value == cni_bin_dir(node))
}

fn download(b: &mut Builder<'_>, written: &KubernetesDownload, origin: Span) {
    let pins = b.pins(&written.url.clone().unwrap_or_else(|| release_urls(origin)), written.sha256.as_ref());
    let fetch = Fetch::new(cni_bin_dir(b.node), pins, Mode::PROGRAM);
    b.fetch(Fetch { unpack: Some(Unpack::default()), ..fetch }, origin);
}

fn release_urls(origin: Span) -> ByArch<Url> {
    let base = "https://github.com/containernetworking/plugins/releases/download";
    let urls = [(Arch::X86_64, "amd64"), (Arch::Aarch64, "arm64")].into_iter().filter_map(|(arch, name)| {
        let url = format!("{base}/{RELEASE}/cni-plugins-linux-{name}-{RELEASE}.tgz").parse().ok()?;
        Some((arch, Spanned::new(url, origin)))
    });
    Spanned::new(OneOr::Many(urls.collect()), origin)
}
