//! Taking away what an update has dropped.

use std::collections::BTreeSet;

use super::accounts::Accounts;
use super::console::say;
use super::drift::{self, Journals};
use super::fault::{Doing, Result};
use super::file_state::FileState;
use super::machine::Machine;
use super::paths::UNPACKED_DIR;
use super::root::{Root, split};
use super::steps::fetch::{self, Unpacked};
use super::steps::install::{self, MASK_TARGET};
use super::steps::{lines, stale, systemd, user};
use super::{process, replaced, state, write};
use crate::bundle::{
    Action, BUNDLE_DIR, EditLines, MAIN_TASK, Plan, UNIT_DIR, Undo, UnitName, Update, User, own_unit_paths, path_below,
};

const DROPPED_SUFFIX: &str = ".dropped";

/// What one plan put on the node and its successor does not.
pub struct Dropped<'a> {
    old: &'a Plan,
    new: &'a Plan,
    update: Update<'a>,
    files: BTreeSet<String>,
}

/// What becomes of a dropped file.
pub enum Fate {
    Removed,
    /// What it replaced comes back, from this path.
    Restored(String),
    /// It stays, for this reason.
    Spared(&'static str),
}

impl<'a> Dropped<'a> {
    pub fn between(old: &'a Plan, new: &'a Plan) -> Self {
        let update = Update { old: old.outline(), new: new.outline() };
        Self { old, new, files: update.dropped_files(), update }
    }

    pub fn fates(&self, root: &Root) -> Result<Vec<(&str, Fate)>> {
        let journals = drift::journals(root, self.old)?;
        let mut fates = Vec::new();
        for path in &self.files {
            let is_needed_as_folder = self.new.writes_below(path);
            let fate = match replaced::original(root, path) {
                _ if is_needed_as_folder || path_below(path, BUNDLE_DIR).is_some() => Fate::Removed,
                _ if self.is_changed(root, &journals, path)? => Fate::Spared("it was changed on this node"),
                Some(original) => Fate::Restored(original),
                None if replaced::is_vital(path) => Fate::Spared("the system needs it, and its own copy was not kept"),
                None => Fate::Removed,
            };
            fates.push((&**path, fate));
        }
        Ok(fates)
    }

