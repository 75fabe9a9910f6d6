//! What `swc-boot status --json` says, as any release of the executor writes it.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub state: String,
    /// Why no bundle was accepted.
    pub fault: Option<Fault>,
    pub tasks: Vec<Task>,
    /// Only with `--healthy`, which the first release lacks.
    pub health: Option<Health>,
}

#[derive(Deserialize)]
pub struct Task {
    pub name: String,
    pub unit: String,
    pub state: String,
    pub step: Option<String>,
    pub fault: Option<Fault>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    state: String,
}

#[derive(Deserialize)]
pub struct Fault {
    pub cause: String,
    pub help: String,
}

#[derive(Deserialize)]
pub struct Health {
    pub healthy: bool,
    pub problems: Vec<String>,
}

/// What a node is doing.
#[derive(Clone, PartialEq)]
pub struct Progress {
    pub text: String,
    pub is_waiting: bool,
}

impl Progress {
    pub fn working(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_waiting: false }
    }

    pub fn waiting(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_waiting: true }
    }
}

impl Status {
    /// Skips what the executor printed around the JSON.
    pub fn parse(output: &str) -> Option<Self> {
        serde_json::Deserializer::from_str(&output[output.find("{\n")?..]).into_iter().next()?.ok()
    }

    pub fn is_done(&self) -> bool {
        self.state == "done"
    }

    /// The first task that is in one of these states, by their order.
    pub fn task_in(&self, states: &[&str]) -> Option<&Task> {
        states.iter().find_map(|state| self.tasks.iter().find(|task| task.state == *state))
    }

    pub fn progress(&self) -> Progress {
        let steps = self.tasks.iter().filter(|task| task.state != "masked").flat_map(|task| &task.steps);
        let done = steps.clone().filter(|step| step.state == "done").count();
        let count = format!("{done} of {} steps done", steps.count());
        match self.task_in(&["running", "waiting"]) {
            Some(Task { state, step: Some(step), .. }) if state == "running" => {
                Progress::working(format!("{count}; at `{step}`"))
            }
            Some(Task { step: Some(step), .. }) => Progress::waiting(format!("{count}; waiting at `{step}`")),
            Some(_) => Progress::working(count),
            None if self.is_done() => Progress::waiting(format!("{count}; waiting for it to be healthy")),
            None if self.tasks.is_empty() => Progress::waiting("waiting for its bundle"),
            None => Progress::waiting(count),
        }
    }

    /// The first line of the reason why a task waits.
    pub fn reason_to_wait(&self) -> Option<&str> {
        self.task_in(&["waiting"])?.fault.as_ref()?.cause.lines().next()
    }
}
