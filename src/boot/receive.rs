//! Accepting a bundle, whether a carrier wrote its files or it comes as an archive.

use std::collections::BTreeMap;

use rustix::fs::Access as Permission;

use super::archive::{Archive, read_plan};
use super::calendar::changed_at;
use super::candidate::Candidate;
use super::carried::{self, not_whole};
use super::console::masked;
use super::fault::{BootError, Doing, Result};
use super::machine::Machine;
use super::paths::{INCOMING_PATH, PLANS_DIR, UNRECEIVED_PATH};
use super::retry::WaitLimit;
use super::root::{Root, split};
use super::state::{self, Lock, Received};
use super::sweep::Dropped;
use super::{kept, replaced, skew};
use crate::bundle::{AbsPath, PLAN_PATH, Plan, RECEIVED_PATH, SPARE_DIR, Sha256};

const SUBJECT: &str = "bundle";

pub struct Accepted {
    pub plan: Plan,
    pub plan_bytes: Vec<u8>,
    pub received: Received,
}

/// What `apply` was asked for.
#[derive(Default)]
pub struct Offer<'a> {
    /// A file or a URL. Without one, the bundle is the one whose files are on the node.
    pub location: Option<&'a str>,
    pub sha256: Option<Sha256>,
    pub update: bool,
    /// The bundle is the one before the last update. This is an update too.
    pub rollback: bool,
    /// No change of the Kubernetes release is refused.
    pub any_version: bool,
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
        Ok(Some(Self { plan: read_plan(&bytes)?, plan_bytes: bytes, received }))
    }
}

pub fn copy_path(plan: Sha256) -> String {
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
        match admit(machine, archive.as_ref(), offer) {
            Ok(accepted) => return Ok(accepted),
            Err(fault) => waiter.wait(fault, record).inspect_err(record)?,
        }
    }
}

/// Fetches the archive, unless its pin shows that the node has it.
pub fn obtain(machine: &Machine, offer: &Offer) -> Result<Option<Archive>> {
    if offer.rollback {
        return kept::rollback_target(&machine.root).map(Some);
    }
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
            Self::New(candidate) if !candidate.is_carried => Some(candidate.archive),
            Self::New(_) | Self::InForce(_) => None,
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
    let (archive, is_carried) = match (archive, incoming) {
        (Some(archive), _) => (archive, false),
        (None, Some(packed)) => (Archive::read(packed).map_err(|fault| fault.about(INCOMING_PATH))?, false),
        (None, None) => match in_force {
            Some(old) if !update && root.read(PLAN_PATH)?.as_ref() == Some(&old.plan_bytes) => {
                return Ok(Verdict::InForce(Box::new(old)));
            }
            _ => on_node(root, in_force.as_ref().filter(|_| update))?,
        },
    };
    let plan = &archive.plan;
    let mut received = Received {
        plan: Sha256::of(&archive.plan_bytes),
        secrets: secrets(root, &archive, is_carried)?,
        generation: 1,
        first_archive: (!is_carried).then(|| Sha256::of(&archive.packed)),
    };
    let in_force = match in_force {
        Some(old)
            if archive.is(&old.received) && old.received.secrets == received.secrets && !update && !is_half_updated =>
        {
            return Ok(Verdict::InForce(Box::new(old)));
        }
        other => other,
    };
    if let Some(old) = &in_force {
        refuse_replacement(&old.plan, plan, update || is_resumed)?;
        received.generation = old.received.generation.saturating_add(1);
        received.first_archive = old.received.first_archive;
    }
    let copies = root.list(PLANS_DIR)?.into_iter().filter(|path| *path != copy_path(received.plan));
    let earlier: Vec<Plan> = copies.filter_map(|path| read_plan(&root.read(&path).ok()??).ok()).collect();
    if !is_carried {
        check_room(root, &archive, &earlier)?;
    }
    Ok(Verdict::New(Box::new(Candidate { archive, is_carried, is_resumed, received, in_force, earlier })))
}

