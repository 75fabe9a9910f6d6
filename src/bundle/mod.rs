//! The bundle: a tree of regular, root-owned files and the plan that finishes the node.
//!
//! This is the only module that both programs use, and its formats are frozen once released.

pub mod certificate;
mod effects;
#[cfg(feature = "compiler")]
mod format;
mod forms;
mod graph;
mod health;
mod hole;
mod names;
mod outline;
mod paths;
mod plan;
mod release;
mod template;
mod unit_file;
mod update;
mod validate;

#[cfg(feature = "compiler")]
use std::{collections::BTreeMap, sync::Arc};

pub use effects::*;
#[cfg(feature = "compiler")]
pub use format::*;
pub use forms::*;
pub use graph::*;
pub use health::*;
pub use hole::*;
pub use names::*;
pub use outline::*;
pub use paths::*;
pub use plan::*;
pub use release::*;
pub use template::*;
pub use unit_file::*;
pub use update::*;
pub use validate::*;

/// The task that `swc-boot apply` runs.
pub const MAIN_TASK: &str = "main";
/// Starts the name of each step that runs one of the manifest's own commands.
pub const USER_COMMAND: &str = "run ";
/// The executor's exit status for a fault that trying again cannot cure. Units do not restart on it.
pub const FINAL_FAULT_STATUS: u8 = 3;

/// Everything that one node is given.
#[cfg(feature = "compiler")]
#[derive(Clone, Debug)]
pub struct Bundle {
    /// Every file but the plan itself. The keys are those of `plan.files`.
    pub files: BTreeMap<AbsPath, BundleFile>,
    pub plan: Plan,
}

/// A regular file, owned by root.
#[cfg(feature = "compiler")]
#[derive(Clone, Debug, PartialEq)]
pub struct BundleFile {
    pub bytes: Arc<[u8]>,
    pub mode: Mode,
}
