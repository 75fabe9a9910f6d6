//! The operating systems.

use super::accounts::{self, DefaultUser, StockAccounts};
use crate::bundle::{AbsPath, PackageManager};
use crate::manifest::{Os, Platform, ProgramVersion};

pub struct System {
    /// As the manifest writes it.
    pub name: &'static str,
    /// As its makers write it.
    pub title: &'static str,
    pub oldest: OldestRelease,
    pub first_boot: FirstBoot,
    /// `None` where nothing is installed at boot.
    pub packages: Option<Packaging>,
    /// Where programs go.
    pub bin_dir: &'static str,
    writable: Writable,
    /// Its links to folders beyond those of every system, each with its target.
    pub linked_folders: &'static [(&'static str, &'static str)],
    pub enforces_selinux: bool,
    /// Some of its images start firewalld.
    pub may_have_firewalld: bool,
    pub updater: Updater,
    /// The form that `interfaces` takes.
    pub network_form: NetworkForm,
    pub may_use_networkd: bool,
    pub trust: TrustStore,
    pub boot_loader: BootLoader,
    pub time: TimeDaemons,
    /// It resolves its own name through a line of `/etc/hosts`, and sudo stalls without one.
    pub has_own_name_in_hosts: bool,
    pub default_user: DefaultUser,
    pub accounts: &'static StockAccounts,
    /// Its folders beyond those of every system, with spaces between them.
    pub folders: &'static str,
    pub ssh_unit: &'static str,
    /// A generator makes sshd's socket from sshd's own settings.
    pub generates_ssh_socket: bool,
    /// The drop-in by which its cloud images turn sshd's passwords off.
    pub ssh_passwords_off_in: Option<&'static str>,
    /// All its releases read `/etc/sysctl.conf`.
    pub reads_sysctl_conf: bool,
    /// cloud-init's network stage is not ordered before `sysinit.target`.
    pub starts_cloud_init_late: bool,
    /// Its units beyond those of systemd and of common server images, with spaces between them.
    pub units: &'static str,
    /// How to run containerd so that it reads `/etc/containerd`, where the stock unit does not.
    pub containerd_command: Option<&'static str>,
    /// The newest containerd of any of its releases, where that does not follow containerd's own.
    pub newest_containerd: Option<ProgramVersion>,
    pub has_crictl: bool,
}

/// The newest specification that every supported system with Ignition reads.
pub const IGNITION_VERSION: &str = "3.3.0";

/// The oldest release of a system that nodes are expected to run, since a manifest does not say which they do.
pub struct OldestRelease {
    pub title: &'static str,
    /// The minor version of its glibc 2.
    pub glibc: u32,
}

/// The program that reads user-data.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstBoot {
    CloudInit,
    Ignition,
}

/// What keeps the system up to date.
#[derive(Clone, Copy)]
pub enum Updater {
    Apt,
    Dnf,
    Zincati,
    /// With update-engine.
    Locksmith,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NetworkForm {
    CloudInit,
    Networkd,
    NetworkManager,
}

/// Where further CAs go.
#[derive(Clone, Copy)]
pub struct TrustStore {
    pub folder: &'static str,
    /// What a file's name must end in.
    pub ending: &'static str,
    /// The program that puts the folder in force.
    pub rebuild: &'static str,
}

/// What sets the kernel's command line.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BootLoader {
    UpdateGrub,
    Grubby,
    RpmOstree,
    /// `grub.cfg` on the OEM partition.
    OemPartition,
}

/// The daemons that its images may keep time with.
#[derive(Clone, Copy)]
pub struct TimeDaemons {
    pub has_timesyncd: bool,
    pub chrony_unit: Option<&'static str>,
    /// chrony's main file, if that names no folder of sources.
    pub chrony_file: Option<&'static str>,
    /// Where it runs a daemon that is none of these.
    pub differs_on: &'static [Platform],
}

