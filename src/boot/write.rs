//! The one way in which files, links and folders appear: made beside the target, synced, then renamed.
//!
//! A temporary name follows from its target, so the run after a kill finds and replaces what was left.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::fault::{Doing, Result, unless_absent};
use super::root::{Root, split};
use crate::bundle::{Mode, Sha256};

const TEMPORARY_SUFFIX: &str = ".swc-tmp";
/// Fewer than this are synced so quickly that a thread would gain nothing.
const FILES_FOR_A_SYNC: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ids {
    pub uid: u32,
    pub gid: u32,
}

/// A mode and an owner. With no owner, a file belongs to whoever runs the executor.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub mode: Mode,
    pub ids: Option<Ids>,
}

impl From<Mode> for Access {
    fn from(mode: Mode) -> Self {
        Self { mode, ids: None }
    }
}

impl Access {
    /// Changes only what differs, so that the change time of a file that is right stays as it is.
    pub fn impose(self, place: &Path) -> Result<()> {
        let found = fs::metadata(place).doing("inspect", place.display())?;
        let new_owner = self.ids.filter(|ids| (ids.uid, ids.gid) != (found.uid(), found.gid()));
        if let Some(ids) = new_owner {
            std::os::unix::fs::chown(place, Some(ids.uid), Some(ids.gid)).doing("give away", place.display())?;
        }
        // A change of owner clears the set-ID bits, so the mode comes second.
        if new_owner.is_some() || Mode::from_bits(found.mode()) != self.mode {
            let permissions = Permissions::from_mode(self.mode.bits());
            fs::set_permissions(place, permissions).doing("set the mode of", place.display())?;
        }
        Ok(())
    }
}

pub fn temporary_name(place: &Path) -> PathBuf {
    let name = place.file_name().unwrap_or_default().to_string_lossy();
    match name.len() {
        ..200 => place.with_file_name(format!(".{name}{TEMPORARY_SUFFIX}")),
        _ => place.with_file_name(format!(".{}{TEMPORARY_SUFFIX}", Sha256::of(name.as_bytes()))),
    }
}

/// Changes that appear together, or are cleared away when the batch is dropped.
pub struct Batch<'a> {
    root: &'a Root,
    folders: BTreeMap<String, PathBuf>,
    /// Final places, in the order of their renames.
    staged: Vec<PathBuf>,
    seen: BTreeSet<OsString>,
}

impl<'a> Batch<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, folders: BTreeMap::new(), staged: Vec::new(), seen: BTreeSet::new() }
    }

    /// Where `path` lies, once the folders above it exist.
    fn prepare(&mut self, path: &str) -> Result<PathBuf> {
        let (folder, name) = split(path);
        if let Some(known) = self.folders.get(folder) {
            return Ok(known.join(name));
        }
        let place = self.root.follow(folder)?;
        let made = DirBuilder::new().recursive(true).mode(Mode::DIRECTORY.bits()).create(&place);
        let blocked = |error: io::Error| match error.kind() {
            ErrorKind::AlreadyExists => ErrorKind::NotADirectory.into(),
            _ => error,
        };
        made.map_err(blocked).doing("make the folder", folder)?;
        self.root.note_unsynced(&place);
        Ok(self.folders.entry(folder.to_owned()).or_insert(place).join(name))
    }

    fn stage<T>(&mut self, path: &str, make: impl Fn(&Path) -> io::Result<T>) -> Result<(PathBuf, T)> {
        let place = self.prepare(path)?;
        let temporary = temporary_name(&place);
        if self.seen.insert(place.clone().into()) {
            self.staged.push(place);
        }
        if self.staged.len().is_multiple_of(FILES_FOR_A_SYNC) {
            self.root.sync_ahead()?;
        }
        let made = match make(&temporary) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => clear(&temporary).and_then(|()| make(&temporary)),
            other => other,
        };
        Ok((temporary, made.doing("write", path)?))
    }

    /// Stages a file that `fill` writes. Until it is whole, only its writer can read it.
    pub fn file<T>(&mut self, path: &str, access: Access, fill: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        let create = |at: &Path| OpenOptions::new().write(true).create_new(true).mode(Mode::SECRET.bits()).open(at);
        let (_, mut file) = self.stage(path, create)?;
        let filled = fill(&mut file)?;
        if let Some(ids) = access.ids {
            std::os::unix::fs::fchown(&file, Some(ids.uid), Some(ids.gid)).doing("give away", path)?;
        }
        file.set_permissions(Permissions::from_mode(access.mode.bits())).doing("set the mode of", path)?;
        Ok(filled)
    }

    pub fn bytes(&mut self, path: &str, access: Access, bytes: &[u8]) -> Result<()> {
        self.file(path, access, |file| file.write_all(bytes).doing("write", path))
    }

    pub fn link(&mut self, path: &str, target: &str) -> Result<()> {
        self.stage(path, |at| std::os::unix::fs::symlink(target, at)).map(drop)
    }

    /// Stages a second name for a file of this batch.
    pub fn hard_link(&mut self, path: &str, staged: &str) -> Result<()> {
        let original = temporary_name(&self.prepare(staged)?);
        self.stage(path, |at| fs::hard_link(&original, at)).map(drop)
    }

    /// Leaves out something that was staged.
    pub fn withdraw(&mut self, path: &str) -> Result<()> {
        let place = self.prepare(path)?;
        self.staged.retain(|staged| *staged != place);
        self.seen.remove(place.as_os_str());
        clear(&temporary_name(&place)).doing("remove the staged copy of", path)
    }

    /// Syncs the data, then renames. The renames last only after the next [`Root::sync`].
    pub fn commit(self) -> Result<()> {
        if !self.staged.is_empty() {
            self.root.sync()?;
        }
        self.rename_all()
    }

    fn rename_all(mut self) -> Result<()> {
        for place in &self.staged {
            fs::rename(temporary_name(place), place).doing("write", place.display())?;
            self.root.note_unlabelled(place);
        }
        self.staged.clear();
        for folder in self.folders.values() {
            self.root.note_unsynced(folder);
        }
        Ok(())
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        for place in &self.staged {
            let _ = clear(&temporary_name(place));
        }
    }
}

