//! Rules over containerd's settings, raw or in a file of the manifest's.

use std::sync::LazyLock;

use crate::diagnostic::Report;
use crate::distribution::containerd::{CRI, CRI_IMAGES};
use crate::distribution::kubeadm::rules::CGROUP_DRIVERS_DIFFER;
use crate::resolve::Node;
use crate::source::Tree;
use crate::source::shape::{Shape, Strictness};

crate::diagnostic::codes! {
    CONTAINERD_INVALID = Error "containerd-invalid",
        "With this setting containerd does not start, or starts without the plugin that the kubelet talks to.";
    CONTAINERD_KEY = Warning "containerd-key", "containerd skips this key, or only some of its releases take it.";
}

/// Where `hosts.toml` files usually lie.
pub const HOSTS_DIR: &str = "/etc/containerd/certs.d";

static SHAPE: LazyLock<Shape> = LazyLock::new(|| Shape::known(include_str!("data/containerd.yaml")));

/// The tables of the CRI plugin, as formats 1, 2 and 3 name it.
fn cri(settings: &Tree) -> impl Iterator<Item = &Tree> {
    ["cri", CRI, CRI_IMAGES].into_iter().filter_map(|name| settings.get_in(["plugins", name]))
}

fn registries(settings: &Tree) -> impl Iterator<Item = &Tree> {
    cri(settings).filter_map(|plugin| plugin.get("registry"))
}

/// What `hosts.toml` files replace, and cannot stand beside.
fn older_registry(registry: &Tree) -> Option<&Tree> {
    let mirrors = registry.get("mirrors").filter(|mirrors| !mirrors.entries().is_empty());
    mirrors.or_else(|| registry.get("configs")?.entries().iter().find_map(|host| host.value.get("tls")))
}

fn config_path(registry: &Tree) -> Option<&Tree> {
    registry.get("config_path").filter(|path| path.as_str().is_some_and(|path| !path.is_empty()))
}

pub fn has_older_registries(settings: &Tree) -> bool {
    registries(settings).any(|registry| older_registry(registry).is_some())
}

/// containerd 2, which alone reads format 3, has the folder as its default.
pub fn may_read_hosts(settings: &Tree) -> bool {
    format(settings) >= 3 || imports(settings) || registries(settings).any(|registry| config_path(registry).is_some())
}

fn imports(settings: &Tree) -> bool {
    settings.get("imports").is_some_and(|imports| !imports.items().is_empty())
}

fn format(settings: &Tree) -> u32 {
    settings.get("version").and_then(|version| version.as_str()?.parse().ok()).unwrap_or(1)
}

pub fn check(file: &Tree, report: &mut Report) {
    check_in_format(file, format(file), report);
}

pub(super) fn check_in_format(settings: &Tree, format: u32, report: &mut Report) {
    let strictness = Strictness {
        program: "containerd",
        unknown_key: CONTAINERD_KEY,
        slips_only: true,
        wrong_value: CONTAINERD_INVALID,
        is_typed: true,
    };
    SHAPE.check("", settings, &strictness, report);
    for registry in registries(settings) {
        if let Some((path, older)) = config_path(registry).zip(older_registry(registry)) {
            let message = "containerd loads no CRI plugin when `config_path` stands beside `mirrors` or `tls`";
            let help = format!("write them as {HOSTS_DIR}/REGISTRY/hosts.toml under `files`, or remove `config_path`");
            report.add(CONTAINERD_INVALID, path.span, message, help).also(older.span, "the other");
        }
    }
    let plugins = settings.get("plugins").into_iter().flat_map(Tree::entries).map(|entry| &entry.key);
    let listed = ["disabled_plugins", "required_plugins"].into_iter().filter_map(|key| settings.get(key));
    for name in plugins.chain(listed.flat_map(Tree::items)).filter(|_| format >= 2) {
        if name.as_str().is_some_and(|name| name.split('.').count() < 4) {
            let message = "from format 2 on, containerd takes only a plugin's whole name";
            report.add(CONTAINERD_INVALID, name.span, message, format!("write it as `\"{CRI}\"`, quotes and all"));
        }
    }
    for switch in
        cri(settings).filter_map(|plugin| plugin.get("systemd_cgroup")).filter(|it| it.as_str() == Some("true"))
    {
        let message = "with runc, containerd 1 refuses `systemd_cgroup`, and containerd 2 skips it";
        report.add(CONTAINERD_KEY, switch.span, message, "set `SystemdCgroup` in `containerd.runtimes.runc.options`");
    }
}

/// For a whole file that takes the place of the one generated for kubeadm.
pub fn serves_kubelet(node: &Node<'_>, file: &Tree, report: &mut Report) {
    let has_other_runtime = node.settings.kubeadm.as_ref().is_some_and(|raw| {
        raw.0.any(&mut |tree| tree.get("criSocket").and_then(Tree::as_str).is_some_and(|it| !it.contains("containerd")))
    });
    if has_other_runtime {
        return;
    }
    let short = if format(file) < 2 { "cri" } else { CRI };
    let mut disabled = file.get("disabled_plugins").into_iter().flat_map(Tree::items);
    if let Some(name) = disabled.find(|name| name.as_str().is_some_and(|name| name == short || name == CRI)) {
        report.add(CONTAINERD_INVALID, name.span, "the kubelet needs the plugin that this turns off", "remove it");
    }
    let mut plugins = file.get("plugins").into_iter().flat_map(Tree::entries);
    let switch = plugins.find_map(|it| it.value.get_in(["containerd", "runtimes", "runc", "options", "SystemdCgroup"]));
    let uses_systemd =
        super::raw::kubelet_values(node).get("cgroupDriver").is_none_or(|it| it.as_str() != Some("cgroupfs"));
    if let Some(switch) = switch.filter(|switch| (switch.as_str() == Some("true")) != uses_systemd && !imports(file)) {
        let message = "the kubelet and containerd would manage cgroups in different ways";
        report.add(
            CGROUP_DRIVERS_DIFFER,
            switch.span,
            message,
            "set `SystemdCgroup = true`, and leave `cgroupDriver` at systemd",
        );
    }
}
