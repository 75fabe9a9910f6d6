//! A node as it will be: what rules check, golden trees show and `pack` turns into a bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::TaskId;
use crate::bundle::{AbsPath, Hole, HoleName, Mode, OpenBao, Owner, Part, Repeat, Sha256, Step, Template, UnitName};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::Maybe;
use crate::secrets::sops::SopsKey;
use crate::syntax::Text;
use crate::syntax::unit::UnitText;

#[derive(Default)]
pub struct Blueprint {
    /// Every file at its real path, units and drop-ins included.
    pub files: BTreeMap<AbsPath, File>,
    /// The units that the node is given, changed or told about.
    pub units: BTreeMap<UnitName, Unit>,
    /// Users, directories, links, downloads, packages and commands are steps here.
    pub tasks: BTreeMap<TaskId, PlannedTask>,
    /// The holes that are used.
    pub holes: BTreeMap<HoleName, Hole>,
    pub hole_origins: BTreeMap<HoleName, Span>,
    pub openbao: Option<OpenBao>,
    /// The proxy variables.
    pub environment: BTreeMap<String, Template>,
    /// The build-time secrets that travel with the bundle, by name in the secrets folder.
    pub secrets: BTreeMap<String, Span>,
    /// The declared secrets that lie in a sops file, each with a hash of its ciphertext.
    pub in_sops: BTreeMap<String, (SopsKey, Sha256)>,
    /// The labels, as `key=value`, with which the node registers.
    pub labels: Vec<String>,
    /// cloud-init's `network-config`, which only a NoCloud seed can carry.
    pub network_config: Maybe<serde_json::Value>,
    /// What the node fetches from `delivery.baseUrl`.
    pub published: Vec<Published>,
    /// URLs whose hash the manifest leaves to the lock file.
    pub locked_urls: BTreeSet<String>,
    /// The local file behind each path that is copied with `source`.
    pub copied_from: BTreeMap<AbsPath, Span>,
}

pub struct PlannedTask {
    pub unit: UnitName,
    pub steps: Vec<Spanned<Step>>,
}

/// A file for `downloads/SHA256/NAME`.
#[derive(Clone)]
pub struct Published {
    pub sha256: Sha256,
    pub name: String,
    pub bytes: Arc<[u8]>,
}

/// The usual order of a task's steps. Within a phase they keep the order in which they were added. `order` then moves
/// those that a boot-time value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// First, so that nothing which waits can lock the administrator out.
    Accounts,
    Passwords,
    /// Masks and the host name.
    Identity,
    /// Trust, time and the kernel's command line, which downloads and the manifest's commands rely on.
    Site,
    /// `run` commands of stage `early`.
    Early,
    Mounts,
    /// Accounts whose home is on a data disk.
    DiskAccounts,
    Directories,
    Repositories,
    Packages,
    Downloads,
    Links,
    Kernel,
    /// What must run, or be waited for, before holes can be filled.
    Sources,
    Files,
    Commands,
    Units,
    AfterUnits,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Bytes(Arc<[u8]>),
    /// Has at least one hole.
    Holed(Template),
}

#[derive(Clone, Debug)]
pub struct File {
    pub content: Content,
    /// In a finished blueprint this is always set: left out, it becomes 0644, or 0600 for a secret.
    pub mode: Option<Mode>,
    pub owner: Owner,
    /// The task and phase in which the executor writes it. `None` leaves it to the carrier; finishing sets it for a
    /// file with holes, with another owner or under a mount.
    pub written_in: Option<(TaskId, Phase)>,
    pub repeat: Repeat,
    pub origin: Span,
}

impl File {
    pub fn new(content: impl Into<Content>, origin: Span) -> Self {
        let owner = Owner::default();
        let repeat = Repeat::default();
        Self { content: content.into(), mode: None, owner, written_in: None, repeat, origin }
    }

    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    pub fn in_task(self, task: TaskId, phase: Phase) -> Self {
        Self { written_in: Some((task, phase)), ..self }
    }

    /// Keeps `--update` from writing it again.
    pub fn once(self) -> Self {
        Self { repeat: Repeat::Never, ..self }
    }

    pub fn mode(&self) -> Mode {
        self.mode.unwrap_or(Mode::FILE)
    }
}

impl Content {
    pub fn holes(&self) -> impl Iterator<Item = &HoleName> {
        let template = if let Self::Holed(template) = self { Some(template) } else { None };
        template.into_iter().flat_map(Template::holes)
    }

    /// About its length in the bundle, where a hole is written by name.
    pub fn size(&self) -> usize {
        let of_part = |part: &Part| match part {
            Part::Literal(bytes) => bytes.len(),
            Part::Hole(name, _) => name.len(),
        };
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Holed(template) => template.parts().iter().map(of_part).sum(),
        }
    }

    /// The file as reviewers see it, with holes by name.
    pub fn shown(&self) -> Arc<[u8]> {
        match self {
            Self::Bytes(bytes) => bytes.clone(),
            Self::Holed(template) => template.to_bytes().into(),
        }
    }
}

impl From<Template> for Content {
    fn from(template: Template) -> Self {
        match template.parts() {
            [] => Self::Bytes(Arc::default()),
            [Part::Literal(bytes)] => Self::Bytes(bytes.as_slice().into()),
            _ => Self::Holed(template),
        }
    }
}

impl From<Text> for Content {
    fn from(text: Text) -> Self {
        if text.as_literal().is_some() { Self::Bytes(Arc::<str>::from(text).into()) } else { Self::Holed(text.raw()) }
    }
}

/// The string is taken as a `Text`, so holes that `format!` put there stay holes.
impl From<String> for Content {
    fn from(text: String) -> Self {
        Text::from(text).into()
    }
}

impl From<Arc<[u8]>> for Content {
    fn from(bytes: Arc<[u8]>) -> Self {
        Self::Bytes(bytes)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// `None` for a unit that the image or a package brings.
    pub content: Option<UnitText>,
    pub drop_ins: BTreeMap<String, UnitText>,
    /// Left unsaid, it is enabled if its own text has an `[Install]` section.
    pub enabled: Maybe<bool>,
    pub masked: bool,
    /// The compiler knows of it, by generating it or by installing what brings it.
    pub generated: bool,
    /// Files that it reads as it starts, so that it restarts when they change.
    pub reads: Vec<AbsPath>,
    /// Further paths or words on a generated unit's command line, by which it may use a data disk.
    pub uses: Vec<String>,
    /// It is enabled, but the node can do without it, and a step of its own starts it.
    pub is_optional: bool,
    pub origin: Span,
}

impl Blueprint {
    /// Every step of every task.
    pub fn steps(&self) -> impl Iterator<Item = &Spanned<Step>> {
        self.tasks.values().flat_map(|task| &task.steps)
    }

    pub fn holds_secret(&self, content: &Content) -> bool {
        content.holes().any(|name| self.holes.get(name).is_some_and(|hole| hole.secret))
    }
}
