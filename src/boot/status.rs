//! `swc-boot status`: how far each task has come.

use std::time::UNIX_EPOCH;

use serde::Serialize;

use super::calendar;
use super::console::answer;
use super::fault::{BootError, Result};
use super::fingerprint::Inputs;
use super::health::Health;
use super::paths::UNRECEIVED_PATH;
use super::receive::Accepted;
use super::root::Root;
use super::runner::is_due;
use super::state::{self, Journal, Lock};
use super::steps::systemd;
use crate::bundle::{DONE_PATH, MAIN_TASK, RECEIVED_PATH, Sha256};

const FORMAT: u32 = 1;

/// In order of weight: the node's state is the weightiest of its tasks'.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Masked,
    Done,
    Pending,
    Interrupted,
    Running,
    Waiting,
    Failed,
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

#[derive(Serialize)]
pub struct Status {
    format: u32,
    pub state: State,
    cluster: Option<String>,
    node: Option<String>,
    /// Why a unit could not accept its bundle.
    fault: Option<BootError>,
    tasks: Vec<TaskStatus>,
    bundle: Option<BundleStatus>,
    /// All of the system's, once `with_units` has asked for them.
    #[serde(rename = "failedUnits")]
    failed_units: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    health: Option<Health>,
}

#[derive(Serialize)]
struct BundleStatus {
    /// Of its plan, which is the same by every carrier and pins every file but the secrets.
    sha256: Sha256,
    /// When the node accepted it.
    accepted: String,
}

#[derive(Serialize)]
struct TaskStatus {
    name: String,
    unit: String,
    state: State,
    step: Option<String>,
    fault: Option<BootError>,
    steps: Vec<StepStatus>,
}

#[derive(Serialize)]
struct StepStatus {
    name: String,
    state: State,
    milliseconds: Option<u64>,
}

impl Status {
    pub fn read(root: &Root) -> Result<Self> {
        let fault: Option<BootError> = state::load(root, UNRECEIVED_PATH)?;
        let unreceived = fault.as_ref().map(|fault| if fault.is_final { State::Failed } else { State::Waiting });
        let mut status = Self {
            format: FORMAT,
            state: State::Pending,
            cluster: None,
            node: None,
            fault,
            tasks: Vec::new(),
            bundle: None,
            failed_units: Vec::new(),
            health: None,
        };
        if let Some(Accepted { plan, received, .. }) = Accepted::load(root)? {
            let inputs = Inputs { plan: &plan, received: &received, read: &|path| root.read(path).ok()? };
            status.tasks =
                plan.task_names().map(|name| TaskStatus::read(root, &inputs, name)).collect::<Result<_>>()?;
            let written = root.stat(RECEIVED_PATH)?.and_then(|found| found.modified().ok());
            let accepted = written.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
            status.bundle = Some(BundleStatus { sha256: received.plan, accepted: calendar::shown(accepted) });
            status.cluster = Some(plan.cluster);
            status.node = Some(plan.node);
        }
        status.state = status.tasks.iter().map(|task| task.state).chain(unreceived).max().unwrap_or(State::Pending);
        Ok(status)
    }

    /// Adds what only the running system knows. A systemd that does not answer must not hide the rest.
    pub fn with_units(self, health: Option<Health>) -> Self {
        let failed_units = if systemd::is_booted() { systemd::list(&["--state=failed"]).ok() } else { None };
        Self { failed_units: failed_units.unwrap_or_default(), health, ..self }
    }

    /// Whether all that was asked about is well.
    pub fn is_good(&self) -> bool {
        self.state == State::Done && self.health.as_ref().is_none_or(|health| health.healthy)
    }

    pub fn is_done(&self, task: &str) -> bool {
        self.tasks.iter().any(|own| own.name == task && own.state == State::Done)
    }

    /// A few words on each thing that keeps the node from being done.
    pub fn unfinished(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.fault.is_some() || self.tasks.is_empty() {
            lines.push("a bundle has yet to be accepted".to_owned());
        }
        for task in self.tasks.iter().filter(|task| task.state > State::Done) {
            let verb = if task.state == State::Failed { "has" } else { "is" };
            let step = task.step.as_ref().map(|step| format!(" at `{step}`")).unwrap_or_default();
            lines.push(format!("the task {} {verb} {}{step}", task.name, task.state));
        }
        lines
    }

    pub fn has_final_fault(&self) -> bool {
        self.tasks.iter().flat_map(|task| &task.fault).chain(&self.fault).any(|fault| fault.is_final)
    }

    pub fn print(&self) {
        match self.node.as_ref().zip(self.cluster.as_ref()) {
            Some((node, cluster)) => answer(format_args!("{node} of {cluster}: {}", self.state)),
            None => answer(format_args!("{}: no bundle has been accepted", self.state)),
        }
        if let Some(BundleStatus { sha256, accepted }) = &self.bundle {
            answer(format_args!("bundle {sha256}, accepted {accepted}"));
        }
        if let Some(fault) = &self.fault {
            answer(format_args!("bundle: {fault}"));
        }
        for task in &self.tasks {
            answer(format_args!("\n{} ({}): {}", task.name, task.unit, task.state));
            for step in &task.steps {
                let took = step.milliseconds.map(|ms| format!("{}.{:02} s", ms / 1000, ms % 1000 / 10));
                answer(format_args!("  {:<11} {:>9}  {}", step.state, took.unwrap_or_default(), step.name));
            }
        }
        if !self.failed_units.is_empty() {
            answer(format_args!("\nfailed units: {}", self.failed_units.join(", ")));
        }
        // Faults come last, since a console shows only the end.
        for task in &self.tasks {
            let step = task.step.as_deref().unwrap_or_default();
            if let Some(fault) = &task.fault {
                answer(format_args!("\n{}: {step}: {}: {fault}", task.name, task.state));
            }
        }
        if let Some(health) = &self.health {
            answer(format_args!("\n{health}"));
        }
    }
}

impl TaskStatus {
    fn read(root: &Root, inputs: &Inputs, name: &str) -> Result<Self> {
        // Asked on both sides of the reading, so that a task which starts or ends meanwhile does not look cut off.
        let was_running = Lock::is_held(root, &Lock::of_task(name));
        let task = &inputs.plan.tasks[name];
        let journal = Journal::load(root, name)?;
        let is_running = was_running || Lock::is_held(root, &Lock::of_task(name));
        let due: Vec<bool> = task.steps.iter().map(|step| is_due(root, inputs, &journal, step)).collect();
        let is_finished = if name == MAIN_TASK { root.exists(DONE_PATH) } else { journal.complete.is_some() };
        let state = match &journal.fault {
            Some(_) if is_running && !journal.stopped => State::Waiting,
            _ if is_running => State::Running,
            _ if inputs.plan.masks(&task.unit) => State::Masked,
            Some(_) if journal.stopped => State::Failed,
            _ if journal.current.is_some() => State::Interrupted,
            _ if is_finished && !due.contains(&true) => State::Done,
            _ => State::Pending,
        };
        let steps = task.steps.iter().zip(due).map(|(step, is_due)| {
            let state = if journal.current.as_ref() == Some(&step.name) {
                state
            } else if is_due {
                State::Pending
            } else {
                State::Done
            };
            let milliseconds = journal.done(&step.name).filter(|_| state == State::Done).map(|done| done.milliseconds);
            StepStatus { name: step.name.clone(), state, milliseconds }
        });
        let name = name.to_owned();
        let unit = task.unit.to_string();
        let steps = steps.collect();
        Ok(Self { name, unit, state, step: journal.current, fault: journal.fault, steps })
    }
}
