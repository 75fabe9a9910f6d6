//! What the executor remembers under `/var/lib/swc`: which bundle it accepted, and what each task has done.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::fault::{BootError, Doing, Fault, Result};
use super::file_state::FileState;
use super::paths::{JOURNAL_DIR, LOCK_DIR};
use super::root::Root;
use super::write;
use crate::bundle::{AbsPath, FIRST_FORMAT, Mode, RECEIVED_PATH, Sha256};

/// The newest format of the records here.
const FORMAT: u32 = 1;

/// What is stored here. A node may go back to the executor of its image, so a record claims no newer format than it
/// needs. Each `format` takes its record apart exhaustively, so that a new field must say which one that is.
pub trait Record: Serialize {
    fn format(&self) -> u32;
}

impl Record for Received {
    fn format(&self) -> u32 {
        let Self { plan: _, secrets: _, generation: _, first_archive: _ } = self;
        FIRST_FORMAT
    }
}

impl Record for Journal {
    fn format(&self) -> u32 {
        let Self { complete: _, current: _, fault, stopped: _, steps } = self;
        steps.values().map(Record::format).chain(fault.iter().map(Record::format)).fold(FIRST_FORMAT, u32::max)
    }
}

impl Record for StepRecord {
    fn format(&self) -> u32 {
        let Self { done, is_once: _, attempt, left } = self;
        let (None | Some(Done { generation: _, fingerprint: _, milliseconds: _ })) = done;
        let (None | Some(Attempt { since: _, uuid: _ })) = attempt;
        left.values().map(Record::format).fold(FIRST_FORMAT, u32::max)
    }
}

impl Record for BootError {
    fn format(&self) -> u32 {
        let Fault { cause: _, help: _, is_final: _, retry_after: _, is_local: _ } = &**self;
        FIRST_FORMAT
    }
}

impl Record for FileState {
    fn format(&self) -> u32 {
        match self {
            Self::Absent
            | Self::File { sha256: _, mode: _, uid: _, gid: _ }
            | Self::Folder { mode: _, uid: _, gid: _ }
            | Self::Link(_)
            | Self::Special => FIRST_FORMAT,
        }
    }
}

#[derive(Serialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

/// Reads JSON that has a `format`, so that a newer one is refused by name and not for some unknown key.
pub fn read_versioned<T: DeserializeOwned>(bytes: &[u8], what: &str, newest: u32, help: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Head {
        format: u64,
    }
    let damaged = |error| BootError::lasting(format!("{what} is damaged: {error}"), help);
    let Head { format } = serde_json::from_slice(bytes).map_err(damaged)?;
    if format > newest.into() {
        let cause = format!("{what} has format {format}, and this swc-boot reads formats up to {newest}");
        return Err(BootError::lasting(cause, "install a newer swc-boot: the one that came with swc-gen will do"));
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

/// A damaged record is never taken for an empty one, which would repeat joins and users' commands.
pub fn load<T: DeserializeOwned>(root: &Root, path: &str) -> Result<Option<T>> {
    let help = "restore it from a backup, or remove it to have all that it records done again";
    root.read(path)?.map(|bytes| read_versioned(&bytes, path, FORMAT, help)).transpose()
}

/// Records hold hashes of secrets and the output of commands, so only root reads them.
pub fn store<T: Record>(root: &Root, path: &str, content: &T) -> Result<()> {
    let bytes = serde_json::to_vec_pretty(&Versioned { format: content.format(), content }).doing("write", path)?;
    write::write_record(root, path, Mode::SECRET, &bytes)
}

/// The bundle that the node has accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Received {
    pub plan: Sha256,
    /// The hashes that the plan leaves out.
    pub secrets: BTreeMap<AbsPath, Sha256>,
    /// 1 for the first bundle, and one more for each update.
    pub generation: u32,
    /// The archive that the node was first given, which a stub names again at each boot.
    pub first_archive: Option<Sha256>,
}

impl Received {
    pub fn load(root: &Root) -> Result<Option<Self>> {
        load(root, RECEIVED_PATH)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    /// The generation for which every step is done.
    pub complete: Option<u32>,
    /// The step that has begun and not ended.
    pub current: Option<String>,
    pub fault: Option<BootError>,
    /// The run that met `fault` has ended.
    pub stopped: bool,
    pub steps: BTreeMap<String, StepRecord>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepRecord {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub done: Option<Done>,
    /// The step never repeats.
    #[serde(default, rename = "once")]
    pub is_once: bool,
    /// Set from just before something that cannot be undone until the step is done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
    /// What the step left at each path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left: BTreeMap<String, FileState>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Done {
    /// The last generation that this result is known to serve.
    pub generation: u32,
    pub fingerprint: Sha256,
    pub milliseconds: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// When the first attempt began, in milliseconds since 1970.
    pub since: u64,
    /// The UUID of a filesystem that is being made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
}

impl Journal {
    pub fn path(task: &str) -> String {
        format!("{JOURNAL_DIR}/{task}.json")
    }

    pub fn load(root: &Root, task: &str) -> Result<Self> {
        load(root, &Self::path(task)).map(Option::unwrap_or_default)
    }

    pub fn done(&self, step: &str) -> Option<&Done> {
        self.steps.get(step)?.done.as_ref()
    }
}

/// Held until it is dropped or the process ends, however it ends.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// For accepting a bundle.
    pub const BUNDLE: &str = "bundle";
    /// For editing a file that two tasks may share.
    pub const EDIT: &str = "edit";

    pub fn of_task(task: &str) -> String {
        format!("task-{task}")
    }

    pub fn take(root: &Root, name: &str) -> Result<Self> {
        let folder = root.follow(LOCK_DIR)?;
        std::fs::create_dir_all(&folder).doing("make the folder", LOCK_DIR)?;
        let file = OpenOptions::new().append(true).create(true).mode(Mode::SECRET.bits()).open(folder.join(name));
        let file = file.doing("open the lock", name)?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _file: file }),
            Err(TryLockError::Error(error)) => Err(error).doing("take the lock", name),
            Err(TryLockError::WouldBlock) => {
                let cause = format!("another swc-boot is running, and holds {LOCK_DIR}/{name}");
                Err(BootError::not_yet(cause, "`swc-boot status` shows what it is doing"))
            }
        }
    }

    pub fn is_held(root: &Root, name: &str) -> bool {
        let file = root.follow(LOCK_DIR).ok().and_then(|folder| File::open(folder.join(name)).ok());
        file.is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