fn clear(temporary: &Path) -> io::Result<()> {
    match fs::remove_file(temporary) {
        Err(error) if error.kind() == ErrorKind::IsADirectory => fs::remove_dir(temporary),
        other => other,
    }
}

/// Writes one file, syncing only its own data.
pub fn replace_with(root: &Root, path: &str, access: Access, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let mut batch = Batch::new(root);
    let file = batch.file(path, access, |file| fill(file).and_then(|()| file.try_clone().doing("write", path)))?;
    file.sync_all().doing("sync", path)?;
    batch.rename_all()
}

/// Makes `path` a regular file that holds `bytes`, and leaves it alone if it is one.
pub fn ensure_file(root: &Root, path: &str, access: Access, bytes: &[u8]) -> Result<()> {
    let same_size = root.stat(path)?.is_some_and(|found| found.is_file() && found.len() == bytes.len() as u64);
    if same_size && root.read(path)?.as_deref() == Some(bytes) {
        return keep(root, &root.locate(path)?, access);
    }
    replace_with(root, path, access, |file| file.write_all(bytes).doing("write", path))
}

/// Accepts what is already in place. A run that was killed may have left it unsynced and unlabelled.
pub fn keep(root: &Root, place: &Path, access: Access) -> Result<()> {
    access.impose(place)?;
    root.note_unsynced(place.parent().unwrap_or(place));
    root.note_unlabelled(place);
    Ok(())
}

pub fn ensure_link(root: &Root, path: &str, target: &str) -> Result<()> {
    let mut batch = Batch::new(root);
    root.note_unlabelled(&batch.prepare(path)?);
    if root.link_target(path).as_deref() != Some(target) {
        batch.link(path, target)?;
    }
    batch.rename_all()
}

/// Makes a folder that is missing, with its mode and owner from the start. One that exists is left as it is.
pub fn make_folder(root: &Root, path: &str, access: Access) -> Result<()> {
    let place = root.follow(path)?;
    match unless_absent(fs::metadata(&place)).doing("inspect", path)? {
        Some(found) if found.is_dir() => return Ok(()),
        Some(_) => return Err(io::Error::from(ErrorKind::NotADirectory)).doing("make the folder", path),
        None => {}
    }
    let mut batch = Batch::new(root);
    let private = Mode::PRIVATE_DIRECTORY.bits();
    let (temporary, ()) = batch.stage(&root.inside(&place), |at| DirBuilder::new().mode(private).create(at))?;
    access.impose(&temporary)?;
    batch.rename_all()
}

pub fn ensure_folder(root: &Root, path: &str, access: Access) -> Result<()> {
    make_folder(root, path, access)?;
    keep(root, &root.follow(path)?, access)
}

/// Writes one of the executor's own records, after all that it vouches for, and makes it last.
pub fn write_record(root: &Root, path: &str, mode: Mode, bytes: &[u8]) -> Result<()> {
    root.sync()?;
    replace_with(root, path, mode.into(), |file| file.write_all(bytes).doing("write", path))?;
    File::open(root.follow(split(path).0)?).and_then(|folder| folder.sync_all()).doing("sync", path)?;
    root.note_synced();
    Ok(())
}
