//! Pod and service addresses, and how pod traffic travels.

use super::{
    Address, ByArch, KubernetesDownload, Line, List, Maybe, Name, PerNode, Range, RawMap, Url, choices, sections,
};
use crate::bundle::Sha256;
use crate::diagnostic::Spanned;

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Network {
        /// One range per family, the primary one first. The default is 10.42.0.0/16 for k3s, else 10.244.0.0/16.
        pub pods: List<Line>,
        /// One range per family; `ula` derives a stable IPv6 /108 from the cluster's name. The default is 10.43.0.0/16
        /// for k3s, else 10.96.0.0/12, and `ula` for IPv6 pods.
        pub services: List<Line>,
        /// One range per family, in which an `auto` or elastic node finds its address.
        pub node_ranges: List<Range>,
        /// The size of each node's pod range.
        pub node_prefix: NodePrefix,
        /// The default is `bridge` for kubeadm or when a mesh is named, and otherwise `distribution`.
        pub cni: Maybe<Cni>,
        /// The network's name in the conflist. The default is `PREFIX-pods`.
        pub cni_name: Maybe<Name>,
        /// With `cni: custom`, the conflist's plugins.
        pub cni_plugins: Option<PerNode<Vec<RawMap>>>,
        /// An archive of the reference CNI plugins, in place of those that the distribution or the system brings.
        pub cni_download: Maybe<KubernetesDownload>,
        /// How pods cross nodes. The default is `routes` with `cni: bridge`, and otherwise `none`.
        pub mesh: Maybe<Mesh>,
        /// Where meshd is downloaded from.
        pub meshd: Maybe<Meshd>,
        /// The MTU between nodes. The default is 1500.
        pub link_mtu: Maybe<u16>,
        /// The default is the link's MTU less the mesh's overhead, or 1160 with meshd.
        pub pod_mtu: Maybe<u16>,
        /// Whether pod traffic that leaves the cluster's ranges takes the node's address. The default is `true`,
        /// but for `cni: external`.
        pub masquerade: Maybe<bool>,
        /// An address on a dummy link of each node, where a DNS cache answers that node's pods.
        pub node_local_dns: Maybe<Address>,
        /// The CoreDNS image of that cache.
        pub node_local_dns_image: Maybe<Line>,
    }

    #[derive(Default)]
    pub struct NodePrefix {
        /// The default is 24.
        pub ipv4: Maybe<u8>,
        /// The default is 64, or 80 inside a /64.
        pub ipv6: Maybe<u8>,
    }

    pub struct Meshd {
        /// The origin that serves `/downloads/SHA256/socialweb-meshd-ARCH`.
        pub base_url: Spanned<Url>,
        /// The hash for each architecture.
        pub sha256: ByArch<Sha256>,
    }
}

choices! {
    pub enum Cni {
        /// The bridge plugin, on each node's own pod range.
        Bridge,
        /// What k3s or k0s brings.
        Distribution,
        /// The plugins of `cniPlugins`.
        Custom,
        /// Installed by other means, such as `kubernetes.manifests`.
        External,
    }

    pub enum Mesh {
        /// A route to each node's pods. The nodes must share a link.
        Routes,
        /// An encrypted tunnel between every two nodes.
        Wireguard,
        /// socialweb-meshd, which also crosses NAT.
        Meshd,
        /// The network itself routes pod ranges, or pods need not cross nodes.
        None,
    }
}

impl Cni {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bridge => "bridge",
            Self::Distribution => "distribution",
            Self::Custom => "custom",
            Self::External => "external",
        }
    }

    /// Whether the bundle holds the conflist.
    pub fn is_generated(self) -> bool {
        matches!(self, Self::Bridge | Self::Custom)
    }
}

impl Mesh {
    pub fn name(self) -> &'static str {
        match self {
            Self::Routes => "routes",
            Self::Wireguard => "wireguard",
            Self::Meshd => "meshd",
            Self::None => "none",
        }
    }

    /// Whether each bundle lists every node's address and pod ranges.
    pub fn lists_peers(self) -> bool {
        matches!(self, Self::Routes | Self::Wireguard)
    }
}
