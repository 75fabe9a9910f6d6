//! The folders, links and files of a stock image, and which of them the system keeps writing.

use std::sync::LazyLock;

use super::{NetworkForm, System};
use crate::bundle::{is_within, path_below};
use crate::manifest::Platform;

/// The links of every system, each with its target.
const MERGED_FOLDERS: [(&str, &str); 6] = [
    ("/bin", "/usr/bin"),
    ("/lib", "/usr/lib"),
    ("/lib64", "/usr/lib64"),
    ("/sbin", "/usr/sbin"),
    ("/var/lock", "/run/lock"),
    ("/var/run", "/run"),
];
const VOLATILE_FOLDERS: [&str; 3] = ["/run", "/tmp", "/dev/shm"];
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

/// No system boots without what these hold.
pub const BOOT_FOLDERS: &str = "/bin /boot /dev /etc /lib /lib64 /proc /run /sbin /sys /usr/bin /usr/lib /usr/sbin /var/lib/cloud \
    /var/lock /var/run";
/// No system lacks these.
const CERTAIN_FOLDERS: &str = "/bin /boot /dev /etc /home /lib /opt /proc /root /run /sbin /sys /tmp /usr /usr/bin \
    /usr/lib /usr/local /usr/local/bin /usr/sbin /var /var/lib /var/log";
/// Stock images have these, and the folders above them.
const USUAL_FOLDERS: &str = "/etc/dbus-1 /etc/default /etc/pam.d /etc/security /etc/selinux /etc/skel /etc/ssh \
    /etc/ssl /etc/systemd/network /etc/systemd/system /etc/systemd/user /etc/udev /etc/xdg /media /mnt /root/.ssh \
    /run/lock /run/systemd /srv /usr/include /usr/lib/modules /usr/lib/systemd/system /usr/libexec /usr/local/etc \
    /usr/local/include /usr/local/lib /usr/local/sbin /usr/local/share /usr/local/src /usr/share/doc /usr/share/man \
    /usr/share/zoneinfo /usr/src /var/cache /var/lib/systemd /var/log/journal /var/spool /var/tmp";
const USUAL_FILES: &str = "/etc/bash.bashrc /etc/crontab /etc/environment /etc/fstab /etc/group /etc/gshadow \
    /etc/hostname /etc/hosts /etc/issue /etc/localtime /etc/login.defs /etc/machine-id /etc/nsswitch.conf \
    /etc/os-release /etc/passwd /etc/profile /etc/resolv.conf /etc/services /etc/shadow /etc/shells \
    /etc/ssh/ssh_config /etc/ssh/sshd_config /etc/sudoers";
/// The tools that make accounts change these.
pub const ACCOUNT_FILES: [&str; 4] = ["/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow"];

/// Something of the system's that writes a file again after the first boot.
pub struct Rewriter {
    pub name: &'static str,
    /// What to do instead of writing the file.
    pub fix: &'static str,
    /// A setting that stops it, and the folder of the files that can hold that setting.
    pub stopped_by: Option<(&'static str, &'static str)>,
}

/// These lists are searched for every path of every node, so each is split only once.
type Paths = LazyLock<Vec<&'static str>>;

pub fn is_certain_folder(path: &str) -> bool {
    static FOLDERS: Paths = LazyLock::new(|| CERTAIN_FOLDERS.split(' ').collect());
    FOLDERS.contains(&path)
}

/// The file of a stock image that is `path`, or stands where `path` needs a folder.
pub fn usual_file_at(path: &str) -> Option<&'static str> {
    static FILES: Paths = LazyLock::new(|| USUAL_FILES.split(' ').collect());
    FILES.iter().copied().find(|file| is_within(path, file))
}

/// Whether a reboot empties the folder in which `path` lies. Links must have been followed.
pub fn is_volatile(path: &str) -> bool {
    VOLATILE_FOLDERS.iter().any(|folder| path_below(path, folder).is_some())
}

pub fn is_the_kernels(path: &str) -> bool {
    KERNEL_FOLDERS.iter().any(|folder| path_below(path, folder).is_some()) && !is_volatile(path)
}

impl System {
    /// Every folder that is a link, with its target.
    pub fn links(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.linked_folders.iter().copied().chain(MERGED_FOLDERS)
    }

    pub fn is_usual_folder(&self, path: &str) -> bool {
        let is_for_drop_ins = path.starts_with("/etc/") && path.ends_with(".d");
        let is_in = |list: &str| list.contains(path) && list.split_ascii_whitespace().any(|it| is_within(it, path));
        is_for_drop_ins || is_certain_folder(path) || is_in(USUAL_FOLDERS) || is_in(self.folders)
    }

    pub fn rewriter_of(&self, path: &str, platform: Platform) -> Option<Rewriter> {
        let user = &self.default_user;
        let is_rebuilt = || user.keys_folder.is_some() && path == format!("/home/{}/.ssh/authorized_keys", user.name);
        match path {
            "/etc/resolv.conf" if self.network_form == NetworkForm::NetworkManager || !self.may_use_networkd => {
                Some(Rewriter {
                    name: "NetworkManager",
                    fix: "also write `[main]` and `dns=none` to /etc/NetworkManager/conf.d/90-dns.conf",
                    stopped_by: Some(("dns=none", "/etc/NetworkManager")),
                })
            }
            "/etc/hosts" | "/etc/hostname" if platform == Platform::Gcp => Some(Rewriter {
                name: "Google's guest environment",
                fix: "name the instance as the host should be called, and keep other names in DNS",
                stopped_by: None,
            }),
            _ if is_rebuilt() => {
                Some(Rewriter { name: "update-ssh-keys", fix: "list the keys under `sshKeys`", stopped_by: None })
            }
            _ => None,
        }
    }
}
