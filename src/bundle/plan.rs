//! The plan: what the executor does, as named tasks made of a few general steps.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AbsPath, Arch, Hole, HoleGraph, HoleName, MAIN_TASK, Mode, OpenBao, Sha256, Template, UnitName, holes_in};

/// The format that every executor reads, of plans and of records alike.
pub const FIRST_FORMAT: u32 = 1;
/// The newest plan format. An executor applies every older one.
pub const PLAN_FORMAT: u32 = 1;

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What `swc-boot` does on one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub format: u32,
    pub cluster: String,
    /// The node, or the elastic pool, that the bundle was made for.
    pub node: String,
    /// Whether what the executor writes needs its SELinux label restored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub selinux: bool,
    /// Set for downloads, package managers and commands: the proxy variables.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, Template>,
    /// Every file of the bundle but the plan.
    pub files: BTreeMap<AbsPath, Member>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub holes: BTreeMap<HoleName, Hole>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub openbao: Option<OpenBao>,
    pub tasks: BTreeMap<String, Task>,
}

/// What one of the bundle's files must be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub mode: Mode,
    /// Absent for a secret, since a plan may be published and a hash lets a short secret be guessed.
    /// A published bundle leaves such a file out, and the stub puts it on the node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Sha256>,
}

/// Steps that run in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The unit that runs the task.
    pub unit: UnitName,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Unique in its task and stable between bundles: the journal's key, and what people read.
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: Repeat,
    /// Files that count as part of the step when `--update` asks whether it changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub watch: Vec<AbsPath>,
    /// Whether `swc-boot bake` runs the step. It then holds no identity and no secret.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: bool,
    #[serde(rename = "do")]
    pub action: Action,
}

/// When a step that is journalled as done runs again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Repeat {
    /// After an `--update` that changed the step, its template, its holes or a file that it watches.
    #[default]
    OnChange,
    /// Joins, identities and users' commands.
    Never,
    /// Each time that its task runs, for state that a reboot loses.
    Always,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Action {
    User(User),
    Directory(Directory),
    Link(Link),
    Fetch(Fetch),
    Render(Render),
    EditLines(EditLines),
    Exec(Exec),
    Packages(Packages),
    Filesystem(Filesystem),
    Units(Units),
}

/// Who owns a file. A name left out is root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Owner {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

/// Makes sure that an account exists, with a group of its own name and no usable password.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct User {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub system: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<AbsPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shell: Option<AbsPath>,
    /// Further groups, made when they are missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Added to the account's `authorized_keys`, which keeps the keys that others put there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ssh_keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Directory {
    pub path: AbsPath,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner: Owner,
}

/// A symbolic link, which replaces a file or another link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub path: AbsPath,
    pub target: String,
}

/// A pinned download. Nothing is fetched when what it would give is already there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Fetch {
    /// The file or, with `unpack`, the folder.
    pub path: AbsPath,
    /// The first pin that fits the machine is used.
    pub pins: Vec<Pin>,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner: Owner,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unpack: Option<Unpack>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Left out, the pin fits every machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arch: Option<Arch>,
    pub url: String,
    pub sha256: Sha256,
}

/// The download is a tar.gz, whose members join what the folder already holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Unpack {
    /// How many leading parts of each member's path to drop.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strip: u32,
}

/// Writes `path` from the template at the same path under `/etc/swc/templates`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Render {
    pub path: AbsPath,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner: Owner,
}

/// Changes some lines of a file that belongs to the system, and keeps the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct EditLines {
    pub path: AbsPath,
    pub edits: Arc<[Edit]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Edit {
    /// Makes `line` the only one that starts with `prefix`, after any indent or `export`. The file is made if need be.
    Set { prefix: String, line: Template },
    /// Comments out each line whose field number `field`, from 0 and split at white space, is `equals`.
    CommentOut { field: usize, equals: String },
}

/// Runs a program, with no shell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Exec {
    pub command: Vec<Template>,
    /// The only way for a secret to reach a command.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, Template>,
    /// Asked before each attempt, and before `recover`. If it succeeds, the step is done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless: Vec<Template>,
    /// Runs before the next attempt, after one that failed or was interrupted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recover: Vec<Template>,
    /// Further attempts before a failure is final.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
    /// Failure is never final: the command waits for something outside the node.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forever: bool,
    /// A last failure is logged, and the step is done all the same.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

/// Installs what is missing, and holds each package that has a version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Packages {
    pub manager: PackageManager,
    /// Name to version. A version fits an installed one that equals it or adds a `-revision`; a final `*` fits any end.
    pub install: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum PackageManager {
    Apt,
    Dnf,
}

/// Waits for a device, formats it if it is blank, and refuses one that holds anything but `format`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Filesystem {
    pub device: AbsPath,
    pub format: FilesystemType,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum FilesystemType {
    #[default]
    Ext4,
    Xfs,
}

/// Tells systemd about units: links first, then a reload, then jobs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Units {
    /// Linked to `/dev/null` and stopped. A masked unit's own file is not in the bundle.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mask: Vec<UnitName>,
    /// Unlinked and stopped, where they exist.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disable: Vec<UnitName>,
    /// Linked as their `[Install]` sections say, whether the bundle or the image brings them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub enable: Vec<UnitName>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub start: Vec<UnitName>,
    /// Waits until `start` is over, and fails if one of those units does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wait: bool,
    /// Unit to the files that it reads. One that has been running since before such a file was written restarts.
    /// Its own file and drop-ins count without being listed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub restart: BTreeMap<UnitName, Vec<AbsPath>>,
}

impl Plan {
    /// The steps of every task.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.tasks.values().flat_map(|task| &task.steps)
    }

    /// The tasks' names, with the main one first.
    pub fn task_names(&self) -> impl Iterator<Item = &str> {
        [MAIN_TASK].into_iter().chain(self.tasks.keys().map(String::as_str).filter(|name| *name != MAIN_TASK))
    }

    pub fn unit_steps(&self) -> impl Iterator<Item = &Units> {
        self.steps().filter_map(|step| if let Action::Units(units) = &step.action { Some(units) } else { None })
    }

    pub fn masks(&self, unit: &UnitName) -> bool {
        self.unit_steps().any(|units| units.mask.contains(unit))
    }

    pub fn hole_graph(&self) -> HoleGraph<'_> {
        HoleGraph { holes: &self.holes, openbao: self.openbao.as_ref() }
    }

    /// Every hole that filling `templates` may resolve.
    pub fn holes_behind<'a>(&self, templates: impl IntoIterator<Item = &'a Template>) -> BTreeMap<&HoleName, &Hole> {
        self.hole_graph().behind(holes_in(templates)).into_iter().collect()
    }
}
