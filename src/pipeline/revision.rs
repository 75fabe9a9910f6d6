//! A manifest's files as a git commit has them. Nothing is checked out.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::bundle::Invalid;
use crate::resolve::lock::Lock;
use crate::source::FileStore;
use crate::source::privacy::{real_path, repository_of};

const MOST_LINKS: usize = 40;

pub struct Revision {
    root: PathBuf,
    /// By real path.
    objects: HashMap<PathBuf, Object>,
    lock_file: PathBuf,
    untracked: Mutex<BTreeSet<PathBuf>>,
}

struct Object {
    id: String,
    is_link: bool,
}

/// Its output, or its complaint.
pub(super) fn git<S: AsRef<OsStr>>(folder: &Path, arguments: impl IntoIterator<Item = S>) -> io::Result<Vec<u8>> {
    let mut command = Command::new("git");
    // A hook has these set, perhaps as relative paths.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let ran = command.arg("-C").arg(folder).args(arguments).stdin(Stdio::null()).output()?;
    let complaint = || io::Error::other(String::from_utf8_lossy(&ran.stderr).trim().to_owned());
    if ran.status.success() { Ok(ran.stdout) } else { Err(complaint()) }
}

impl Revision {
    pub fn open(name: &str, manifest: &Path) -> Result<Self, Invalid> {
        let folder = real_path(&manifest.with_file_name("."));
        let root = repository_of(&folder).ok_or_else(|| {
            Invalid::new(
                format!("{} is in no git repository", manifest.display()),
                "name two manifests, without `--base`",
            )
        })?;
        let listing = git(root, ["ls-tree", "-rz", "--end-of-options", name]).map_err(|error| {
            let fix = "name a commit, branch or tag that this clone has; a shallow clone needs `git fetch` first";
            Invalid::new(format!("git cannot read the revision `{name}`: {error}"), fix)
        })?;
        let object = |line: &[u8]| {
            let (head, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let [mode, "blob", id] = std::str::from_utf8(head).ok()?.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((root.join(OsStr::from_bytes(&path[1..])), Object { id: id.into(), is_link: mode == "120000" }))
        };
        Ok(Self {
            root: root.into(),
            objects: listing.split(|byte| *byte == 0).filter_map(object).collect(),
            lock_file: folder.join(Lock::path_beside(manifest).file_name().unwrap_or_default()),
            untracked: Mutex::default(),
        })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.objects.contains_key(&self.locate(path))
    }

    /// The files that were asked for, and that the commit lacks.
    pub fn untracked(&self) -> BTreeSet<PathBuf> {
        self.untracked.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Inside the repository the commit's links count, and outside it the disk's.
    fn link_at(&self, path: &Path) -> Option<PathBuf> {
        match self.objects.get(path) {
            Some(object) if object.is_link => {
                Some(OsString::from_vec(git(&self.root, ["cat-file", "blob", &object.id]).ok()?).into())
            }
            _ if path.starts_with(&self.root) => None,
            _ => path.read_link().ok(),
        }
    }

    fn follow(&self, mut real: PathBuf, path: &Path, links: &mut usize) -> PathBuf {
        for part in path.components() {
            if part == Component::ParentDir {
                real.pop();
            } else if part != Component::CurDir {
                real.push(part);
            }
            if let Some(target) = self.link_at(&real).filter(|_| *links < MOST_LINKS) {
                *links += 1;
                real.pop();
                real = self.follow(real, &target, links);
            }
        }
        real
    }
}

impl FileStore for Revision {
    fn locate(&self, path: &Path) -> PathBuf {
        let place = self.follow(real_path(Path::new(".")), path, &mut 0);
        if self.objects.contains_key(&place) || place == self.lock_file { place } else { real_path(&place) }
    }

    fn read(&self, real: &Path) -> Option<io::Result<Vec<u8>>> {
        let Some(object) = self.objects.get(real) else {
            if real == self.lock_file {
                return Some(Err(io::ErrorKind::NotFound.into()));
            }
            self.untracked.lock().unwrap_or_else(PoisonError::into_inner).insert(real.into());
            return None;
        };
        // As a checkout would have it, with its line ends and filters.
        let mut path = OsString::from("--path=");
        path.push(real.strip_prefix(&self.root).ok()?);
        Some(git(&self.root, ["cat-file".as_ref(), "--filters".as_ref(), &*path, object.id.as_ref()]))
    }
}
