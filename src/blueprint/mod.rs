//! A node as files, units and a few general steps: the `Builder` that features add to, and the `Blueprint` it gives.

mod builder;
mod certificates;
pub mod ciphertext;
mod directives;
pub mod executor;
mod finish;
mod graph;
mod holes;
mod inventory;
pub mod kubelet;
pub mod mentions;
mod model;
pub mod order;
mod pack;
pub mod pins;
mod providers;
pub mod removal;
mod rereads;
mod restarts;
mod shortcuts;
mod started;
mod tasks;
mod units;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

pub use builder::{Builder, exec, step};
pub use directives::{Merged, PULLS_IN};
pub use executor::Executors;
pub use graph::Graph;
pub use inventory::{AccountKind, AtPath, MOST_LINKS, is_sysusers_file};
pub use model::{Blueprint, Content, File, Phase, PlannedTask, Published, Unit};
pub use shortcuts::Shortcut;
pub use tasks::TaskId;

use crate::diagnostic::{Code, Report};
use crate::resolve::{Cluster, Node};
use crate::secrets::Material;

/// What a compile uses besides the manifest's own files.
pub struct Inputs {
    pub material: Material,
    pub executors: Executors,
}

crate::diagnostic::codes! {
    PATH_CONFLICT = Fatal "path-conflict",
        "Two things claim one path, or something lies under a file. A generated file is changed through its own \
         settings, and a unit through `units`.";
    CHOICE_UNCLEAR = Fatal "choice-unclear", "A setting takes exactly one of several keys, and has none or more than one.";
    SECRET_EXPOSED = Fatal "secret-exposed",
        "A secret would land where any user of the node can read it: on a command line, in `/etc/environment` or, \
         for a password's hash, in the plan.";
    HOLE_CYCLE = Fatal "boot-value-cycle", "A boot-time value is needed in order to find that same value.";
}

pub struct Compiled<'a> {
    pub node: Node<'a>,
    pub blueprint: Blueprint,
    /// The manifest's own commands and scripts, as one text.
    scripts: OnceLock<String>,
    /// The known names, for each kind of account.
    accounts: [OnceLock<BTreeSet<String>>; 2],
    /// The steps that make a directory, by its real path.
    directories: OnceLock<StepsByPath>,
    /// The steps that write each path.
    writers: OnceLock<StepsByPath>,
}

/// Each step is given by its task and its place in it.
type StepsByPath = BTreeMap<String, Vec<(TaskId, usize)>>;

impl<'a> Compiled<'a> {
    pub fn new(node: Node<'a>, blueprint: Blueprint) -> Self {
        Self {
            node,
            blueprint,
            scripts: OnceLock::new(),
            accounts: Default::default(),
            directories: OnceLock::new(),
            writers: OnceLock::new(),
        }
    }
}

/// The rules of one subject.
pub struct Subject {
    pub title: &'static str,
    /// Its codes, wherever in the compiler they are raised.
    pub codes: &'static [&'static [&'static Code]],
    pub cluster: fn(&Cluster, &mut Report),
    pub node: fn(&Compiled<'_>, &mut Report),
}

impl Inputs {
    /// For reviews: secrets, public halves and the executor are shown by name.
    pub const NAMED: Self = Self { material: Material::Named, executors: Executors::Named };
    pub const STAND_IN: Self = Self { material: Material::StandIn, executors: Executors::StandIn };
}
