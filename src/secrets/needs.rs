//! The one list of what `swc-gen secrets` makes for a cluster.

use crate::manifest::{Mesh, Role};
pub use crate::profile::Pinning;
use crate::profile::{BootstrapToken, JoinSecrets};
use crate::resolve::Cluster;
use crate::resolve::kubernetes::Kubernetes;

/// Files that are made together.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// `STEM.crt` and `STEM.key`, with the public half `STEM.hash`.
    Authority {
        stem: &'static str,
        pin: Pinning,
    },
    /// `sa.key` and `sa.pub`, which sign and verify service account tokens. The public half is `sa.hash`.
    ServiceAccountKey,
    /// `wireguard-NODE.key`, with the public half `wireguard-NODE.pub`.
    WireGuardKey {
        node: String,
    },
    /// The secret half of a bootstrap token. Its ID is fixed, so that a new token replaces the old one.
    BootstrapToken(&'static str),
    Password(String),
    /// `admin.kubeconfig`, which trusts the authority `server` and is signed by `client`.
    Kubeconfig {
        server: &'static str,
        client: &'static str,
        group: &'static str,
        url: String,
    },
}

pub const KUBECONFIG: &str = "admin.kubeconfig";
pub const PASSWORD_LENGTH: usize = 48;
pub const WIREGUARD_PREFIX: &str = "wireguard-";

/// Authorities come before what they sign.
pub fn of(cluster: &Cluster) -> Vec<Need> {
    let Some(kubernetes) = &cluster.kubernetes else { return Vec::new() };
    let mut needs = Vec::new();
    if kubernetes.has_own_secrets() {
        let secrets = &kubernetes.profile().secrets;
        needs.extend(secrets.authorities.iter().map(|stem| Need::Authority { stem, pin: secrets.pinning }));
        if secrets.has_service_account_key {
            needs.push(Need::ServiceAccountKey);
        }
        match secrets.join {
            JoinSecrets::BootstrapTokens => {
                needs.extend(Role::ALL.map(|role| Need::BootstrapToken(BootstrapToken::of(role).secret)))
            }
            JoinSecrets::Passwords => {
                let roles = [Role::ControlPlane, Role::Worker].map(|role| JoinSecrets::role_password(role).to_owned());
                let nodes = cluster.nodes().map(|node| JoinSecrets::node_password(&node.name));
                needs.extend(roles.into_iter().chain(nodes).map(Need::Password));
            }
        }
        let group = admin_group(kubernetes);
        let server = secrets.server_ca;
        let client = secrets.client_ca;
        needs.extend(kubernetes.endpoint.iter().map(|api| Need::Kubeconfig { server, client, group, url: api.url() }));
    }
    if cluster.network.as_ref().is_some_and(|network| *network.mesh == Mesh::Wireguard) {
        needs.extend(cluster.nodes().map(|node| Need::WireGuardKey { node: node.name.to_string() }));
    }
    needs
}

pub fn admin_group(kubernetes: &Kubernetes) -> &'static str {
    match kubernetes.profile().secrets.admin_group {
        Some((since, group)) if kubernetes.version.minor >= since => group,
        _ => "system:masters",
    }
}

/// An authority's key, then its certificate.
pub fn authority_files(stem: &str) -> [String; 2] {
    [format!("{stem}.key"), format!("{stem}.crt")]
}

pub fn hash_name(stem: &str) -> String {
    format!("{stem}.hash")
}

pub fn wireguard_key(node: &str) -> String {
    format!("{WIREGUARD_PREFIX}{node}.key")
}

pub fn wireguard_public_key(node: &str) -> String {
    format!("{WIREGUARD_PREFIX}{node}.pub")
}

impl Need {
    /// Its files, in the order in which they are written: a key before what follows from it.
    pub fn files(&self) -> Vec<String> {
        match self {
            Self::Authority { stem, .. } => authority_files(stem).into(),
            Self::ServiceAccountKey => vec!["sa.key".to_owned(), "sa.pub".to_owned()],
            Self::WireGuardKey { node } => vec![wireguard_key(node)],
            Self::BootstrapToken(name) => vec![(*name).to_owned()],
            Self::Password(name) => vec![name.clone()],
            Self::Kubeconfig { .. } => vec![KUBECONFIG.to_owned()],
        }
    }

    /// What the lock file calls its public half.
    pub fn public_name(&self) -> Option<String> {
        match self {
            Self::Authority { stem, .. } => Some(hash_name(stem)),
            Self::ServiceAccountKey => Some(hash_name("sa")),
            Self::WireGuardKey { node } => Some(wireguard_public_key(node)),
            Self::BootstrapToken(_) | Self::Password(_) | Self::Kubeconfig { .. } => None,
        }
    }
}
