//! The steps. Each can be cut short at any point and run again.

mod ahead;
mod apt;
mod daemons;
mod dnf;
mod exec;
pub mod fetch;
mod files;
mod filesystem;
pub mod install;
pub mod lines;
pub mod packages;
pub mod stale;
pub mod systemd;
mod units;
mod unpack;
pub mod user;

use std::collections::BTreeMap;

use self::ahead::Ahead;
use super::accounts::Accounts;
use super::archive::Archive;
use super::fault::Result;
use super::file_state::FileState;
use super::holes::Holes;
use super::journal_file::JournalFile;
use super::machine::Machine;
use super::root::Root;
use super::state::Attempt;
use super::write::Access;
use crate::bundle::{Action, Mode, Owner, Plan, Repeat, Step};

pub enum StepResult {
    /// With what the step left at each path.
    Done(BTreeMap<String, FileState>),
    /// It needs the running node.
    Left,
}

impl StepResult {
    fn done() -> Self {
        Self::Done(BTreeMap::new())
    }

    fn made(path: &str, state: FileState) -> Self {
        Self::Done([(path.to_owned(), state)].into())
    }
}

/// What the steps of one run of one task share.
pub struct Worker<'a> {
    pub machine: &'a Machine,
    pub plan: &'a Plan,
    pub task: &'a str,
    pub journal_file: JournalFile<'a>,
    /// The bundle being baked, whose templates do not go into the image.
    pub baking: Option<&'a Archive>,
    /// An earlier step was left for first boot.
    pub has_left: bool,
    /// A disk was left for first boot, and would hide what later steps wrote under its mount point.
    awaits_disk: bool,
    root: &'a Root,
    holes: Holes<'a>,
    ahead: Ahead,
    /// The step whose command has failed in this run.
    failing: Option<String>,
}

impl<'a> Worker<'a> {
    pub fn new(machine: &'a Machine, plan: &'a Plan, task: &'a str, journal_file: JournalFile<'a>) -> Self {
        let root = &machine.root;
        let holes = Holes::new(machine, plan);
        Self {
            machine,
            plan,
            task,
            journal_file,
            baking: None,
            has_left: false,
            awaits_disk: false,
            root,
            holes,
            ahead: Ahead::default(),
            failing: None,
        }
    }

    pub fn perform(&mut self, step: &Step) -> Result<StepResult> {
        let runs_programs = self.machine.is_live || self.baking.is_some();
        self.awaits_disk |= !self.machine.is_live && matches!(step.action, Action::Filesystem(_));
        let outcome = match &step.action {
            _ if self.awaits_disk => Ok(StepResult::Left),
            Action::User(user) => self.user(step, user),
            Action::Directory(directory) => self.directory(directory),
            Action::Link(link) => self.link(link),
            // A server or a disk that is in trouble gets one download at a time.
            Action::Fetch(fetch) => self.fetch(fetch).inspect_err(|_| self.ahead = Ahead::default()),
            Action::Render(render) => self.render(render),
            Action::EditLines(lines) => self.edit_lines(lines),
            Action::Units(units) => self.units(units),
            Action::Exec(exec) if runs_programs => self.exec(step, exec),
            Action::Packages(packages) if runs_programs => self.packages(step, packages),
            Action::Filesystem(filesystem) => self.filesystem(step, filesystem),
            Action::Exec(_) | Action::Packages(_) => Ok(StepResult::Left),
        }?;
        if self.plan.selinux && self.machine.is_live {
            self.machine.restore_labels()?;
        }
        Ok(outcome)
    }

    /// The attempt at `step` that failed or was interrupted.
    fn unfinished(&self, step: &Step) -> Option<Attempt> {
        self.journal_file.journal.steps.get(&step.name)?.attempt.clone()
    }

    /// What an `always` step does is lost at a reboot anyway, so repeating it need not touch the journal.
    fn begin(&mut self, step: &Step) -> Result<()> {
        if step.repeat == Repeat::Always && self.journal_file.journal.done(&step.name).is_some() {
            return Ok(());
        }
        self.journal_file.begin(&step.name, None)
    }

    /// `None` when the owner can only be set on the node.
    fn access(&self, mode: Mode, owner: &Owner) -> Result<Option<Access>> {
        if !self.machine.is_live && !self.machine.is_privileged() {
            let is_root = [&owner.user, &owner.group].into_iter().flatten().all(|name| name == "root");
            return Ok(is_root.then(|| mode.into()));
        }
        match Accounts::read(self.root)?.ids(owner) {
            Ok(ids) => Ok(Some(Access { mode, ids: Some(ids) })),
            Err(fault) if self.machine.is_live => Err(fault),
            Err(_) => Ok(None),
        }
    }
}
