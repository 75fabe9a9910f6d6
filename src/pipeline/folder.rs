//! An output folder that is built on the side, and then appears whole.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::TempDir;

use crate::bundle::{Invalid, folders_above};
use crate::secrets::{IGNORE_ALL, IGNORE_FILE};

pub const STAGE_PREFIX: &str = ".swc-gen-partial-";

/// What a kind of folder holds, and how to tell that swc-gen made it.
pub struct Layout {
    /// The file that says what the folder holds.
    pub marker: &'static str,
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
        let marker = fs::read(folder.join(self.marker)).ok();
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
        // A run that is killed leaves the stage behind.
        fs::write(folder.path().join(IGNORE_FILE), IGNORE_ALL)?;
        let stage = Self { layout, target, folder, _lock: lock };
        fs::create_dir(stage.contents()).map(|()| stage)
    }

    fn contents(&self) -> PathBuf {
        self.folder.path().join("new")
    }

    /// Hides the folder from git, whatever else its own file for that says.
    pub fn hide_from_git(&self) -> Result<(), Invalid> {
        let own = self.target.join(IGNORE_FILE);
        let before = if own.is_symlink() { String::new() } else { fs::read_to_string(own).unwrap_or_default() };
        self.write(IGNORE_FILE, crate::secrets::ending_in(&before, IGNORE_ALL).as_bytes(), false)
    }

    /// `path` is relative to the folder. A private file is for its owner alone.
    pub fn write(&self, path: &str, bytes: &[u8], private: bool) -> Result<(), Invalid> {
        let mut options = fs::OpenOptions::new();
        options.write(true).create_new(true).mode(if private { 0o600 } else { 0o644 });
        self.make(path, |path| options.open(path)?.write_all(bytes))
    }

    pub fn has(&self, path: &str) -> bool {
        self.contents().join(path).exists()
    }

    /// Takes over a file of the folder as it is now.
    pub fn keep(&self, path: &str) -> Result<(), Invalid> {
        let old = self.target.join(path);
        self.make(path, |new| fs::hard_link(&old, new).or_else(|_| fs::copy(&old, new).map(drop)))
    }

    fn make(&self, path: &str, make: impl Fn(&Path) -> io::Result<()>) -> Result<(), Invalid> {
        let staged = self.contents().join(path);
        let made = make(&staged).or_else(|error| match (error.kind(), staged.parent()) {
            (ErrorKind::NotFound, Some(parent)) => fs::create_dir_all(parent).and_then(|()| make(&staged)),
            _ => Err(error),
        });
        made.map_err(|error| cannot("write", &self.target.join(path), &error))
    }

    /// `written` are the files that the run before wrote. Nothing else is removed.
    pub fn commit(self, written: &BTreeSet<String>) -> Result<(), Invalid> {
        let failed = |error| cannot("replace", &self.target, &error);
        if !self.target.exists() {
            let above = self.target.parent().map_or(Ok(()), fs::create_dir_all);
            return above.and_then(|()| fs::rename(self.contents(), &self.target)).map_err(failed);
        }
        let is_in_use = std::env::current_dir().is_ok_and(|here| here.starts_with(&self.target));
        let is_ours = |path: &String| written.contains(path);
        if !is_in_use && leaves(&self.target).is_ok_and(|found| found.iter().all(is_ours)) && self.exchange().is_ok() {
            return Ok(());
        }
        let mut new = leaves(&self.contents()).map_err(failed)?;
        new.sort_by_key(|path| path == self.layout.marker);
        new.iter().try_for_each(|path| self.check_way(path, written))?;
        self.replace_each(&new, written).map_err(failed)
    }

    /// What was replaced ends up in the stage, and goes with it.
    fn exchange(&self) -> io::Result<()> {
        fs::set_permissions(self.contents(), fs::metadata(&self.target)?.permissions())?;
        Ok(renameat_with(CWD, self.contents(), CWD, &self.target, RenameFlags::EXCHANGE)?)
    }

    /// The first of the folders above `path` that is something else, such as a link that would lead elsewhere.
    fn obstacle<'p>(&self, path: &'p str) -> Option<&'p str> {
        folders_above(path)
            .find(|folder| self.target.join(folder).symlink_metadata().is_ok_and(|found| !found.is_dir()))
    }

    fn check_way(&self, path: &str, written: &BTreeSet<String>) -> Result<(), Invalid> {
        let place = self.target.join(path);
        let holds_others = || {
            let is_folder = place.symlink_metadata().is_ok_and(|found| found.is_dir());
            is_folder && leaves(&place).is_ok_and(|all| all.iter().any(|it| !written.contains(&format!("{path}/{it}"))))
        };
        let other = self.obstacle(path).filter(|folder| !written.contains(*folder));
        match other.or_else(|| holds_others().then_some(path)) {
            None => Ok(()),
            Some(other) => Err(Invalid::new(
                format!("{} is in the way, and swc-gen did not write it", self.target.join(other).display()),
                "move it, or choose another folder",
            )),
        }
    }

    /// Each file is replaced whole, and the marker last.
    fn replace_each(&self, new: &[String], written: &BTreeSet<String>) -> io::Result<()> {
        let staying: BTreeSet<&String> = new.iter().collect();
        for path in written.iter().filter(|path| !staying.contains(path) && self.obstacle(path).is_none()) {
            match fs::remove_file(self.target.join(path)) {
                Err(error) if ![ErrorKind::NotFound, ErrorKind::IsADirectory].contains(&error.kind()) => {
                    return Err(error);
                }
                _ => {}
            }
            for folder in folders_above(path).rev() {
                // It stays if anything is left in it.
                fs::remove_dir(self.target.join(folder)).ok();
            }
        }
        for path in new {
            let (from, to) = (self.contents().join(path), self.target.join(path));
            let folder = to.parent().unwrap_or(&self.target);
            fs::create_dir_all(folder)?;
            if to.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                fs::remove_dir(&to)?;
            }
            match fs::rename(&from, &to) {
                // As into a bind mount.
                Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                    let copy = tempfile::Builder::new().prefix(STAGE_PREFIX).tempfile_in(folder)?;
                    fs::copy(&from, copy.path())?;
                    copy.persist(&to)?;
                }
                other => other?,
            }
        }
        Ok(())
    }
}

/// The files, links and empty folders below a folder, by their paths from it. No link is followed.
pub fn leaves(folder: &Path) -> io::Result<Vec<String>> {
    let mut found = Vec::new();
    let mut open = vec![PathBuf::new()];
    while let Some(above) = open.pop() {
        let mut entries = fs::read_dir(folder.join(&above))?.peekable();
        if entries.peek().is_none() && above != Path::new("") {
            found.push(above.to_string_lossy().into_owned());
        }
        for entry in entries {
            let entry = entry?;
            let path = above.join(entry.file_name());
            if entry.file_type()?.is_dir() { open.push(path) } else { found.push(path.to_string_lossy().into_owned()) }
        }
    }
    Ok(found)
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
