//! The reference CNI plugins, from wherever the node's distribution and system have them.

use serde_json::Value;

use crate::blueprint::kubelet::{CNI_BIN_DIR, CniPlugins, Kubelet};
use crate::blueprint::pins::{go_arch, release_urls};
use crate::blueprint::{Builder, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Arch, Exec, Fetch, Mode, Unpack};
use crate::diagnostic::Span;
use crate::manifest::KubernetesDownload;
use crate::profile::cni_plugin_dirs;
use crate::resolve::Node;
use crate::resolve::network::Network;

const RELEASE: &str = "v1.8.0";

const PACKAGE: &str = "containernetworking-plugins";

/// What containerd runs for every pod, and what CNIs such as flannel leave to the reference plugins.
const DELEGATES: &str = "loopback bridge host-local portmap";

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

    b.package(PACKAGE, None, origin);
    for (name, path) in missing {
        b.link(task, path, &format!("{}/{name}", packages.cni_plugin_dir), origin);
    }
}

/// Copies them and makes no links, since a CNI's installer would write its own through a link, over the target.
pub(super) fn supply_for_external(b: &mut Builder<'_>, network: &Network, kubelet: &Kubelet) {
    let origin = network.cni.span;
    if let Some(written) = &network.written.cni_download {
        return download(b, written, written.span);
    } else if is_supplied(b.node, &AbsPath::known(format!("{CNI_BIN_DIR}/loopback"))) {
        return;
    }
    let mut task = TaskId::MAIN;
    let mut sources: Vec<&str> = cni_plugin_dirs().collect();
    match &kubelet.cni_plugins {
        CniPlugins::Multicall { program, .. } => {
            task = b.task("cni-plugins", "Copy the reference CNI plugins", |unit| unit, origin);
            let wait = Action::Exec(Exec { forever: true, ..exec(["test", "-x", program]) });
            b.step(task, Phase::Sources, step(format!("wait for {program}"), wait), origin);
            sources = vec![program];
        }
        CniPlugins::None if b.node.system().packages.is_some() => b.package(PACKAGE, None, origin),
        CniPlugins::None | CniPlugins::Installed => {}
    }
    let script = format!(
        r#"mkdir -p "$0" && cd "$0" || exit; for name in {DELEGATES}; do for from; do
[ ! -d "$from" ] || from=$from/$name
[ -e "$name" ] || [ ! -e "$from" ] || {{ cp -L "$from" .new && mv .new "$name"; }} || exit; done; done"#
    );
    let copy = exec(["sh", "-c", &script, CNI_BIN_DIR].into_iter().chain(sources));
    b.step(task, Phase::Sources, step("copy the reference CNI plugins", Action::Exec(copy)), origin);
}

fn is_supplied(node: &Node<'_>, path: &AbsPath) -> bool {
    node.supplies(path) || node.settings.downloads.contains_key(&AbsPath::known(CNI_BIN_DIR))
}

fn download(b: &mut Builder<'_>, written: &KubernetesDownload, origin: Span) {
    let base = "https://github.com/containernetworking/plugins/releases/download";
    let url = |arch| format!("{base}/{RELEASE}/cni-plugins-linux-{}-{RELEASE}.tgz", go_arch(arch));
    let urls = written.url.clone().unwrap_or_else(|| release_urls(Arch::ALL, origin, url));
    let pins = b.pins(&urls, written.sha256.as_ref());
    let fetch = Fetch::new(AbsPath::known(CNI_BIN_DIR), pins, Mode::PROGRAM);
    b.fetch(Fetch { unpack: Some(Unpack::default()), ..fetch }, origin);
}
