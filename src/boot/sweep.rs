//! Taking away what an update has dropped.

use std::collections::BTreeSet;

use super::accounts::Accounts;
use super::fault::{Doing, Result};
use super::inspect::path_of;
use super::machine::Machine;
use super::root::{Root, split};
use super::steps::fetch::{self, UNPACKED_DIR, Unpacked};
use super::steps::install::{self, MASK_TARGET};
use super::steps::{lines, systemd, user};
use super::{process, state, write};
use crate::bundle::{Action, Edit, MAIN_TASK, Plan, Repeat, UNIT_DIR, User};

const DROPPED_SUFFIX: &str = ".dropped";

/// What one plan put on the node and its successor does not.
pub struct Dropped<'a> {
    old: &'a Plan,
    new: &'a Plan,
    pub files: BTreeSet<String>,
}

impl<'a> Dropped<'a> {
    /// Folders, accounts, packages and what a `never` step wrote stay: they may hold data or the node's identity.
    pub fn between(old: &'a Plan, new: &'a Plan) -> Self {
        let written = old.steps().filter(|step| step.repeat != Repeat::Never).filter_map(|step| match &step.action {
            Action::Fetch(fetch) if fetch.unpack.is_some() => None,
            Action::Fetch(_) | Action::Render(_) | Action::Link(_) => path_of(&step.action),
            _ => None,
        });
        let rewritten = new.steps().filter(|step| !matches!(step.action, Action::Directory(_) | Action::EditLines(_)));
        let kept: BTreeSet<_> = new.files.keys().chain(rewritten.filter_map(|step| path_of(&step.action))).collect();
        let files =
            old.files.keys().chain(written).filter(|path| !kept.contains(path)).map(ToString::to_string).collect();
        Self { old, new, files }
    }

    pub fn remove(&self, machine: &Machine) -> Result<()> {
        let root = &machine.root;
        self.retire_units(machine)?;
        for path in &self.files {
            root.remove(path)?;
            root.remove(&root.inside(&write::temporary_name(&root.locate(path)?)))?;
        }
        for step in self.old.steps() {
            match &step.action {
                Action::User(user) => self.revoke(machine, user)?,
                Action::EditLines(old) => self.unset_lines(root, &old.path, &old.edits)?,
                // The old files serve until the new archive is in place.
                Action::Fetch(fetch) => {
                    let is_dropped = |path: &String| root.exists(path) && !records(self.new).any(|kept| kept == *path);
                    if let Some(path) = fetch::record_path(fetch).filter(is_dropped) {
                        let marked = root.locate(&format!("{path}{DROPPED_SUFFIX}"))?;
                        std::fs::rename(root.locate(&path)?, marked).doing("rename", &path)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The image's own units stay enabled: dropping a line about sshd must not lock anyone out.
    fn retire_units(&self, machine: &Machine) -> Result<()> {
        let root = &machine.root;
        let own =
            |unit: &str| install::own_paths(unit).into_iter().filter(|path| !path.ends_with(".d")).collect::<Vec<_>>();
        let is_enabled =
            |unit: &str| self.new.unit_steps().any(|units| units.enable.iter().any(|kept| &**kept == unit));
        let named = self.old.unit_steps().flat_map(|units| units.enable.iter().chain(&units.start)).map(|unit| &**unit);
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
            gone.extend((is_gone && !is_main && unit.parse::<crate::bundle::UnitName>().is_ok()).then_some(unit));
        }
        // A mount that is in use stays until the next boot.
        gone.retain(|unit| machine.is_live && !unit.ends_with(".mount"));
        systemd::stop(&gone)?;
        for unit in self.old.unit_steps().flat_map(|units| &units.mask).filter(|unit| !self.new.masks(unit)) {
            let path = format!("{UNIT_DIR}/{unit}");
            if root.link_target(&path).as_deref() == Some(MASK_TARGET) {
                root.remove(&path)?;
            }
        }
        Ok(())
    }

    /// The account stays, and the access that the old plan gave it goes.
    fn revoke(&self, machine: &Machine, old: &User) -> Result<()> {
        let new = self.new.steps().find_map(|step| match &step.action {
            Action::User(user) if user.name == old.name => Some(user.clone()),
            _ => None,
        });
        let new = new.unwrap_or_default();
        let keys: Vec<_> = old.ssh_keys.iter().filter(|key| !new.ssh_keys.contains(key)).collect();
        if !keys.is_empty() {
            user::change_keys(&machine.root, &old.name, &[], &keys)?;
        }
        let accounts = Accounts::read(&machine.root)?;
        for group in
            old.groups.iter().filter(|group| !new.groups.contains(group) && accounts.is_member(&old.name, group))
        {
            process::require(machine.command("gpasswd")?.args(["--delete", &old.name, group]), "check /etc/group")?;
        }
        Ok(())
    }

    fn unset_lines(&self, root: &Root, path: &str, edits: &[Edit]) -> Result<()> {
        let is_kept = |prefix: &String| {
            self.new.steps().any(|step| {
                matches!(&step.action, Action::EditLines(new) if &*new.path == path
                    && new.edits.iter().any(|edit| matches!(edit, Edit::Set { prefix: kept, .. } if kept == prefix)))
            })
        };
        for edit in edits.iter().filter(|edit| matches!(edit, Edit::Set { prefix, .. } if !is_kept(prefix))) {
            if lines::is_in_force(edit, &lines::read(root, path)?) {
                lines::rewrite(root, path, None, |lines| lines.retain(|line| !lines::concerns(edit, line)))?;
            }
        }
        Ok(())
    }
}

fn records(plan: &Plan) -> impl Iterator<Item = String> {
    plan.steps()
        .filter_map(|step| if let Action::Fetch(fetch) = &step.action { fetch::record_path(fetch) } else { None })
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
        plan.files.contains_key(path)
            || plan.steps().any(|step| path_of(&step.action).is_some_and(|own| &**own == path))
    };
    for record in root.list(UNPACKED_DIR)?.into_iter().filter(|path| path.ends_with(DROPPED_SUFFIX)) {
        for (path, look) in members(&record) {
            if !kept.contains(&path) && !is_planned(&path) && look.holds(root, &path) {
                root.remove(&path)?;
            }
        }
        root.sync()?;
        root.remove(&record)?;
    }
    Ok(())
}
