//! The lock file: what must stay stable and is not secret.

use std::collections::BTreeMap;
use std::path::Path;

use ipnet::IpNet;

use crate::bundle::Sha256;
use crate::diagnostic::{Report, Spanned};
use crate::manifest::HostName;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    /// By node name.
    pub pod_ranges: BTreeMap<String, Vec<IpNet>>,
    /// Ranges of removed nodes, oldest first. They are reused last.
    pub freed_ranges: Vec<IpNet>,
    /// By URL.
    pub hashes: BTreeMap<String, Sha256>,
}

impl Lock {
    pub fn load(_manifest: &Path, _cluster: &Spanned<HostName>, _report: &mut Report) -> Self {
        Self::default()
    }
}
