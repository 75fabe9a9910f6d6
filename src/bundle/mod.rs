//! The bundle: a tree of regular, root-owned files and the plan that finishes the node.
//!
//! This is the only module that both programs use, and its formats are frozen once released.

mod hole;
mod names;
mod plan;
mod template;

#[cfg(feature = "compiler")]
use std::{collections::BTreeMap, sync::Arc};

pub use hole::*;
pub use names::*;
pub use plan::*;
pub use template::*;

/// Where the plan lies, in the bundle and on the node.
pub const PLAN_PATH: &str = "/etc/swc/plan.json";
/// A file that the executor must write waits here, under its real path.
pub const TEMPLATE_DIR: &str = "/etc/swc/templates";
/// Build-time secrets travel here, one to a file, and nowhere else in the bundle.
pub const SECRET_DIR: &str = "/etc/swc/secrets";
/// The executor's journal and markers.
pub const STATE_DIR: &str = "/var/lib/swc";
/// Exists once the executor has found the bundle whole and synced it. Until then a carrier may write it again.
pub const RECEIVED_PATH: &str = "/var/lib/swc/received";
/// Exists once the task `main` is complete.
pub const DONE_PATH: &str = "/var/lib/swc/done";
/// The task that `swc-boot apply` runs.
pub const MAIN_TASK: &str = "main";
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
