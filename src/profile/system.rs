//! The operating systems.

use crate::bundle::{AbsPath, PackageManager};
use crate::manifest::Os;

pub struct System {
    /// As the manifest writes it.
    pub name: &'static str,
    /// As its makers write it.
    pub title: &'static str,
    pub first_boot: FirstBoot,
    /// `None` where nothing is installed at boot.
    pub packages: Option<Packaging>,
    /// Where programs go.
    pub bin_dir: &'static str,
    writable: Writable,
    /// Folders that are links, each with its target.
    pub linked_folders: &'static [(&'static str, &'static str)],
    pub enforces_selinux: bool,
    /// The form that `interfaces` takes.
    pub network_form: NetworkForm,
    pub may_use_networkd: bool,
    /// It resolves its own name through a line of `/etc/hosts`, and sudo stalls without one.
    pub has_own_name_in_hosts: bool,
    /// What its cloud images call their first user, who gets the number 1000.
    pub default_users: &'static [&'static str],
    /// Its accounts beyond those of `stock`.
    pub accounts: &'static [&'static str],
    /// Its units beyond those of systemd and of common server images, with spaces between them.
    pub units: &'static str,
    /// How to run containerd so that it reads `/etc/containerd`, where the stock unit does not.
    pub containerd_command: Option<&'static str>,
}

/// The newest specification that every supported system with Ignition reads.
pub const IGNITION_VERSION: &str = "3.3.0";

/// The program that reads user-data.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstBoot {
    CloudInit,
    Ignition,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NetworkForm {
    CloudInit,
    Networkd,
    NetworkManager,
}

/// A package manager, and what its packages are called.
#[derive(Clone, Copy)]
pub struct Packaging {
    pub manager: PackageManager,
    pub ip: &'static str,
    pub iptables: &'static str,
    pub conntrack: &'static str,
    /// `None` where the system's own repositories have none.
    pub containerd: Option<&'static str>,
    /// Where its package of the CNI plugins puts them.
    pub cni_plugin_dir: &'static str,
}

enum Writable {
    Everywhere,
    Except(&'static [&'static str]),
    Only(&'static [&'static str]),
}

impl Os {
    pub fn profile(self) -> &'static System {
        match self {
            Self::Debian => &DEBIAN,
            Self::Ubuntu => &UBUNTU,
            Self::Rhel => &RHEL,
            Self::FedoraCoreos => &FEDORA_COREOS,
            Self::Flatcar => &FLATCAR,
        }
    }
}

impl System {
    pub fn package_manager(&self) -> Option<PackageManager> {
        self.packages.map(|packages| packages.manager)
    }

    pub fn executor_path(&self) -> AbsPath {
        AbsPath::known(format!("{}/swc-boot", self.bin_dir))
    }

    pub fn is_writable(&self, path: &AbsPath) -> bool {
        let is_in = |folders: &[&str]| folders.iter().any(|folder| path.is_under(folder));
        match self.writable {
            Writable::Everywhere => true,
            Writable::Except(folders) => !is_in(folders),
            Writable::Only(folders) => is_in(folders),
        }
    }
}

const DEBIAN: System = System {
    name: "debian",
    title: "Debian",
    first_boot: FirstBoot::CloudInit,
    packages: Some(Packaging {
        manager: PackageManager::Apt,
        ip: "iproute2",
        iptables: "iptables",
        conntrack: "conntrack",
        containerd: Some("containerd"),
        cni_plugin_dir: "/usr/lib/cni",
    }),
    bin_dir: "/usr/local/bin",
    writable: Writable::Everywhere,
    linked_folders: &[],
    enforces_selinux: false,
    network_form: NetworkForm::CloudInit,
    may_use_networkd: true,
    has_own_name_in_hosts: true,
    default_users: &["debian", "admin"],
    accounts: &[],
    units: "",
    containerd_command: None,
};

const UBUNTU: System = System { name: "ubuntu", title: "Ubuntu", default_users: &["ubuntu"], ..DEBIAN };

const RHEL: System = System {
    name: "rhel",
    title: "RHEL",
    first_boot: FirstBoot::CloudInit,
    packages: Some(Packaging {
        manager: PackageManager::Dnf,
        ip: "iproute",
        iptables: "iptables-nft",
        conntrack: "conntrack-tools",
        containerd: None,
        cni_plugin_dir: "/usr/libexec/cni",
    }),
    bin_dir: "/usr/local/bin",
    writable: Writable::Everywhere,
    linked_folders: &[],
    enforces_selinux: true,
    network_form: NetworkForm::CloudInit,
    may_use_networkd: false,
    has_own_name_in_hosts: false,
    default_users: &["cloud-user", "ec2-user"],
    accounts: &[],
    units: "",
    containerd_command: None,
};

/// What Fedora CoreOS and Flatcar bring, since they install no packages.
const CONTAINER_HOST_UNITS: &str = "containerd.service docker.service docker.socket podman.service podman.socket \
    wg-quick@.service wg-quick.target zincati.service rpm-ostreed.service afterburn.service afterburn-checkin.service \
    afterburn-sshkeys@.service coreos-metadata.service coreos-metadata-sshkeys@.service update-engine.service \
    locksmithd.service etcd-member.service ignition-firstboot-complete.service";

const FEDORA_COREOS: System = System {
    name: "fedora-coreos",
    title: "Fedora CoreOS",
    first_boot: FirstBoot::Ignition,
    packages: None,
    bin_dir: "/usr/local/bin",
    writable: Writable::Only(&["/etc", "/var", "/usr/local", "/opt", "/home", "/root", "/srv", "/mnt", "/run", "/tmp"]),
    linked_folders: &[
        ("/home", "/var/home"),
        ("/mnt", "/var/mnt"),
        ("/opt", "/var/opt"),
        ("/root", "/var/roothome"),
        ("/srv", "/var/srv"),
        ("/usr/local", "/var/usrlocal"),
    ],
    enforces_selinux: true,
    network_form: NetworkForm::NetworkManager,
    may_use_networkd: false,
    has_own_name_in_hosts: false,
    default_users: &["core"],
    accounts: &["docker"],
    units: CONTAINER_HOST_UNITS,
    containerd_command: None,
};

const FLATCAR: System = System {
    name: "flatcar",
    title: "Flatcar",
    first_boot: FirstBoot::Ignition,
    packages: None,
    bin_dir: "/opt/bin",
    writable: Writable::Except(&["/usr", "/bin", "/sbin", "/lib", "/lib64"]),
    linked_folders: &[],
    enforces_selinux: false,
    network_form: NetworkForm::Networkd,
    may_use_networkd: true,
    has_own_name_in_hosts: false,
    default_users: &["core"],
    accounts: &["docker"],
    units: CONTAINER_HOST_UNITS,
    containerd_command: Some("/usr/bin/containerd"),
};
