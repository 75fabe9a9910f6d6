//! Credentials over time: when each ends, how one is renewed, and short-lived kubeconfigs.

use std::collections::BTreeMap;
use std::path::Path;

use time::{Duration, OffsetDateTime};

use super::folder::Folder;
use super::make::{Keeper, cannot_sign, signer};
use super::needs::{self, Need};
use super::store::Store;
use super::{fingerprints, generated_names, pki};
use crate::bundle::Invalid;
use crate::diagnostic::suggest;
use crate::manifest::Role;
use crate::profile::JoinSecrets;
use crate::resolve::Project;

pub enum State {
    Missing,
    Lasting,
    Ends(OffsetDateTime),
}

fn load(project: &Project, chosen: Option<&Path>) -> Result<Store, Invalid> {
    let generated = generated_names(&project.cluster);
    Store::load(project, Folder::of(project, chosen)?, |name| generated.contains(name))
}

/// Each secret that the folder has, or should have.
pub fn states(project: &Project, chosen: Option<&Path>) -> Result<BTreeMap<String, State>, Invalid> {
    let store = load(project, chosen)?;
    let state = |name: &String| match store.get(name) {
        None => State::Missing,
        Some(_) => store.text(name).and_then(pki::expiry).map_or(State::Lasting, State::Ends),
    };
    let names = store.generated.keys().chain(&store.declared).chain(store.files.keys());
    Ok(names.map(|name| (name.clone(), state(name))).collect())
}

/// Who must get a new bundle once a secret is renewed.
pub enum Order {
    NoNode,
    /// Workers that have joined have credentials of their own.
    ControlPlanes,
    ControlPlanesThenWorkers,
    /// This node, and then its peers.
    NodeThenAll(String),
}

impl Keeper<'_> {
    /// Replaces a secret that a running cluster can do without.
    pub fn rotate(&mut self, name: &str) -> Result<Order, Invalid> {
        let refuse = |why: &str, fix: &str| Err(Invalid::new(format!("`{name}` cannot be renewed here: {why}"), fix));
        let Some(need) = self.needs.iter().find(|need| need.files().iter().any(|file| file == name)).cloned() else {
            if name == fingerprints::KEY {
                return refuse(
                    "it guards only the fingerprints",
                    "remove it and its entry in the lock file, and run `swc-gen secrets`",
                );
            }
            if self.project.declared_secrets().iter().any(|(declared, _)| &*declared.value == name) {
                return refuse(
                    "its value is your own",
                    "replace the value, run `swc-gen secrets`, and see `swc-gen diff`",
                );
            }
            let fix = suggest(name, self.store.generated.keys().map(String::as_str), "see `swc-gen secrets --status`");
            return Err(Invalid::new(format!("the cluster has no secret `{name}`"), fix));
        };
        let order = match &need {
            Need::Kubeconfig { .. } => Order::NoNode,
            Need::BootstrapToken(_) => Order::ControlPlanes,
            Need::WireGuardKey { node } => Order::NodeThenAll(node.clone()),
            Need::Password(name) if name == JoinSecrets::role_password(Role::Worker) => Order::ControlPlanesThenWorkers,
            Need::Password(name) if name == JoinSecrets::role_password(Role::ControlPlane) => {
                let fix = "run `k3s token rotate` on a server, and put the new value in its file";
                return refuse("k3s encrypts its datastore with it", fix);
            }
            Need::Password(_) => {
                let fix = "delete the Node, remove the file, run `swc-gen secrets`, and rebuild the machine";
                return refuse("the cluster knows the node by it", fix);
            }
            Need::Authority { .. } | Need::ServiceAccountKey => {
                let fix = "follow the distribution's own procedure, put the new files in the folder, and remove their \
                           entry from the lock file";
                return refuse("all that it has signed would stop working", fix);
            }
        };
        if self.store.is_from_outside(name) {
            return refuse(
                &format!("it comes from sops or {}", self.store.variable(name)),
                "renew it where it is kept",
            );
        }
        if !self.renew(&need, name)? {
            return refuse("the key of its CA is not here", "copy the cluster's secrets here");
        }
        Ok(order)
    }
}

/// What `swc-gen kubeconfig` is asked for.
pub struct Access<'a> {
    pub user: Option<&'a str>,
    pub group: Option<&'a str>,
    pub server: Option<&'a str>,
    pub lifetime: std::time::Duration,
}

pub fn kubeconfig(project: &Project, chosen: Option<&Path>, access: &Access<'_>) -> Result<String, Invalid> {
    let kubernetes = project.cluster.kubernetes.as_ref().filter(|it| it.has_own_secrets()).ok_or_else(|| {
        Invalid::new("this manifest makes no cluster's CA", "get a kubeconfig from whoever made the cluster")
    })?;
    let url = access.server.map(str::to_owned).or_else(|| Some(kubernetes.endpoint.as_ref()?.url()));
    let url = &url.ok_or_else(|| Invalid::new("the manifest has no endpoint", "name the API with `--server URL`"))?;
    let lifetime =
        Duration::try_from(access.lifetime).ok().filter(|it| (Duration::SECOND..=pki::ADMIN_LIFETIME).contains(it));
    let lifetime = lifetime.ok_or_else(|| {
        Invalid::new("`--ttl` is not between a second and 365 days", "choose a short one: it cannot be revoked")
    })?;
    let store = load(project, chosen)?;
    let secrets = &kubernetes.profile().secrets;
    let signer = signer(&store, secrets.server_ca, secrets.client_ca).ok_or_else(|| {
        let cause =
            format!("the CA and its key `{}.key` are not in {}", secrets.client_ca, store.folder.path.display());
        Invalid::new(cause, "run `swc-gen secrets`, or name the cluster's folder with `--secrets`")
    })?;
    // A named user is no administrator unless that is asked for.
    let group = access.group.or(access.user.is_none().then(|| needs::admin_group(kubernetes)));
    let holder = pki::Holder { user: access.user.unwrap_or(pki::ADMIN), group, url, lifetime };
    pki::kubeconfig(&signer, &holder).map_err(|error| cannot_sign("the kubeconfig", &error))
}
