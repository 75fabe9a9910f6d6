//! The secrets folder on disk: one secret to a file, plain or encrypted, and a marker that names the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::encryption::{self, Identities};
use crate::bundle::Invalid;
use crate::manifest::{AgeRecipient, Name};
use crate::resolve::Project;
use crate::source::privacy::{SECRETS_FOLDER, SECRETS_MARKER as MARKER, real_path};

pub const IGNORE_FILE: &str = ".gitignore";
pub const IGNORE_ALL: &str = "*\n";
const IGNORE_PLAIN: &str = "*\n!*.age\n!.gitignore\n!.swc-secrets.json\n";
pub const ENCRYPTED_ENDING: &str = ".age";
const PLAIN_FORMAT: u32 = 1;
const ENCRYPTED_FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
    cluster: String,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    recipients: BTreeSet<AgeRecipient>,
}

#[derive(Default)]
pub struct Folder {
    pub path: PathBuf,
    pub cluster: String,
    /// The manifest's.
    pub recipients: BTreeSet<AgeRecipient>,
    /// Those to whom the files were last encrypted.
    pub recorded_recipients: BTreeSet<AgeRecipient>,
    /// It is `secrets/CLUSTER`, and so meant for nothing else.
    is_usual: bool,
}

/// A file for git whose last patterns, which win over the others, are these.
pub fn ending_in(text: &str, patterns: &str) -> String {
    if format!("\n{}", text.replace('\r', "")).ends_with(&format!("\n{patterns}")) {
        return text.to_owned();
    }
    let own = if text == IGNORE_ALL { "" } else { text };
    format!("{own}{}{patterns}", if own.is_empty() || own.ends_with('\n') { "" } else { "\n" })
}

impl Folder {
    /// `chosen`, or else `secrets/CLUSTER` beside the manifest. It need not exist.
    pub fn of(project: &Project, chosen: Option<&Path>) -> Result<Self, Invalid> {
        let cluster = project.cluster.name().to_string();
        let usual = project.path.with_file_name(SECRETS_FOLDER).join(&cluster);
        let path = match chosen {
            Some(holder) if holder.join(&cluster).is_dir() => holder.join(&cluster),
            Some(chosen) => chosen.to_owned(),
            None => usual.clone(),
        };
        let written = project.cluster.manifest.encryption.iter().flat_map(|encryption| &encryption.recipients.value);
        let recipients = written.map(|recipient| recipient.value.clone()).collect();
        let is_usual = real_path(&path) == real_path(&usual);
        let mut folder = Self { path, cluster, recipients, is_usual, ..Self::default() };
        folder.read_marker()?;
        Ok(folder)
    }

    /// One that is on no disk.
    pub fn nowhere(cluster: String) -> Self {
        Self { cluster, ..Self::default() }
    }

