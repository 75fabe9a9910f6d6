//! What a node is: the keys of `defaults`, of a pool, of a node and of a module's `settings`.

use super::{
    AccountName, Certificates, Directory, Download, EnvName, File, Firewall, HostsFile, ImageArchive, Interface,
    InterfaceName, KernelArgument, KernelModule, KernelModules, LabelKey, Line, List, Map, Maybe, ModuleUse, Mount,
    Name, NodeAddress, Ordered, PackageName, PackageWish, Provided, Proxy, Range, RawMap, Registry, RegistryHost,
    Repository, Run, ServerName, Service, ServiceName, SysctlName, Taint, TimeZone, Unit, Updates, User, choices,
    sections,
};
use crate::bundle::{AbsPath, Arch, UnitName};
use crate::diagnostic::Spanned;
use crate::syntax::Text;

sections! {
    /// The settings of `defaults`, a pool, a node or a module.
    #[derive(Default)]
    #[serde(default)]
    pub struct Settings {
        /// Decides the carrier, the package manager, writable paths and SELinux. The default is `debian`.
        pub os: Maybe<Os>,
        /// Left out, it is chosen at boot among the pins given.
        pub arch: Maybe<Arch>,
        /// Decides the user-data limit. The default, `metal`, has none.
        pub platform: Maybe<Platform>,
        /// The default is `worker`.
        pub role: Maybe<Role>,
        /// Whether a control plane runs ordinary pods. The default is `true` only when the manifest has no worker.
        pub schedulable: Maybe<bool>,
        /// The Node's labels.
        pub labels: Map<LabelKey, Spanned<Text>>,
        /// The Node's taints, each `key: "value:Effect"`.
        pub taints: Map<LabelKey, Spanned<Taint>>,
        /// Nodes only. The pools that lie between `defaults` and the node, lowest first.
        pub pools: List<Name>,
        /// Nodes only. One address per family, or `auto` to find them at boot. The default is those of `interfaces`.
        pub addresses: List<NodeAddress>,
        /// Nodes only. Fixes the node's pod ranges, which are otherwise allocated.
        pub pod_ranges: List<Range>,
        /// Nodes only. Marks which of several control planes founds the cluster.
        pub init: Maybe<bool>,
        /// Pools only. The pool gets one bundle, for machines that are not listed.
        pub elastic: Maybe<bool>,
        /// Pools only. The pool's name in role labels.
        pub title: Maybe<String>,
        /// Files by path.
        pub files: Map<AbsPath, File>,
        /// Directories by path. Those under `/run`, `/tmp` or `/var` are also made on every boot.
        pub directories: Map<AbsPath, Directory>,
        /// Symbolic links by path; the value is the target.
        pub links: Map<AbsPath, Spanned<Line>>,
        /// systemd units by name: the manifest's own, generated ones and the image's.
        pub units: Map<UnitName, Unit>,
        /// Services by name, without writing a unit.
        pub services: Map<ServiceName, Service>,
        /// Pinned downloads by path.
        pub downloads: Map<AbsPath, Download>,
        /// Package name to `true`, a version (which is held), or `false` to leave it out. A list says `true` of each.
        #[serde(deserialize_with = "super::names_or_map")]
        #[schemars(with = "super::OneOr<Vec<String>, Map<String, PackageWish>>")]
        pub packages: Map<PackageName, Spanned<PackageWish>>,
        /// apt or dnf sources by name.
        pub repositories: Map<Name, Repository>,
        /// Accounts by name.
        pub users: Map<AccountName, User>,
        /// Variables for `/etc/environment`, whose other lines are kept.
        pub environment: Map<EnvName, Spanned<Text>>,
        /// Kernel parameters, set now and on every boot. A `-` before a name lets the parameter be absent.
        pub sysctls: Map<SysctlName, Spanned<Line>>,
        /// Modules to load now and on every boot: a list, or name to `true` or `false`.
        pub kernel_modules: KernelModules<KernelModule>,
        /// Words for the kernel's command line. The first boot reboots once to put them in force.
        pub kernel_arguments: List<KernelArgument>,
        /// A name of the tz database, such as `Europe/Berlin`. The default is the image's.
        pub timezone: Maybe<TimeZone>,
        /// Time servers, which are preferred to the image's.
        pub ntp: List<ServerName>,
        /// Lines for `/etc/hosts`, whose other lines are kept.
        pub hosts: Maybe<HostsFile>,
        /// CAs by name, for the system's store. They are in force before the first download.
        pub trust: Map<Name, Certificates>,
        /// Mirrors, passwords and CAs of container registries, by host. `*` gives mirrors to all others.
        pub registries: Map<RegistryHost, Registry>,
        /// Pinned archives of container images by name, imported before Kubernetes starts.
        pub image_archives: Map<Name, ImageArchive>,
        /// `false` turns swap off, now and for good. That is the default on Kubernetes nodes.
        pub swap: Maybe<bool>,
        /// When the system updates itself and reboots. The default is the image's way, but a Kubernetes node on Fedora
        /// CoreOS or Flatcar gets a window of its own.
        pub updates: Maybe<Updates>,
        /// The proxy for downloads, packages, commands, services and logins.
        pub proxy: Maybe<Proxy>,
        /// Named commands, each run once, in the order written, lower layers first.
        pub run: Ordered<Name, Run>,
        /// Network interfaces by name, in force before anything is downloaded.
        pub interfaces: Map<InterfaceName, Interface>,
        /// Data disks and NFS shares by mount point.
        pub mounts: Map<AbsPath, Mount>,
        /// The node's nftables rules.
        pub firewall: Maybe<Firewall>,
        /// Raw cloud-config, merged into `user-data`. A collision with what is generated is an error.
        pub cloud_init: Option<RawMap>,
        /// Raw Ignition config, merged into `config.ign`. A collision with what is generated is an error.
        pub ignition: Option<RawMap>,
        /// Raw KubeletConfiguration, merged over what is generated.
        pub kubelet: Option<RawMap>,
        /// Raw containerd settings, merged over what is generated.
        pub containerd: Option<RawMap>,
        /// Raw kubeadm settings by document kind, merged over what is generated.
        pub kubeadm: Option<RawMap>,
        /// Raw k3s settings, merged over the generated `config.yaml`.
        pub k3s: Option<RawMap>,
        /// Raw k0s settings, merged over what is generated.
        pub k0s: Option<RawMap>,
        /// Modules by instance name.
        #[serde(rename = "modules")]
        _modules: Map<Name, ModuleUse>,
        /// What the image brings, so that checks know it.
        pub provided: Provided,
        /// Merged over the top-level `vars`.
        #[serde(rename = "vars")]
        _vars: Option<RawMap>,
    }
}

choices! {
    #[derive(Default, clap::ValueEnum)]
    pub enum Os {
        #[default]
        Debian,
        Ubuntu,
        Rhel,
        FedoraCoreos,
        Flatcar,
    }

    #[derive(Default, clap::ValueEnum)]
    pub enum Platform {
        #[default]
        Metal,
        Aws,
        Azure,
        Gcp,
        Hetzner,
        Digitalocean,
        Openstack,
    }

    #[derive(Default)]
    pub enum Role {
        #[default]
        Worker,
        ControlPlane,
    }
}

impl Settings {
    /// The mount point of the data disk on which `path` lies, if there is one. Of nested ones, it is the innermost.
    pub fn mount_of(&self, path: &AbsPath) -> Option<&Spanned<AbsPath>> {
        self.mounts.keys().rfind(|point| path.is_within(point))
    }
}

impl Role {
    pub const ALL: [Self; 2] = [Self::Worker, Self::ControlPlane];

    pub fn name(self) -> &'static str {
        match self {
            Self::Worker => "worker",
            Self::ControlPlane => "control-plane",
        }
    }
}
