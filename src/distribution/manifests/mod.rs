//! `kubernetes.manifests`: objects that each control plane applies once the API answers.

pub mod charts;
mod objects;

use std::collections::{BTreeMap, BTreeSet};

pub use self::objects::Objects;
use super::Setup;
use crate::blueprint::kubelet::ApiAccess;
use crate::blueprint::{Builder, Content, File, Phase, TaskId, exec, removal, step};
use crate::bundle::{AbsPath, Action, Exec, Fetch, Mode, Repeat, Step, Template, UnitName};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{KubernetesManifest, Map, Name};
use crate::resolve::Node;
use crate::syntax::data;

const TASK: &str = "manifests";
/// Starts the name of each step that applies a file.
const APPLYING: &str = "apply ";

/// Applied on the client's side, a large CRD would not fit in the annotation that records it.
const APPLY: [&str; 5] = ["apply", "--server-side", "--force-conflicts", "--field-manager=swc-boot", "-f"];

/// How long a manifest waits for one that makes what it uses. That one may be failing for another reason.
const TURN_SECONDS: &str = "20";

/// Has a control plane apply the features' objects, then the user's. `server` is the unit that brings the API up.
pub(super) fn apply(b: &mut Builder<'_>, setup: &Setup<'_>, api: &ApiAccess, server: &UnitName) {
    const DESCRIPTION: &str = "Apply the cluster's manifests";
    let node = b.node;
    let origin = setup.kubernetes.span;
    let generated = &setup.needs.objects;
    if generated.is_empty() && node.manifests.is_empty() {
        return;
    }
    let (name, description) = if node.manifests.is_empty() {
        (TASK, DESCRIPTION)
    } else {
        ("manifests-api", "Prepare for the cluster's manifests")
    };
    let first = b.task(name, description, |unit| unit.needs(server), origin);
    b.step(first, Phase::Commands, step(removal::AWAIT_API, Action::Exec(api.probe())), origin);
    for (name, objects) in generated {
        let path = node.cluster.node_file(&format!("network-manifests/{name}.yaml"));
        b.file(path.clone(), File::new(data::yaml(objects), origin));
        b.step(first, Phase::Commands, applying(path, api.insist(&APPLY)), origin);
    }
    if node.manifests.is_empty() {
        return;
    }
    charts::prepare(b, first, api);
    let units = apply_each(b, api, &first.unit(node.cluster));
    let all = b.task(TASK, DESCRIPTION, |unit| unit.needs_all(&units), origin);
    for unit in &units {
        b.step(all, Phase::Commands, waiting_for(unit), origin);
    }
}

/// Each manifest is a task, so that one that fails holds back no other. Gives their units.
fn apply_each(b: &mut Builder<'_>, api: &ApiAccess, first: &UnitName) -> Vec<UnitName> {
    let node = b.node;
    let mut tasks = BTreeMap::new();
    let mut contents = Vec::new();
    for (name, manifest) in in_order(&node.manifests) {
        let task = b.task_for("manifest", name, &format!("Apply the manifest {name}"), |unit| unit.needs(first));
        let path = manifest_path(node, name);
        place(b, task, path.clone(), manifest, name.span);
        let text = b.text_of(&path);
        contents.push((name, manifest, text.map(|text| Objects::read(&text))));
        tasks.insert(name, task);
    }
    let unit = |name: &Spanned<Name>| tasks.get(name).map(|task| task.unit(node.cluster));
    for ((name, manifest, _), earlier) in contents.iter().zip(objects::turns(&contents)) {
        let mut steps = Vec::new();
        for maker in earlier.into_iter().filter_map(unit) {
            let wait = Exec { optional: true, ..exec(["timeout", TURN_SECONDS, "systemctl", "start", &maker]) };
            steps.push(Step { repeat: Repeat::Always, ..step(format!("let {maker} go first"), Action::Exec(wait)) });
        }
        steps.extend(manifest.after.iter().filter_map(unit).collect::<BTreeSet<_>>().iter().map(waiting_for));
        steps.push(match &manifest.chart {
            Some(chart) => charts::place(b, tasks[name], name, chart),
            None => {
                // One at a time, since a small machine has no memory for many kubectls.
                let mut apply = api.insist(&APPLY);
                apply.command.splice(0..0, ["flock", "/run/swc-manifests.lock"].map(Template::literal));
                applying(manifest_path(node, name), apply)
            }
        });
        for step in steps {
            b.step(tasks[name], Phase::Commands, step, name.span);
        }
    }
    tasks.values().map(|task| task.unit(node.cluster)).collect()
}

/// A manifest may need a webhook on a worker that is powered on much later, so no failure is final.
fn applying(path: AbsPath, mut apply: Exec) -> Step {
    apply.command.push(Template::literal(&*path));
    Step { watch: vec![path.clone()], ..step(name_of_applying(&path), Action::Exec(apply)) }
}

/// The name of the step that applies the objects in the file at `path`.
pub fn name_of_applying(path: &str) -> String {
    format!("{APPLYING}{path}")
}

/// Whether what the step makes lies in the cluster, and not on the node.
pub fn acts_on_cluster(step: &Step) -> bool {
    step.name.starts_with(APPLYING) || charts::release_of(step).is_some()
}

fn waiting_for(unit: &UnitName) -> Step {
    let wait = Exec { forever: true, ..exec(["systemctl", "start", unit]) };
    Step { repeat: Repeat::Always, ..step(format!("wait for {unit}"), Action::Exec(wait)) }
}

/// Where a control plane keeps one of `kubernetes.manifests`.
pub fn manifest_path(node: &Node<'_>, name: &Name) -> AbsPath {
    node.cluster.node_file(&format!("manifests/{name}.yaml"))
}

fn place(b: &mut Builder<'_>, task: TaskId, path: AbsPath, manifest: &KubernetesManifest, origin: Span) {
    let KubernetesManifest { content, source, template, url, sha256, chart, .. } = manifest;
    let keys = [
        ("content", content.is_some()),
        ("source", source.is_some()),
        ("template", template.is_some()),
        ("url", url.is_some()),
        ("chart", chart.is_some()),
    ];
    b.exactly_one(&keys, origin);
    if let Some(text) = content.as_ref().or(template.as_ref()) {
        let file = File::new(text.value.clone(), origin).with_mode(Mode::SECRET);
        // A value that is slow to come must not keep the node itself from joining.
        let has_holes = matches!(file.content, Content::Holed(_));
        b.file(path, if has_holes { file.in_task(task, Phase::Files) } else { file });
    } else if let Some(source) = source {
        if let Some(bytes) = b.sources.bytes(Spanned::new(source, source.span), b.report) {
            b.out.copied_from.insert(path.clone(), bytes.span);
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
