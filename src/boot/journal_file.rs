//! A task's journal while the task runs.

use super::calendar;
use super::console::masked;
use super::fault::{BootError, Result};
use super::root::Root;
use super::state::{self, Attempt, Journal, StepRecord};

pub struct JournalFile<'a> {
    root: &'a Root,
    /// `None` in an image, which keeps no journal.
    path: Option<String>,
    saved: Journal,
    pub journal: Journal,
}

impl<'a> JournalFile<'a> {
    pub fn open(root: &'a Root, task: &str) -> Result<Self> {
        let journal = Journal::load(root, task)?;
        Ok(Self { root, path: Some(Journal::path(task)), saved: journal.clone(), journal })
    }

    pub fn in_memory(root: &'a Root) -> Self {
        Self { root, path: None, saved: Journal::default(), journal: Journal::default() }
    }

    /// Makes the journal last, after all that it vouches for. An unchanged one is not written.
    pub fn save(&mut self) -> Result<()> {
        if let Some(path) = self.path.as_ref().filter(|_| self.journal != self.saved) {
            state::store(self.root, path, &self.journal)?;
            self.saved = self.journal.clone();
        }
        Ok(())
    }

    pub fn record(&mut self, step: &str) -> &mut StepRecord {
        self.journal.steps.entry(step.to_owned()).or_default()
    }

    /// Notes that `step` is about to do something that a later run must know was begun.
    pub fn begin(&mut self, step: &str, uuid: Option<String>) -> Result<()> {
        let since = calendar::now().as_millis() as u64;
        self.record(step).attempt.get_or_insert(Attempt { since, uuid: None }).uuid = uuid;
        self.journal.current = Some(step.to_owned());
        self.save()
    }

    /// The fault may be that nothing can be written, so this does what it can.
    pub fn report(&mut self, step: &str, fault: &BootError, stopped: bool) {
        self.journal.current = Some(step.to_owned());
        self.journal.fault = Some(masked(fault));
        self.journal.stopped = stopped;
        let _ = self.save();
    }
}
