//! Putting the files of a bundle in place, once it has been checked whole.
//!
//! The marker comes last. Until then the archive and every plan that may have files on the node are kept, so that
//! the next run can finish whatever was cut short.

use std::collections::BTreeMap;

use super::archive::Archive;
use super::console::say;
use super::fault::Result;
use super::file_state::FileState;
use super::fingerprint::Inputs;
use super::machine::Machine;
use super::paths::INCOMING_PATH;
use super::prefetch::prefetch;
use super::receive::{Accepted, copy_path};
use super::root::{Root, split};
use super::state::{self, Received};
use super::steps::systemd;
use super::write::{self, Access, Batch};
use super::{drift, kept, mend, replaced, sweep};
use crate::bundle::{
    AbsPath, Action, DONE_PATH, Mode, PLAN_PATH, Plan, RECEIVED_PATH, REPLACED_DIR, SECRET_DIR, STATE_DIR, Sha256,
};

/// A bundle that has been checked whole, and is not yet accepted.
pub struct Candidate {
    pub archive: Archive,
    /// A carrier wrote its files, and the archive was gathered from them.
    pub is_carried: bool,
    /// An earlier run began to put it in place.
    pub is_resumed: bool,
    pub received: Received,
    pub in_force: Option<Accepted>,
    /// The plans whose files may be on the node.
    pub earlier: Vec<Plan>,
}

impl Candidate {
    /// The files to write. One that a step of the plan has amended stays so until the bundle changes it.
    pub fn changed_files(&self, root: &Root) -> Result<Vec<(&AbsPath, &[u8], Mode)>> {
        let plan = &self.archive.plan;
        let journals = drift::journals(root, plan)?;
        let mut changed = Vec::new();
        let mut has_folder = BTreeMap::new();
        for (path, bytes) in self.archive.files.iter() {
            let member = &plan.files[path];
            let folder = split(path).0;
            let is_as_before = self.in_force.as_ref().is_some_and(|old| {
                old.plan.files.get(path) == Some(member)
                    && old.received.secrets.get(path) == self.received.secrets.get(path)
            });
            let is_right = if self.is_carried {
                has_content(FileState::through(root, path)?, bytes) || mend::holds_accounts(root, path)
            } else {
                *has_folder.entry(folder).or_insert_with(|| root.exists(folder))
                    && matches!(FileState::at(root, path)?, FileState::File { sha256, mode, uid, .. }
                    if mode == member.mode && uid == rustix::process::geteuid().as_raw() && sha256 == Sha256::of(bytes))
            };
            if !(is_right || is_as_before && drift::is_amended(root, plan, &journals, path)) {
                changed.push((path, bytes.as_slice(), member.mode));
            }
        }
        Ok(changed)
    }

    /// The bundle that this one takes the place of, unless they are the same.
    fn predecessor(&self) -> Option<&Accepted> {
        let new = &self.received;
        self.in_force.as_ref().filter(|old| (old.received.plan, &old.received.secrets) != (new.plan, &new.secrets))
    }

    /// All that comes before the first change. If it fails, the node is as it was.
    fn prepare(&self, machine: &Machine) -> Result<()> {
        let root = &machine.root;
        let Archive { plan, files, .. } = &self.archive;
        if let Some(old) = self.predecessor().filter(|_| !self.is_resumed) {
            let read = |path: &str| files.get(path).cloned();
            prefetch(machine, &old.plan, &Inputs { plan, received: &self.received, read: &read })?;
            kept::catch_up(root, old)?;
        }
        // Once the plan has its copy, what lies at its paths may be its own.
        if root.exists(&copy_path(self.received.plan)) {
            return Ok(());
        }
        let mut paths = plan.own_files();
        for old in &self.earlier {
            paths = &paths - &old.own_files();
        }
        let mut others = Vec::new();
        // With no copy to discard, a path whose folder is missing needs no look.
        let has_copies = !root.list(REPLACED_DIR)?.is_empty();
        let mut has_folder = BTreeMap::new();
        for path in paths {
            let folder = split(path).0;
            if !has_copies && !*has_folder.entry(folder).or_insert_with(|| root.exists(folder)) {
                continue;
            }
            let is_own = match files.get(path) {
                Some(_) if self.is_carried => true,
                // A stub, or an image's build, wrote it.
                Some(bytes) if self.in_force.is_none() => has_content(FileState::at(root, path)?, bytes),
                None if self.in_force.is_none() => is_baked(root, plan, path)?,
                _ => false,
            };
            if !is_own {
                others.push(path);
            }
        }
        replaced::save(root, &others)
    }

