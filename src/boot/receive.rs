//! Accepting a bundle, whether a carrier wrote its files or it comes as an archive.
//!
//! The marker comes last. Until then the archive and every plan that may have files on the node are kept, so that
//! the next run can finish whatever was cut short.

use std::collections::BTreeMap;

use rustix::fs::Access as Permission;

use super::archive::{Archive, read_plan};
use super::console::{masked, say};
use super::drift;
use super::fault::{BootError, Doing, Result};
use super::file_state::FileState;
use super::machine::Machine;
use super::paths::{INCOMING_PATH, PLANS_DIR, UNRECEIVED_PATH};
use super::retry::WaitLimit;
use super::root::{Root, split};
use super::state::{self, Lock, Received};
use super::steps::systemd;
use super::sweep;
use super::write::{self, Access, Batch};
use crate::bundle::{AbsPath, DONE_PATH, Mode, PLAN_PATH, Plan, RECEIVED_PATH, SECRET_DIR, STATE_DIR, Sha256};

const SUBJECT: &str = "bundle";

pub struct Accepted {
    pub plan: Plan,
    pub received: Received,
}

/// What `apply` was asked for.
#[derive(Default)]
pub struct Offer<'a> {
    /// A file or a URL. Without one, the bundle is the one whose files are on the node.
    pub location: Option<&'a str>,
    pub sha256: Option<Sha256>,
    pub update: bool,
}

/// A bundle that has been checked whole, and is not yet accepted.
pub struct Candidate {
    pub archive: Option<Archive>,
    pub plan: Plan,
    pub received: Received,
    /// The plans whose files may be on the node.
    pub earlier: Vec<Plan>,
    plan_bytes: Vec<u8>,
}

pub enum Verdict {
    InForce(Box<Accepted>),
    New(Box<Candidate>),
}

impl Accepted {
    /// Reads the executor's own copy of the plan, which an update does not pull from under a reader.
    pub fn load(root: &Root) -> Result<Option<Self>> {
        let Some(received) = Received::load(root)? else { return Ok(None) };
        let is_accepted = |bytes: &Vec<u8>| Sha256::of(bytes) == received.plan;
        let bytes =
            root.read(&copy_path(received.plan))?.filter(is_accepted).or(root.read(PLAN_PATH)?.filter(is_accepted));
        let help = format!("remove {RECEIVED_PATH}, and apply the bundle again");
        let bytes = bytes.ok_or_else(|| BootError::lasting("the plan that this node accepted is gone", help))?;
        Ok(Some(Self { plan: read_plan(&bytes)?, received }))
    }
}

fn copy_path(plan: Sha256) -> String {
    format!("{PLANS_DIR}/{plan}.json")
}

/// The bundle in force, once there is one.
pub fn current(machine: &Machine) -> Result<Accepted> {
    match Accepted::load(&machine.root) {
        Ok(Some(accepted)) if !machine.root.exists(INCOMING_PATH) => Ok(accepted),
        _ => receive(machine, &Offer::default(), machine.wait_limit),
    }
}

/// `wait_limit` is for the bundle to be whole.
pub fn receive(machine: &Machine, offer: &Offer, wait_limit: WaitLimit) -> Result<Accepted> {
    let root = &machine.root;
    // By hand, a bundle that is refused leaves no trace. In a unit, `status` must be able to say why.
    let record = |fault: &BootError| {
        if machine.is_unattended {
            let _ = state::store(root, UNRECEIVED_PATH, &masked(fault));
        }
    };
    let mut waiter = wait_limit.waiter(SUBJECT);
    let archive = loop {
        match obtain(machine, offer).and_then(|archive| judge(root, archive, offer.update).map(Verdict::into_archive)) {
            Ok(archive) => break archive,
            Err(fault) => waiter.wait(fault, record).inspect_err(record)?,
        }
    };
    let mut waiter = machine.wait_limit.waiter(SUBJECT);
    loop {
        match admit(machine, archive.as_ref(), offer.update) {
            Ok(accepted) => return Ok(accepted),
            Err(fault) => waiter.wait(fault, record).inspect_err(record)?,
        }
    }
}

