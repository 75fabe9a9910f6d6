//! Raw settings for the containerd inside k3s, whose own configuration k3s rewrites on every start.

use super::data_dir;
use crate::blueprint::Builder;
use crate::bundle::AbsPath;
use crate::distribution::containerd::{
    self, CONTAINERD_RUNTIME_TWICE, CONTAINERD_SETTING, CRI, CRI_IMAGES, CRI_RUNTIME, Format, Kind,
};
use crate::resolve::kubernetes::Kubernetes;
use crate::source::Tree;

/// Every release from this minor version on imports drop-ins.
const IMPORTS_SINCE: u32 = 36;
/// k3s defines each of these whose program is on its search path.
const FOUND_RUNTIMES: &str =
    "crun nvidia nvidia-experimental nvidia-cdi lunatic slight spin wws wasmedge wasmer wasmtime";

pub(super) fn lower(b: &mut Builder<'_>, kubernetes: &Kubernetes) -> Option<AbsPath> {
    let raw = containerd::raw(b.node)?;
    let minor = kubernetes.version.minor;
    let patch = kubernetes.version.patch;
    // containerd 2 came with these releases.
    let format = if (minor, patch) >= (32, 2) || (minor == 31 && patch >= 6) { Format::V3 } else { Format::V2 };
    let stem = format!(
        "{}/agent/etc/containerd/config{}.toml",
        data_dir(b.node),
        if format == Format::V3 { "-v3" } else { "" }
    );
    let (path, kind) = if minor >= IMPORTS_SINCE {
        (format!("{stem}.d/50-{}.toml", b.node.cluster.prefix()), Kind::DropIn)
    } else {
        for table in repeated_tables(raw) {
            let message = format!("k3s before 1.{IMPORTS_SINCE} cannot change a table that it writes itself");
            let help =
                "add only new tables, such as a runtime; use the `k3s` settings, or `registries.yaml`, for the rest";
            b.report.add(CONTAINERD_SETTING, table.span, message, help);
        }
        for name in runtimes(raw).filter(|key| FOUND_RUNTIMES.split(' ').any(|found| key.as_str() == Some(found))) {
            let message = "k3s defines this runtime itself once its program is installed";
            b.report.add(CONTAINERD_RUNTIME_TWICE, name.span, message, "remove the table, or give it another name");
        }
        (format!("{stem}.tmpl"), Kind::Appended)
    };
    containerd::write(b, AbsPath::known(path), format, kind)
}

fn cri_plugins(raw: &Tree) -> impl Iterator<Item = &Tree> {
    [CRI, CRI_RUNTIME, CRI_IMAGES].into_iter().filter_map(|name| raw.get_in(["plugins", name]))
}

/// The keys that name runtimes.
fn runtimes(raw: &Tree) -> impl Iterator<Item = &Tree> {
    let tables = cri_plugins(raw).filter_map(|plugin| plugin.get_in(["containerd", "runtimes"]));
    tables.flat_map(Tree::entries).map(|entry| &entry.key)
}

/// The keys that could not follow k3s's own text, since TOML lets no table appear twice.
fn repeated_tables(raw: &Tree) -> Vec<&Tree> {
    let is_named = |key: &Tree, names: &[&str]| key.as_str().is_some_and(|key| names.contains(&key));
    let top = raw.entries().iter().filter(|entry| !is_named(&entry.key, &["version", "plugins"]));
    let top = top.filter(|entry| entry.value.entries().is_empty() || is_named(&entry.key, &["grpc"]));
    let mut found: Vec<&Tree> = top.map(|entry| &entry.key).collect();
    for plugin in cri_plugins(raw) {
        let inner = plugin.get("containerd");
        for (table, way_on) in [(Some(plugin), "containerd"), (inner, "runtimes")] {
            let keys = table.into_iter().flat_map(Tree::entries).map(|entry| &entry.key);
            found.extend(keys.filter(|key| !is_named(key, &[way_on])));
        }
    }
    found.extend(runtimes(raw).filter(|key| is_named(key, &["runc"])));
    found
}
