//! Build-time secrets and their public halves.

pub mod encryption;
pub mod fingerprints;
mod folder;
pub mod inline;
pub mod lifetime;
mod make;
mod needs;
mod pki;
pub mod sops;
mod stand_in;
mod store;
mod throwaway;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use folder::Folder;
pub use folder::{ENCRYPTED_ENDING, IGNORE_ALL, IGNORE_FILE, ending_in, is_for_git};
pub use make::Keeper;
pub use needs::{KUBECONFIG, WIREGUARD_PREFIX, authority_files, hash_name, wireguard_key, wireguard_public_key};
use sops::SopsKey;
pub use stand_in::incompressible;
use store::Store;
pub use throwaway::generated_names;

use crate::bundle::Invalid;
use crate::diagnostic::{Report, Span};
use crate::resolve::Project;
use crate::resolve::lock::Lock;

crate::diagnostic::codes! {
    SECRET_MISSING = Fatal "secret-missing",
        "`bundle` needs a secret that is neither in the secrets folder nor in the environment. `check` and `golden` \
         need none.";
    SECRET_EMPTY = Fatal "secret-empty", "A secret's file is empty. A node takes that for a value still to come, and waits.";
}

pub enum Material {
    /// For golden trees: shown by name.
    Named,
    /// As large as the real thing, and as hard to compress.
    StandIn,
    /// For `check`: the real secrets that are at hand, and stand-ins for the others.
    Sizing(Store),
    Real(Store),
}

impl Material {
    /// The cluster's real secrets, from `folder` or its usual place, and from the environment.
    pub fn load(project: &Project, folder: Option<&Path>) -> Result<Self, Invalid> {
        Store::load(project, Folder::of(project, folder)?, |_| true).map(Self::Real)
    }

    /// The lock file with the fingerprints of these secrets, if it keeps any. When `is_fixed`, one that differs is refused.
    pub fn record_in(&self, lock: &Lock, is_fixed: bool) -> Result<Lock, Invalid> {
        let mut lock = lock.clone();
        let Self::Real(store) = self else { return Ok(lock) };
        if !has_fingerprints(&lock) {
            return Ok(lock);
        }
        for (name, fingerprint) in store.fingerprints() {
            if !is_fixed {
                lock.public.insert(name, fingerprint);
            } else if lock.public.get(&name).is_some_and(|recorded| *recorded != fingerprint) {
                let secret = fingerprints::secret_of(&name).unwrap_or_default();
                let cause = format!(
                    "the secret `{secret}` is not the one that {} records, and `--locked` forbids a change",
                    lock.path().display()
                );
                return Err(Invalid::new(
                    cause,
                    "if the new value is meant, run `swc-gen secrets` and commit the result",
                ));
            }
        }
        Ok(lock)
    }

    /// For `check`, which works without secrets and so also with ones that cannot be used.
    pub fn for_sizing(project: &Project) -> Self {
        Folder::of(project, None).and_then(Store::read).map_or(Self::StandIn, Self::Sizing)
    }

    /// A secret's bytes, for packing. One that is missing is reported at `origin`.
    pub fn secret(&self, name: &str, sops: Option<&SopsKey>, origin: Span, report: &mut Report) -> Arc<[u8]> {
        let found = match self {
            Self::Named => return format!("<{name}>").into_bytes().into(),
            Self::StandIn => None,
            Self::Sizing(store) => store.get(name).filter(|_| sops.is_none()),
            Self::Real(store) => store.find(name, sops).or_else(|| {
                let message = format!("the secret `{name}` is not in {}", store.folder.path.display());
                let help = format!(
                    "run `swc-gen secrets` for the cluster's keys and tokens; put any other secret in that folder, or in {}",
                    store.variable(name)
                );
                report.add(SECRET_MISSING, origin, message, help);
                None
            }),
        };
        if let Self::Sizing(store) | Self::Real(store) = self
            && found.is_some_and(|bytes| bytes.trim_ascii().is_empty())
        {
            let message = format!("the secret `{name}` in {} is empty", store.folder.path.display());
            report.add(SECRET_EMPTY, origin, message, "put its value there");
        }
        found.cloned().unwrap_or_else(|| stand_in::of(name).into())
    }

    /// A public half: a certificate, a CA hash or a WireGuard public key.
    pub fn public(&self, name: &str, origin: Span, report: &mut Report) -> String {
        let Self::Real(store) = self else { return self.text(name, origin, report) };
        // What a public half is made from is what the user has to supply.
        let source = match name.rsplit_once('.') {
            Some((stem, "hash")) => format!("{stem}.crt"),
            Some((stem, "pub")) if stem != "sa" => format!("{stem}.key"),
            _ => name.to_owned(),
        };
        match store.public.get(name) {
            Some(half) => half.clone(),
            None if source == name => self.text(name, origin, report),
            None => {
                self.secret(&source, None, origin, report);
                Self::StandIn.text(name, origin, report)
            }
        }
    }

    fn text(&self, name: &str, origin: Span, report: &mut Report) -> String {
        String::from_utf8_lossy(&self.secret(name, None, origin, report)).into_owned()
    }
}

fn has_fingerprints(lock: &Lock) -> bool {
    lock.public.keys().any(|name| fingerprints::secret_of(name).is_some())
}

/// What `bundle --locked` would refuse, as far as that shows without the secrets. `carried` travel in some bundle.
pub fn require_recorded(project: &Project, carried: &BTreeSet<String>) -> Result<(), Invalid> {
    let lock = &project.cluster.lock;
    let folder = Folder::of(project, None)?;
    let listed: BTreeSet<String> = folder.list()?.into_iter().map(|(name, _)| name).collect();
    let is_committed = folder.is_encrypted() && !listed.is_empty();
    // Without an identity nothing can be compared, and a pull request has none.
    let store = if Store::read(Folder::of(project, None)?).is_ok() {
        Store::load(project, folder, |_| false)?
    } else {
        Store::empty(folder)
    };
    let in_sops = project.declared_secrets().into_iter().filter(|(_, it)| it.sops.is_some());
    let in_sops: BTreeSet<String> = in_sops.map(|(name, _)| name.to_string()).collect();
    let is_at_hand = |name: &String| listed.contains(name) || store.get(name).is_some() || in_sops.contains(name);
    for need in needs::of(&project.cluster) {
        for name in need.files().iter().filter(|name| !is_at_hand(name)) {
            let is_unmade = match need.public_name() {
                _ if is_committed => carried.contains(name),
                Some(half) => !lock.public.contains_key(&half),
                None => {
                    carried.contains(name)
                        && has_fingerprints(lock)
                        && !lock.public.contains_key(&fingerprints::name_of(name))
                }
            };
            if is_unmade {
                let cause = format!("the secret `{name}` has not been made, so `bundle --locked` would fail");
                return Err(Invalid::new(cause, "run `swc-gen secrets`, and commit what it changes"));
            }
        }
    }
    Material::Real(store).record_in(lock, true).map(drop)
}