/// Fetches the archive, unless its pin shows that the node has it.
pub fn obtain(machine: &Machine, offer: &Offer) -> Result<Option<Archive>> {
    let Some(location) = offer.location else { return Ok(None) };
    let is_settled = |received: Received| {
        received.first_archive == offer.sha256 && (received.generation == 1 || machine.is_unattended) && !offer.update
    };
    if offer.sha256.is_some() && location.contains("://") && Received::load(&machine.root)?.is_some_and(is_settled) {
        return Ok(None);
    }
    Archive::obtain(location, offer.sha256, machine.wait_limit).map(Some)
}

impl Verdict {
    fn into_archive(self) -> Option<Archive> {
        match self {
            Self::New(candidate) => candidate.archive,
            Self::InForce(_) => None,
        }
    }
}

/// Decides what a bundle means for this node, and writes nothing.
pub fn judge(root: &Root, archive: Option<Archive>, update: bool) -> Result<Verdict> {
    // In this order, an update that ends meanwhile is not taken for a different bundle.
    let incoming = root.read(INCOMING_PATH)?;
    let in_force = Accepted::load(root)?;
    let is_resumed =
        incoming.as_ref().is_some_and(|packed| archive.as_ref().is_none_or(|archive| archive.packed == *packed));
    let is_half_updated = incoming.is_some();
    let archive = match (archive, incoming) {
        (None, Some(packed)) => Some(Archive::read(packed).map_err(|fault| fault.about(INCOMING_PATH))?),
        (archive, _) => archive,
    };
    let (plan, plan_bytes) = match (&archive, root.read(PLAN_PATH)?) {
        (Some(archive), _) => (archive.plan.clone(), archive.plan_bytes.clone()),
        (None, None) => return Err(not_whole(format!("there is no bundle here: {PLAN_PATH} does not exist"))),
        (None, Some(bytes)) => match in_force {
            Some(accepted) if !update && accepted.received.plan == Sha256::of(&bytes) => {
                return Ok(Verdict::InForce(Box::new(accepted)));
            }
            // A carrier may still be writing the plan, or have been cut off while it did.
            _ if serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_err() => {
                return Err(not_whole(format!("{PLAN_PATH} is cut short or damaged")));
            }
            _ => (read_plan(&bytes)?, bytes),
        },
    };
    let mut received = Received {
        plan: Sha256::of(&plan_bytes),
        secrets: secrets(root, &plan, archive.as_ref())?,
        generation: 1,
        first_archive: archive.as_ref().map(|archive| Sha256::of(&archive.packed)),
    };
    if let Some(old) = in_force {
        let is_same = (old.received.plan, &old.received.secrets) == (received.plan, &received.secrets);
        if is_same && !update && !is_half_updated {
            return Ok(Verdict::InForce(Box::new(old)));
        }
        refuse_replacement(&old.plan, &plan, update || is_resumed)?;
        received.generation = old.received.generation.saturating_add(1);
        received.first_archive = old.received.first_archive;
    }
    let copies = root.list(PLANS_DIR)?.into_iter().filter(|path| *path != copy_path(received.plan));
    let earlier: Vec<Plan> = copies.filter_map(|path| read_plan(&root.read(&path).ok()??).ok()).collect();
    match &archive {
        Some(archive) => check_room(root, archive, &earlier)?,
        None => check_tree(root, &plan)?,
    }
    Ok(Verdict::New(Box::new(Candidate { archive, plan, received, earlier, plan_bytes })))
}

fn not_whole(cause: String) -> BootError {
    BootError::not_yet(cause, "see whether the carrier ran, or give the bundle: `swc-boot apply BUNDLE`")
}