    pub fn install(&self, machine: &Machine, is_rollback: bool) -> Result<()> {
        let root = &machine.root;
        let Archive { plan, plan_bytes, packed, files } = &self.archive;
        let is_update = self.in_force.is_some();
        self.prepare(machine)?;
        let changed = self.changed_files(root)?;
        // A new node takes both with the batch. An update must have them before it removes anything.
        let mut batch = Batch::new(root);
        if !self.is_carried {
            batch.bytes(INCOMING_PATH, Mode::SECRET.into(), packed)?;
        }
        batch.bytes(&copy_path(self.received.plan), Mode::SECRET.into(), plan_bytes)?;
        if is_update || !self.earlier.is_empty() {
            std::mem::replace(&mut batch, Batch::new(root)).commit()?;
            root.remove(DONE_PATH)?;
            root.sync()?;
        }
        // A second rollback must not lead forward again, to the bundle that was found wanting.
        if let Some(old) = self.predecessor().filter(|_| is_rollback) {
            kept::forget(root, &old.received)?;
        }
        for old in &self.earlier {
            sweep::Dropped::between(old, plan).remove(machine)?;
        }
        if plan.files.keys().any(|path| path.is_under(SECRET_DIR)) {
            write::ensure_folder(root, SECRET_DIR, Mode::PRIVATE_DIRECTORY.into())?;
        }
        for (path, bytes, mode) in &changed {
            if is_update || !machine.is_live {
                batch.bytes(path, (*mode).into(), bytes)?;
            } else {
                batch.bytes(path, (*mode).into(), &mend::content(root, path, bytes)?)?;
            }
            if self.is_carried {
                say(format_args!("putting back {path}, which something changed after the carrier wrote it"));
            }
        }
        if root.read(PLAN_PATH)?.as_ref() != Some(plan_bytes) {
            batch.bytes(PLAN_PATH, Mode::FILE.into(), plan_bytes)?;
        }
        batch.commit()?;
        // Carriers drop set-ID bits, and `tar` may have applied a umask.
        let carried = plan.files.iter().filter(|(path, _)| self.is_carried || !files.contains_key(*path));
        for (path, mode) in carried.map(|(path, member)| (&**path, member.mode)).chain([(PLAN_PATH, Mode::FILE)]) {
            // One that a command of the plan has removed stays away.
            if root.exists(path) {
                write::keep(root, &root.follow(path)?, Access::from(mode))?;
            }
        }
        if machine.is_live && systemd::is_booted() {
            if plan.selinux {
                machine.restore_labels()?;
            }
            sweep::reload_units(plan, &self.earlier)?;
        }
        self.record(root)?;
        let done = match (is_update, is_rollback) {
            (false, _) => "accepted",
            (true, false) => "updated to",
            (true, true) => "went back to",
        };
        say(format_args!("{done} the bundle for {} of {}", plan.node, plan.cluster));
        Ok(())
    }

    /// Writes the marker, and keeps the bundle.
    fn record(&self, root: &Root) -> Result<()> {
        if let Some(old) = self.predecessor() {
            kept::forget_all_but(root, &[&old.received, &self.received])?;
        } else if self.in_force.is_none() {
            kept::forget_all_but(root, &[&self.received])?;
        }
        // Kept before the marker names it, an update's bundle would pass for the one to roll back to.
        let is_kept_last = self.predecessor().is_some() && !self.is_carried;
        if !is_kept_last {
            kept::store(root, &self.received, &self.archive)?;
        }
        root.note_unsynced(&root.follow(STATE_DIR)?);
        state::store(root, RECEIVED_PATH, &self.received)?;
        if is_kept_last {
            kept::store(root, &self.received, &self.archive)?;
            root.sync()?;
        }
        root.remove(INCOMING_PATH)?;
        // An archive that a power cut brings back is merely applied again, so its removal costs no sync.
        root.note_synced();
        Ok(())
    }
}

/// Whether `path` is a download that is in place already.
fn is_baked(root: &Root, plan: &Plan, path: &str) -> Result<bool> {
    for step in plan.steps() {
        if let Action::Fetch(fetch) = &step.action
            && &*fetch.path == path
            && let FileState::File { sha256, .. } = FileState::at(root, path)?
        {
            return Ok(fetch.pins.iter().any(|pin| pin.sha256 == sha256));
        }
    }
    Ok(false)
}

fn has_content(found: FileState, bytes: &[u8]) -> bool {
    matches!(found, FileState::File { sha256, .. } if sha256 == Sha256::of(bytes))
}