    fn read_marker(&mut self) -> Result<(), Invalid> {
        let path = self.path.join(MARKER);
        let damaged = |_| Invalid::new(format!("{} is damaged", path.display()), "restore it, or remove it");
        let marker: Marker = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(damaged)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(unusable("read", &path, &error)),
        };
        let folder = self.path.display();
        if marker.format != if marker.recipients.is_empty() { PLAIN_FORMAT } else { ENCRYPTED_FORMAT } {
            let cause =
                format!("the secrets in {folder} have format {}, which this program cannot read", marker.format);
            return Err(Invalid::new(cause, "upgrade swc-gen"));
        }
        if marker.cluster != self.cluster {
            let cause =
                format!("the secrets in {folder} belong to the cluster {:?}, not {:?}", marker.cluster, self.cluster);
            return Err(Invalid::new(cause, "give each cluster a folder of its own"));
        }
        self.recorded_recipients = marker.recipients;
        Ok(())
    }

    pub fn is_encrypted(&self) -> bool {
        !self.recipients.is_empty() || !self.recorded_recipients.is_empty()
    }

    /// Where a secret is kept.
    pub fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}{}", if self.is_encrypted() { ENCRYPTED_ENDING } else { "" }))
    }

    fn entries(&self) -> Result<Vec<String>, Invalid> {
        let entries = match fs::read_dir(&self.path).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|error| unusable("read", &self.path, &error))?,
        };
        let mut names: Vec<_> = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        Ok(names)
    }

    /// Each file that can be a secret's: the secret's name, and whether the file is encrypted.
    pub fn list(&self) -> Result<Vec<(String, bool)>, Invalid> {
        let files = self.entries()?.into_iter().filter(|name| self.path.join(name).is_file());
        let secrets = files.map(|name| match name.strip_suffix(ENCRYPTED_ENDING).filter(|_| self.is_encrypted()) {
            Some(stem) => (stem.to_owned(), true),
            None => (name, false),
        });
        Ok(secrets.filter(|(name, _)| name.parse::<Name>().is_ok()).collect())
    }

    /// The secrets, in the clear. An encrypted one is left closed unless `is_wanted` says so.
    pub fn read(&self, is_wanted: impl Fn(&str) -> bool) -> Result<BTreeMap<String, Arc<[u8]>>, Invalid> {
        let mut listed = self.list()?;
        listed.retain(|(name, is_encrypted)| !is_encrypted || is_wanted(name));
        let has_encrypted = listed.iter().any(|(_, is_encrypted)| *is_encrypted);
        let identities = has_encrypted.then(Identities::from_environment).transpose()?;
        let mut files = BTreeMap::<_, Arc<[u8]>>::new();
        for (name, is_encrypted) in listed {
            let plain = self.path.join(&name);
            let path = if is_encrypted { self.path_of(&name) } else { plain.clone() };
            let mut bytes = fs::read(&path).map_err(|error| unusable("read", &path, &error))?;
            if let Some(identities) = identities.as_ref().filter(|_| is_encrypted) {
                bytes = identities.decrypt(&bytes, &path)?;
            }
            if files.insert(name, bytes.as_slice().into()).is_some_and(|other| *other != bytes) {
                let cause = format!("{0} and {0}{ENCRYPTED_ENDING} hold different values", plain.display());
                return Err(Invalid::new(cause, "remove the one that is out of date, and run `swc-gen secrets`"));
            }
        }
        Ok(files)
    }

    /// Makes the folder private, and hides its plain files from git. `is_secret` tells which names belong there.
    /// No other `swc-gen` writes to it until the result is dropped.
    pub fn claim(&mut self, is_secret: impl Fn(&str) -> bool) -> Result<File, Invalid> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
            File::open(&self.path)
        };
        let handle = open().map_err(|error| unusable("write", &self.path, &error))?;
        // Before the lock, which this run already holds if the folder is the manifest's own.
        self.refuse_others(is_secret)?;
        handle.lock().map_err(|error| unusable("write", &self.path, &error))?;
        self.read_marker()?;
        if self.recipients.is_empty() && self.is_encrypted() {
            let cause = format!("{} is encrypted, and the manifest names no recipient", self.path.display());
            let fix = format!(
                "restore `encryption`; or decrypt each file with `age -d`, and remove the .age files and {MARKER}"
            );
            return Err(Invalid::new(cause, fix));
        }
        let private = fs::Permissions::from_mode(0o700);
        handle.set_permissions(private).map_err(|error| unusable("write", &self.path, &error))?;
        let ignore = self.path.join(IGNORE_FILE);
        // git does not read one that is a link.
        let before = if ignore.is_symlink() { String::new() } else { fs::read_to_string(&ignore).unwrap_or_default() };
        let after = ending_in(&before, if self.is_encrypted() { IGNORE_PLAIN } else { IGNORE_ALL });
        if after != before {
            self.write_whole(&ignore, after.as_bytes(), true)?;
        }
        if !self.path.join(MARKER).exists() {
            self.write_marker(&self.recorded_recipients)?;
        }
        Ok(handle)
    }

    fn refuse_others(&self, is_secret: impl Fn(&str) -> bool) -> Result<(), Invalid> {
        let is_taken = self.is_usual || self.path.join(MARKER).exists();
        let is_other = |name: &String| {
            let is_known =
                is_secret(name.trim_end_matches(ENCRYPTED_ENDING)) || [IGNORE_FILE, ".gitkeep"].contains(&&**name);
            // A mounted volume has these.
            let is_of_volume = name.starts_with("..") || name == "lost+found";
            name == ".git" || !is_taken && !is_known && !is_of_volume
        };
        let Some(other) = self.entries()?.into_iter().find(is_other) else { return Ok(()) };
        let cause = format!(
            "{} holds other things than secrets, such as {other:?}, and would be hidden from git",
            self.path.display()
        );
        Err(Invalid::new(cause, "name a folder of its own with `--secrets`"))
    }

    /// Says that every encrypted file is for these recipients.
    pub fn write_marker(&self, recipients: &BTreeSet<AgeRecipient>) -> Result<(), Invalid> {
        let format = if recipients.is_empty() { PLAIN_FORMAT } else { ENCRYPTED_FORMAT };
        let marker =
            serde_json::json!(Marker { format, cluster: self.cluster.clone(), recipients: recipients.clone() });
        self.write_whole(&self.path.join(MARKER), format!("{marker}\n").as_bytes(), true)
    }

    /// Writes a new secret. One that exists is never replaced.
    pub fn create(&self, name: &str, bytes: &[u8]) -> Result<(), Invalid> {
        self.write(name, bytes, false)
    }

    /// Writes a secret in place of the one of that name, in either form.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> Result<(), Invalid> {
        self.write(name, bytes, true)?;
        let plain = self.path.join(name);
        if self.is_encrypted() && plain.exists() {
            self.sync()?;
            fs::remove_file(&plain).map_err(|error| unusable("remove", &plain, &error))?;
        }
        Ok(())
    }

    fn write(&self, name: &str, bytes: &[u8], replaces: bool) -> Result<(), Invalid> {
        let path = self.path_of(name);
        if !self.is_encrypted() {
            return self.write_whole(&path, bytes, replaces);
        }
        let encrypted =
            encryption::encrypt(bytes, &self.recipients).map_err(|error| unusable("write", &path, &error))?;
        self.write_whole(&path, &encrypted, replaces)
    }

    /// With mode 0600, whole or not at all.
    fn write_whole(&self, path: &Path, bytes: &[u8], replaces: bool) -> Result<(), Invalid> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            if replaces { file.persist(path) } else { file.persist_noclobber(path) }.map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| unusable("write", path, &error))
    }

    /// Makes the new files outlast a power cut, which must come before the lock file records them.
    pub fn sync(&self) -> Result<(), Invalid> {
        File::open(&self.path)
            .and_then(|folder| folder.sync_all())
            .map_err(|error| unusable("write", &self.path, &error))
    }
}

/// Whether a file of an encrypted folder is one to commit.
pub fn is_for_git(name: &str) -> bool {
    name.ends_with(ENCRYPTED_ENDING) || [IGNORE_FILE, MARKER].contains(&name)
}

fn unusable(verb: &str, path: &Path, error: &io::Error) -> Invalid {
    Invalid::new(format!("cannot {verb} {}: {error}", path.display()), "check the path and its permissions")
}
