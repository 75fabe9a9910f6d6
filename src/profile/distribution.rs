//! What must be known of a distribution before any node is lowered. `distribution` has the rest.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use crate::manifest::{Distribution, Install, Role};

pub struct DistributionProfile {
    /// As the manifest writes it. It is also the key of its raw settings.
    pub name: &'static str,
    /// What its releases have after the numbers, as a mark and the first number: `+k3s` and 1.
    pub build: Option<(&'static str, u32)>,
    /// What `swc-gen init` writes.
    pub starter_version: &'static str,
    /// The newest minor version whose settings are known.
    pub newest_minor: u32,
    /// Makes its first program print its version.
    pub version_argument: &'static str,
    pub default_install: Install,
    pub has_packages: bool,
    /// What it puts on a node, however it is installed.
    pub programs: &'static [&'static str],
    /// Images hold them in `/usr/bin` or in `/usr/local/bin`, so they are named without a folder.
    pub programs_vary_in_place: bool,
    /// The keys of `kubernetes.join` that it reads.
    pub join_keys: &'static [&'static str],
    pub has_own_containerd: bool,
    /// The file from which it writes the `hosts.toml` files of that containerd itself.
    pub registries_file: Option<&'static str>,
    pub selinux_policy: Option<SelinuxPolicy>,
    pub has_own_cni: bool,
    /// That CNI wraps pods' packets, so the network between nodes never sees a pod's address.
    pub own_cni_tunnels: bool,
    pub default_pods: Ipv4Net,
    pub default_services: Ipv4Net,
    pub secrets: Secrets,
}

/// A package with the distribution's own SELinux policy, and its dnf repository.
#[derive(Clone, Copy, serde::Serialize)]
pub struct SelinuxPolicy {
    pub package: &'static str,
    pub url: &'static str,
    pub key_url: &'static str,
}

/// What `swc-gen secrets` makes for a cluster.
pub struct Secrets {
    /// The stems of the CAs' files.
    pub authorities: &'static [&'static str],
    pub pinning: Pinning,
    /// The CA of the API server's own certificate.
    pub server_ca: &'static str,
    /// The CA that signs its clients'.
    pub client_ca: &'static str,
    pub has_service_account_key: bool,
    pub join: JoinSecrets,
    /// A group for administrators other than `system:masters`, and the minor version that brought it.
    pub admin_group: Option<(u32, &'static str)>,
}

/// How a joining node recognises an authority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pinning {
    /// `sha256:` and the hash of its public key, for kubeadm.
    PublicKey,
    /// The bare hash that follows `K10` in a k3s token.
    K10,
}

/// What a joining node proves itself with.
#[derive(Clone, Copy, PartialEq)]
pub enum JoinSecrets {
    /// A `BootstrapToken` for each role.
    BootstrapTokens,
    /// A token for each role, and a password for each listed node.
    Passwords,
}

impl JoinSecrets {
    /// Where a node keeps its password, with `Passwords`.
    pub const PASSWORD_PATH: &str = "/etc/rancher/node/password";

    /// The name of a role's token, with `Passwords`.
    pub fn role_password(role: Role) -> &'static str {
        match role {
            Role::ControlPlane => "server-token",
            Role::Worker => "agent-token",
        }
    }

    /// The name of a node's password, with `Passwords`.
    pub fn node_password(node: &str) -> String {
        format!("node-password-{node}")
    }
}

#[derive(Clone, Copy)]
pub struct BootstrapToken {
    /// The first half is public. Since it never changes, a new secret replaces the old one's Secret.
    pub id: &'static str,
    /// The name of the generated secret that is its second half.
    pub secret: &'static str,
}

impl BootstrapToken {
    pub fn of(role: Role) -> Self {
        match role {
            Role::Worker => Self { id: "worker", secret: "worker-token" },
            Role::ControlPlane => Self { id: "contrl", secret: "controller-token" },
        }
    }
}

impl Distribution {
    pub fn profile(self) -> &'static DistributionProfile {
        match self {
            Self::Kubeadm => &KUBEADM,
            Self::K3s => &K3S,
            Self::K0s => &K0S,
        }
    }
}

const fn private(second: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(10, second, 0, 0), length)
}

pub(super) const KUBEADM: DistributionProfile = DistributionProfile {
    name: "kubeadm",
    build: None,
    starter_version: "1.34.3",
    newest_minor: 36,
    version_argument: "version",
    default_install: Install::Packages,
    has_packages: true,
    programs: &["kubeadm", "kubectl", "kubelet"],
    programs_vary_in_place: true,
    join_keys: &["token", "caHash", "certificateKey"],
    has_own_containerd: false,
    registries_file: None,
    selinux_policy: None,
    has_own_cni: false,
    own_cni_tunnels: false,
    default_pods: private(244, 16),
    default_services: private(96, 12),
    secrets: Secrets {
        authorities: &["ca", "front-proxy-ca", "etcd-ca"],
        pinning: Pinning::PublicKey,
        server_ca: "ca",
        client_ca: "ca",
        has_service_account_key: true,
        join: JoinSecrets::BootstrapTokens,
        // Unlike system:masters, this group gets its rights from a binding, which can be removed.
        admin_group: Some((29, "kubeadm:cluster-admins")),
    },
};

pub(super) const K3S: DistributionProfile = DistributionProfile {
    name: "k3s",
    build: Some(("+k3s", 1)),
    starter_version: "v1.34.3+k3s1",
    newest_minor: 36,
    version_argument: "--version",
    default_install: Install::Download,
    has_packages: false,
    programs: &["k3s"],
    programs_vary_in_place: false,
    join_keys: &["token", "caHash", "openbao"],
    has_own_containerd: true,
    registries_file: Some("/etc/rancher/k3s/registries.yaml"),
    selinux_policy: Some(SelinuxPolicy {
        package: "k3s-selinux",
        url: "https://rpm.rancher.io/k3s/stable/common/centos/9/noarch",
        key_url: "https://rpm.rancher.io/public.key",
    }),
    has_own_cni: true,
    own_cni_tunnels: true,
    default_pods: private(42, 16),
    default_services: private(43, 16),
    secrets: Secrets {
        authorities: &["server-ca", "client-ca"],
        pinning: Pinning::K10,
        server_ca: "server-ca",
        client_ca: "client-ca",
        has_service_account_key: false,
        join: JoinSecrets::Passwords,
        admin_group: None,
    },
};

pub(super) const K0S: DistributionProfile = DistributionProfile {
    name: "k0s",
    build: Some(("+k0s.", 0)),
    starter_version: "v1.34.3+k0s.0",
    newest_minor: 36,
    version_argument: "version",
    default_install: Install::Download,
    has_packages: false,
    programs: &["k0s"],
    programs_vary_in_place: false,
    join_keys: &["token"],
    has_own_containerd: true,
    registries_file: None,
    selinux_policy: None,
    has_own_cni: true,
    own_cni_tunnels: false,
    default_pods: private(244, 16),
    default_services: private(96, 12),
    secrets: Secrets {
        authorities: &["ca"],
        pinning: Pinning::PublicKey,
        server_ca: "ca",
        client_ca: "ca",
        has_service_account_key: false,
        join: JoinSecrets::BootstrapTokens,
        admin_group: None,
    },
};
