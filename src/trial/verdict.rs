//! How a node fared and, if badly, which line of the manifest that goes back to.

use std::time::Duration;

use super::console::{IGNITION_FAILED, INITRAMFS_STOPPED};
use super::status::{Status, Task};
use crate::blueprint::Compiled;
use crate::diagnostic::Span;

pub const LOOK_INSIDE: &str = "look at the node with `--shell`, or keep its logs with `--keep DIR`";
pub const NO_BUNDLE: &str = "no bundle has been accepted";

#[derive(Clone, Default)]
pub struct Verdict {
    pub node: String,
    /// How many boots have ended healthy.
    pub healthy_boots: u32,
    pub has_rebooted: bool,
    /// From power-on to the last result.
    pub took: Duration,
    /// Why the verdict says less than usual.
    pub remark: Option<&'static str>,
    pub commands: Vec<CommandResult>,
    pub failure: Option<Failure>,
}

/// Of one `--run`.
#[derive(Clone, serde::Serialize)]
pub struct CommandResult {
    pub command: String,
    pub boot: u32,
    pub status: u8,
    pub output: String,
}

#[derive(Clone, Default)]
pub struct Failure {
    pub step: Option<String>,
    pub unit: Option<String>,
    pub cause: String,
    pub help: String,
    pub span: Span,
    /// Where the value that the step needs is declared.
    pub value: Option<Span>,
    /// The end of the unit's journal.
    pub journal: Vec<String>,
    pub console: Vec<String>,
}

impl Failure {
    /// One that no single setting causes.
    pub fn of_node(compiled: &Compiled<'_>, cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self { cause: cause.into(), help: help.into(), span: compiled.node.span(), ..Self::default() }
    }

    /// The machine has died or is stuck. Of the whole manifest, only raw Ignition settings act on an initramfs.
    pub fn of_machine(compiled: &Compiled<'_>, cause: String) -> Self {
        let is_early = cause == IGNITION_FAILED || cause == INITRAMFS_STOPPED;
        match compiled.node.settings.ignition.as_ref().and_then(|raw| raw.0.entries().first()).filter(|_| is_early) {
            Some(raw) => Self {
                span: raw.key.span,
                ..Self::of_node(compiled, cause, "check these raw settings against the console")
            },
            None => {
                Self::of_node(compiled, cause, "check that the image is for this `os` and `arch`, and read the console")
            }
        }
    }

    /// The bootstrap unit has accepted no bundle, and only its journal can say why.
    pub fn of_bootstrap(compiled: &Compiled<'_>) -> Self {
        let cluster = compiled.node.cluster;
        let help =
            "check that `os` fits the image, and that the image has swc-boot unless `delivery.executor` brings it";
        Self {
            unit: Some(cluster.bootstrap_unit().to_string()),
            span: cluster.manifest.delivery.executor.map_or(compiled.node.span(), |executor| executor.span),
            ..Self::of_node(compiled, NO_BUNDLE, help)
        }
    }

    /// The likeliest root of what is wrong: a unit that is down is often why a task waits, and not the reverse.
    pub fn of_status(compiled: &Compiled<'_>, status: &Status) -> Self {
        if let Some(fault) = &status.fault {
            return Self { cause: fault.cause.clone(), help: fault.help.clone(), ..Self::of_bootstrap(compiled) };
        }
        if status.tasks.is_empty() {
            return Self::of_bootstrap(compiled);
        }
        let problems = status.health.as_ref().map_or(&[][..], |health| &health.problems);
        let of_unit = |problem: &String| Self::of_unit(compiled, problem);
        let of_task = |states: &[&str]| status.task_in(states).map(|task| Self::of_task(compiled, task));
        of_task(&["failed"])
            .or_else(|| problems.iter().filter(|problem| !problem.ends_with(" is starting")).find_map(of_unit))
            .or_else(|| of_task(&["waiting", "running", "interrupted"]))
            .or_else(|| problems.iter().find_map(of_unit))
            .or_else(|| of_task(&["pending"]))
            .unwrap_or_else(|| {
                let cause =
                    if problems.is_empty() { "it is not yet judged healthy".into() } else { problems.join("; ") };
                Self::of_node(compiled, cause, LOOK_INSIDE)
            })
    }

    /// `None` unless the problem begins with the name of a unit.
    pub fn of_unit(compiled: &Compiled<'_>, problem: &str) -> Option<Self> {
        let (name, _) = problem.split_once(' ')?;
        let (stem, kind) = name.rsplit_once('.')?;
        let template = stem.split_once('@').map(|(template, _)| format!("{template}@.{kind}"));
        let units = &compiled.blueprint.units;
        let unit = units.get(name).or_else(|| units.get(template?.as_str()));
        let span = unit.map_or(compiled.node.span(), |unit| unit.origin);
        Some(Self { unit: Some(name.to_owned()), span, ..Self::of_node(compiled, problem, LOOK_INSIDE) })
    }

    fn of_task(compiled: &Compiled<'_>, task: &Task) -> Self {
        let blueprint = &compiled.blueprint;
        let planned = blueprint.tasks.iter().filter(|(id, _)| id.to_string() == task.name);
        let step = planned.flat_map(|(_, it)| &it.steps).find(|step| Some(&step.name) == task.step.as_ref());
        let unit = blueprint.units.get(task.unit.as_str());
        let span = step.map(|step| step.span).or(unit.map(|unit| unit.origin)).unwrap_or(compiled.node.span());

        let subject = task.step.as_ref().map_or(format!("the task {}", task.name), |step| format!("the step `{step}`"));
        let state = if task.state == "failed" { "has failed".to_owned() } else { format!("is {}", task.state) };
        let (cause, help) = match &task.fault {
            Some(fault) => (format!("{subject} {state}: {}", fault.cause), fault.help.as_str()),
            None => (format!("{subject} {state}"), LOOK_INSIDE),
        };
        // The executor names each value on the way to the one that it lacks.
        let named =
            blueprint.hole_origins.iter().filter_map(|(name, at)| Some((cause.find(&format!(" {name}: "))?, at)));
        Self {
            step: task.step.clone(),
            unit: Some(task.unit.clone()),
            span,
            value: named.max().map(|(_, origin)| *origin),
            ..Self::of_node(compiled, &cause, help)
        }
    }
}
