//! The lock file: what must stay stable and is not secret.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::bundle::{Invalid, Sha256};
use crate::diagnostic::{Report, Spanned};
use crate::manifest::HostName;
use crate::source::Sources;

crate::diagnostic::codes! {
    LOCK_INVALID = Fatal "lock-invalid",
        "The lock file cannot be read, has a newer format or belongs to another cluster. It is never replaced, since \
         pod ranges would move and a second CA could be made.";
}

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Lock {
    format: u32,
    cluster: String,
    /// By node name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_ranges: BTreeMap<String, Vec<IpNet>>,
    /// Ranges of removed nodes, oldest first. They are reused last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub freed_ranges: Vec<IpNet>,
    /// By URL.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hashes: BTreeMap<String, Sha256>,
    /// The public halves of the cluster's secrets, and the fingerprint of each secret, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub public: BTreeMap<String, String>,
    #[serde(skip)]
    path: PathBuf,
    /// What the file held. `None` when it could not be read.
    #[serde(skip)]
    stored: Option<Box<Lock>>,
}

impl Lock {
    /// Reads the file that has the manifest's name and ends in `.lock`. A missing one is empty.
    pub fn load(sources: &Sources, cluster: &Spanned<HostName>, report: &mut Report) -> Self {
        let path = Self::path_beside(&sources.request.manifest);
        let empty = Self { format: FORMAT, cluster: cluster.to_string(), ..Self::default() };
        match Self::read(sources, &path, cluster) {
            Ok(found) => {
                let stored = found.unwrap_or(empty);
                Self { path, stored: Some(stored.clone().into()), ..stored }
            }
            Err(Invalid { cause, fix }) => {
                report.add(LOCK_INVALID, cluster.span, format!("the lock file {} {cause}", path.display()), fix);
                Self { path, ..empty }
            }
        }
    }

    pub fn path_beside(manifest: &Path) -> PathBuf {
        manifest.with_extension("lock")
    }

    fn read(sources: &Sources, path: &Path, cluster: &str) -> Result<Option<Self>, Invalid> {
        #[derive(Deserialize)]
        struct Heading {
            format: u32,
        }

        let (bytes, is_private) = match sources.side_file(path) {
            Ok(found) => found,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(Invalid::new(format!("cannot be read: {error}"), "make it a readable file")),
        };
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}');
        let damaged = |error: serde_json::Error| {
            if text.contains("<<<<<<<") {
                Invalid::new("holds a merge conflict", "keep the side that was deployed, then run `swc-gen lock`")
            } else if is_private {
                Invalid::new(format!("is damaged at line {}", error.line()), "restore it")
            } else {
                Invalid::new(format!("is damaged: {error}"), "restore it from version control")
            }
        };
        let Heading { format } = serde_json::from_str(text).map_err(damaged)?;
        if format != FORMAT {
            return Err(Invalid::new(
                format!("has format {format}, and this program reads {FORMAT}"),
                "upgrade swc-gen",
            ));
        }
        let lock: Self = serde_json::from_str(text).map_err(damaged)?;
        if lock.cluster != cluster {
            let fix = "give each cluster a manifest file of its own, or remove a lock file that was copied with one";
            return Err(Invalid::new(format!("belongs to the cluster {:?}, not {cluster:?}", lock.cluster), fix));
        }
        Ok(Some(lock))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the file held. One that could not be read must be neither trusted nor replaced.
    fn stored(&self) -> Result<&Self, Invalid> {
        let cause = || format!("the lock file {} cannot be used", self.path.display());
        self.stored
            .as_deref()
            .ok_or_else(|| Invalid::new(cause(), "run `swc-gen check`, with `lock-invalid` not waived"))
    }

    fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key of a lock is text") + "\n"
    }

    /// For `--locked`: refuses when the file would change.
    pub fn require_current(&self) -> Result<(), Invalid> {
        let stored = self.stored()?;
        if stored.text() == self.text() {
            return Ok(());
        }
        let mut nodes = self.pod_ranges.keys().chain(stored.pod_ranges.keys());
        let detail = match nodes.find(|node| self.pod_ranges.get(*node) != stored.pod_ranges.get(*node)) {
            Some(node) => format!(" for the pod range of {node}"),
            None => String::new(),
        };
        let cause =
            format!("the lock file {} is out of date{detail}, and `--locked` forbids a change", self.path.display());
        Err(Invalid::new(cause, "run `swc-gen lock` and commit the result"))
    }

    /// The file's new text, if anything changed.
    pub fn changed_text(&self) -> Result<Option<String>, Invalid> {
        let text = self.text();
        Ok((self.stored()?.text() != text).then_some(text))
    }
}
