//! The reference CNI plugins, from wherever the node's distribution and system have them.

use serde_json::Value;

use crate::blueprint::kubelet::{CNI_BIN_DIR, CniPlugins, Kubelet};
use crate::blueprint::pins::go_arch;
use crate::blueprint::{Builder, TaskId};
use crate::bundle::{AbsPath, Arch, Fetch, Mode, Unpack};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{ByArch, KubernetesDownload, OneOr, Url};
use crate::resolve::Node;
use crate::resolve::network::Network;

const RELEASE: &str = "v1.8.0";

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

/// The reference plugins that a conflist's plugins run, and `loopback`, which containerd runs for every pod.
pub(super) fn used_by(plugins: &[Value]) -> Vec<&'static str> {
    let is_used = |name: &&str| plugins.iter().any(|plugin| plugin["type"] == *name || plugin["ipam"]["type"] == *name);
    REFERENCE.into_iter().filter(|name| *name == "loopback" || is_used(name)).collect()
}

/// Puts these plugins in `CNI_BIN_DIR`, unless the manifest or the image does. `task` makes the links.
pub(super) fn supply(b: &mut Builder<'_>, network: &Network, kubelet: &Kubelet, names: &[&str], task: TaskId) {
    let node = b.node;
    let origin = network.cni.span;

    if let Some(written) = &network.written.cni_download {
        return download(b, written, written.span);
    }

    let paths = names.iter().map(|name| (*name, AbsPath::known(format!("{CNI_BIN_DIR}/{name}"))));
    let missing: Vec<_> = paths.filter(|(_, path)| !is_supplied(node, path)).collect();
    match &kubelet.cni_plugins {
        _ if missing.is_empty() => return,
        CniPlugins::Installed => return,
        CniPlugins::Multicall { program, names } if missing.iter().all(|(name, _)| names.contains(name)) => {
            for (_, path) in missing {
                b.link(task, path, program, origin);
            }
            return;
        }
        CniPlugins::Multicall { .. } | CniPlugins::None => {}
    }
    let Some(packages) = node.system().packages else {
        return download(b, &KubernetesDownload { url: None, sha256: None }, origin);
    };

    b.package("containernetworking-plugins", None, origin);
    for (name, path) in missing {
        b.link(task, path, &format!("{}/{name}", packages.cni_plugin_dir), origin);
    }
}

fn is_supplied(node: &Node<'_>, path: &AbsPath) -> bool {
    node.supplies(path) || node.settings.downloads.contains_key(&AbsPath::known(CNI_BIN_DIR))
}

fn download(b: &mut Builder<'_>, written: &KubernetesDownload, origin: Span) {
    let pins = b.pins(&written.url.clone().unwrap_or_else(|| release_urls(origin)), written.sha256.as_ref());
    let fetch = Fetch::new(AbsPath::known(CNI_BIN_DIR), pins, Mode::PROGRAM);
    b.fetch(Fetch { unpack: Some(Unpack::default()), ..fetch }, origin);
}

fn release_urls(origin: Span) -> ByArch<Url> {
    let base = "https://github.com/containernetworking/plugins/releases/download";
    let urls = Arch::ALL.into_iter().filter_map(|arch| {
        let url = format!("{base}/{RELEASE}/cni-plugins-linux-{}-{RELEASE}.tgz", go_arch(arch)).parse().ok()?;
        Some((arch, Spanned::new(url, origin)))
    });
    Spanned::new(OneOr::Many(urls.collect()), origin)
}
