//! What a node's disk has that its image lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Node;
use crate::files::{read_bytes, sha256};

/// Starts of the paths that Debian, cloud-init, Ignition and the lab write for themselves on any boot.
const HOUSEKEEPING: &[&str] = &[
    "/dev/",
    "/etc/.",
    "/etc/cloud/",
    "/etc/machine-id",
    "/etc/ssh/ssh_host_",
    "/etc/systemd/system/sysinit.target.wants/nftables.service",
    "/run/",
    "/tmp/",
    "/var/.updated",
    "/var/cache/",
    "/var/lib/cloud/",
    "/var/lib/dbus/",
    "/var/lib/systemd/",
    "/var/log/",
    "/var/tmp/",
];

/// One path on a disk. An owner is a user ID and a group ID.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File { mode: u32, owner: (u32, u32), sha256: String },
    Directory { mode: u32, owner: (u32, u32) },
    Link { target: String },
    Removed,
}

impl Entry {
    fn read(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        let (mode, owner) = (metadata.mode() & 0o7777, (metadata.uid(), metadata.gid()));
        Some(match metadata.file_type() {
            kind if kind.is_dir() => Self::Directory { mode, owner },
            kind if kind.is_file() => Self::File { mode, owner, sha256: sha256(read_bytes(path)) },
            kind if kind.is_symlink() => Self::Link { target: fs::read_link(path).ok()?.display().to_string() },
            // overlayfs marks a removal with a device file.
            _ => Self::Removed,
        })
    }
}

/// Entries by absolute path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes(pub BTreeMap<String, Entry>);

impl Changes {
    /// Leaves out each path that starts with one of `prefixes`. A prefix that ends in `/` also covers that folder.
    pub fn without(mut self, prefixes: &[&str]) -> Self {
        self.0.retain(|path, _| !is_covered(path, prefixes));
        self
    }

    /// One line for each path at which the two differ.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let paths: BTreeSet<&String> = self.0.keys().chain(other.0.keys()).collect();
        let pairs = paths.into_iter().map(|path| (path, self.0.get(path), other.0.get(path)));
        pairs.filter(|(_, a, b)| a != b).map(|(path, a, b)| format!("{path}: {a:?} against {b:?}")).collect()
    }
}

fn is_covered(path: &str, prefixes: &[&str]) -> bool {
    let path = format!("{path}/");
    prefixes.iter().any(|prefix| path.starts_with(prefix))
}

impl Node {
    /// Every file, folder and link that differs from the image, but for what any boot or carrier writes for itself.
    pub fn changes(&self) -> Changes {
        let (upper, mut changes) = (self.folder.join("upper"), Changes::default());
        let mut folders = vec![upper.clone()];
        while let Some(folder) = folders.pop() {
            for file in fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()) {
                let relative = file.strip_prefix(&upper).expect("the walk stays inside");
                let path = format!("/{}", relative.display());
                let Some(entry) = (!is_covered(&path, HOUSEKEEPING)).then(|| Entry::read(&file)).flatten() else {
                    continue;
                };
                if matches!(entry, Entry::Directory { .. }) {
                    folders.push(file.clone());
                }
                if self.image.find(relative).and_then(|original| Entry::read(&original)).as_ref() != Some(&entry) {
                    changes.0.insert(path, entry);
                }
            }
        }
        changes
    }
}
