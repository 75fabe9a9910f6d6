//! A cluster's real secrets, read once and held to the lock file.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

use super::folder::Folder;
use super::needs::{self, Need, Pinning};
use super::sops::{self, SopsKey};
use super::{fingerprints, pki};
use crate::bundle::Invalid;
use crate::resolve::Project;

#[derive(Default)]
pub struct Store {
    pub(super) folder: Folder,
    /// The folder's files, with generated secrets in their normal form.
    pub(super) files: BTreeMap<String, Arc<[u8]>>,
    /// By variable. These lie above the files.
    environment: BTreeMap<String, Arc<[u8]>>,
    /// The lock file's, and those of the secrets at hand.
    pub(super) public: BTreeMap<String, String>,
    /// What `swc-gen secrets` makes, each with whether it is a password.
    pub(super) generated: BTreeMap<String, bool>,
    /// Those with `build: true`.
    pub(super) declared: BTreeSet<String>,
    sops: BTreeMap<SopsKey, Arc<[u8]>>,
}

impl Store {
    pub(super) fn empty(folder: Folder) -> Self {
        Self { folder, ..Self::default() }
    }

    /// Lays secrets over both the files and the environment.
    pub(super) fn overlay(&mut self, secrets: BTreeMap<String, Arc<[u8]>>) {
        for (name, value) in secrets {
            self.environment.insert(self.variable(&name), value);
        }
    }

