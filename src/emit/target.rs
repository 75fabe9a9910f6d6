//! All that a carrier knows of the machine that it is for.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Payload;
use crate::bundle::{AbsPath, BUNDLE_DIR, BundleFile, UnitName};
use crate::profile::UserDataLimit;
use crate::syntax::data::yaml;

pub struct Target {
    pub limit: Option<UserDataLimit>,
    /// Where a bundle that is over the limit can be published, with no final slash.
    pub base_url: Option<String>,
    /// It must not follow the contents, or an edit would make cloud-init treat the machine as a new one.
    pub instance_id: String,
    /// `None` for a machine that its provider names.
    pub host_name: Option<String>,
    pub bootstrap: Bootstrap,
    /// The manifest's own paths, where the image may have a link.
    pub may_be_links: Vec<String>,
    /// The top-level keys of cloud-config that the bundle sets.
    pub switches: Vec<(&'static str, bool)>,
    /// Raw settings, to merge into what is generated.
    pub cloud_config: Map<String, Value>,
    pub ignition: Option<Value>,
    /// cloud-init's `network-config`, which only a NoCloud seed can carry.
    pub network_config: Option<Value>,
}

/// The unit that runs the executor.
pub struct Bootstrap {
    pub unit: UnitName,
    /// Its commands, in systemd's syntax. The last runs the executor.
    pub commands: Vec<String>,
    /// The files and folders without which it does not start.
    pub needs: Vec<AbsPath>,
}

impl Target {
    /// The files that the image may have too, or another program may write. A generated drop-in or unit has a name of
    /// its own.
    pub(super) fn exposed<'a>(&self, payload: &'a Payload) -> impl Iterator<Item = (&'a AbsPath, &'a BundleFile)> {
        let named: BTreeSet<&str> = self.may_be_links.iter().map(String::as_str).collect();
        let is_own =
            |path: &AbsPath| path.is_under(BUNDLE_DIR) || path.is_under("/etc/systemd") || path.contains(".d/");
        payload.0.iter().filter(move |(path, _)| named.contains(&***path) || !is_own(path))
    }

    pub fn network_config_file(&self) -> Option<Vec<u8>> {
        self.network_config.as_ref().map(|config| yaml([config]).to_bytes())
    }
}
