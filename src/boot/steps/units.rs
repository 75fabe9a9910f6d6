//! Masking, enabling, starting and restarting units.

use std::collections::{BTreeMap, BTreeSet};

use super::install::{self, MASK_TARGET};
use super::stale::Changes;
use super::{StepResult, Worker, daemons, systemd};
use crate::boot::console::say;
use crate::boot::fault::Result;
use crate::boot::file_state::FileState;
use crate::boot::write;
use crate::bundle::{Action, MAIN_TASK, Step, UNIT_DIR, UnitName, Units};

/// What the state of a step's units calls for.
#[derive(Default)]
struct Findings {
    /// They have been running since before one of their files was written.
    stale: BTreeSet<String>,
    /// They have failed, and the step starts them or their files have changed since.
    mended: Vec<String>,
    /// They have done their work with the files that are there now.
    finished: Vec<String>,
    /// They run, and so their sockets cannot start.
    in_the_way: Vec<String>,
}

fn names<'n>(units: impl IntoIterator<Item = &'n String>) -> Vec<&'n str> {
    units.into_iter().map(String::as_str).collect()
}

impl Worker<'_> {
    pub(super) fn units(&mut self, units: &Units) -> Result<StepResult> {
        let is_live = self.machine.is_live;
        let unwanted = self.others(units.mask.iter().chain(&units.disable));
        if is_live {
            // Once it is masked, a unit has no `ExecStop` to run.
            systemd::stop(&unwanted)?;
        }
        let mut left = BTreeMap::new();
        for unit in &units.disable {
            left.extend(install::unlink(self.root, unit)?.into_iter().map(|link| (link, FileState::Absent)));
        }
        for unit in &units.mask {
            self.make_link(format!("{UNIT_DIR}/{unit}"), MASK_TARGET.into(), &mut left)?;
        }
        // At first boot, an enabled unit would start ahead of the steps that it needs.
        if self.has_left {
            return Ok(StepResult::Left);
        }
        let mut fileless = Vec::new();
        for unit in &units.enable {
            if !self.enable(unit, &mut left)? {
                fileless.push(&**unit);
            }
        }
        if !is_live {
            let is_whole = fileless.is_empty() && units.start.is_empty();
            return Ok(if is_whole { StepResult::Done(left) } else { StepResult::Left });
        }
        if self.plan.selinux {
            self.machine.restore_labels()?;
        }
        // What a unit does may outlast a power cut, so what it was given must too.
        self.journal_file.save()?;
        systemd::reload()?;
        // Only systemd knows the units that a generator makes, and can say that one does not exist.
        systemd::order("enable", &fileless, true)?;
        systemd::stop(&unwanted)?;
        let Findings { stale, mended, finished, in_the_way } = self.examine(units)?;
        systemd::clear_failed(&names(&mended))?;
        systemd::stop(&names(&in_the_way))?;
        // Sockets come first, so that their services find them.
        let (sockets, rest): (Vec<&str>, _) = names(&stale).into_iter().partition(|unit| unit.ends_with(".socket"));
        self.restart(&sockets, units.wait)?;
        self.restart(&rest, units.wait)?;
        let mut wanted = self.others(&units.start);
        wanted.retain(|unit| !stale.contains(*unit) && !finished.iter().any(|done| done == unit));
        wanted.extend(names(&in_the_way));
        systemd::order("start", &wanted, units.wait)?;
        Ok(StepResult::Done(left))
    }

    /// Whether an update that has not changed the step gives it work all the same, as by upgrading a package.
    pub fn has_units_to_mend(&self, step: &Step) -> bool {
        let Action::Units(units) = &step.action else { return false };
        let has_work = |found: Findings| !found.stale.is_empty() || !found.mended.is_empty();
        self.machine.is_live
            && self.is_last(units)
            && systemd::is_booted()
            && self.examine(units).map_or(true, has_work)
    }

    /// A task other than the main one writes its files after the main one has seen to their readers.
    pub fn restart_readers(&self) -> Result<()> {
        let written: Vec<_> = self.plan.tasks[self.task].steps.iter().filter_map(|step| step.action.path()).collect();
        let mut restart = BTreeMap::new();
        for (unit, paths) in self.plan.unit_steps().flat_map(|units| &units.restart) {
            if paths.iter().any(|path| written.contains(&path)) {
                restart.insert(unit.clone(), paths.clone());
            }
        }
        self.restart(&names(&self.examine(&Units { restart, ..Units::default() })?.stale), false)
    }

    fn restart(&self, units: &[&str], wait: bool) -> Result<()> {
        for unit in units {
            say(format_args!("{}: restarting {unit}, whose files have changed", self.task));
        }
        systemd::order("restart", units, wait)
    }

    /// Whether this is the main task's last word on units, by which time the settings of daemons are written.
    fn is_last(&self, units: &Units) -> bool {
        let mut steps = self.plan.tasks[MAIN_TASK].steps.iter().rev();
        let last = steps.find_map(|step| if let Action::Units(units) = &step.action { Some(units) } else { None });
        last.is_some_and(|last| std::ptr::eq(last, units))
    }

    /// Leaves out the units that run this task and the main one, which cannot wait for themselves.
    fn others<'u>(&self, units: impl IntoIterator<Item = &'u UnitName>) -> Vec<&'u str> {
        let is_own = |unit: &UnitName| {
            [self.task, MAIN_TASK].iter().any(|task| self.plan.tasks.get(*task).is_some_and(|task| task.unit == *unit))
        };
        units.into_iter().filter(|unit| !is_own(unit)).map(|unit| &**unit).collect()
    }

    /// Tells whether the root has a file for the unit.
    fn enable(&self, unit: &str, left: &mut BTreeMap<String, FileState>) -> Result<bool> {
        let own = format!("{UNIT_DIR}/{unit}");
        if self.root.link_target(&own).as_deref() == Some(MASK_TARGET) {
            self.root.remove(&own)?;
        }
        let Some(links) = install::links(self.root, unit)? else { return Ok(false) };
        if self.root.stat(&own)?.is_none() {
            left.insert(own, FileState::Absent);
        }
        for (link, target) in links {
            // A package's own link may reach the same file by way of /lib.
            let is_same = self.root.follow(&link)? == self.root.follow(&target)?;
            let target = self.root.link_target(&link).filter(|_| is_same).unwrap_or(target);
            self.make_link(link, target, left)?;
        }
        Ok(true)
    }

    fn make_link(&self, link: String, target: String, left: &mut BTreeMap<String, FileState>) -> Result<()> {
        write::ensure_link(self.root, &link, &target)?;
        left.insert(link, FileState::Link(target));
        Ok(())
    }

    fn examine(&self, units: &Units) -> Result<Findings> {
        let mut found = Findings::default();
        let known: BTreeSet<_> = units.start.iter().chain(units.restart.keys()).collect();
        let daemons =
            if self.is_last(units) { daemons::running(self.root, self.plan, units)? } else { BTreeMap::new() };
        if known.is_empty() && daemons.is_empty() {
            return Ok(found);
        }
        let changes = Changes::read(self.root, self.plan)?;
        let is_update = self.journal_file.journal.complete.is_some();
        for (unit, state) in systemd::inspect(&self.others(known))? {
            let is_started = units.start.iter().any(|started| **started == *unit);
            let can_restart = unit.parse::<UnitName>().is_ok_and(|name| name.can_restart());
            // A task that is under way takes up a new plan by itself, and may be in the middle of a join.
            let is_task = self.plan.tasks.values().any(|task| &*task.unit == unit);
            let listed = units.restart.get(unit).map_or(&[][..], Vec::as_slice);
            let is_stale = can_restart && changes.is_stale(unit, &state, listed)?;
            if state.is_running() && is_stale && !(is_task && state.is_starting()) {
                found.stale.insert(unit.to_owned());
            } else if state.has_failed() && (is_started || is_stale) {
                found.mended.push(unit.to_owned());
            } else if is_update && state.has_finished() && !is_stale {
                found.finished.push(unit.to_owned());
            }
            if unit.ends_with(".socket") && (if state.is_running() { is_stale } else { is_started }) {
                let served = systemd::inspect(&state.triggers().collect::<Vec<_>>())?;
                found.in_the_way.extend(served.iter().filter(|(_, it)| it.is_running()).map(|(it, _)| it.to_string()));
            }
        }
        for (unit, state) in systemd::inspect(&names(daemons.keys()))? {
            if changes.among(|path| daemons[unit].reads(path))? > state.since() {
                found.stale.insert(unit.to_owned());
            }
        }
        Ok(found)
    }
}
