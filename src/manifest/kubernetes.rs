//! The Kubernetes distribution and how nodes join it.

mod values;

pub use values::*;

use std::num::NonZeroU8;

use super::{
    Address, ByArch, Fingerprint, InterfaceName, Line, List, Map, Maybe, Name, OpenBaoSecret, PerNode, RawMap,
    ServerName, Url, choices, sections,
};
use crate::bundle::Sha256;
use crate::diagnostic::Spanned;
use crate::syntax::Text;

sections! {
    pub struct Kubernetes {
        /// Which Kubernetes the nodes run.
        pub distribution: Spanned<Distribution>,
        /// The distribution's own release name, such as `1.34.3` or `v1.34.3+k3s1`.
        pub version: Spanned<Line>,
        /// The default is `packages` for kubeadm, and `download` for k3s and k0s.
        pub install: Maybe<Install>,
        /// Where `install: download` finds the programs.
        pub download: Maybe<KubernetesDownload>,
        /// Where `install: packages` finds the packages.
        pub repository: Maybe<KubernetesRepository>,
        /// Who upgrades a running node. The default is `update`.
        pub upgrades: Maybe<Upgrades>,
        /// For kubeadm: containerd from its own release, in place of the system's.
        pub runtime: Maybe<Runtime>,
        /// `host:port` of the API. The default is the virtual address, or else the one control plane's address.
        pub endpoint: Maybe<Line>,
        /// An address for the API that one working control plane holds at a time, in place of a load balancer.
        pub virtual_ip: Maybe<VirtualIp>,
        /// Further names and addresses for the API's certificate.
        #[serde(default)]
        pub api_names: List<ServerName>,
        /// `external` leaves each new Node to a cloud controller, which `manifests` can install.
        pub cloud_provider: Maybe<CloudProvider>,
        /// The `helm` that installs the charts of `manifests`. Its download is a tar.gz with the program in one folder.
        pub helm: Maybe<ProgramDownload>,
        /// `true` once the cluster exists: every control plane then joins, so none can start a second cluster.
        pub founded: Maybe<bool>,
        /// Where join material comes from. The default is what `swc-gen secrets` makes.
        pub join: Option<PerNode<Join>>,
        /// Kubernetes objects by name, applied once the API answers.
        pub manifests: Option<PerNode<Map<Name, KubernetesManifest>>>,
        /// The label key under which a node's pools are recorded.
        pub role_label: Maybe<LabelKey>,
    }

    pub struct VirtualIp {
        /// A free address in the control planes' subnet.
        pub address: Spanned<Address>,
        /// The default is the interface that has the node's own address.
        pub interface: Maybe<InterfaceName>,
        /// For VRRP: 1 to 255, and unique on the link. The default is the address's last byte.
        pub router_id: Option<NonZeroU8>,
        /// kube-vip's image, for kubeadm and k3s on Fedora CoreOS and Flatcar. The default is its release v1.2.3.
        pub image: Maybe<Line>,
    }

    pub struct KubernetesDownload {
        /// One URL, or one for each architecture. The default is the project's own release. For kubeadm it is the
        /// archive `kubernetes-node-linux-ARCH.tar.gz`.
        pub url: Option<ByArch<Url>>,
        /// One hash, or one for each architecture. Left out, it comes from the lock file: run `swc-gen lock`.
        pub sha256: Option<ByArch<Sha256>>,
    }

    pub struct KubernetesRepository {
        /// The default is the Kubernetes project's repository for the minor version.
        pub url: Maybe<Url>,
        /// The default is the key beside `url`.
        pub key_url: Maybe<Url>,
        /// The key's fingerprint, which stays when the key is extended. That of the Kubernetes project is known.
        pub key_fingerprint: Maybe<Fingerprint>,
        /// The key's hash. With no fingerprint either, it comes from the lock file: run `swc-gen lock`.
        pub key_sha256: Maybe<Sha256>,
    }

    pub struct Runtime {
        /// A tar.gz with `bin/containerd`, its shim and `bin/ctr`.
        pub containerd: ProgramDownload,
        /// The program itself. Left out, it is the system's.
        pub runc: Option<ProgramDownload>,
    }

    pub struct ProgramDownload {
        /// Three numbers, such as `2.3.4`.
        pub version: Spanned<ProgramVersion>,
        /// One URL, or one for each architecture. The default is the project's own release.
        pub url: Option<ByArch<Url>>,
        /// One hash, or one for each architecture. Left out, it comes from the lock file: run `swc-gen lock`.
        pub sha256: Option<ByArch<Sha256>>,
    }

    pub struct Join {
        /// The token of a cluster made elsewhere, as `${{ secrets.NAME }}`.
        pub token: Maybe<Text>,
        /// That cluster's CA hash.
        pub ca_hash: Maybe<Text>,
        /// For a kubeadm control plane, the key under which that cluster uploaded its certificates.
        pub certificate_key: Maybe<Text>,
        /// The secret in OpenBao that holds the node's join material.
        pub openbao: Maybe<OpenBaoSecret>,
    }

    /// Exactly one of `content`, `source`, `template`, `url` and `chart`.
    pub struct KubernetesManifest {
        /// The YAML itself.
        pub content: Maybe<Text>,
        /// A local file, copied as it is.
        pub source: Maybe<String>,
        /// A local file whose `${{ }}` expressions are evaluated.
        pub template: Maybe<Text>,
        /// Downloaded by the control planes.
        pub url: Maybe<Url>,
        /// The download's hash. Left out, it comes from the lock file: run `swc-gen lock`.
        pub sha256: Maybe<Sha256>,
        /// A Helm chart, whose release takes the entry's name.
        pub chart: Maybe<Chart>,
        /// Manifests that are applied first.
        #[serde(default)]
        pub after: List<Name>,
    }

    pub struct Chart {
        /// The chart's archive, as its repository's `index.yaml` names it.
        pub url: Spanned<Url>,
        /// The archive's hash. Left out, it comes from the lock file: run `swc-gen lock`.
        pub sha256: Maybe<Sha256>,
        /// Made if it is missing. The default is `default`.
        pub namespace: Maybe<Namespace>,
        /// Laid over the chart's own. They may hold secrets.
        pub values: Option<RawMap>,
    }
}

choices! {
    #[derive(clap::ValueEnum)]
    pub enum Distribution {
        K3s,
        K0s,
        Kubeadm,
    }

    pub enum Install {
        /// The image already holds the programs.
        Image,
        Download,
        Packages,
    }

    pub enum CloudProvider {
        External,
    }

    pub enum Upgrades {
        /// `swc-boot apply --update`, with a bundle of the new version.
        Update,
        /// Another tool. The bundle installs the programs at the first boot, and then leaves them alone.
        External,
    }
}
