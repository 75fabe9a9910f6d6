//! The one list of what `swc-gen secrets` makes for a cluster.

use crate::manifest::{Distribution, Mesh};
use crate::resolve::Cluster;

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

/// How a joining node recognises an authority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pinning {
    /// `sha256:` and the hash of its public key, for kubeadm.
    PublicKey,
    /// The bare hash that follows `K10` in a k3s token.
    K10,
}

pub const KUBECONFIG: &str = "admin.kubeconfig";
pub const WIREGUARD_PREFIX: &str = "wireguard-";

/// Authorities come before what they sign.
pub fn of(cluster: &Cluster) -> Vec<Need> {
    let Some(kubernetes) = &cluster.kubernetes else { return Vec::new() };
    let mut needs = Vec::new();
    if kubernetes.has_own_secrets() {
        let authority = |stem| Need::Authority { stem, pin: Pinning::PublicKey };
        let tokens = ["worker-token", "controller-token"].map(Need::BootstrapToken);
        let (mut server, mut client, mut group) = ("ca", "ca", "system:masters");
        match kubernetes.distribution {
            Distribution::Kubeadm => {
                needs.extend(["ca", "front-proxy-ca", "etcd-ca"].map(authority));
                needs.push(Need::ServiceAccountKey);
                needs.extend(tokens);
                // Unlike system:masters, this group gets its rights from a binding, which can be removed.
                if kubernetes.version.minor >= 29 {
                    group = "kubeadm:cluster-admins";
                }
            }
            Distribution::K0s => needs.extend([authority("ca")].into_iter().chain(tokens)),
            Distribution::K3s => {
                (server, client) = ("server-ca", "client-ca");
                needs.extend([server, client].map(|stem| Need::Authority { stem, pin: Pinning::K10 }));
                needs.extend(["server-token", "agent-token"].map(|name| Need::Password(name.to_owned())));
                needs.extend(cluster.nodes().map(|node| Need::Password(format!("node-password-{}", node.name))));
            }
        }
        needs.extend(kubernetes.endpoint.iter().map(|api| Need::Kubeconfig { server, client, group, url: api.url() }));
    }
    if cluster.network.as_ref().is_some_and(|network| *network.mesh == Mesh::Wireguard) {
        needs.extend(cluster.nodes().map(|node| Need::WireGuardKey { node: node.name.to_string() }));
    }
    needs
}

impl Need {
    /// Its files, in the order in which they are written: a key before what follows from it.
    pub fn files(&self) -> Vec<String> {
        match self {
            Self::Authority { stem, .. } => vec![format!("{stem}.key"), format!("{stem}.crt")],
            Self::ServiceAccountKey => vec!["sa.key".to_owned(), "sa.pub".to_owned()],
            Self::WireGuardKey { node } => vec![format!("{WIREGUARD_PREFIX}{node}.key")],
            Self::BootstrapToken(name) => vec![(*name).to_owned()],
            Self::Password(name) => vec![name.clone()],
            Self::Kubeconfig { .. } => vec![KUBECONFIG.to_owned()],
        }
    }

    /// What the lock file calls its public half.
    pub fn public_name(&self) -> Option<String> {
        match self {
            Self::Authority { stem, .. } => Some(format!("{stem}.hash")),
            Self::ServiceAccountKey => Some("sa.hash".to_owned()),
            Self::WireGuardKey { node } => Some(format!("{WIREGUARD_PREFIX}{node}.pub")),
            Self::BootstrapToken(_) | Self::Password(_) | Self::Kubeconfig { .. } => None,
        }
    }
}
