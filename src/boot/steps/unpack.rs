//! Unpacking a downloaded tar.gz as a stream, so that its size costs no memory.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;

use sha2::Digest;
use tar::EntryType;

use crate::boot::archive::member_parts;
use crate::boot::fault::{BootError, Doing, Result};
use crate::boot::file_state::FileState;
use crate::boot::root::{Root, split};
use crate::boot::write::{self, Access, Batch};
use crate::bundle::past_the_root;
use crate::bundle::{Action, Fetch, Mode, Plan, Sha256, folders_above};

const STOCK_FOLDERS: [&str; 10] = [
    "/opt/bin",
    "/usr/local/bin",
    "/usr/local/etc",
    "/usr/local/lib",
    "/usr/local/libexec",
    "/usr/local/sbin",
    "/usr/local/share",
    "/usr/local/src",
    "/var/opt",
    "/var/srv",
];

fn refused(cause: String) -> BootError {
    BootError::lasting(cause, "pin a sound tar.gz, or leave out `unpack`")
}

fn unreadable(error: io::Error) -> BootError {
    match error.raw_os_error() {
        Some(_) => BootError::of_io("read the archive", &error),
        None => refused(format!("the download is not a whole tar.gz: {error}")),
    }
}

/// Gives each file and link of the archive. None has its name until all are written, and none takes the place of one
/// of the plan's own. With no `access`, the archive is only checked.
pub fn unpack(
    root: &Root,
    archive: File,
    fetch: &Fetch,
    plan: &Plan,
    access: Option<Access>,
) -> Result<BTreeMap<String, FileState>> {
    let strip = fetch.unpack.as_ref().map_or(0, |unpack| unpack.strip as usize);
    let destination = |name: &[u8]| {
        let name = String::from_utf8_lossy(name);
        let parts = member_parts(&name).ok_or_else(|| refused(format!("{name:?} leads outside {}", fetch.path)))?;
        Ok((parts.len() > strip).then(|| format!("{}/{}", fetch.path, parts[strip..].join("/"))))
    };
    let mut seen = BTreeSet::new();
    let mut make_folder = |path: &str, bits: u32| {
        let Some(access) = access.filter(|_| seen.insert(path.to_owned())) else { return Ok(()) };
        let access = Access { mode: Mode::from_bits(bits | 0o700 | (bits & 0o044) >> 2), ..access };
        if is_made_on_the_way(root, plan, path)? {
            write::ensure_folder(root, path, access)
        } else {
            write::make_folder(root, path, access)
        }
    };
    make_folder(&fetch.path, fetch.mode.bits())?;

    let mut batch = Batch::new(root);
    let mut members = BTreeMap::<String, FileState>::new();
    let mut archive =
        tar::Archive::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(128 << 10, archive)));
    let mut buffer = vec![0; 128 << 10];
    for member in archive.entries().map_err(unreadable)? {
        let mut member = member.map_err(unreadable)?;
        let kind = member.header().entry_type();
        let Some(path) = destination(&member.path_bytes())?.filter(|_| !kind.is_pax_global_extensions()) else {
            continue;
        };
        // The archive's set-ID bits were not reviewed with the manifest.
        let bits = member.header().mode().map_err(unreadable)? & 0o777;
        let target = member.link_name_bytes().unwrap_or_default().into_owned();
        for folder in folders_above(&path).filter(|folder| folder.len() > fetch.path.len()) {
            if members.contains_key(folder) {
                return Err(refused(format!("{path} lies under a link or file of the same archive")));
            }
            make_folder(folder, Mode::DIRECTORY.bits())?;
        }
        let state = match kind {
            EntryType::Directory => {
                make_folder(&path, bits)?;
                continue;
            }
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mode = Mode::from_bits(bits);
                let Some(access) = access else {
                    members.insert(path, FileState::Special);
                    continue;
                };
                batch.file(&path, Access { mode, ..access }, |file| {
                    let sha256 = copy(&mut member, file, &mut buffer, &path)?;
                    let writer = file.metadata().doing("inspect", &path)?.uid();
                    Ok(FileState::File { sha256, mode, uid: access.ids.map_or(writer, |ids| ids.uid), gid: None })
                })?
            }
            EntryType::Symlink => {
                let target = String::from_utf8_lossy(&target).into_owned();
                if past_the_root(&path, &target).is_some() {
                    return Err(refused(format!("the link {path} leads outside the root")));
                }
                if access.is_some() {
                    batch.link(&path, &target)?;
                }
                FileState::Link(target)
            }
            EntryType::Link => {
                let original = destination(&target)?.and_then(|original| members.get_key_value(&original));
                let (original, state) =
                    original.ok_or_else(|| refused(format!("{path} is linked to no earlier member")))?;
                if access.is_some() {
                    batch.hard_link(&path, original)?;
                }
                state.clone()
            }
            _ => return Err(refused(format!("{path} is a device or a pipe"))),
        };
        members.insert(path, state);
    }
    if members.is_empty() {
        return Err(BootError::lasting(
            "the archive gives no file",
            "check `strip`, and that the URL is the right one",
        ));
    }
    for path in plan.own_files().into_iter().filter(|path| access.is_some() && members.contains_key(*path)) {
        batch.withdraw(path)?;
    }
    batch.commit()?;
    Ok(members)
}

/// Whether `folder` exists only because the plan has put something below it, and so is the archive's to own.
fn is_made_on_the_way(root: &Root, plan: &Plan, folder: &str) -> Result<bool> {
    // An image has these, even if they are empty.
    let is_stock = split(folder).0.is_empty() || split(folder).0 == "/usr" || STOCK_FOLDERS.contains(&folder);
    let is_declared = plan.steps().any(|step| matches!(&step.action, Action::Directory(own) if &*own.path == folder));
    let is_roots = root.stat(folder)?.is_some_and(|found| found.is_dir() && found.uid() == 0);
    Ok(!is_stock && !is_declared && is_roots && !root.list(folder)?.is_empty() && holds_only_plan(root, plan, folder)?)
}

fn holds_only_plan(root: &Root, plan: &Plan, folder: &str) -> Result<bool> {
    for path in root.list(folder)? {
        let is_own = plan.files.contains_key(&*path)
            || plan.steps().any(|step| step.action.path().is_some_and(|own| **own == *path));
        let is_for_plan = is_own || plan.writes_below(&path) && holds_only_plan(root, plan, &path)?;
        if !is_for_plan {
            return Ok(false);
        }
    }
    Ok(true)
}

fn copy(from: &mut impl Read, to: &mut File, buffer: &mut [u8], path: &str) -> Result<Sha256> {
    let mut hasher = sha2::Sha256::new();
    loop {
        let length = from.read(buffer).map_err(unreadable)?;
        if length == 0 {
            return Ok(Sha256(hasher.finalize().into()));
        }
        hasher.update(&buffer[..length]);
        to.write_all(&buffer[..length]).doing("write", path)?;
    }
}
