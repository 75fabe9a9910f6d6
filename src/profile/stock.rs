//! What every system's stock image is taken to have.

use super::System;
use crate::bundle::path_below;

/// Users and groups that Debian and Red Hat systems start with.
const ACCOUNTS: &str = "root daemon bin sys adm tty disk lp mail man proxy kmem dialout cdrom tape sudo audio video \
    www-data backup operator shadow utmp staff users wheel kvm nobody nogroup systemd-journal systemd-network \
    systemd-resolve syslog messagebus dbus sshd _apt games news uucp list irc ftp dip plugdev input render";
/// A program in one of these is the image's or a package's.
const PROGRAM_FOLDERS: [&str; 7] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin", "/usr/lib", "/usr/libexec", "/lib"];
/// Where systemd looks for a program that is named without a path.
pub const SEARCH_PATH: [&str; 4] = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"];
pub const SHELLS: [&str; 6] = ["sh", "bash", "dash", "rbash", "nologin", "false"];
/// What a Kubernetes node may have beside its distribution's own programs.
pub const KUBERNETES_TOOLS: [&str; 4] = ["kubectl", "containerd", "crictl", "ctr"];
/// Files that units read variables from.
pub const FILES: &[&str] = &["/etc/environment", "/etc/os-release", "/usr/lib/os-release", "/etc/default/locale"];

/// Packages whose units and accounts have unlike names, and how those names start.
const PACKAGE_STEMS: &[(&str, &str)] = &[
    ("wireguard", "wg"),
    ("docker", "containerd"),
    ("moby", "docker containerd"),
    ("kubeadm", "kubelet"),
    ("nfs", "rpc"),
    ("openssh", "ssh"),
    ("open-iscsi", "iscsi"),
    ("mariadb", "mysql"),
    ("bind", "named"),
    ("samba", "smb nmb"),
    ("httpd", "apache"),
    ("cri-o", "crio"),
    ("iptables-persistent", "netfilter"),
];

impl System {
    /// The users and groups of its stock image.
    pub fn stock_accounts(&self) -> impl Iterator<Item = &'static str> {
        ACCOUNTS.split(' ').chain(self.accounts.iter().chain(self.default_users).copied())
    }
}

pub fn is_stock_program(path: &str) -> bool {
    PROGRAM_FOLDERS.iter().any(|folder| path_below(path, folder).is_some())
}

/// Whether `package` may bring a unit, account or file called `name`. Only the names can tell.
pub fn may_come_with(package: &str, name: &str) -> bool {
    let first_word = |text: &str| {
        text.trim_start_matches('_').split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default().to_lowercase()
    };
    let of_package = first_word(package);
    let of_name = first_word(name);
    let starts = |long: &str, short: &str| short.len() >= 3 && long.starts_with(short) || long == short;
    let mut unlike =
        PACKAGE_STEMS.iter().filter(|(start, _)| package.starts_with(start)).flat_map(|(_, stems)| stems.split(' '));
    starts(&of_package, &of_name)
        || starts(&of_name, &of_package)
        || package.split('-').any(|word| word == of_name)
        || unlike.any(|stem| name.starts_with(stem))
}
