//! The raw `containerd` settings, for any distribution.

use serde_json::{Value, json};

use super::registries;
use super::rules::SETTING_IGNORED;
use super::rules::containerd::{HOSTS_DIR, has_older_registries};
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Part, Template};
use crate::diagnostic::{Report, Span};
use crate::resolve::Node;
use crate::source::Tree;
use crate::syntax::{data, toml};

crate::diagnostic::codes! {
    CONTAINERD_SETTING = Fatal "containerd-setting",
        "The containerd inside this k3s or k0s release would refuse or ignore the setting: it is of another \
         configuration format, or repeats a table that k3s writes.";
    CONTAINERD_RUNTIME_TWICE = Warning "containerd-runtime-twice",
        "k3s defines a runtime of this name by itself when it finds the runtime's program. The table would then be \
         there twice, and containerd would not start.";
}

/// The CRI plugin of format 2, which format 3 splits in the other two.
pub const CRI: &str = "io.containerd.grpc.v1.cri";
pub const CRI_RUNTIME: &str = "io.containerd.cri.v1.runtime";
pub const CRI_IMAGES: &str = "io.containerd.cri.v1.images";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    V2 = 2,
    V3 = 3,
}

/// What the file is to containerd.
pub enum Kind {
    /// Its whole configuration: these generated settings, with the raw ones over them.
    Whole(Value),
    /// One that the distribution's own imports.
    DropIn,
    /// A Go template that gives the distribution's own, and then the raw settings.
    Appended,
}

/// The raw settings, unless there are none.
pub fn raw<'a>(node: &'a Node<'_>) -> Option<&'a Tree> {
    node.settings.containerd.as_ref().map(|raw| &raw.0).filter(|raw| !raw.entries().is_empty())
}

/// Writes the file, and gives its path. A drop-in is written only if it has something to say.
pub fn write(b: &mut Builder<'_>, path: AbsPath, format: Format, kind: Kind) -> Option<AbsPath> {
    let raw = raw(b.node);
    let own_hosts = registries::origin(b.node).filter(|_| !has_own_folder(b.node));
    let hosts = own_hosts.or_else(|| hosts_to_name(b.node));
    let (mut document, origin) = match (&kind, raw) {
        (Kind::Whole(generated), _) => (generated.clone(), b.node.cluster.kubernetes.as_ref()?.span),
        (_, Some(raw)) => (json!({}), raw.span),
        (_, None) => (json!({}), hosts?),
    };
    if hosts.is_some() {
        let plugin = if format == Format::V2 { CRI } else { CRI_IMAGES };
        let logins = Some(registries::logins(b.node)).filter(|logins| *logins != json!({}));
        let registry = json!({"config_path": HOSTS_DIR, "configs": logins});
        data::merge(&mut document, json!({"plugins": {plugin: {"registry": registry}}}));
    }
    if let Some(raw) = raw {
        check_format(raw, format, &kind, b.report);
        data::merge(&mut document, raw.to_json());
    }
    let text = match kind {
        Kind::Whole(_) => toml::document(&document),
        Kind::DropIn => {
            data::merge(&mut document, json!({"version": format as u8}));
            toml::document(&document)
        }
        Kind::Appended => {
            data::merge(&mut document, json!({"version": null}));
            after_base(&toml::document(&document))
        }
    };
    b.file(path.clone(), File::new(text, raw.map_or(origin, |raw| raw.span)));
    Some(path)
}

fn has_own_folder(node: &Node<'_>) -> bool {
    node.cluster.kubernetes.as_ref().is_some_and(|kubernetes| kubernetes.profile().registries_file.is_some())
}

/// The first of the manifest's `hosts.toml` files, if containerd has yet to be told of their folder, and can be.
fn hosts_to_name(node: &Node<'_>) -> Option<Span> {
    let mut files = node.settings.files.keys();
    // k3s names a folder of its own, and a drop-in of the manifest's may say anything.
    if has_own_folder(node)
        || raw(node).is_some_and(has_older_registries)
        || files.clone().any(|it| it.starts_with("/etc/k0s/containerd"))
    {
        return None;
    }
    files.find(|path| path.is_under(HOSTS_DIR) && path.ends_with("/hosts.toml")).map(|path| path.span)
}

/// The two formats name the CRI plugin differently, and containerd skips the other's tables.
fn check_format(raw: &Tree, format: Format, kind: &Kind, report: &mut Report) {
    let (is_stray, names): (fn(&str) -> bool, _) = match format {
        Format::V2 => (|name| name.starts_with("io.containerd.cri.v1."), format!("`{CRI}`")),
        Format::V3 => (|name| name.starts_with(CRI), format!("`{CRI_RUNTIME}` and `{CRI_IMAGES}`")),
    };
    let plugins = raw.get("plugins").into_iter().flat_map(Tree::entries);
    let strays = plugins.filter(|plugin| plugin.key.as_str().is_some_and(is_stray));
    if let Kind::Whole(_) = kind {
        let otherwise = if format == Format::V2 { ", or set `version: 3` for containerd 2" } else { "" };
        // In format 3 the old table still holds the streaming server's settings, which are plain values.
        let is_read =
            |table: &Tree| format == Format::V3 && table.entries().iter().all(|it| it.value.entries().is_empty());
        for plugin in strays.filter(|plugin| !is_read(&plugin.value)) {
            let message = "this table belongs to another format of containerd's settings";
            report.add(SETTING_IGNORED, plugin.key.span, message, format!("use {names}{otherwise}"));
        }
        return;
    }
    let number = (format as u8).to_string();
    let version = raw.get("version").filter(|version| version.as_str() != Some(&number));
    for wrong in strays.map(|plugin| &plugin.key).chain(version) {
        let message = format!("this release's containerd is configured in format {number}");
        report.add(CONTAINERD_SETTING, wrong.span, message, format!("leave out `version`, and use {names}"));
    }
}

/// A Go template that gives the distribution's own configuration and then `text`, as it is.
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
