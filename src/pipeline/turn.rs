//! Runs that write in the same place take turns.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::bundle::Invalid;
use crate::source::privacy::real_path;

const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);
/// A shorter wait is not worth a word.
const SILENT_WAIT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(10);

/// It locks folders, so it leaves no file behind, and it ends with the process.
pub struct Turn(#[expect(dead_code, reason = "they are held for their locks")] Vec<File>);

impl Turn {
    /// Waits until no other run writes beside these paths. `waiting` is told of a folder that takes a while.
    pub fn beside(paths: &[&Path], waiting: impl Fn(&Path)) -> Result<Self, Invalid> {
        loop {
            let folders = holders(paths);
            let held = folders.values().filter_map(|folder| lock(folder, &waiting).transpose());
            let held = held.collect::<Result<_, _>>()?;
            // The run before may have made a nearer folder.
            if holders(paths) == folders {
                return Ok(Self(held));
            }
        }
    }
}

/// The nearest folder that exists above each path. Every run locks them in this order, so none waits for its waiter.
fn holders(paths: &[&Path]) -> BTreeMap<(u64, u64), PathBuf> {
    let holder = |path: &&Path| {
        real_path(path).ancestors().skip(1).find_map(|folder| {
            let found = folder.metadata().ok().filter(std::fs::Metadata::is_dir)?;
            Some(((found.dev(), found.ino()), folder.to_owned()))
        })
    };
    paths.iter().filter_map(holder).collect()
}

/// `None` where the folder cannot be locked at all, as on NFS.
fn lock(folder: &Path, waiting: impl Fn(&Path)) -> Result<Option<File>, Invalid> {
    let Ok(file) = File::open(folder) else { return Ok(None) };
    let start = Instant::now();
    let mut has_told = false;
    while start.elapsed() < LONGEST_WAIT {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(_)) => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
        }
        if !has_told && start.elapsed() > SILENT_WAIT {
            has_told = true;
            waiting(folder);
        }
    }
    let cause = format!("another program has held a lock on {} for 30 minutes", folder.display());
    Err(Invalid::new(cause, "end the other run of swc-gen, or whatever else locks that folder"))
}
