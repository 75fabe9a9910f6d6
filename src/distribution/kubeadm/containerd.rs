//! containerd, set up for the kubelet.

use serde_json::{Value, json};

use super::config::{CONTAINERD_SOCKET, Config};
use crate::blueprint::kubelet::{CNI_BIN_DIR, CNI_CONFIG_DIR};
use crate::blueprint::{Builder, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, UnitName};
use crate::distribution::containerd::{self, CRI, CRI_IMAGES, CRI_RUNTIME, Format, Kind};
use crate::manifest::Install;
use crate::resolve::kubernetes::Kubernetes;
use crate::syntax::unit::UnitFile;

crate::diagnostic::codes! {
    RUNTIME_MISSING = Warning "runtime-missing",
        "RHEL's own repositories have no containerd, and kubeadm waits without end for a container runtime.";
}

const CONFIG: &str = "/etc/containerd/config.toml";

/// Gives its unit, or `None` when `criSocket` names another runtime, which is then the manifest's to set up.
pub(super) fn lower(b: &mut Builder<'_>, kubernetes: &Kubernetes, config: &Config) -> Option<UnitName> {
    let node = b.node;
    let origin = kubernetes.span;
    let socket = config.registration["criSocket"].as_str().unwrap_or(CONTAINERD_SOCKET);
    if !socket.contains("containerd") {
        return None;
    }
    let unit = UnitName::known("containerd.service");
    let path = AbsPath::known(CONFIG);
    // A whole file of the manifest's takes the place of the generated one.
    if !node.settings.files.contains_key(&path) || node.settings.containerd.is_some() {
        let version = containerd::raw(node).and_then(|raw| raw.get("version")?.as_str());
        let format = if version == Some("3") { Format::V3 } else { Format::V2 };
        containerd::write(b, path.clone(), format, Kind::Whole(settings(kubernetes, config, format)));
    }
    let daemon = b.enable(&unit, origin);
    daemon.reads.push(path);
    daemon.uses.push("/var/lib/containerd".to_owned());
    b.kernel_module("overlay", origin);
    if let Some(command) = node.system().containerd_command {
        let drop_in = UnitFile::default().service("ExecStart", "").service("ExecStart", command);
        b.drop_in(&unit, &format!("10-{}.conf", node.cluster.prefix()), drop_in, origin);
    }
    match *kubernetes.install {
        Install::Image => link_packaged_plugins(b, kubernetes),
        Install::Download | Install::Packages => install(b, kubernetes, &unit),
    }
    Some(unit)
}

/// Every containerd since 1.3 reads version 2.
fn settings(kubernetes: &Kubernetes, config: &Config, format: Format) -> Value {
    // containerd must keep from collection the very image that kubeadm pulls.
    let tag = match kubernetes.version.minor {
        ..=22 => "3.5",
        23 => "3.6",
        24 => "3.7",
        25 => "3.8",
        26..=30 => "3.9",
        31..=33 => "3.10",
        _ => "3.10.1",
    };
    let pause = format!("{}/pause:{tag}", config.cluster["imageRepository"].as_str().unwrap_or("registry.k8s.io"));
    let runc = json!({"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": true}});
    let mut runtime = json!({
        "cni": {"bin_dir": CNI_BIN_DIR, "conf_dir": CNI_CONFIG_DIR},
        "containerd": {"runtimes": {"runc": runc}},
    });
    if format == Format::V3 {
        let images = json!({"pinned_images": {"sandbox": pause}});
        return json!({"plugins": {CRI_RUNTIME: runtime, CRI_IMAGES: images}});
    }
    runtime["sandbox_image"] = pause.into();
    json!({"version": 2, "plugins": {CRI: runtime}})
}

fn install(b: &mut Builder<'_>, kubernetes: &Kubernetes, unit: &UnitName) {
    let settings = &b.node.settings;
    let is_supplied = settings.packages.keys().any(|name| name.starts_with("containerd"))
        || settings.provided.units.iter().any(|provided| provided.value == *unit)
        || settings.units.get(unit).is_some_and(|written| written.content.is_some());
    let Some(packages) = b.node.system().packages.filter(|_| !is_supplied) else { return };
    match packages.containerd {
        Some(package) => b.package(package, None, kubernetes.install.span),
        None => {
            let help = "add a repository that has it and `packages: {containerd.io: true}`, or list \
                        `containerd.service` under `provided.units`";
            let span = settings.os.map_or(kubernetes.span, |os| os.span);
            b.report.add(RUNTIME_MISSING, span, "nothing installs containerd on this system", help);
        }
    }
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
