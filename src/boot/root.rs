//! The tree that the executor works on. Every path passes through here, so none leaves it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::thread::{self, JoinHandle};

use super::fault::{BootError, Doing, Result, unless_absent};

/// The kernel's own limit.
const MOST_LINKS: u32 = 40;

pub struct Root {
    base: PathBuf,
    /// A folder on each filesystem that has changed since the last sync, by device.
    unsynced: RefCell<BTreeMap<u64, PathBuf>>,
    syncing_ahead: RefCell<Option<JoinHandle<Result<()>>>>,
    /// What has been put in place since SELinux labels were last restored. Paths would be slower to compare.
    unlabelled: RefCell<BTreeSet<OsString>>,
}

impl Root {
    pub fn open(base: &Path) -> Result<Self> {
        let base = fs::canonicalize(base).ok().filter(|base| base.is_dir()).ok_or_else(|| {
            BootError::lasting(format!("{} is not a folder", base.display()), "give --root a folder that exists")
        })?;
        Ok(Self {
            base,
            unsynced: RefCell::default(),
            syncing_ahead: RefCell::default(),
            unlabelled: RefCell::default(),
        })
    }

    pub fn base(&self) -> &Path {
        &self.base
    }

    /// Where `path` leads, with each link followed as the booted node would follow it.
    pub fn follow(&self, path: &str) -> Result<PathBuf> {
        let mut place = self.base.clone();
        let mut pending = reversed_parts(Path::new(path));
        let mut links = 0;
        while let Some(part) = pending.pop() {
            if part == ".." {
                if place != self.base {
                    place.pop();
                }
                continue;
            }
            place.push(part);
            let target = match unless_absent(fs::read_link(&place)) {
                Err(error) if error.kind() == ErrorKind::InvalidInput => None,
                other => other.doing("reach", path)?,
            };
            let Some(target) = target else { continue };
            links += 1;
            if links > MOST_LINKS {
                return Err(BootError::lasting(format!("{path} leads into a loop of links"), "remove one of them"));
            }
            place.pop();
            if target.is_absolute() {
                place.clone_from(&self.base);
            }
            pending.extend(reversed_parts(&target));
        }
        Ok(place)
    }

    /// Where the entry `path` itself lies, be it a link or not.
    pub fn locate(&self, path: &str) -> Result<PathBuf> {
        let (folder, name) = split(path);
        Ok(self.follow(folder)?.join(name))
    }

    /// The node's name for a place.
    pub fn inside(&self, place: &Path) -> String {
        format!("/{}", place.strip_prefix(&self.base).unwrap_or(place).to_string_lossy())
    }

    /// What is at `path` itself.
    pub fn stat(&self, path: &str) -> Result<Option<Metadata>> {
        unless_absent(fs::symlink_metadata(self.locate(path)?)).doing("inspect", path)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.follow(path).is_ok_and(|place| place.exists())
    }

    /// A link to a folder is none.
    pub fn is_folder(&self, path: &str) -> bool {
        self.stat(path).ok().flatten().is_some_and(|found| found.is_dir())
    }

    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        unless_absent(fs::read(self.follow(path)?)).doing("read", path)
    }

    /// A system file's text, empty if it is absent.
    pub fn read_text(&self, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read(path)?.unwrap_or_default()).into_owned())
    }

    pub fn link_target(&self, path: &str) -> Option<String> {
        Some(fs::read_link(self.locate(path).ok()?).ok()?.to_string_lossy().into_owned())
    }

    /// The paths of what `folder` holds, sorted.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for entry in unless_absent(fs::read_dir(self.follow(folder)?)).doing("list", folder)?.into_iter().flatten() {
            paths.push(format!("{folder}/{}", entry.doing("list", folder)?.file_name().to_string_lossy()));
        }
        paths.sort();
        Ok(paths)
    }

    /// Removes a file, a link, or a folder with all that it holds. Tells whether there was one.
    pub fn remove_all(&self, path: &str) -> Result<bool> {
        let Some(found) = self.stat(path)? else { return Ok(false) };
        let place = self.locate(path)?;
        if found.is_dir() { fs::remove_dir_all(&place) } else { fs::remove_file(&place) }.doing("remove", path)?;
        self.note_unsynced(place.parent().unwrap_or(&self.base));
        Ok(true)
    }

    /// Removes a file or a link, and leaves a folder alone. Tells whether it removed anything.
    pub fn remove(&self, path: &str) -> Result<bool> {
        Ok(self.stat(path)?.is_some_and(|found| !found.is_dir()) && self.remove_all(path)?)
    }

    pub fn note_unsynced(&self, folder: &Path) {
        if let Some(found) = fs::metadata(folder).ok().filter(Metadata::is_dir) {
            self.unsynced.borrow_mut().entry(found.dev()).or_insert_with(|| folder.to_owned());
        }
    }

    /// Another program has run, and may have written to any disk.
    pub fn note_foreign_writes(&self) {
        self.note_unsynced(&self.base);
        for mount in self.read_text("/proc/self/mounts").unwrap_or_default().lines() {
            if let [_, point, "ext4" | "xfs" | "btrfs", options, ..] = mount.split(' ').collect::<Vec<_>>()[..]
                && options.starts_with("rw")
                // Pods' volumes come and go, and are not the plan's concern.
                && !point.contains("/kubelet/")
                && let Ok(place) = self.follow(&point.replace("\\040", " "))
            {
                self.note_unsynced(&place);
            }
        }
    }

    /// Makes every change so far survive a power cut.
    pub fn sync(&self) -> Result<()> {
        let own = sync_filesystems(&self.unsynced.borrow());
        self.join_sync().and(own)?;
        self.note_synced();
        Ok(())
    }

    /// Has the disk work while more is written, so that less is left for [`Self::sync`]. It promises nothing.
    pub fn sync_ahead(&self) -> Result<()> {
        if self.syncing_ahead.borrow().as_ref().is_none_or(JoinHandle::is_finished) {
            self.join_sync()?;
            let unsynced = self.unsynced.borrow().clone();
            self.syncing_ahead.replace(thread::Builder::new().spawn(move || sync_filesystems(&unsynced)).ok());
        }
        Ok(())
    }

    /// The kernel tells of a failed write only once, and may have told that thread.
    fn join_sync(&self) -> Result<()> {
        self.syncing_ahead.take().map_or(Ok(()), |thread| thread.join().expect("a sync does not panic"))
    }

    /// The caller has itself synced all that changed since the last [`Self::sync`].
    pub fn note_synced(&self) {
        self.unsynced.take();
    }

    pub fn note_unlabelled(&self, place: &Path) {
        let mut unlabelled = self.unlabelled.borrow_mut();
        for place in place.ancestors().take_while(|place| place.as_os_str() != self.base.as_os_str()) {
            if !unlabelled.insert(place.into()) {
                break;
            }
        }
    }

    pub fn take_unlabelled(&self) -> BTreeSet<OsString> {
        self.unlabelled.take()
    }
}

fn sync_filesystems(folders: &BTreeMap<u64, PathBuf>) -> Result<()> {
    for folder in folders.values() {
        let open = folder.ancestors().find_map(|folder| File::open(folder).ok());
        open.map_or(Ok(()), rustix::fs::syncfs).doing("sync", folder.display())?;
    }
    Ok(())
}

/// A path's folder, which is empty for the root, and its last part.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn reversed_parts(path: &Path) -> Vec<OsString> {
    let named = path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    named.rev().map(|part| part.as_os_str().to_owned()).collect()
}
