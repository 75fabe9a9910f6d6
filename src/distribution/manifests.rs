//! `kubernetes.manifests`: objects that each control plane applies once the API answers.

use std::collections::BTreeSet;

use super::Setup;
use crate::blueprint::{Builder, Content, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Exec, Fetch, Mode, Step, UnitName};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{KubernetesManifest, Map, Name};
use crate::resolve::Node;
use crate::syntax::data;

const TASK: &str = "manifests";

/// Has a control plane apply the features' objects, then the user's. `kubectl` is an administrator's, and `api` the
/// unit that brings the API up.
pub(super) fn apply(b: &mut Builder<'_>, setup: &Setup<'_>, kubectl: &[String], api: &UnitName) {
    let node = b.node;
    let origin = setup.kubernetes.span;
    let generated = &setup.needs.objects;
    if generated.is_empty() && node.manifests.is_empty() {
        return;
    }
    let task = b.task(TASK, "Apply the cluster's manifests", |unit| unit.needs(api), origin);
    let mut placed: Vec<(AbsPath, Span)> = Vec::new();
    for (name, objects) in generated {
        let path = node.cluster.node_file(&format!("network-manifests/{name}.yaml"));
        b.file(path.clone(), File::new(data::yaml(objects), origin));
        placed.push((path, origin));
    }
    for (name, manifest) in in_order(&node.manifests) {
        let path = manifest_path(node, name);
        place(b, task, path.clone(), manifest, name.span);
        placed.push((path, name.span));
    }

    // A manifest may need a webhook on a worker that is powered on much later, so no failure is final.
    let run = |words: &[&str]| {
        Action::Exec(Exec { forever: true, ..exec(kubectl.iter().map(String::as_str).chain(words.iter().copied())) })
    };
    b.step(task, Phase::Commands, step("wait for the API", run(&["get", "--raw", "/readyz"])), origin);
    for (path, origin) in placed {
        // Applied on the client's side, a large CRD would not fit in the annotation that records it.
        let action = run(&["apply", "--server-side", "--force-conflicts", "--field-manager=swc-boot", "-f", &path]);
        b.step(
            task,
            Phase::Commands,
            Step { watch: vec![path.clone()], ..step(format!("apply {path}"), action) },
            origin,
        );
    }
}

/// Where a control plane keeps one of `kubernetes.manifests`.
pub fn manifest_path(node: &Node<'_>, name: &Name) -> AbsPath {
    node.cluster.node_file(&format!("manifests/{name}.yaml"))
}

fn place(b: &mut Builder<'_>, task: TaskId, path: AbsPath, manifest: &KubernetesManifest, origin: Span) {
    let KubernetesManifest { content, source, template, url, sha256, .. } = manifest;
    let keys = [
        ("content", content.is_some()),
        ("source", source.is_some()),
        ("template", template.is_some()),
        ("url", url.is_some()),
    ];
    b.exactly_one(&keys, origin);
    if let Some(text) = content.as_ref().or(template.as_ref()) {
        let file = File::new(text.value.clone(), origin).with_mode(Mode::SECRET);
        // A value that is slow to come must not keep the node itself from joining.
        let has_holes = matches!(file.content, Content::Holed(_));
        b.file(path, if has_holes { file.in_task(task, Phase::Files) } else { file });
    } else if let Some(source) = source {
        if let Some(bytes) = b.sources.bytes(Spanned::new(source, source.span), b.report) {
            b.file(path, File::new(bytes.value, origin).with_mode(Mode::SECRET));
        }
    } else if let Some(url) = url {
        let pins = b.pin(Spanned::new(url, url.span), sha256.map(|sha256| sha256.value)).into_iter().collect();
        let fetch = Step { image: false, ..Fetch::new(path, pins, Mode::SECRET).into_step() };
        b.step(task, Phase::Downloads, fetch, url.span);
    }
}

/// By name, but each after those that its `after` names. The rules report a cycle, which is broken anywhere here.
fn in_order(manifests: &Map<Name, KubernetesManifest>) -> Vec<(&Spanned<Name>, &KubernetesManifest)> {
    let mut ordered = Vec::new();
    let mut seen = BTreeSet::new();
    let mut open: Vec<_> = manifests.iter().rev().map(|entry| (entry, false)).collect();
    while let Some(((name, manifest), is_ready)) = open.pop() {
        if is_ready {
            ordered.push((name, manifest));
        } else if seen.insert(name) {
            open.push(((name, manifest), true));
            let earlier = manifest.after.iter().rev().filter_map(|name| manifests.get_key_value(name));
            open.extend(earlier.map(|entry| (entry, false)));
        }
    }
    ordered
}