    /// The secrets as they are, held to nothing.
    pub(super) fn read(folder: Folder) -> Result<Self, Invalid> {
        // CI systems set a secret that they withhold to nothing.
        let environment = std::env::vars_os()
            .filter(|(name, value)| name.as_encoded_bytes().starts_with(b"SWC_SECRET_") && !value.is_empty())
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.into_vec().into()));
        let store = Self { folder, environment: environment.collect(), ..Self::default() };
        Ok(Self { files: store.folder.read(|name| !store.is_from_outside(name))?, ..store })
    }

    /// Reads those of the manifest's sops secrets that `is_wanted` chooses.
    pub(super) fn load(project: &Project, folder: Folder, is_wanted: impl Fn(&str) -> bool) -> Result<Self, Invalid> {
        let cluster = &project.cluster;
        let mut store = Self { public: cluster.lock.public.clone(), ..Self::read(folder)? };
        let needs = needs::of(cluster);
        let files = |need: &Need| {
            let is_password = matches!(need, Need::Password(_));
            need.files().into_iter().map(move |name| (name, is_password))
        };
        store.generated = needs.iter().flat_map(files).collect();
        store.read_declared(project, is_wanted)?;
        store.normalise(fingerprints::KEY);
        for need in needs {
            for name in need.files() {
                store.normalise(&name);
            }
            let (Some(half), Some(name)) = (store.examine(&need)?, need.public_name()) else { continue };
            if let Some(recorded) = store.public.insert(name.clone(), half.clone())
                && recorded != half
                && !store.was_hashed_by_last_block(&need, &recorded)
            {
                let place = store.place(&need);
                let lock = cluster.lock.path().display();
                let fix = format!(
                    "use the cluster's own secrets; to replace this one on purpose, remove `{name}` from the lock file"
                );
                return Err(Invalid::new(format!("{place} does not match `{name}` in the lock file {lock}"), fix));
            }
        }
        Ok(store)
    }

    fn read_declared(&mut self, project: &Project, is_wanted: impl Fn(&str) -> bool) -> Result<(), Invalid> {
        let mut in_sops = Vec::new();
        for (name, secret) in project.declared_secrets() {
            self.declared.extend(secret.build.then(|| name.to_string()));
            let key =
                SopsKey::of(&secret, &project.sources).filter(|_| is_wanted(&name) && !self.is_from_outside(&name));
            in_sops.extend(key.map(|key| (name.to_string(), key)));
        }
        self.sops = sops::read_all(in_sops.iter().map(|(_, key)| key.clone()).collect())?;
        // Public halves are made from these, so they count as the cluster's own.
        in_sops.retain(|(name, _)| self.generated.contains_key(name));
        self.overlay(in_sops.into_iter().map(|(name, key)| (name, self.sops[&key].clone())).collect());
        Ok(())
    }

    /// Whether something lies above the folder's file.
    pub(super) fn is_from_outside(&self, name: &str) -> bool {
        self.environment.contains_key(&self.variable(name))
    }

    /// The value for one node, whose settings may name a place in a sops file.
    pub(super) fn find(&self, name: &str, sops: Option<&SopsKey>) -> Option<&Arc<[u8]>> {
        sops.filter(|_| !self.is_from_outside(name)).and_then(|key| self.sops.get(key)).or_else(|| self.get(name))
    }

    /// Whether `recorded` is an older release's wrong hash of this very CA, which the right one may replace.
    fn was_hashed_by_last_block(&self, need: &Need, recorded: &str) -> bool {
        let Need::Authority { stem, pin: Pinning::K10 } = need else { return false };
        self.text(&format!("{stem}.crt")).and_then(pki::last_block_hash).is_some_and(|hash| hash == recorded)
    }

    pub(super) fn variable(&self, name: &str) -> String {
        let name = format!("SWC_SECRET_{}_{name}", self.folder.cluster);
        name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    }

    pub(super) fn get(&self, name: &str) -> Option<&Arc<[u8]>> {
        self.environment.get(&self.variable(name)).or_else(|| self.files.get(name))
    }

    /// A generated secret, all of which are text.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.get(name).and_then(|bytes| std::str::from_utf8(bytes).ok())
    }

    /// Editors and shells add, drop and change line ends, and a k3s token pins its CA's very bytes.
    pub(super) fn normalise(&mut self, name: &str) {
        let variable = self.variable(name);
        for bytes in self.files.get_mut(name).into_iter().chain(self.environment.get_mut(&variable)) {
            let text = String::from_utf8_lossy(bytes).trim().replace("\r\n", "\n");
            *bytes = if text.contains('\n') { text + "\n" } else { text }.into_bytes().into();
        }
    }

    /// Where the need's files are read from, for a message.
    fn place(&self, need: &Need) -> String {
        let place = |name: &String| match self.variable(name) {
            variable if self.environment.contains_key(&variable) => variable,
            _ => self.folder.path_of(name).display().to_string(),
        };
        need.files().iter().filter(|name| self.get(name).is_some()).map(place).collect::<Vec<_>>().join(" with ")
    }

    /// Refuses what is damaged, and gives the public half of what is there.
    pub(super) fn examine(&self, need: &Need) -> Result<Option<String>, Invalid> {
        let files = need.files();
        let first = self.text(&files[0]);
        let second = files.get(1).and_then(|name| self.text(name));
        let damaged = |what: &str| {
            Invalid::new(format!("{} is not {what}", self.place(need)), "restore it from where the secrets are kept")
        };
        let pair = |what: &str, pinning: Pinning| {
            if first.is_none_or(|key| pki::fits(key, second)) {
                second.map(|public| pki::pin(public, pinning).ok_or_else(|| damaged(what))).transpose()
            } else {
                Err(damaged(what))
            }
        };
        match (need, first) {
            (Need::Authority { pin, .. }, _) => pair("a PEM certificate and its own key", *pin),
            (Need::ServiceAccountKey, _) => pair("a PEM key and its own public key", Pinning::PublicKey),
            (Need::WireGuardKey { .. }, Some(key)) => {
                pki::wireguard_public(key).map(Some).ok_or_else(|| damaged("a WireGuard key"))
            }
            (Need::BootstrapToken(_), Some(token)) if !is_bootstrap_token(token) => {
                Err(damaged("the secret half of a bootstrap token: 16 lower-case letters and digits"))
            }
            (Need::Password(_), Some(word)) if word.is_empty() || !word.chars().all(|c| c.is_ascii_graphic()) => {
                Err(damaged("one word of printable ASCII"))
            }
            _ => Ok(None),
        }
    }
}

fn is_bootstrap_token(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}
