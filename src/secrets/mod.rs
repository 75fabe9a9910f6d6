//! Build-time secrets and their public halves.

mod folder;
pub mod inline;
mod make;
mod needs;
mod pki;
mod stand_in;
mod store;
mod throwaway;

use std::path::Path;
use std::sync::Arc;

pub use folder::DEFAULT_FOLDER;
use folder::Folder;
pub use make::make_missing;
pub use needs::{KUBECONFIG, authority_files, hash_name, wireguard_key, wireguard_public_key};
pub use stand_in::incompressible;
use store::Store;
pub use throwaway::generated_names;

use crate::bundle::Invalid;
use crate::diagnostic::{Report, Span};
use crate::resolve::Project;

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
        Store::load(&project.cluster, Folder::of(project, folder)?).map(Self::Real)
    }

    /// For `check`, which works without secrets and so also with ones that cannot be used.
    pub fn for_sizing(project: &Project) -> Self {
        Folder::of(project, None).and_then(Store::read).map_or(Self::StandIn, Self::Sizing)
    }

    /// A secret's bytes, for packing. One that is missing is reported at `origin`.
    pub fn secret(&self, name: &str, origin: Span, report: &mut Report) -> Arc<[u8]> {
        let found = match self {
            Self::Named => return format!("<{name}>").into_bytes().into(),
            Self::StandIn => None,
            Self::Sizing(store) => store.get(name),
            Self::Real(store) => store.get(name).or_else(|| {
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
                self.secret(&source, origin, report);
                Self::StandIn.text(name, origin, report)
            }
        }
    }

    fn text(&self, name: &str, origin: Span, report: &mut Report) -> String {
        String::from_utf8_lossy(&self.secret(name, origin, report)).into_owned()
    }
}
