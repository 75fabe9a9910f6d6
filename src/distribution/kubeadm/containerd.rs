//! containerd, set up for the kubelet.

use serde_json::{Value, json};

use super::config::{CONTAINERD_SOCKET, Config};
use super::runtime;
use crate::blueprint::kubelet::{CNI_BIN_DIR, CNI_CONFIG_DIR};
use crate::blueprint::{Builder, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, UnitName};
use crate::distribution::containerd::{self, CRI, CRI_IMAGES, CRI_RUNTIME, Format, Kind};
use crate::distribution::registries;
use crate::distribution::rules::{SETTING_IGNORED, key_span};
use crate::manifest::{Cni, Install};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::syntax::unit::UnitFile;

const CONFIG: &str = "/etc/containerd/config.toml";

/// Gives its unit, or `None` when `criSocket` names another runtime, which is then the manifest's to set up.
pub(super) fn lower(b: &mut Builder<'_>, kubernetes: &Kubernetes, config: &Config) -> Option<UnitName> {
    let node = b.node;
    let origin = kubernetes.span;
    let socket = config.registration["criSocket"].as_str().unwrap_or(CONTAINERD_SOCKET);
    if !socket.contains("containerd") {
        for key in ["registries", "imageArchives"] {
            if let Some(span) = key_span(node, key) {
                let message = format!("`{key}` is for containerd, and `criSocket` names another runtime");
                b.report.add(SETTING_IGNORED, span, message, "write that runtime's own files under `files`");
            }
        }
        return None;
    }
    let unit = UnitName::known("containerd.service");
    let path = AbsPath::known(CONFIG);
    let version = containerd::raw(node).and_then(|raw| raw.get("version"));
    let format_3 = version.filter(|version| version.as_str() == Some("3")).map(|version| version.span);
    // A whole file of the manifest's takes the place of the generated one.
    if !node.settings.files.contains_key(&path) || node.settings.containerd.is_some() {
        let format = if format_3.is_some() { Format::V3 } else { Format::V2 };
        containerd::write(b, path.clone(), format, Kind::Whole(settings(node, kubernetes, config, format)));
    }
    registries::write_hosts_files(b);
    b.image_pullers.push(unit.clone());
    let daemon = b.enable(&unit, origin);
    daemon.reads.push(path);
    daemon.uses.push("/var/lib/containerd".to_owned());
    b.kernel_module("overlay", origin);
    let downloaded = node.cluster.manifest.kubernetes.as_ref().and_then(|written| written.runtime.as_ref());
    if let Some(written) = downloaded {
        runtime::download(b, kubernetes, &unit, written, format_3);
    } else if let Some(command) = node.system().containerd_command {
        let drop_in = UnitFile::default().service("ExecStart", "").service("ExecStart", command);
        b.drop_in(&unit, &format!("10-{}.conf", node.cluster.prefix()), drop_in, origin);
    }
    match *kubernetes.install {
        Install::Image => link_packaged_plugins(b, kubernetes),
        _ if downloaded.is_some() => {}
        Install::Download | Install::Packages => runtime::package(b, kubernetes, &unit, format_3),
    }
    Some(unit)
}

/// Every containerd since 1.3 reads version 2.
fn settings(node: &Node<'_>, kubernetes: &Kubernetes, config: &Config, format: Format) -> Value {
    // containerd must keep from collection the very image that kubeadm pulls.
    let tag = match kubernetes.version.minor {
        ..=22 => "3.5",
        23 => "3.6",
        24 => "3.7",
        25 => "3.8",
        26..=30 => "3.9",
        31..=33 => "3.10",
        34 | 35 => "3.10.1",
        _ => "3.10.2",
    };
    let pause = format!("{}/pause:{tag}", config.cluster["imageRepository"].as_str().unwrap_or("registry.k8s.io"));
    let runc = json!({"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": true}});
    let mut runtime = json!({
        "cni": {"bin_dir": CNI_BIN_DIR, "conf_dir": CNI_CONFIG_DIR},
        "containerd": {"runtimes": {"runc": runc}},
    });
    // No package brings the plugin `loopback` here. containerd 2 can do its work, and 1 skips the key.
    if node.system().packages.is_none() && node.cluster.network.as_ref().is_some_and(|it| *it.cni == Cni::External) {
        runtime["cni"]["use_internal_loopback"] = true.into();
    }
    if format == Format::V3 {
        let images = json!({"pinned_images": {"sandbox": pause}});
        return json!({"plugins": {CRI_RUNTIME: runtime, CRI_IMAGES: images}});
    }
    runtime["sandbox_image"] = pause.into();
    json!({"version": 2, "plugins": {CRI: runtime}})
}

/// An image may have the CNI plugins of its own system's package, which lie elsewhere than the Kubernetes project's.
fn link_packaged_plugins(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    let patterns: Vec<String> = crate::profile::cni_plugin_dirs().map(|folder| format!("{folder}/*")).collect();
    let script = format!(
        r#"mkdir -p "$0" && for plugin in {}; do
[ ! -x "$plugin" ] || [ -e "$0/${{plugin##*/}}" ] || ln -sf "$plugin" "$0/" || exit; done"#,
        patterns.join(" ")
    );
    if b.node.cluster.network.as_ref().is_some_and(|network| network.cni.is_generated()) {
        let action = Action::Exec(exec(["sh", "-c", &script, CNI_BIN_DIR]));
        b.step(TaskId::MAIN, Phase::Sources, step("link the image's CNI plugins", action), kubernetes.install.span);
    }
}
