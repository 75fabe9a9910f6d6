//! Pod and service addresses, and how pod traffic travels.

use super::{Address, ByArch, Line, List, Maybe, Name, PerNode, Range, RawMap, Url, choices, sections};
use crate::bundle::Sha256;
use crate::diagnostic::Spanned;

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Network {
        /// One range per family. The default is the distribution's.
        pub pods: List<Range>,
        /// One range per family; `ula` derives a stable IPv6 /108 from the cluster's name.
        pub services: List<Line>,
        /// One range per family, in which an `auto` or elastic node finds its address.
        pub node_ranges: List<Range>,
        /// The size of each node's pod range.
        pub node_prefix: NodePrefix,
        /// The default is `bridge` for kubeadm or when a mesh is named, and otherwise `distribution`.
        pub cni: Maybe<Cni>,
        /// The network's name in the conflist.
        pub cni_name: Maybe<Name>,
        /// With `cni: custom`, the conflist's plugins.
        pub cni_plugins: Option<PerNode<Vec<RawMap>>>,
        /// How `bridge` pods cross nodes. The default is `routes`.
        pub mesh: Maybe<Mesh>,
        /// Where meshd is downloaded from.
        pub meshd: Maybe<Meshd>,
        /// The MTU between nodes. The default is 1500.
        pub link_mtu: Maybe<u16>,
        /// The default is the link's MTU less the mesh's overhead, or 1160 with meshd.
        pub pod_mtu: Maybe<u16>,
        /// Whether pod traffic that leaves the cluster's ranges takes the node's address. The default is `true`.
        pub masquerade: Maybe<bool>,
        /// A DNS address on a dummy link of each node.
        pub node_local_dns: Maybe<Address>,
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
        Routes,
        Wireguard,
        Meshd,
        None,
    }
}
