//! `run`: the manifest's own commands.

use std::collections::BTreeMap;

use super::STAGE_UNREACHABLE;
use crate::blueprint::{Builder, Phase, TaskId, mentions, removal, step};
use crate::bundle::{AbsPath, Action, Exec, Repeat, Step, Template, USER_COMMAND, file_name, path_below};
use crate::diagnostic::Span;
use crate::manifest::{Run, RunRepeat, Settings, Stage};

/// A stage that waits for the cluster. It is a task of its own, so that `main` is done while that is still forming.
struct Wait {
    task: &'static str,
    until: &'static str,
    step: &'static str,
    /// Why a node may be unable to reach the stage, and what to do.
    unreachable: (&'static str, &'static str),
}

const API_READY: Wait = Wait {
    task: "api-ready",
    until: "the API answers",
    step: removal::AWAIT_API,
    unreachable: ("this node is no control plane", "move it to the control planes, or use another `stage`"),
};
const CLUSTER_READY: Wait = Wait {
    task: "cluster-ready",
    until: "it is Ready",
    step: "wait until the node is Ready",
    unreachable: ("this node never becomes a Ready Kubernetes Node", "use `stage: after-units`"),
};

pub(super) fn lower(b: &mut Builder<'_>) {
    for (name, run) in &b.node.settings.run.0 {
        let origin = run.stage.map_or(name.span, |stage| stage.span);
        let mut environment: BTreeMap<String, Template> = BTreeMap::new();
        let (task, phase) = match run.stage.map(|stage| stage.value).unwrap_or_default() {
            Stage::Early => (Some(TaskId::MAIN), Phase::Early),
            Stage::BeforeUnits => (Some(TaskId::MAIN), Phase::Commands),
            Stage::AfterUnits => (Some(TaskId::MAIN), Phase::AfterUnits),
            Stage::ApiReady => {
                let api = b.api.clone();
                environment
                    .extend(api.as_ref().map(|api| ("KUBECONFIG".to_owned(), Template::literal(&api.kubeconfig))));
                (waiting_task(b, &API_READY, api.map(|api| api.probe()), origin), Phase::Commands)
            }
            Stage::ClusterReady => (waiting_task(b, &CLUSTER_READY, b.ready_probe.clone(), origin), Phase::Commands),
        };
        environment.extend(run.environment.iter().map(|(name, value)| (name.to_string(), value.raw())));
        let exec = Exec { command: b.command(&run.command), environment, retries: run.retries, ..Exec::default() };
        let step = step(format!("{USER_COMMAND}{name}"), Action::Exec(exec));
        let step = match run.repeat.map(|repeat| repeat.value) {
            None | Some(RunRepeat::Never) => Step { repeat: Repeat::Never, ..step },
            Some(RunRepeat::OnChange) => Step { watch: named_files(&b.node.settings, run), ..step },
        };
        if let Some(task) = task {
            b.step(task, phase, step, name.span);
        }
    }
}

/// The manifest's files and downloads that a command names.
fn named_files(settings: &Settings, run: &Run) -> Vec<AbsPath> {
    let program = run.command.program().value;
    let is_named = |path: &AbsPath| {
        let mut words = run.command.words().iter().chain(run.environment.values());
        let is_in_folder = |word: &str| {
            word.starts_with('/') && path_below(path, word.trim_end_matches('/')).is_some() && word.len() > 1
        };
        (path.is_in_program_folder() && file_name(path) == program)
            || words.any(|word| {
                mentions::names(word.as_marked(), path) || mentions::words(word.as_marked()).any(is_in_folder)
            })
    };
    settings.files.keys().chain(settings.downloads.keys()).map(|path| path.value.clone()).filter(is_named).collect()
}

fn waiting_task(b: &mut Builder<'_>, wait: &Wait, probe: Option<Exec>, origin: Span) -> Option<TaskId> {
    let cluster = b.node.cluster;
    if let Some(task) = b.find_task(wait.task) {
        return Some(task);
    }
    let Some(probe) = probe else {
        // `kubernetes` may only have been unreadable.
        if cluster.kubernetes.is_some() || cluster.manifest.kubernetes.is_none() {
            b.report.add(STAGE_UNREACHABLE, origin, wait.unreachable.0, wait.unreachable.1);
        }
        return None;
    };
    let description = format!("{} node: run commands once {}", cluster.prefix(), wait.until);
    let task = b.task(wait.task, &description, |unit| unit, origin);
    b.step(task, Phase::Sources, step(wait.step, Action::Exec(Exec { forever: true, ..probe })), origin);
    Some(task)
}
