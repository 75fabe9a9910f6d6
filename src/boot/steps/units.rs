//! Masking, enabling, starting and restarting units.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::install::{self, MASK_TARGET};
use super::{StepResult, Worker, systemd};
use crate::boot::calendar::changed_at;
use crate::boot::console::say;
use crate::boot::fault::Result;
use crate::boot::file_state::FileState;
use crate::boot::write;
use crate::bundle::{MAIN_TASK, UNIT_DIR, UnitName, Units, own_unit_paths};

/// Restarting a mount or a target would take down all that needs it.
const RESTARTED_KINDS: [&str; 4] = ["service", "socket", "timer", "path"];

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
        let stale = self.stale(units)?;
        for unit in &stale {
            say(format_args!("{}: restarting {unit}, whose files have changed", self.task));
        }
        systemd::order("restart", &stale, units.wait)?;
        let wanted: Vec<&str> = self.others(&units.start).into_iter().filter(|unit| !stale.contains(unit)).collect();
        systemd::order("start", &wanted, units.wait)?;
        Ok(StepResult::Done(left))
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

    /// The units that have been running since before one of their files was written.
    fn stale<'u>(&self, units: &'u Units) -> Result<Vec<&'u str>> {
        let started = units.start.iter().filter(|unit| RESTARTED_KINDS.contains(&unit.kind()));
        let candidates: BTreeSet<_> = started.chain(units.restart.keys()).collect();
        let running = systemd::running(&self.others(candidates))?;
        if running.is_empty() {
            return Ok(Vec::new());
        }
        let loads = systemd::Loads::read()?;
        let mut stale = Vec::new();
        for (unit, running) in running {
            // A task that is under way takes up a new plan by itself, and may be in the middle of a join.
            let is_busy_task = running.is_starting && self.plan.tasks.values().any(|task| &*task.unit == unit);
            let listed = self.last_change(units.restart.get(unit).into_iter().flatten().map(ToString::to_string))?;
            let own = loads.in_force(self.last_change(own_unit_paths(unit).into_iter())?);
            if !is_busy_task && listed.max(own) > running.since {
                stale.push(unit);
            }
        }
        Ok(stale)
    }

    /// A folder's own time tells when a file was removed from it.
    fn last_change(&self, paths: impl Iterator<Item = String>) -> Result<Duration> {
        let mut last = Duration::ZERO;
        for path in paths {
            for path in self.root.list(&path)?.iter().chain([&path]) {
                last = last.max(self.root.follow(path)?.metadata().map_or(Duration::ZERO, |found| changed_at(&found)));
            }
        }
        Ok(last)
    }
}