fn refuse_replacement(old: &Plan, new: &Plan, is_allowed: bool) -> Result<()> {
    if (&old.cluster, &old.node) != (&new.cluster, &new.node) {
        let cause = format!(
            "this node is {} of {}, and this different bundle is for {} of {}",
            old.node, old.cluster, new.node, new.cluster
        );
        Err(BootError::lasting(
            cause,
            "--update takes only the node's own bundle; to become another node, start from a fresh image",
        ))
    } else if is_allowed {
        Ok(())
    } else {
        Err(BootError::lasting(
            "this node has a different bundle",
            "to replace it, add --update; --dry-run shows what that would do",
        ))
    }
}

/// A published bundle leaves its secrets out, and its stub writes them.
fn secrets(root: &Root, plan: &Plan, archive: Option<&Archive>) -> Result<BTreeMap<AbsPath, Sha256>> {
    let hash = |path: &AbsPath| match archive.and_then(|archive| archive.files.get(path)) {
        Some(bytes) => Ok(Sha256::of(bytes)),
        // A power cut leaves a file empty, and there is no hash to tell so.
        None => root.read(path)?.filter(|bytes| !bytes.is_empty()).map(|bytes| Sha256::of(&bytes)).ok_or_else(|| {
            let fault = BootError::not_yet(
                format!("the secret {path} is missing or empty"),
                "a published bundle leaves secrets out: use the node's own",
            );
            BootError { is_final: archive.is_some(), ..fault }
        }),
    };
    plan.files
        .iter()
        .filter(|(_, member)| member.sha256.is_none())
        .map(|(path, _)| Ok((path.clone(), hash(path)?)))
        .collect()
}

fn check_tree(root: &Root, plan: &Plan) -> Result<()> {
    for (path, member) in &plan.files {
        match FileState::through(root, path)? {
            FileState::File { sha256, .. } if member.sha256.is_none_or(|pin| pin == sha256) => {}
            FileState::Absent => return Err(not_whole(format!("{path} is missing"))),
            _ => return Err(not_whole(format!("{path} does not match the plan's SHA-256"))),
        }
    }
    Ok(())
}

/// Refuses a bundle that could be written only in part.
pub fn check_room(root: &Root, archive: &Archive, earlier: &[Plan]) -> Result<()> {
    let is_going = |path: &str| earlier.iter().any(|plan| plan.files.contains_key(path));
    let blocked = |cause: String| Err(BootError::lasting(cause, "move it away, or choose another path"));
    let mut folders = BTreeMap::new();
    for path in archive.files.keys().map(|path| &**path).chain([PLAN_PATH, RECEIVED_PATH]) {
        let (folder, name) = split(path);
        if !folders.contains_key(folder) {
            let place = root.follow(folder)?;
            let nearest = place.ancestors().find(|at| at.exists()).unwrap_or(root.base());
            if nearest.is_dir() {
                rustix::fs::access(nearest, Permission::WRITE_OK).doing("write", path)?;
            } else if !is_going(&root.inside(nearest)) {
                return blocked(format!("{path} cannot be written, since {} is a file", root.inside(nearest)));
            }
            folders.insert(folder, (nearest == place).then_some(place));
        }
        let is_folder =
            |place: &std::path::PathBuf| place.join(name).symlink_metadata().is_ok_and(|found| found.is_dir());
        if folders[folder].as_ref().is_some_and(is_folder) {
            return blocked(format!("{path} cannot be written, since it is a folder"));
        }
    }
    Ok(())
}

/// Judges again under the lock, since another run may have come first.
fn admit(machine: &Machine, archive: Option<&Archive>, update: bool) -> Result<Accepted> {
    let root = &machine.root;
    let _lock = Lock::take(root, Lock::BUNDLE)?;
    let accepted = match judge(root, archive.cloned(), update)? {
        Verdict::InForce(accepted) => *accepted,
        Verdict::New(candidate) => {
            candidate.install(machine)?;
            Accepted { plan: candidate.plan, received: candidate.received }
        }
    };
    let copies = root.list(PLANS_DIR)?.into_iter().filter(|path| *path != copy_path(accepted.received.plan));
    for path in copies {
        root.remove(&path)?;
    }
    root.remove(UNRECEIVED_PATH)?;
    Ok(accepted)
}

