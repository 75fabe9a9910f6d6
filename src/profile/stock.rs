//! What every system's stock image is taken to have.

use crate::bundle::path_below;

/// Packages of these names bring a group, and no user.
pub const PACKAGED_GROUPS: [&str; 5] = ["docker", "lxd", "libvirt", "ssl-cert", "systemd-journal"];
/// A program in one of these is the image's or a package's.
const PROGRAM_FOLDERS: [&str; 7] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin", "/usr/lib", "/usr/libexec", "/lib"];
pub const SHELLS: [&str; 6] = ["sh", "bash", "dash", "rbash", "nologin", "false"];
/// What only a shell can do; no program has these names.
const BUILTINS: &str = "cd export source . exec ulimit umask set unset eval if for while until case exit trap alias \
    declare local readonly shopt pushd popd let";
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

pub fn is_stock_program(path: &str) -> bool {
    PROGRAM_FOLDERS.iter().any(|folder| path_below(path, folder).is_some())
}

/// Whether the first word of a command is one of a shell's own, or sets a variable.
pub fn needs_a_shell(word: &str) -> bool {
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    BUILTINS.split(' ').any(|builtin| builtin == word)
        || word.split_once('=').is_some_and(|(name, _)| is_variable(name))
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
