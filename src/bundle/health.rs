//! What a node must show to count as healthy, beyond its tasks and units.

use serde::{Deserialize, Serialize};

/// A bundle that has nothing to add has no such file.
pub const HEALTH_PATH: &str = "/etc/swc/health.json";

/// An executor skips the keys that it does not know.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HealthChecks {
    /// A command that succeeds when the node is Ready in its cluster.
    pub ready: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<VersionCheck>,
}

#[derive(Serialize, Deserialize)]
pub struct VersionCheck {
    /// Prints the version that the cluster knows the node by.
    pub command: Vec<String>,
    pub least: String,
}
