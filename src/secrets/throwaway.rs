//! Secrets for one trial, which exist only in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::folder::Folder;
use super::make::{make, random_word};
use super::store::Store;
use super::{Material, needs};
use crate::bundle::Invalid;
use crate::resolve::{Cluster, Project};

/// The files that `swc-gen secrets` makes.
pub fn generated_names(cluster: &Cluster) -> BTreeSet<String> {
    needs::of(cluster).iter().flat_map(needs::Need::files).collect()
}

impl Material {
    /// New keys and tokens, and a random word for each of `others`, unless `given` has them. The lock file, the
    /// secrets folder and the environment play no part.
    pub fn throwaway(
        project: &Project,
        given: BTreeMap<String, Arc<[u8]>>,
        others: &BTreeSet<String>,
    ) -> Result<Self, Invalid> {
        let mut store = Store::empty(Folder::nowhere(project.cluster.name().to_string()));
        store.overlay(given);
        for need in needs::of(&project.cluster) {
            for name in need.files() {
                store.normalise(&name);
                if store.get(&name).is_none()
                    && let Some(text) = make(&store, &need, &name)?
                {
                    store.files.insert(name, text.into_bytes().into());
                }
            }
            store.public.extend(need.public_name().zip(store.examine(&need)?));
        }
        for name in others {
            store.files.entry(name.clone()).or_insert(random_word(32)?.into_bytes().into());
        }
        Ok(Self::Real(store))
    }

    /// With `given` in place of the secrets of those names.
    pub fn overlaid(mut self, given: BTreeMap<String, Arc<[u8]>>) -> Self {
        if let Self::Real(store) = &mut self {
            store.overlay(given);
        }
        self
    }

    /// A real secret, if it is at hand.
    pub fn find(&self, name: &str) -> Option<&Arc<[u8]>> {
        if let Self::Real(store) = self { store.get(name) } else { None }
    }
}