    /// Whether `folder` was the old plan's, and holds nothing once the dropped files are gone.
    pub fn empties(&self, root: &Root, folder: &str) -> Result<bool> {
        if !self.old.writes_below(folder) {
            return Ok(false);
        }
        let fates = self.fates(root)?;
        let mut open = vec![folder.to_owned()];
        while let Some(path) = open.pop() {
            if root.is_folder(&path) {
                open.extend(root.list(&path)?);
            } else if !fates.iter().any(|(dropped, fate)| *dropped == path && matches!(fate, Fate::Removed)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `path` holds anything but what the old plan put there. A new mode or owner is no data to lose.
    fn is_changed(&self, root: &Root, journals: &Journals, path: &str) -> Result<bool> {
        let found = FileState::at(root, path)?;
        let pin = self.old.files.get(path).and_then(|member| member.sha256);
        let mut written = Vec::new();
        for (task, journal) in journals {
            let steps = self.old.tasks[*task].steps.iter().filter(|step| !matches!(step.action, Action::Exec(_)));
            written.extend(steps.filter_map(|step| journal.steps.get(&step.name)?.left.get(path)));
        }
        Ok(match &found {
            FileState::Absent => false,
            FileState::Folder { .. } | FileState::Special => true,
            // With nothing journalled, the step was cut short or left, and nothing has run since.
            _ if pin.is_none() && written.is_empty() => false,
            FileState::Link(_) => !written.contains(&&found),
            FileState::File { sha256: own, .. } => {
                pin != Some(*own)
                    && !written.iter().any(|state| matches!(state, FileState::File { sha256, .. } if sha256 == own))
            }
        })
    }

    pub fn remove(&self, machine: &Machine) -> Result<()> {
        let root = &machine.root;
        self.retire_units(machine)?;
        if machine.is_live {
            stale::note_dropped(self.old, &self.files)?;
        }
        for (path, fate) in self.fates(root)? {
            match fate {
                Fate::Removed => drop(root.remove(path)?),
                Fate::Restored(original) => replaced::restore(root, &original, path)?,
                Fate::Spared(reason) => say(format_args!("{path} is no longer in the bundle, and stays: {reason}")),
            }
            root.remove(&root.inside(&write::temporary_name(&root.locate(path)?)))?;
        }
        for path in &self.new.own_files() - &self.old.own_files() {
            if root.is_folder(path) && self.empties(root, path)? {
                root.remove_all(path)?;
            }
        }
        for step in self.old.steps() {
            match step.undo() {
                Undo::Access(user) => revoke(machine, &self.update.dropped_access(user))?,
                Undo::Lines(lines) => self.unset_lines(root, lines)?,
                Undo::Members(fetch) if self.update.keeps_members(fetch) => {}
                // The old files serve until the new archive is in place.
                Undo::Members(fetch) => {
                    let is_dropped = |path: &String| root.exists(path) && !records(self.new).any(|kept| kept == *path);
                    if let Some(path) = fetch::record_path(fetch).filter(is_dropped) {
                        let marked = root.locate(&format!("{path}{DROPPED_SUFFIX}"))?;
                        std::fs::rename(root.locate(&path)?, marked).doing("rename", &path)?;
                    }
                }
                // Files and units have gone above.
                Undo::File(_) | Undo::Units(_) | Undo::Nothing => {}
            }
        }
        Ok(())
    }

    /// The image's own units stay enabled: dropping a line about sshd must not lock anyone out.
    fn retire_units(&self, machine: &Machine) -> Result<()> {
        let root = &machine.root;
        let own =
            |unit: &str| own_unit_paths(unit).into_iter().filter(|path| !path.ends_with(".d")).collect::<Vec<_>>();
        let is_enabled =
            |unit: &str| self.new.unit_steps().any(|units| units.enable.iter().any(|kept| &**kept == unit));
        let undone = || {
            self.old.steps().filter_map(|step| if let Undo::Units(units) = step.undo() { Some(units) } else { None })
        };
        let named = undone().flat_map(|units| units.enable.iter().chain(&units.start)).map(|unit| &**unit);
        let filed =
            self.files.iter().map(|path| split(path)).filter(|(folder, _)| *folder == UNIT_DIR).map(|(_, name)| name);
        let mut gone = Vec::new();
        for unit in named.chain(filed).collect::<BTreeSet<_>>().into_iter().filter(|unit| !is_enabled(unit)) {
            let is_gone = own(unit).iter().any(|path| self.files.contains(path));
            let is_bundled = own(unit).iter().any(|path| self.old.files.contains_key(&**path));
            if (is_gone || is_bundled) && unit != &*self.new.tasks[MAIN_TASK].unit {
                install::unlink(root, unit)?;
            }
            let is_main = [self.old, self.new].iter().any(|plan| unit == &*plan.tasks[MAIN_TASK].unit);
            // An instance that nothing asks for any more is dropped, though its template stays.
            let is_known = self.new.unit_steps().any(|units| units.restart.contains_key(unit));
            let is_dropped_instance = is_bundled && unit.contains('@') && !is_known;
            if (is_gone || is_dropped_instance) && !is_main && unit.parse::<UnitName>().is_ok() {
                gone.push(unit);
            }
        }
        // A mount that is in use stays until the next boot.
        gone.retain(|unit| machine.is_live && !unit.ends_with(".mount"));
        systemd::stop(&gone)?;
        for unit in undone().flat_map(|units| &units.mask).filter(|unit| !self.new.masks(unit)) {
            let path = format!("{UNIT_DIR}/{unit}");
            if root.link_target(&path).as_deref() == Some(MASK_TARGET) {
                root.remove(&path)?;
            }
        }
        Ok(())
    }

    fn unset_lines(&self, root: &Root, old: &EditLines) -> Result<()> {
        let mut dropped = self.update.dropped_edits(old, true);
        if dropped.is_empty() {
            return Ok(());
        }
        let mut found = lines::Indexed::new(lines::read(root, &old.path)?);
        dropped.retain(|edit| found.is_in_force(edit));
        if dropped.is_empty() {
            return Ok(());
        }
        dropped.into_iter().for_each(|edit| found.remove(edit));
        lines::rewrite(root, &old.path, None, |lines| *lines = found.into_lines())
    }
}

/// Takes these keys and groups from the account, which stays.
fn revoke(machine: &Machine, access: &User) -> Result<()> {
    if !access.ssh_keys.is_empty() {
        user::change_keys(&machine.root, &access.name, &[], &access.ssh_keys.iter().collect::<Vec<_>>())?;
    }
    let accounts = Accounts::read(&machine.root)?;
    for group in access.groups.iter().filter(|group| accounts.is_member(&access.name, group)) {
        process::require(machine.command("gpasswd")?.args(["--delete", &access.name, group]), "check /etc/group")?;
    }
    Ok(())
}

fn records(plan: &Plan) -> impl Iterator<Item = String> {
    plan.steps()
        .filter_map(|step| if let Undo::Members(fetch) = step.undo() { fetch::record_path(fetch) } else { None })
}

/// Has systemd read the bundle's units, and forget those that are gone, before any step may start one.
pub fn reload_units(plan: &Plan, earlier: &[Plan]) -> Result<()> {
    let has_units =
        |plan: &Plan| plan.files.keys().any(|path| path.is_under(UNIT_DIR)) || plan.unit_steps().next().is_some();
    if earlier.iter().chain([plan]).any(has_units) { systemd::reload() } else { Ok(()) }
}

/// Removes the files of archives that are no longer in the plan, unless they have changed or serve a newer one.
pub fn dropped_archives(root: &Root, plan: &Plan) -> Result<()> {
    let members =
        |path: &str| state::load(root, path).ok().flatten().map(|found: Unpacked| found.members).unwrap_or_default();
    let kept: BTreeSet<String> = records(plan).flat_map(|path| members(&path).into_keys()).collect();
    let is_planned = |path: &str| {
        plan.files.contains_key(path) || plan.steps().any(|step| step.action.path().is_some_and(|own| &**own == path))
    };
    for record in root.list(UNPACKED_DIR)?.into_iter().filter(|path| path.ends_with(DROPPED_SUFFIX)) {
        for (path, state) in members(&record) {
            if !kept.contains(&path) && !is_planned(&path) && state.holds(root, &path) {
                root.remove(&path)?;
            }
        }
        root.sync()?;
        root.remove(&record)?;
    }
    Ok(())
}
