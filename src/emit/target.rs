//! All that a carrier knows of the machine that it is for.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Payload;
use crate::bundle::{AbsPath, BUNDLE_DIR, BundleFile, REPLACED_DIR, UnitName};
use crate::profile::UserDataLimit;
use crate::syntax::data::yaml;
use crate::syntax::shell;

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

    /// A script that copies what the carrier is about to replace, once, for the update that drops the bundle's file.
    pub(super) fn keep_replaced(&self, payload: &Payload) -> Option<String> {
        let words: String = self.exposed(payload).map(|(path, _)| format!(" {}", shell::quote(path))).collect();
        let copy = r#"cp -aT "$f" "$d.new/$(printf %s "$f" | sha256sum | cut -c-64)""#;
        let each = format!(r#"for f in{words}; do if test -f "$f" || test -L "$f"; then {copy}; fi; done"#);
        let script = format!("rm -rf $d.new; mkdir -p $d.new; chmod 700 $d.new; {each}; sync -f $d.new; mv $d.new $d");
        (!words.is_empty()).then(|| format!("test -e {REPLACED_DIR} || (d={REPLACED_DIR}; {script})"))
    }

    pub fn network_config_file(&self) -> Option<Vec<u8>> {
        self.network_config.as_ref().map(|config| yaml([config]).to_bytes())
    }
}
