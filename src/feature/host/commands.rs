//! `run`: commands that run once.

use super::STAGE_UNREACHABLE;
use crate::blueprint::{Builder, Phase, TaskId, step};
use crate::bundle::{Action, Exec, Repeat, Step, USER_COMMAND};
use crate::diagnostic::Span;
use crate::manifest::Stage;

const READY_TASK: &str = "cluster-ready";

pub(super) fn lower(b: &mut Builder<'_>) {
    for (name, run) in &b.node.settings.run.0 {
        let (task, phase) = match run.stage.map(|stage| (stage.value, stage.span)) {
            None | Some((Stage::BeforeUnits, _)) => (TaskId::MAIN, Phase::Commands),
            Some((Stage::AfterUnits, _)) => (TaskId::MAIN, Phase::AfterUnits),
            Some((Stage::ClusterReady, origin)) => {
                let Some(task) = wait_until_ready(b, origin) else { continue };
                (task, Phase::Commands)
            }
        };
        let environment = run.environment.iter().map(|(name, value)| (name.to_string(), value.raw())).collect();
        let exec = Exec { command: b.command(&run.command), environment, retries: run.retries, ..Exec::default() };
        let step = Step { repeat: Repeat::Never, ..step(format!("{USER_COMMAND}{name}"), Action::Exec(exec)) };
        b.step(task, phase, step, name.span);
    }
}

/// The wait is a task of its own, so that `main` is done while the cluster is still forming.
fn wait_until_ready(b: &mut Builder<'_>, origin: Span) -> Option<TaskId> {
    let cluster = b.node.cluster;
    if let Some(task) = b.find_task(READY_TASK) {
        return Some(task);
    }
    let Some(probe) = b.ready_probe.clone() else {
        if cluster.kubernetes.is_some() || cluster.manifest.kubernetes.is_none() {
            let message = "this node never becomes a Ready Kubernetes Node";
            b.report.add(STAGE_UNREACHABLE, origin, message, "use `stage: after-units`");
        }
        return None;
    };
    let description = format!("{} node: run commands once it is Ready", cluster.prefix());
    let task = b.task(READY_TASK, &description, |unit| unit, origin);
    let wait = step("wait until the node is Ready", Action::Exec(Exec { forever: true, ..probe }));
    b.step(task, Phase::Sources, wait, origin);
    Some(task)
}