/// The bundle that a carrier wrote, or else the kept copy of the one `to_mend`. Tells whether it is a carrier's.
fn on_node(root: &Root, to_mend: Option<&Accepted>) -> Result<(Archive, bool)> {
    let Some(old) = to_mend else { return Ok((carried_bundle(root)?, true)) };
    let Some(kept) = kept::load(root, &old.received)? else { return Ok((carried_bundle(root)?, true)) };
    // Another bundle may have been unpacked over the node, and then its plan is newer than the marker.
    let time = |path| Ok::<_, BootError>(root.stat(path)?.map(|found| changed_at(&found)));
    if time(PLAN_PATH)? <= time(RECEIVED_PATH)? {
        return Ok((kept, false));
    }
    let written = root.read(PLAN_PATH)?.and_then(|bytes| read_plan(&bytes).ok());
    match carried_bundle(root) {
        Ok(archive)
            if archive.plan != old.plan || archive.plan_bytes == old.plan_bytes && !archive.is(&old.received) =>
        {
            Ok((archive, true))
        }
        Err(fault) if written.is_some_and(|plan| plan != old.plan) => Err(fault),
        _ => Ok((kept, false)),
    }
}

fn carried_bundle(root: &Root) -> Result<Archive> {
    let bytes = root.read(PLAN_PATH)?;
    let bytes = bytes.ok_or_else(|| not_whole(format!("there is no bundle here: {PLAN_PATH} does not exist")))?;
    // A carrier may still be writing the plan, or have been cut off while it did.
    if serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_err() {
        return Err(not_whole(format!("{PLAN_PATH} is cut short or damaged")));
    }
    carried::gather(root, &read_plan(&bytes)?, &bytes)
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
fn secrets(root: &Root, archive: &Archive, is_carried: bool) -> Result<BTreeMap<AbsPath, Sha256>> {
    let hash = |path: &AbsPath| match archive.files.get(path).filter(|_| !is_carried) {
        Some(bytes) => Ok(Sha256::of(bytes)),
        // A power cut leaves a file empty, and there is no hash to tell so.
        None => root.read(path)?.filter(|bytes| !bytes.is_empty()).map(|bytes| Sha256::of(&bytes)).ok_or_else(|| {
            let fault = BootError::not_yet(
                format!("the secret {path} is missing or empty"),
                "a published bundle leaves secrets out: use the node's own",
            );
            fault.final_if(!is_carried)
        }),
    };
    let secrets = archive.plan.files.iter().filter(|(_, member)| member.sha256.is_none());
    secrets.map(|(path, _)| Ok((path.clone(), hash(path)?))).collect()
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
        let is_emptied = |old| Dropped::between(old, &archive.plan).empties(root, path).unwrap_or(false);
        if folders[folder].as_ref().is_some_and(is_folder) && !earlier.iter().any(is_emptied) {
            return blocked(format!("{path} cannot be written, since it is a folder"));
        }
    }
    Ok(())
}

/// Judges again under the lock, since another run may have come first.
fn admit(machine: &Machine, archive: Option<&Archive>, offer: &Offer) -> Result<Accepted> {
    let root = &machine.root;
    let _lock = Lock::take(root, Lock::BUNDLE)?;
    let accepted = match judge(root, archive.cloned(), offer.update)? {
        Verdict::InForce(accepted) => *accepted,
        Verdict::New(candidate) => {
            skew::check(machine, &candidate, offer)?;
            candidate.install(machine, offer.rollback)?;
            let Archive { plan, plan_bytes, .. } = candidate.archive;
            Accepted { plan, plan_bytes, received: candidate.received }
        }
    };
    let copies = root.list(PLANS_DIR)?.into_iter().filter(|path| *path != copy_path(accepted.received.plan));
    for path in copies {
        root.remove(&path)?;
    }
    replaced::forget_others(root, &accepted.plan)?;
    root.remove_all(SPARE_DIR)?;
    root.remove(UNRECEIVED_PATH)?;
    Ok(accepted)
}