/// A package manager, and what its packages are called.
#[derive(Clone, Copy)]
pub struct Packaging {
    pub manager: PackageManager,
    pub ip: &'static str,
    pub iptables: &'static str,
    pub conntrack: &'static str,
    pub nfs: &'static str,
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

/// Where any system's package of the CNI plugins puts them.
pub fn cni_plugin_dirs() -> impl Iterator<Item = &'static str> {
    [&DEBIAN, &RHEL].into_iter().filter_map(|system| system.packages).map(|packages| packages.cni_plugin_dir)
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
    oldest: OldestRelease { title: "Debian 12", glibc: 36 },
    first_boot: FirstBoot::CloudInit,
    packages: Some(Packaging {
        manager: PackageManager::Apt,
        ip: "iproute2",
        iptables: "iptables",
        conntrack: "conntrack",
        nfs: "nfs-common",
        containerd: Some("containerd"),
        cni_plugin_dir: "/usr/lib/cni",
    }),
    bin_dir: "/usr/local/bin",
    writable: Writable::Everywhere,
    linked_folders: &[],
    enforces_selinux: false,
    may_have_firewalld: false,
    updater: Updater::Apt,
    network_form: NetworkForm::CloudInit,
    may_use_networkd: true,
    trust: TrustStore { folder: "/usr/local/share/ca-certificates", ending: "crt", rebuild: "update-ca-certificates" },
    boot_loader: BootLoader::UpdateGrub,
    time: TimeDaemons { has_timesyncd: true, chrony_unit: Some("chrony.service"), chrony_file: None, differs_on: &[] },
    has_own_name_in_hosts: true,
    default_user: DefaultUser { name: "debian", name_on_aws: "admin", uid: 1000, keys_folder: None },
    accounts: &accounts::DEBIAN,
    folders: "/etc/alternatives /etc/apt /etc/ca-certificates /etc/cloud /etc/cron.daily /etc/dpkg /etc/netplan \
        /etc/network /etc/ssl/certs /etc/ssl/private /usr/local/share/ca-certificates /var/backups /var/lib/apt \
        /var/lib/cloud /var/lib/dpkg /var/mail",
    ssh_unit: "ssh.service",
    generates_ssh_socket: false,
    ssh_passwords_off_in: None,
    reads_sysctl_conf: false,
    starts_cloud_init_late: false,
    units: "",
    containerd_command: None,
    newest_containerd: Some(ProgramVersion([1, 7, 24])),
    has_crictl: false,
};

const UBUNTU: System = System {
    name: "ubuntu",
    title: "Ubuntu",
    oldest: OldestRelease { title: "Ubuntu 22.04", glibc: 35 },
    default_user: DefaultUser { name: "ubuntu", name_on_aws: "ubuntu", uid: 1000, keys_folder: None },
    accounts: &accounts::UBUNTU,
    generates_ssh_socket: true,
    ssh_passwords_off_in: Some("60-cloudimg-settings.conf"),
    reads_sysctl_conf: true,
    newest_containerd: None,
    ..DEBIAN
};

const RHEL: System = System {
    name: "rhel",
    title: "RHEL",
    oldest: OldestRelease { title: "RHEL 9", glibc: 34 },
    first_boot: FirstBoot::CloudInit,
    packages: Some(Packaging {
        manager: PackageManager::Dnf,
        ip: "iproute",
        iptables: "iptables-nft",
        conntrack: "conntrack-tools",
        nfs: "nfs-utils",
        containerd: None,
        cni_plugin_dir: "/usr/libexec/cni",
    }),
    bin_dir: "/usr/local/bin",
    writable: Writable::Everywhere,
    linked_folders: &[],
    enforces_selinux: true,
    may_have_firewalld: true,
    updater: Updater::Dnf,
    network_form: NetworkForm::CloudInit,
    may_use_networkd: false,
    trust: TrustStore { folder: "/etc/pki/ca-trust/source/anchors", ending: "crt", rebuild: "update-ca-trust" },
    boot_loader: BootLoader::Grubby,
    time: TimeDaemons {
        has_timesyncd: false,
        chrony_unit: Some("chronyd.service"),
        chrony_file: Some("/etc/chrony.conf"),
        differs_on: &[],
    },
    has_own_name_in_hosts: false,
    default_user: DefaultUser { name: "cloud-user", name_on_aws: "ec2-user", uid: 1000, keys_folder: None },
    accounts: &accounts::RHEL,
    folders: "/etc/NetworkManager /etc/alternatives /etc/cloud /etc/dnf /etc/pki/ca-trust/source/anchors /etc/pki/tls \
        /etc/sysconfig /var/lib/cloud",
    ssh_unit: "sshd.service",
    generates_ssh_socket: false,
    ssh_passwords_off_in: Some("50-cloud-init.conf"),
    reads_sysctl_conf: true,
    starts_cloud_init_late: true,
    units: "",
    containerd_command: None,
    newest_containerd: None,
    has_crictl: false,
};

