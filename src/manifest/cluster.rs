//! The top level of a manifest, and of a module.

use super::{
    AgeRecipient, Command, HostName, Kubernetes, Line, List, Map, Maybe, Name, Network, OneOr, OpenBaoField,
    OpenBaoSettings, PerNode, RawMap, Settings, Url, choices, sections,
};
use crate::bundle::AbsPath;
use crate::diagnostic::Spanned;

sections! {
    /// One cluster, or one fleet of plain hosts.
    pub struct Manifest {
        /// Always `swc/v1`.
        #[serde(rename = "apiVersion")]
        _api_version: Option<String>,
        /// The cluster's name. Its lock file, secrets and output belong to this name.
        pub name: Spanned<HostName>,
        /// Names generated units and folders: the default, `swc`, gives `swc-pod-masquerade.service` and `/etc/swc/node/`.
        pub prefix: Maybe<HostName>,
        /// Files that lie below this one, in order.
        #[serde(rename = "include")]
        _include: Option<PerNode<List<String>>>,
        /// Values for expressions. One may use another, and `--var` lies above them.
        #[serde(rename = "vars")]
        _vars: Option<PerNode<RawMap>>,
        /// Leave it out for plain hosts.
        pub kubernetes: Maybe<Kubernetes>,
        /// Pod and service addresses, and how pod traffic travels.
        pub network: Maybe<Network>,
        /// Secrets by name, for `${{ secrets.NAME }}`. Declaring a generated secret here keeps it out of user-data.
        #[serde(rename = "secrets")]
        _secrets: Option<PerNode<Map<Name, Secret>>>,
        /// Values that are not secret and are read at boot, for `${{ facts.NAME }}`.
        #[serde(rename = "facts")]
        _facts: Option<PerNode<Map<Name, Fact>>>,
        /// Keeps the secrets folder encrypted, so that it can be committed.
        pub encryption: Option<Encryption>,
        /// How nodes reach OpenBao or Vault.
        pub openbao: Option<PerNode<OpenBaoSettings>>,
        /// How the executor and oversized bundles reach the nodes.
        #[serde(default)]
        pub delivery: Delivery,
        /// Diagnostic code to the reason why it does not apply, or to one or more waivers that also say where.
        #[serde(default)]
        pub waive: Map<String, List<OneOr<String, Waiver>>>,
        /// The lowest layer of every node.
        #[serde(rename = "defaults")]
        _defaults: Option<PerNode<Settings>>,
        /// Layers that nodes choose by name.
        #[serde(rename = "pools")]
        _pools: Option<PerNode<Map<Name, Settings>>>,
        /// The machines, by host name.
        #[serde(rename = "nodes")]
        _nodes: Option<PerNode<Map<HostName, Settings>>>,
    }

    #[derive(Default)]
    pub struct Delivery {
        /// Where a node gets `swc-boot`. The default is `image`; on a cloud platform, leaving it unsaid warns.
        pub executor: Maybe<ExecutorDelivery>,
        /// Where the `downloads` folder of the output is published.
        pub base_url: Maybe<Url>,
    }

    pub struct Encryption {
        /// The age public keys, each `age1...`, of those who may read the secrets.
        pub recipients: Spanned<List<AgeRecipient>>,
    }

    /// It holds on the nodes that `nodes` or `pools` names, and there for `paths`. What is left out is no limit.
    #[derive(Default)]
    #[serde(default)]
    pub struct Waiver {
        /// Why the diagnostic does not apply.
        pub reason: String,
        /// Nodes by name.
        pub nodes: List<Name>,
        /// Pools by name.
        pub pools: List<Name>,
        /// Files or folders on the node.
        pub paths: List<AbsPath>,
    }

    /// Exactly one of `file`, `command`, `credential`, `openbao`, `build` and `sops`.
    pub struct Secret {
        /// A file on the node, waited for.
        pub file: Maybe<AbsPath>,
        /// A command on the node, repeated until it succeeds and prints the value.
        pub command: Maybe<Command>,
        /// The name of a systemd credential.
        pub credential: Maybe<Name>,
        /// A field in OpenBao.
        pub openbao: Maybe<OpenBaoField>,
        /// `true` takes it from the secrets folder when the bundle is built, so it travels in user-data.
        #[serde(default)]
        pub build: bool,
        /// A local file that `sops` decrypts when the bundle is built, so the value travels in user-data.
        pub sops: Maybe<Line>,
        /// With `sops`, the value's key in that file. Keys inside one another are joined by dots.
        pub key: Maybe<Line>,
        /// `true` drops white space at both ends, such as a final newline. By default every byte is kept.
        #[serde(default)]
        pub trim: bool,
    }

    /// Exactly one of `file` and `command`.
    pub struct Fact {
        /// A file on the node, waited for.
        pub file: Maybe<AbsPath>,
        /// A command on the node, repeated until it succeeds and prints the value.
        pub command: Maybe<Command>,
        /// `false` keeps white space at both ends, which is dropped by default.
        pub trim: Option<bool>,
    }

    /// Settings with typed options, in a file of their own.
    pub struct Module {
        /// Always `swc/v1`.
        #[serde(rename = "apiVersion")]
        _api_version: Option<String>,
        /// Always `Module`.
        #[serde(rename = "kind")]
        _kind: Option<String>,
        /// Each option's JSON Schema. One without a `default` is required.
        #[serde(rename = "options")]
        _options: Option<PerNode<Map<String, RawMap>>>,
        /// Node settings, which lie below every other layer and see `options`.
        #[serde(rename = "settings")]
        _settings: Option<PerNode<Settings>>,
    }
}

choices! {
    #[derive(Default)]
    pub enum ExecutorDelivery {
        /// The image already holds it.
        #[default]
        Image,
        /// Fetched from `baseUrl`, pinned by its hash.
        Download,
        /// Carried in the bundle.
        Embed,
        /// Fetched from the release that this `swc-gen` belongs to, pinned by its hash.
        Release,
    }
}

impl Secret {
    /// Whether its value travels with the bundle.
    pub fn is_carried(&self) -> bool {
        self.build || self.sops.is_some()
    }
}
