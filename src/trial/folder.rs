//! Where a trial keeps its disks and logs.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::bundle::Invalid;

pub const NO_ROOM: &str = "make room there, or choose another place with TMPDIR or `--keep`";
/// Disks grow large, and /tmp is often held in memory.
const USUAL_PLACE: &str = "/var/tmp";

/// Only its owner can read it, since disks and seeds hold secrets.
pub enum Folder {
    Temporary(TempDir),
    Kept(PathBuf),
}

impl Folder {
    pub fn temporary() -> Result<Self, Invalid> {
        let make = |place: &Path| {
            tempfile::Builder::new().prefix("swc-try.").permissions(Permissions::from_mode(0o700)).tempdir_in(place)
        };
        let place = std::env::temp_dir();
        let usual = std::env::var_os("TMPDIR").is_none().then(|| make(Path::new(USUAL_PLACE)).ok()).flatten();
        usual.map_or_else(|| make(&place), Ok).map(Self::Temporary).map_err(|error| unwritable(&place, &error))
    }

    /// Refuses a folder that holds anything, and makes nothing.
    pub fn check_empty(path: &Path) -> Result<(), Invalid> {
        match fs::read_dir(path).map(|mut entries| entries.next()) {
            Ok(Some(_)) => {
                Err(Invalid::new(format!("{} is not empty", path.display()), "give `--keep` a new or empty folder"))
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(path, &error)),
            _ => Ok(()),
        }
    }

    pub fn kept(path: &Path) -> Result<Self, Invalid> {
        make_private(path)?;
        write(&path.join(".gitignore"), b"*\n")?;
        Ok(Self::Kept(path.to_owned()))
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Temporary(folder) => folder.path(),
            Self::Kept(path) => path,
        }
    }
}

pub fn make_private(path: &Path) -> Result<(), Invalid> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| unwritable(path, &error))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Invalid> {
    fs::write(path, bytes).map_err(|error| unwritable(path, &error))
}

pub fn unwritable(path: &Path, error: &io::Error) -> Invalid {
    Invalid::new(format!("cannot write in {}: {error}", path.display()), NO_ROOM)
}
