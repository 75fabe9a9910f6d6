//! What the bundle's files have replaced, kept so that it can come back when they are dropped.

use std::collections::BTreeSet;
use std::fs::File;

use super::fault::{Doing, Result};
use super::file_state::FileState;
use super::root::Root;
use super::write::{self, Access, Batch, Ids};
use crate::bundle::{BUNDLE_DIR, Mode, Plan, REPLACED_DIR, Sha256, path_below};

/// Where systems keep their own copies of what is in `/etc`: Fedora CoreOS, Flatcar and Debian.
const STOCK_COPIES: [(&str, &str); 3] = [
    ("/etc/", "/usr/etc/"),
    ("/etc/", "/usr/share/flatcar/etc/"),
    ("/etc/nsswitch.conf", "/usr/share/libc-bin/nsswitch.conf"),
];
/// A package manager that finds one of the bundle's files leaves the package's own beside it.
const PACKAGED_SUFFIXES: [&str; 2] = [".dpkg-dist", ".rpmnew"];
/// Every system has these, and nobody logs in without them.
const VITAL: [&str; 11] = [
    "/etc/fstab",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/pam.d/common-",
    "/etc/pam.d/login",
    "/etc/pam.d/sshd",
    "/etc/pam.d/system-auth",
    "/etc/passwd",
    "/etc/shadow",
    "/etc/ssh/sshd_config",
    "/etc/sudoers",
];

/// cloud-init's `bootcmd` names its copies likewise.
fn copy_path(path: &str) -> String {
    format!("{REPLACED_DIR}/{}", Sha256::of(path.as_bytes()))
}

/// Keeps what lies at each of `paths` now, in place of any earlier copy.
pub fn save(root: &Root, paths: &[&str]) -> Result<()> {
    let mut batch = Batch::new(root);
    for path in paths.iter().filter(|path| path_below(path, BUNDLE_DIR).is_none()) {
        if is_file_or_link(root, path) {
            write::make_folder(root, REPLACED_DIR, Mode::PRIVATE_DIRECTORY.into())?;
            copy(root, &mut batch, path, &copy_path(path))?;
        } else {
            root.remove(&copy_path(path))?;
        }
    }
    batch.commit()
}

/// Where to find what the file at `path` replaced, if that is known.
pub fn original(root: &Root, path: &str) -> Option<String> {
    let packaged = PACKAGED_SUFFIXES.map(|suffix| format!("{path}{suffix}"));
    let stock = STOCK_COPIES.iter().filter_map(|(own, stock)| Some(format!("{stock}{}", path.strip_prefix(own)?)));
    [copy_path(path)].into_iter().chain(packaged).chain(stock).find(|source| is_file_or_link(root, source))
}

pub fn restore(root: &Root, original: &str, path: &str) -> Result<()> {
    let mut batch = Batch::new(root);
    copy(root, &mut batch, original, path)?;
    batch.commit()
}

fn is_file_or_link(root: &Root, path: &str) -> bool {
    root.stat(path).ok().flatten().is_some_and(|found| found.is_file() || found.is_symlink())
}

/// Whether the system needs a file at `path`, even if the one that it had is lost.
pub fn is_vital(path: &str) -> bool {
    VITAL.iter().any(|vital| path == *vital || vital.ends_with('-') && path.starts_with(vital))
}

/// Removes the copies of what `plan` no longer replaces.
pub fn forget_others(root: &Root, plan: &Plan) -> Result<()> {
    let copies = root.list(REPLACED_DIR)?;
    if copies.is_empty() {
        return Ok(());
    }
    let wanted: BTreeSet<String> = plan.own_files().into_iter().map(copy_path).collect();
    copies.iter().filter(|path| !wanted.contains(*path)).try_for_each(|path| root.remove(path).map(drop))
}

fn copy(root: &Root, batch: &mut Batch, from: &str, to: &str) -> Result<()> {
    match FileState::at(root, from)? {
        FileState::File { mode, uid, gid, .. } => {
            let ids = gid.filter(|_| rustix::process::geteuid().is_root()).map(|gid| Ids { uid, gid });
            let mut source = File::open(root.locate(from)?).doing("read", from)?;
            batch.file(to, Access { mode, ids }, |file| std::io::copy(&mut source, file).doing("write", to))?;
        }
        FileState::Link(target) => batch.link(to, &target)?,
        FileState::Absent | FileState::Folder { .. } | FileState::Special => {}
    }
    Ok(())
}
