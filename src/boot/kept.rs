//! The bundle in force and the one before it, each whole and with its secrets, for root alone.

use super::archive::Archive;
use super::carried;
use super::console::say;
use super::fault::{BootError, Result};
use super::paths::{INCOMING_PATH, KEPT_DIR};
use super::receive::Accepted;
use super::root::Root;
use super::state::Received;
use super::write;
use crate::bundle::{Mode, Sha256};

/// Two bundles of one plan may differ in their secrets.
fn path_of(received: &Received) -> String {
    let parts: Vec<String> = received.secrets.values().chain([&received.plan]).map(ToString::to_string).collect();
    format!("{KEPT_DIR}/{}.tar.gz", Sha256::of(parts.concat().as_bytes()))
}

/// `None` where an executor that kept no bundles accepted this one, or its copy is damaged.
pub fn load(root: &Root, received: &Received) -> Result<Option<Archive>> {
    Ok(root.read(&path_of(received))?.and_then(|packed| Archive::read(packed).ok()))
}

/// A published bundle's secrets are taken from the node.
pub fn store(root: &Root, received: &Received, archive: &Archive) -> Result<()> {
    write::ensure_folder(root, KEPT_DIR, Mode::PRIVATE_DIRECTORY.into())?;
    let keep = |archive: &Archive| write::ensure_file(root, &path_of(received), Mode::SECRET.into(), &archive.packed);
    if received.secrets.keys().all(|path| archive.files.contains_key(path)) {
        return keep(archive);
    }
    let mut files = (*archive.files).clone();
    for path in received.secrets.keys().filter(|path| !archive.files.contains_key(*path)) {
        files.insert(path.clone(), root.read(path)?.unwrap_or_default());
    }
    keep(&Archive::pack(archive.plan.clone(), archive.plan_bytes.clone(), files)?)
}

/// Before an update, gathers the bundle in force from the node's files if it was not kept.
pub fn catch_up(root: &Root, in_force: &Accepted) -> Result<()> {
    if root.exists(&path_of(&in_force.received)) {
        return Ok(());
    }
    match carried::gather(root, &in_force.plan, &in_force.plan_bytes) {
        Ok(archive) if archive.is(&in_force.received) => store(root, &in_force.received, &archive),
        _ => {
            say("the bundle in force was not kept and its files have changed, so no rollback can return to it");
            Ok(())
        }
    }
}

pub fn forget(root: &Root, received: &Received) -> Result<()> {
    root.remove(&path_of(received)).map(drop)
}

pub fn forget_all_but(root: &Root, wanted: &[&Received]) -> Result<()> {
    let wanted: Vec<String> = wanted.iter().map(|received| path_of(received)).collect();
    root.list(KEPT_DIR)?.iter().filter(|path| !wanted.contains(path)).try_for_each(|path| root.remove(path).map(drop))
}

/// The bundle that a rollback applies.
pub fn rollback_target(root: &Root) -> Result<Archive> {
    let none = |cause: &str| {
        let help = "give the bundle that you want to `swc-boot apply BUNDLE --update`; \
                    `swc-boot apply` finishes a rollback that was cut short";
        BootError::lasting(cause, help)
    };
    let received = Received::load(root)?.ok_or_else(|| none("no bundle has been accepted here"))?;
    let own = path_of(&received);
    let is_other = |path: &String| *path != own && path.ends_with(".tar.gz");
    let mut target = root.list(KEPT_DIR)?.into_iter().find(is_other);
    // Going back from an update that was cut short leads to the bundle that is still in force.
    if let Some(packed) = root.read(INCOMING_PATH)? {
        let is_rollback = target.as_ref().map(|path| root.read(path)).transpose()?.flatten().as_ref() == Some(&packed);
        if !is_rollback && !Archive::read(packed).is_ok_and(|incoming| incoming.is(&received)) {
            target = Some(own).filter(|own| root.exists(own));
        }
    }
    let target = target.ok_or_else(|| none("this node keeps no earlier bundle"))?;
    Archive::read(root.read(&target)?.unwrap_or_default()).map_err(|fault| none(&fault.cause).about(target))
}
