//! The Kubernetes release that a bundle is for, and the changes of release that an update refuses.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AbsPath, Action, Outline, Pin, Update};

/// A plain host has no such file. The plan's format 1 has no field for it.
pub const RELEASE_PATH: &str = "/etc/swc/kubernetes.json";

/// An executor skips the keys that it does not know.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct KubernetesRelease {
    /// Its tag.
    pub version: String,
    pub programs: ProgramsFrom,
    pub control_plane: bool,
    /// Where the programs are downloaded to, if they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub download: Option<AbsPath>,
    /// A command that prints the version which the node runs.
    pub running: Vec<String>,
    /// Exists once the node has joined.
    pub credentials: String,
    /// A command that prints the version of the API server which the node uses.
    pub api: Vec<String>,
    /// With several control planes, for each of them a last word that sends `api` there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<String>,
}

/// Who replaces the programs of a running node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProgramsFrom {
    Bundle,
    Image,
    /// Another tool, after the first boot.
    External,
}

/// The numbers of a release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseNumber {
    pub minor: u32,
    pub patch: u32,
}

impl ReleaseNumber {
    /// The first one in a tag, or in what a program prints.
    pub fn find(text: &str) -> Option<Self> {
        text.split("v1.").skip(1).find_map(|rest| {
            let (minor, rest) = rest.split_once('.')?;
            let patch = rest.split(|c: char| !c.is_ascii_digit()).next()?;
            Some(Self { minor: minor.parse().ok()?, patch: patch.parse().ok()? })
        })
    }
}

impl fmt::Display for ReleaseNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1.{}.{}", self.minor, self.patch)
    }
}

/// Why a node must not go from one release to another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    Downgrade,
    SkippedMinor,
    OldHash,
}

impl Refusal {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Downgrade => "it is a downgrade",
            Self::SkippedMinor => "it skips a minor version",
            Self::OldHash => "the download has the old version's hash",
        }
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::Downgrade => {
                "set `kubernetes.version` to what the node runs, or `kubernetes.upgrades: external` if another tool \
                 upgrades it"
            }
            Self::SkippedMinor => "bring the whole cluster to each minor version in turn",
            Self::OldHash => "give `kubernetes.download` the new release's URL and hash",
        }
    }
}

impl KubernetesRelease {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    pub fn number(&self) -> Option<ReleaseNumber> {
        ReleaseNumber::find(&self.version)
    }

    /// For a node that runs `from`, and whose bundle is for another release than this one.
    pub fn refusal(&self, from: ReleaseNumber, update: &Update<'_>) -> Option<Refusal> {
        let to = self.number().filter(|to| *to != from && self.programs != ProgramsFrom::External)?;
        let [old, new] = [&update.old, &update.new].map(|plan| self.pins(plan));
        if to < from {
            Some(Refusal::Downgrade)
        } else if to.minor > from.minor + 1 {
            Some(Refusal::SkippedMinor)
        } else {
            new.iter().any(|new| old.iter().any(|old| old.sha256 == new.sha256)).then_some(Refusal::OldHash)
        }
    }

    fn pins<'a>(&self, plan: &Outline<'a>) -> &'a [Pin] {
        let pins = plan.steps().find_map(|step| match &step.action {
            Action::Fetch(fetch) if self.download.as_ref() == Some(&fetch.path) => Some(&*fetch.pins),
            _ => None,
        });
        pins.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_found_in_what_each_program_prints() {
        for (text, number) in [
            ("k3s version v1.34.3+k3s1 (48ffa7b6)\ngo version go1.24.11", Some("v1.34.3")),
            ("v1.35.10+k0s.0\n", Some("v1.35.10")),
            (r#"{"major":"1","minor":"33","gitVersion":"v1.33.4-eks-1"}"#, Some("v1.33.4")),
            ("apps/v1. Then v1.36.0-rc.1", Some("v1.36.0")),
            ("go version go1.24.11", None),
            ("v1.34", None),
        ] {
            assert_eq!(ReleaseNumber::find(text).map(|found| found.to_string()).as_deref(), number, "{text}");
        }
    }
}
