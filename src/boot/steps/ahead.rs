//! Downloads that run beside the one whose turn it is.
//!
//! Each goes to a file with no name, so a kill leaves nothing, and the node still changes only in the plan's order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Seek;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::fetch::Transfer;
use crate::boot::fault::{BootError, Doing, Result};
use crate::boot::paths::PREFETCHED_DIR;
use crate::boot::root::Root;
use crate::boot::write;
use crate::bundle::{Mode, Sha256};

pub const MOST_AT_ONCE: usize = 5;
/// One download may take this part of the disk's free space. A larger one waits for its turn.
const SHARE_OF_DISK: u64 = 20;

#[derive(Default)]
pub struct Ahead {
    running: BTreeMap<Sha256, JoinHandle<Result<File>>>,
    /// The threads stop when this is dropped.
    wanted: Arc<()>,
}

impl Ahead {
    pub fn start(&mut self, root: &Root, mut transfer: Transfer) -> Result<()> {
        let hash = transfer.pin.sha256;
        if self.running.contains_key(&hash) {
            return Ok(());
        }
        let path = format!("{PREFETCHED_DIR}/ahead");
        write::make_folder(root, PREFETCHED_DIR, Mode::PRIVATE_DIRECTORY.into())?;
        let made = File::create_new(root.locate(&path)?);
        root.remove(&path)?;
        let mut file = made.doing("write", &path)?;
        let disk = rustix::fs::fstatvfs(&file).doing("inspect", &path)?;
        transfer.limit = transfer.limit.min(disk.f_bavail.saturating_mul(disk.f_frsize) / SHARE_OF_DISK);
        let wanted = Arc::downgrade(&self.wanted);
        let go_on = move || wanted.upgrade().map(drop).ok_or_else(|| BootError::passing("no longer wanted", ""));
        let work = move || {
            transfer.run(&mut file, &path, &go_on)?;
            file.rewind().doing("read", &path).map(|()| file)
        };
        self.running.insert(hash, thread::Builder::new().spawn(work).doing("start", "a download")?);
        Ok(())
    }

    /// Waits for the download with this hash, if one was started. After a fault it is fetched anew, and tells its own.
    pub fn take(&mut self, hash: Sha256) -> Result<Option<File>> {
        match self.running.remove(&hash).map(JoinHandle::join) {
            Some(Ok(Ok(file))) => Ok(Some(file)),
            Some(Ok(Err(fault))) if fault.retry_after.is_some() => Err(fault),
            _ => Ok(None),
        }
    }
}