impl Candidate {
    /// The files to write. One that a step of the plan has amended stays so until the bundle changes it.
    pub fn changed_files(&self, root: &Root) -> Result<Vec<(&AbsPath, &[u8], Mode)>> {
        let journals = drift::journals(root, &self.plan)?;
        let in_force = Accepted::load(root)?;
        let mut changed = Vec::new();
        let mut has_folder = BTreeMap::new();
        for (path, bytes) in self.archive.iter().flat_map(|archive| &archive.files) {
            let member = &self.plan.files[path];
            let folder = split(path).0;
            let is_as_before = in_force.as_ref().is_some_and(|old| {
                old.plan.files.get(path) == Some(member)
                    && old.received.secrets.get(path) == self.received.secrets.get(path)
            });
            let is_right = *has_folder.entry(folder).or_insert_with(|| root.exists(folder))
                && matches!(FileState::at(root, path)?, FileState::File { sha256, mode, uid, .. }
                if mode == member.mode && uid == rustix::process::geteuid().as_raw() && sha256 == Sha256::of(bytes));
            if !(is_right || is_as_before && drift::is_amended(root, &self.plan, &journals, path)) {
                changed.push((path, bytes.as_slice(), member.mode));
            }
        }
        Ok(changed)
    }

    fn install(&self, machine: &Machine) -> Result<()> {
        let root = &machine.root;
        let is_update = self.received.generation > 1;
        let changed = self.changed_files(root)?;
        // A new node takes both with the batch. An update must have them before it removes anything.
        let mut batch = Batch::new(root);
        batch.bytes(&copy_path(self.received.plan), Mode::SECRET.into(), &self.plan_bytes)?;
        if let Some(archive) = &self.archive {
            batch.bytes(INCOMING_PATH, Mode::SECRET.into(), &archive.packed)?;
        }
        if is_update || !self.earlier.is_empty() {
            std::mem::replace(&mut batch, Batch::new(root)).commit()?;
            root.remove(DONE_PATH)?;
            root.sync()?;
        }
        for old in &self.earlier {
            sweep::Dropped::between(old, &self.plan).remove(machine)?;
        }
        if self.plan.files.keys().any(|path| path.is_under(SECRET_DIR)) {
            write::ensure_folder(root, SECRET_DIR, Mode::PRIVATE_DIRECTORY.into())?;
        }
        for (path, bytes, mode) in &changed {
            batch.bytes(path, (*mode).into(), bytes)?;
        }
        if root.read(PLAN_PATH)?.as_ref() != Some(&self.plan_bytes) {
            batch.bytes(PLAN_PATH, Mode::FILE.into(), &self.plan_bytes)?;
        }
        batch.commit()?;
        // Carriers drop set-ID bits, and `tar` may have applied a umask.
        let carried = self
            .plan
            .files
            .iter()
            .filter(|(path, _)| !self.archive.as_ref().is_some_and(|archive| archive.files.contains_key(*path)));
        for (path, mode) in carried.map(|(path, member)| (&**path, member.mode)).chain([(PLAN_PATH, Mode::FILE)]) {
            write::keep(root, &root.follow(path)?, Access::from(mode))?;
        }
        if machine.is_live && systemd::is_booted() {
            if self.plan.selinux {
                machine.restore_labels()?;
            }
            sweep::reload_units(&self.plan, &self.earlier)?;
        }
        root.note_unsynced(&root.follow(STATE_DIR)?);
        state::store(root, RECEIVED_PATH, &self.received)?;
        root.remove(INCOMING_PATH)?;
        // An archive that a power cut brings back is merely applied again, so its removal costs no sync.
        root.note_synced();
        say(format_args!(
            "{} the bundle for {} of {}",
            if is_update { "updated to" } else { "accepted" },
            self.plan.node,
            self.plan.cluster
        ));
        Ok(())
    }
}
