//! Raw settings for the containerd inside k3s, whose own configuration k3s rewrites on every start.

use super::data_dir;
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Part, Template};
use crate::distribution::service::{CONTAINERD_SETTING, containerd_settings};
use crate::resolve::kubernetes::Kubernetes;
use crate::source::Tree;

/// Every release from this minor version on imports drop-ins.
const IMPORTS_SINCE: u32 = 36;
const CRI_PLUGINS: [&str; 3] =
    ["io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"];

pub(super) fn lower(b: &mut Builder<'_>, kubernetes: &Kubernetes) -> Option<AbsPath> {
    let raw = &b.node.settings.containerd.as_ref()?.0;
    let (minor, patch) = (kubernetes.version.minor, kubernetes.version.patch);
    // containerd 2 came with these releases.
    let format = if (minor, patch) >= (32, 2) || (minor == 31 && patch >= 6) { 3 } else { 2 };
    let stem = format!("{}/agent/etc/containerd/config{}.toml", data_dir(b.node), if format == 3 { "-v3" } else { "" });
    let (path, text) = if minor >= IMPORTS_SINCE {
        (format!("{stem}.d/50-{}.toml", b.node.cluster.prefix()), containerd_settings(b, format, true)?)
    } else {
        for table in repeated_tables(raw) {
            let message = format!("k3s before 1.{IMPORTS_SINCE} cannot change a table that it writes itself");
            let help =
                "add only new tables, such as a runtime; use the `k3s` settings, or `registries.yaml`, for the rest";
            b.report.add(CONTAINERD_SETTING, table.span, message, help);
        }
        (format!("{stem}.tmpl"), after_base(&containerd_settings(b, format, false)?))
    };
    let path = AbsPath::known(path);
    b.file(path.clone(), File::new(text, raw.span));
    Some(path)
}

/// The keys that could not follow k3s's own text, since TOML lets no table appear twice.
fn repeated_tables(raw: &Tree) -> Vec<&Tree> {
    let is_named = |key: &Tree, names: &[&str]| key.as_str().is_some_and(|key| names.contains(&key));
    let top = raw.entries().iter().filter(|entry| !is_named(&entry.key, &["version", "plugins"]));
    let top = top.filter(|entry| entry.value.entries().is_empty() || is_named(&entry.key, &["grpc"]));
    let mut found: Vec<&Tree> = top.map(|entry| &entry.key).collect();
    for plugin in CRI_PLUGINS.iter().filter_map(|name| raw.get("plugins")?.get(name)) {
        let inner = plugin.get("containerd");
        for (table, way_on) in [(Some(plugin), "containerd"), (inner, "runtimes")] {
            let keys = table.into_iter().flat_map(Tree::entries).map(|entry| &entry.key);
            found.extend(keys.filter(|key| !is_named(key, &[way_on])));
        }
        let runtimes = inner.and_then(|inner| inner.get("runtimes")).into_iter().flat_map(Tree::entries);
        found.extend(runtimes.map(|entry| &entry.key).filter(|key| is_named(key, &["runc"])));
    }
    found
}

/// A Go template that gives k3s's own configuration and then `text`, as it is.
fn after_base(text: &Template) -> Template {
    let mut out = Template::literal("{{ template \"base\" . }}\n");
    for part in text.parts() {
        match part {
            Part::Literal(bytes) => out.push_literal(String::from_utf8_lossy(bytes).replace("{{", "{{ \"{{\" }}")),
            Part::Hole(name, encoding) => out.push_hole(name.clone(), *encoding),
        }
    }
    out
}