/// What Fedora CoreOS and Flatcar bring, since they install no packages.
const CONTAINER_HOST_UNITS: &str = "containerd.service docker.service docker.socket podman.service podman.socket \
    wg-quick@.service wg-quick.target zincati.service rpm-ostreed.service afterburn.service afterburn-checkin.service \
    afterburn-sshkeys@.service coreos-metadata.service coreos-metadata-sshkeys@.service update-engine.service \
    locksmithd.service etcd-member.service ignition-firstboot-complete.service";

const FEDORA_COREOS: System = System {
    name: "fedora-coreos",
    title: "Fedora CoreOS",
    oldest: OldestRelease { title: "Fedora CoreOS 40", glibc: 39 },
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
    may_have_firewalld: false,
    updater: Updater::Zincati,
    network_form: NetworkForm::NetworkManager,
    may_use_networkd: false,
    trust: RHEL.trust,
    boot_loader: BootLoader::RpmOstree,
    time: RHEL.time,
    has_own_name_in_hosts: false,
    default_user: DefaultUser { name: "core", name_on_aws: "core", uid: 1000, keys_folder: None },
    accounts: &accounts::FEDORA_COREOS,
    folders: "/etc/NetworkManager /etc/containers /etc/pki/ca-trust/source/anchors /etc/pki/tls /etc/sysconfig \
        /etc/zincati /var/home /var/mnt /var/opt /var/roothome /var/srv /var/usrlocal/bin",
    ssh_unit: "sshd.service",
    generates_ssh_socket: false,
    ssh_passwords_off_in: Some("40-disable-passwords.conf"),
    reads_sysctl_conf: true,
    starts_cloud_init_late: false,
    units: CONTAINER_HOST_UNITS,
    containerd_command: None,
    newest_containerd: None,
    has_crictl: false,
};

const FLATCAR: System = System {
    name: "flatcar",
    title: "Flatcar",
    oldest: OldestRelease { title: "Flatcar 4081", glibc: 38 },
    first_boot: FirstBoot::Ignition,
    packages: None,
    bin_dir: "/opt/bin",
    writable: Writable::Except(&["/usr", "/bin", "/sbin", "/lib", "/lib64"]),
    linked_folders: &[],
    enforces_selinux: false,
    may_have_firewalld: false,
    updater: Updater::Locksmith,
    network_form: NetworkForm::Networkd,
    may_use_networkd: true,
    trust: TrustStore { folder: "/etc/ssl/certs", ending: "pem", rebuild: "update-ca-certificates" },
    boot_loader: BootLoader::OemPartition,
    time: TimeDaemons {
        has_timesyncd: true,
        chrony_unit: None,
        chrony_file: None,
        differs_on: &[Platform::Aws, Platform::Azure, Platform::Gcp],
    },
    has_own_name_in_hosts: false,
    default_user: DefaultUser {
        name: "core",
        name_on_aws: "core",
        uid: 500,
        keys_folder: Some(".ssh/authorized_keys.d"),
    },
    accounts: &accounts::FLATCAR,
    folders: "/etc/flatcar /etc/ssl/certs /opt/bin",
    ssh_unit: "sshd.socket",
    generates_ssh_socket: false,
    ssh_passwords_off_in: None,
    reads_sysctl_conf: true,
    starts_cloud_init_late: false,
    units: CONTAINER_HOST_UNITS,
    containerd_command: Some("/usr/bin/containerd"),
    newest_containerd: None,
    has_crictl: true,
};
