//! The secrets folder on disk: one secret to a file, and a marker that names the cluster.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::bundle::Invalid;
use crate::manifest::Name;
use crate::resolve::Project;

/// Beside the manifest. It holds a folder for each cluster.
pub const DEFAULT_FOLDER: &str = "secrets";

/// No secret's name starts with a dot.
const MARKER: &str = ".swc-secrets.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
    cluster: String,
}

pub struct Folder {
    pub path: PathBuf,
    pub cluster: String,
}

impl Folder {
    /// `chosen`, or else `secrets/CLUSTER` beside the manifest. It need not exist.
    pub fn of(project: &Project, chosen: Option<&Path>) -> Result<Self, Invalid> {
        let cluster = project.cluster.name().to_string();
        let path = match chosen {
            Some(holder) if holder.join(&cluster).is_dir() => holder.join(&cluster),
            Some(chosen) => chosen.to_owned(),
            None => project.path.with_file_name(DEFAULT_FOLDER).join(&cluster),
        };
        let folder = Self { path, cluster };
        folder.check_marker()?;
        Ok(folder)
    }

    fn check_marker(&self) -> Result<(), Invalid> {
        let path = self.path.join(MARKER);
        let marker: Marker = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map_err(|_| Invalid::new(format!("{} is damaged", path.display()), "restore it, or remove it"))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(unusable("read", &path, &error)),
        };
        let folder = self.path.display();
        if marker.format != FORMAT {
            let cause =
                format!("the secrets in {folder} have format {}, and this program reads {FORMAT}", marker.format);
            return Err(Invalid::new(cause, "upgrade swc-gen"));
        }
        if marker.cluster != self.cluster {
            let cause =
                format!("the secrets in {folder} belong to the cluster {:?}, not {:?}", marker.cluster, self.cluster);
            return Err(Invalid::new(cause, "give each cluster a folder of its own"));
        }
        Ok(())
    }

    /// Every file whose name can be a secret's.
    pub fn read(&self) -> Result<BTreeMap<String, Arc<[u8]>>, Invalid> {
        let entries = match fs::read_dir(&self.path).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|error| unusable("read", &self.path, &error))?,
        };
        let mut files = BTreeMap::new();
        for entry in entries {
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.parse::<Name>().is_ok() && path.is_file() {
                files.insert(name, fs::read(&path).map_err(|error| unusable("read", &path, &error))?.into());
            }
        }
        Ok(files)
    }

    /// Makes the folder private and hidden from git. No other `swc-gen` writes to it until the result is dropped.
    pub fn claim(&self) -> Result<File, Invalid> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
            let handle = File::open(&self.path)?;
            handle.lock()?;
            Ok(handle)
        };
        let handle = open().map_err(|error| unusable("write", &self.path, &error))?;
        self.check_marker()?;
        if self.path.join(".git").exists() || self.holds_a_manifest() {
            let cause =
                format!("{} holds other things than secrets, and would be hidden from git", self.path.display());
            return Err(Invalid::new(cause, "name a folder of its own with `--secrets`"));
        }
        let private = fs::Permissions::from_mode(0o700);
        handle.set_permissions(private).map_err(|error| unusable("write", &self.path, &error))?;
        let marker = serde_json::json!(Marker { format: FORMAT, cluster: self.cluster.clone() });
        for (name, text) in [(".gitignore", "*\n".to_owned()), (MARKER, format!("{marker}\n"))] {
            if !self.path.join(name).exists() {
                self.create(name, &text)?;
            }
        }
        Ok(handle)
    }

    fn holds_a_manifest(&self) -> bool {
        let is_manifest = |bytes: &Arc<[u8]>| bytes.windows(6).any(|word| word == b"swc/v1");
        !self.path.join(MARKER).exists() && self.read().is_ok_and(|files| files.values().any(is_manifest))
    }

    /// Writes a new file of mode 0600, whole or not at all. One that exists is never replaced.
    pub fn create(&self, name: &str, text: &str) -> Result<(), Invalid> {
        let path = self.path.join(name);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| unusable("write", &path, &error))
    }

    /// Makes the new files outlast a power cut, which must come before the lock file records them.
    pub fn sync(&self) -> Result<(), Invalid> {
        File::open(&self.path)
            .and_then(|folder| folder.sync_all())
            .map_err(|error| unusable("write", &self.path, &error))
    }
}

fn unusable(verb: &str, path: &Path, error: &io::Error) -> Invalid {
    Invalid::new(format!("cannot {verb} {}: {error}", path.display()), "check the path and its permissions")
}
