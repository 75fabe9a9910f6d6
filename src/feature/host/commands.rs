//! `run`: commands that run once.

use super::STAGE_UNREACHABLE;
use crate::blueprint::{Builder, Phase, step};
use crate::bundle::{Action, Exec, MAIN_TASK, Repeat, Step};
use crate::diagnostic::Span;
use crate::manifest::Stage;

const READY_TASK: &str = "cluster-ready";

pub(super) fn lower(b: &mut Builder<'_>) {
    for (name, run) in &b.node.settings.run.0 {
        let (task, phase) = match run.stage.map(|stage| (stage.value, stage.span)) {
            None | Some((Stage::BeforeUnits, _)) => (MAIN_TASK, Phase::Commands),
            Some((Stage::AfterUnits, _)) => (MAIN_TASK, Phase::AfterUnits),
            Some((Stage::ClusterReady, origin)) => {
                wait_until_ready(b, origin);
                (READY_TASK, Phase::Commands)
            }
        };
        let environment = run.environment.iter().map(|(name, value)| (name.to_string(), value.raw())).collect();
        let exec = Exec { command: b.command(&run.command), environment, retries: run.retries, ..Exec::default() };
        let step = Step { repeat: Repeat::Never, ..step(format!("run {name}"), Action::Exec(exec)) };
        b.step(task, phase, step, name.span);
    }
}

/// The wait is a task of its own, so that `main` is done while the cluster is still forming.
fn wait_until_ready(b: &mut Builder<'_>, origin: Span) {
    let cluster = b.node.cluster;
    let name = cluster.service(READY_TASK);
    if b.out.units.contains_key(&name) {
        return;
    }
    let Some(probe) = b.ready_probe.clone() else {
        if cluster.kubernetes.is_some() || cluster.manifest.kubernetes.is_none() {
            let message = "this node never becomes a Ready Kubernetes Node";
            b.report.add(STAGE_UNREACHABLE, origin, message, "use `stage: after-units`");
        }
        return;
    };
    let unit = b.task_unit(READY_TASK, &name, &format!("{} node: run commands once it is Ready", cluster.prefix()));
    b.unit(&name, unit, origin);
    let wait = step("wait until the node is Ready", Action::Exec(Exec { forever: true, ..probe }));
    b.step(READY_TASK, Phase::Sources, wait, origin);
}
