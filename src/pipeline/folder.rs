//! An output folder that is built on the side, and then appears whole.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::TempDir;

use crate::bundle::Invalid;

pub const STAGE_PREFIX: &str = ".swc-gen-partial-";

/// What a kind of folder holds, and how to tell that swc-gen made it.
pub struct Layout {
    /// The entries that are replaced. Any other is kept. The last is the marker.
    pub entries: &'static [&'static str],
    /// The cluster that the marker's contents name.
    pub owner: fn(&[u8]) -> Option<String>,
    /// Whether the marker states a later format.
    pub is_newer: fn(&[u8]) -> bool,
}

impl Layout {
    /// The marker's contents, or `None` where there is nothing yet. Refuses another's folder.
    pub fn claim(&self, folder: &Path, cluster: &str) -> Result<Option<Vec<u8>>, Invalid> {
        let entries = match names(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.map_err(|error| cannot("read", folder, &error))?,
        };
        if entries.iter().all(is_stage) {
            return Ok(None);
        }
        let marker = self.entries.last().and_then(|name| fs::read(folder.join(name)).ok());
        let shown = folder.display();
        match marker.as_deref().and_then(self.owner) {
            Some(owner) if owner == cluster => Ok(marker),
            Some(owner) => Err(Invalid::new(
                format!("{shown} belongs to the cluster `{owner}`, and this manifest is for `{cluster}`"),
                "choose another folder, or remove that one yourself",
            )),
            None if marker.as_deref().is_some_and(self.is_newer) => Err(Invalid::new(
                format!("a later release of swc-gen made {shown}, in a format that this one cannot read"),
                "upgrade swc-gen, or choose another folder",
            )),
            None => Err(Invalid::new(
                format!("{shown} is not empty, and this command of swc-gen did not make it"),
                "choose a new or empty folder",
            )),
        }
    }
}

/// Dropped without `commit`, it leaves nothing behind.
pub struct Stage {
    layout: &'static Layout,
    target: PathBuf,
    folder: TempDir,
    /// Tells a later run that this stage is not the remains of a killed one.
    _lock: fs::File,
}

impl Stage {
    pub fn new(target: &Path, layout: &'static Layout) -> Result<Self, Invalid> {
        Self::open(target, layout).map_err(|error| cannot("write", target, &error))
    }

    fn open(target: &Path, layout: &'static Layout) -> io::Result<Self> {
        let target = fs::canonicalize(target).or_else(|_| std::path::absolute(target))?;
        let above = target.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&target);
        let device = |folder: &Path| fs::metadata(folder).map(|it| it.dev()).ok();
        let create = |place: &Path| {
            sweep(place);
            tempfile::Builder::new().prefix(STAGE_PREFIX).tempdir_in(place)
        };
        // A mount point, or a folder whose parent is read-only, has its stage inside.
        let folder = match device(&target) {
            None => create(above)?,
            same if same == device(above) => create(above).or_else(|_| create(&target))?,
            Some(_) => create(&target)?,
        };
        let lock = fs::File::open(folder.path())?;
        lock.try_lock().ok();
        Ok(Self { layout, target, folder, _lock: lock })
    }

    /// `path` is relative to the folder. A private file is for its owner alone.
    pub fn write(&self, path: &str, bytes: &[u8], private: bool) -> Result<(), Invalid> {
        let mut options = fs::OpenOptions::new();
        options.write(true).create_new(true).mode(if private { 0o600 } else { 0o644 });
        self.make(path, |path| options.open(path)?.write_all(bytes))
    }

    /// Takes over a file of the folder as it is now.
    pub fn keep(&self, path: &str) -> Result<(), Invalid> {
        let old = self.target.join(path);
        self.make(path, |new| fs::hard_link(&old, new).or_else(|_| fs::copy(&old, new).map(drop)))
    }

    fn make(&self, path: &str, make: impl Fn(&Path) -> io::Result<()>) -> Result<(), Invalid> {
        let staged = self.folder.path().join(path);
        let made = make(&staged).or_else(|error| match (error.kind(), staged.parent()) {
            (ErrorKind::NotFound, Some(parent)) => fs::create_dir_all(parent).and_then(|()| make(&staged)),
            _ => Err(error),
        });
        made.map_err(|error| cannot("write", &self.target.join(path), &error))
    }

    pub fn commit(self) -> Result<(), Invalid> {
        self.swap().map_err(|error| cannot("replace", &self.target, &error))
    }

    /// What was replaced ends up in the stage, and goes with it.
    fn swap(&self) -> io::Result<()> {
        let stage = self.folder.path();
        let target = &self.target;
        if !target.exists() {
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            return fs::rename(stage, target);
        }
        let is_ours = |name: &OsString| self.layout.entries.iter().any(|entry| name == entry);
        let is_in_use = std::env::current_dir().is_ok_and(|here| here.starts_with(target));
        if !is_in_use && names(target)?.iter().all(is_ours) {
            fs::set_permissions(stage, fs::metadata(target)?.permissions())?;
            if exchange(stage, target).is_ok() {
                return Ok(());
            }
        }
        for name in self.layout.entries {
            let new = stage.join(name);
            let old = target.join(name);
            if exchange(&new, &old).is_err() {
                move_if_there(&old, &stage.join(format!("old-{name}")))?;
                move_if_there(&new, &old)?;
            }
        }
        Ok(())
    }
}

fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

/// It copies a folder that cannot be renamed, as across a bind mount or out of an overlay's lower layer.
fn move_if_there(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::CrossesDevices && from.is_dir() => {
            fs::create_dir(to)?;
            names(from)?.iter().try_for_each(|name| move_if_there(&from.join(name), &to.join(name)))?;
            fs::remove_dir(from)
        }
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            fs::copy(from, to).and_then(|_| fs::remove_file(from))
        }
        other => other,
    }
}

fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

fn is_stage(name: &OsString) -> bool {
    name.as_encoded_bytes().starts_with(STAGE_PREFIX.as_bytes())
}

/// Removes what killed runs left, since it may hold secrets. An empty stage may be one that is not locked yet.
fn sweep(folder: &Path) {
    for stage in names(folder).into_iter().flatten().filter(is_stage).map(|name| folder.join(name)) {
        let is_used = names(&stage).is_ok_and(|names| !names.is_empty());
        if is_used && fs::File::open(&stage).is_ok_and(|lock| lock.try_lock().is_ok()) {
            fs::remove_dir_all(stage).ok();
        }
    }
}

pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> Invalid {
    Invalid::new(
        format!("cannot {verb} {}: {error}", path.display()),
        "check the path, its permissions and the free space",
    )
}
