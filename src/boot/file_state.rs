//! What lies at a path, in a form that can be remembered and compared.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::Digest;

use super::fault::{Doing, Result, unless_absent};
use super::root::Root;
use crate::bundle::{Mode, Sha256};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileState {
    Absent,
    File { sha256: Sha256, mode: Mode, uid: u32, gid: Option<u32> },
    Folder { mode: Mode, uid: u32, gid: u32 },
    Link(String),
    Special,
}

pub fn hash_file(place: &Path) -> Result<Sha256> {
    let mut hasher = sha2::Sha256::new();
    File::open(place).and_then(|mut file| io::copy(&mut file, &mut hasher)).doing("read", place.display())?;
    Ok(Sha256(hasher.finalize().into()))
}

impl FileState {
    /// What `path` itself is.
    pub fn at(root: &Root, path: &str) -> Result<Self> {
        Self::of(&root.locate(path)?)
    }

    /// What `path` leads to.
    pub fn through(root: &Root, path: &str) -> Result<Self> {
        Self::of(&root.follow(path)?)
    }

    fn of(place: &Path) -> Result<Self> {
        let Some(found) = unless_absent(fs::symlink_metadata(place)).doing("inspect", place.display())? else {
            return Ok(Self::Absent);
        };
        let mode = Mode::from_bits(found.mode());
        let uid = found.uid();
        let gid = found.gid();
        Ok(if found.is_file() {
            Self::File { sha256: hash_file(place)?, mode, uid, gid: Some(gid) }
        } else if found.is_dir() {
            Self::Folder { mode, uid, gid }
        } else if found.is_symlink() {
            Self::Link(fs::read_link(place).doing("read", place.display())?.to_string_lossy().into_owned())
        } else {
            Self::Special
        })
    }

    /// How `path` differs from this state, if it does.
    pub fn difference(&self, root: &Root, path: &str) -> Result<Option<String>> {
        // A carrier writes a file through a link that it finds, and a folder may be one of the root's own links.
        let follows = matches!(self, Self::File { .. } | Self::Folder { .. });
        let found = if follows { Self::through(root, path)? } else { Self::at(root, path)? };
        Ok(Some(match (self, &found) {
            (Self::File { sha256: wanted, .. }, Self::File { sha256, .. }) if wanted != sha256 => {
                "content changed".into()
            }
            (Self::File { mode: wanted, .. }, Self::File { mode, .. })
            | (Self::Folder { mode: wanted, .. }, Self::Folder { mode, .. })
                if wanted != mode =>
            {
                format!("mode is {mode}, not {wanted}")
            }
            (Self::File { uid: wanted, gid: None, .. }, Self::File { uid, .. }) if wanted == uid => return Ok(None),
            _ if *self == found => return Ok(None),
            (Self::File { .. }, Self::File { .. }) | (Self::Folder { .. }, Self::Folder { .. }) => {
                "owner changed".into()
            }
            (Self::Link(wanted), Self::Link(target)) => format!("link leads to {target}, not {wanted}"),
            (_, Self::Absent) => "missing".into(),
            _ => format!("is {}, not {}", found.kind(), self.kind()),
        }))
    }

    pub fn holds(&self, root: &Root, path: &str) -> bool {
        matches!(self.difference(root, path), Ok(None))
    }

    fn kind(&self) -> String {
        match self {
            Self::Absent => "absent".into(),
            Self::File { .. } => "a file".into(),
            Self::Folder { .. } => "a folder".into(),
            Self::Link(target) => format!("a link to {target}"),
            Self::Special => "a special file".into(),
        }
    }
}
