//! The steps. Each can be cut short at any point and run again.

mod apt;
mod dnf;
mod exec;
pub mod fetch;
mod files;
mod filesystem;
pub mod install;
pub mod lines;
pub mod packages;
pub mod systemd;
mod units;
mod unpack;
pub mod user;

use std::collections::BTreeMap;

use super::accounts::Accounts;
use super::archive::Archive;
use super::fault::Result;
use super::holes::Holes;
use super::logbook::Logbook;
use super::look::Look;
use super::machine::Machine;
use super::root::Root;
use super::state::Attempt;
use super::write::Access;
use crate::bundle::{Action, Mode, Owner, Plan, Repeat, Step};

pub enum Outcome {
    /// With what the step left at each path.
    Done(BTreeMap<String, Look>),
    /// It needs the running node.
    Left,
}

impl Outcome {
    fn done() -> Self {
        Self::Done(BTreeMap::new())
    }

    fn made(path: &str, look: Look) -> Self {
        Self::Done([(path.to_owned(), look)].into())
    }
}

/// What the steps of one run of one task share.
pub struct Worker<'a> {
    pub machine: &'a Machine,
    pub plan: &'a Plan,
    pub task: &'a str,
    pub logbook: Logbook<'a>,
    /// The bundle being baked, whose templates do not go into the image.
    pub baking: Option<&'a Archive>,
    /// An earlier step was left for first boot.
    pub has_left: bool,
    /// A disk was left for first boot, and would hide what later steps wrote under its mount point.
    awaits_disk: bool,
    root: &'a Root,
    holes: Holes<'a>,
    /// The step whose command has failed in this run.
    failing: Option<String>,
}

impl<'a> Worker<'a> {
    pub fn new(machine: &'a Machine, plan: &'a Plan, task: &'a str, logbook: Logbook<'a>) -> Self {
        let (root, holes) = (&machine.root, Holes::new(machine, plan));
        Self {
            machine,
            plan,
            task,
            logbook,
            baking: None,
            has_left: false,
            awaits_disk: false,
            root,
            holes,
            failing: None,
        }
    }

    pub fn perform(&mut self, step: &Step) -> Result<Outcome> {
        let runs_programs = self.machine.is_live || self.baking.is_some();
        self.awaits_disk |= !self.machine.is_live && matches!(step.action, Action::Filesystem(_));
        let outcome = match &step.action {
            _ if self.awaits_disk => Ok(Outcome::Left),
            Action::User(user) => self.user(step, user),
            Action::Directory(directory) => self.directory(directory),
            Action::Link(link) => self.link(link),
            Action::Fetch(fetch) => self.fetch(fetch),
            Action::Render(render) => self.render(render),
            Action::EditLines(lines) => self.edit_lines(lines),
            Action::Units(units) => self.units(units),
            Action::Exec(exec) if runs_programs => self.exec(step, exec),
            Action::Packages(packages) if runs_programs => self.packages(step, packages),
            Action::Filesystem(filesystem) => self.filesystem(step, filesystem),
            Action::Exec(_) | Action::Packages(_) => Ok(Outcome::Left),
        }?;
        if self.plan.selinux && self.machine.is_live {
            self.machine.restore_labels()?;
        }
        Ok(outcome)
    }

    /// The attempt at `step` that failed or was interrupted.
    fn unfinished(&self, step: &Step) -> Option<Attempt> {
        self.logbook.journal.steps.get(&step.name)?.attempt.clone()
    }

    /// What an `always` step does is lost at a reboot anyway, so repeating it need not touch the journal.
    fn begin(&mut self, step: &Step) -> Result<()> {
        match step.repeat == Repeat::Always && self.logbook.journal.done(&step.name).is_some() {
            true => Ok(()),
            false => self.logbook.begin(&step.name, None),
        }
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
