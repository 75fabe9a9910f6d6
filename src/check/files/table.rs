//! The paths whose readers are known.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Format;
use crate::bundle::PackageManager;
use crate::profile::System;

pub struct Reader {
    pub program: &'static str,
    /// Files and folders, with spaces between them. A folder ends in `/`, or in `/**` if those below it are read too.
    /// A part that starts with `*` stands for any name that ends like it. It may not be among the first two.
    pub places: &'static str,
    /// The names that are read in its folders.
    pub names: Names,
    pub format: Format,
    /// A fault stops the program. Otherwise it goes on without the line or the file.
    pub stops: bool,
    pub mode: Demand,
    /// Which of two values for one setting counts. Files are read in the order of their names.
    pub wins: Wins,
    pub is_on: fn(&System) -> bool,
}

#[derive(Clone, Copy)]
pub enum Names {
    /// All but hidden files.
    Any,
    /// With one of these endings, which have spaces between them.
    Endings(&'static str),
    /// Likewise, but files with other names have their uses in the folder.
    Among(&'static str),
    WithoutDot,
    /// Letters, digits, `-` and `_` on Debian and Ubuntu, and any name elsewhere.
    RunParts,
    /// With this ending, or with none.
    Apt(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    Nothing,
    /// Root's, and with none of these bits.
    RootsWithout(u32),
    /// The program reads it as this account.
    ReadableBy(&'static str),
    Executable,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wins {
    First,
    Last,
}

const SKIPS: Reader = Reader {
    program: "",
    places: "",
    names: Names::Any,
    format: Format::Unread,
    stops: false,
    mode: Demand::Nothing,
    wins: Wins::Last,
    is_on: |_| true,
};
const STOPS: Reader = Reader { stops: true, ..SKIPS };
const CONF: Reader = Reader { names: Names::Endings(".conf"), ..SKIPS };
const APT: Reader = Reader { program: "apt", is_on: has_apt, ..STOPS };

pub fn has_apt(system: &System) -> bool {
    system.package_manager() == Some(PackageManager::Apt)
}

/// The first row that has a path counts.
pub const READERS: &[Reader] = &[
    Reader {
        program: "containerd",
        places: "/etc/containerd/config.toml /etc/containerd/conf.d/ /etc/k0s/containerd.toml /etc/k0s/containerd.d/ \
            /var/lib/rancher/k3s/agent/etc/containerd/*.toml.d/",
        names: Names::Endings(".toml"),
        format: Format::Containerd,
        ..STOPS
    },
    Reader {
        program: "containerd",
        places: "/etc/containerd/certs.d/*/hosts.toml /etc/docker/certs.d/*/hosts.toml",
        format: Format::RegistryHosts,
        ..SKIPS
    },
    Reader { program: "crictl", places: "/etc/crictl.yaml", format: Format::Yaml, ..STOPS },
    Reader { program: "dockerd", places: "/etc/docker/daemon.json", format: Format::Docker, ..STOPS },
    Reader {
        program: "the container runtime",
        places: "/etc/cni/net.d/",
        names: Names::Among(".conf .conflist .json"),
        format: Format::Json,
        wins: Wins::First,
        ..STOPS
    },
    Reader {
        program: "k3s",
        places: "/etc/rancher/k3s/config.yaml /etc/rancher/k3s/config.yaml.d/",
        names: Names::Endings(".yaml .yml"),
        format: Format::K3s,
        ..STOPS
    },
    Reader { program: "k3s", places: "/etc/rancher/k3s/registries.yaml", format: Format::Registries, ..STOPS },
    Reader {
        program: "k3s",
        places: "/var/lib/rancher/k3s/server/manifests/**",
        names: Names::Endings(".yaml .yml .json"),
        format: Format::Objects,
        ..SKIPS
    },
    Reader { program: "k0s", places: "/etc/k0s/k0s.yaml", format: Format::Yaml, ..STOPS },
    Reader {
        program: "k0s",
        places: "/var/lib/k0s/manifests/*/",
        names: Names::Endings(".yaml"),
        format: Format::Objects,
        ..SKIPS
    },
    Reader {
        program: "the kubelet",
        places: "/etc/kubernetes/manifests/ /var/lib/rancher/k3s/agent/pod-manifests/",
        format: Format::StaticPod,
        ..SKIPS
    },
    Reader {
        program: "the kubelet",
        places: "/var/lib/kubelet/config.yaml /var/lib/rancher/k3s/agent/etc/kubelet.conf.d/ /etc/k0s/kubelet.conf.d/",
        names: Names::Endings(".conf"),
        format: Format::Kubelet,
        ..STOPS
    },
    Reader {
        program: "the kubelet",
        places: "/etc/default/kubelet /etc/sysconfig/kubelet",
        format: Format::KubeletArguments,
        ..STOPS
    },
    Reader {
        program: "netplan",
        places: "/etc/netplan/ /usr/lib/netplan/ /run/netplan/",
        names: Names::Endings(".yaml"),
        format: Format::Netplan,
        is_on: has_apt,
        ..STOPS
    },
    Reader {
        program: "systemd-networkd",
        places: "/etc/systemd/network/ /usr/lib/systemd/network/",
        names: Names::Among(".network .netdev"),
        format: Format::Networkd,
        mode: Demand::ReadableBy("systemd-network"),
        wins: Wins::First,
        ..SKIPS
    },
    Reader {
        program: "systemd-networkd",
        places: "/etc/systemd/network/*.network.d/ /etc/systemd/network/*.netdev.d/",
        format: Format::NetworkdDropIn,
        mode: Demand::ReadableBy("systemd-network"),
        ..CONF
    },
    Reader {
        program: "NetworkManager",
        places: "/etc/NetworkManager/system-connections/",
        format: Format::Keyfile,
        mode: Demand::RootsWithout(0o077),
        ..SKIPS
    },
    Reader { program: "NetworkManager", places: "/etc/NetworkManager/conf.d/", ..CONF },
    Reader {
        program: "NetworkManager",
        places: "/etc/NetworkManager/dispatcher.d/",
        mode: Demand::Executable,
        ..SKIPS
    },
    Reader { program: "the resolver", places: "/etc/resolv.conf", format: Format::ResolvConf, ..SKIPS },
    Reader {
        program: "systemd-resolved",
        places: "/etc/systemd/resolved.conf /etc/systemd/resolved.conf.d/",
        format: Format::Resolved,
        mode: Demand::ReadableBy("systemd-resolve"),
        ..CONF
    },
    Reader {
        program: "wg-quick",
        places: "/etc/wireguard/",
        names: Names::Among(".conf"),
        format: Format::WireGuard,
        ..STOPS
    },
    Reader { program: "nft", places: "/etc/nftables.conf /etc/sysconfig/nftables.conf", format: Format::Nft, ..STOPS },
    Reader {
        program: "nft",
        places: "/etc/nftables/ /etc/nftables.d/",
        names: Names::Among(".nft .conf"),
        format: Format::NftPart,
        ..STOPS
    },
    Reader {
        program: "systemd-sysctl",
        places: "/etc/sysctl.conf /etc/sysctl.d/ /run/sysctl.d/ /usr/local/lib/sysctl.d/ /usr/lib/sysctl.d/",
        format: Format::Sysctl,
        ..CONF
    },
    Reader { program: "modprobe", places: "/etc/modprobe.d/ /usr/lib/modprobe.d/", format: Format::Modprobe, ..CONF },
    Reader {
        program: "systemd-modules-load",
        places: "/etc/modules-load.d/ /usr/lib/modules-load.d/",
        format: Format::Modules,
        ..CONF
    },
    Reader {
        program: "sudo",
        places: "/etc/sudoers /etc/sudoers.d/",
        names: Names::WithoutDot,
        format: Format::Sudoers,
        mode: Demand::RootsWithout(0o002),
        ..SKIPS
    },
    Reader {
        program: "sshd",
        places: "/etc/ssh/sshd_config /etc/ssh/sshd_config.d/",
        names: Names::Endings(".conf"),
        format: Format::Sshd,
        wins: Wins::First,
        ..STOPS
    },
    Reader { program: "ssh", places: "/etc/ssh/ssh_config.d/", mode: Demand::RootsWithout(0o022), ..CONF },
    Reader {
        program: "sshd",
        places: "/etc/ssh/ssh_host_ed25519_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_rsa_key",
        mode: Demand::RootsWithout(0o007),
        ..SKIPS
    },
    Reader {
        program: "cron",
        places: "/etc/crontab /etc/cron.d/",
        names: Names::RunParts,
        format: Format::Cron,
        mode: Demand::RootsWithout(0o022),
        ..SKIPS
    },
    Reader {
        program: "cron",
        places: "/etc/cron.hourly/ /etc/cron.daily/ /etc/cron.weekly/ /etc/cron.monthly/",
        names: Names::RunParts,
        mode: Demand::Executable,
        ..SKIPS
    },
    Reader { program: "systemd", places: "/etc/fstab", format: Format::Fstab, ..SKIPS },
    Reader {
        places: "/etc/apt/sources.list /etc/apt/sources.list.d/",
        names: Names::Endings(".list .sources"),
        format: Format::AptList,
        ..APT
    },
    Reader {
        places: "/etc/apt/apt.conf /etc/apt/apt.conf.d/",
        names: Names::Apt(".conf"),
        format: Format::AptConf,
        ..APT
    },
    Reader {
        places: "/etc/apt/preferences /etc/apt/preferences.d/",
        names: Names::Apt(".pref"),
        format: Format::AptPreferences,
        ..APT
    },
    Reader {
        places: "/etc/apt/trusted.gpg.d/",
        names: Names::Endings(".gpg .asc"),
        mode: Demand::ReadableBy("_apt"),
        ..APT
    },
    Reader { program: "dnf", places: "/etc/yum.repos.d/", names: Names::Endings(".repo"), ..SKIPS },
    Reader {
        program: "update-ca-certificates",
        places: "/usr/local/share/ca-certificates/**",
        names: Names::Endings(".crt"),
        is_on: has_apt,
        ..SKIPS
    },
    Reader {
        program: "cloud-init",
        places: "/etc/cloud/cloud.cfg /etc/cloud/cloud.cfg.d/",
        names: Names::Endings(".cfg"),
        format: Format::Yaml,
        ..SKIPS
    },
    Reader { program: "the login shell", places: "/etc/profile.d/", names: Names::Endings(".sh .csh .local"), ..SKIPS },
    Reader { program: "udev", places: "/etc/udev/rules.d/", names: Names::Endings(".rules"), ..SKIPS },
    Reader { program: "PAM", places: "/etc/security/limits.d/", ..CONF },
    Reader { program: "logrotate", places: "/etc/logrotate.d/", mode: Demand::RootsWithout(0o022), ..SKIPS },
    Reader { program: "chrony", places: "/etc/chrony/sources.d/", names: Names::Endings(".sources"), ..SKIPS },
    Reader {
        program: "systemd",
        places: "/etc/tmpfiles.d/ /etc/sysusers.d/ /etc/systemd/*.conf.d/ /etc/systemd/system/*.d/",
        ..CONF
    },
    // The rows above take the other files that networkd reads.
    Reader {
        program: "systemd-networkd",
        places: "/etc/systemd/network/",
        names: Names::Endings(".network .netdev .link .key .psk"),
        ..SKIPS
    },
];

/// The places in or above the folder of `path`, with their readers, in the table's order.
pub fn places_near(path: &str) -> impl Iterator<Item = (&'static Reader, &'static str)> {
    /// By the first two parts of the path, such as `/etc/ssh`. A file directly in `/etc` is under `/etc`.
    static PLACES: LazyLock<HashMap<&str, Vec<(&Reader, &str)>>> = LazyLock::new(|| {
        let mut places = HashMap::<_, Vec<_>>::new();
        for reader in READERS {
            for place in reader.places.split_ascii_whitespace() {
                places.entry(top_folder(place)).or_default().push((reader, place));
            }
        }
        places
    });
    PLACES.get(top_folder(path)).into_iter().flatten().copied()
}

fn top_folder(path: &str) -> &str {
    &path[..path.match_indices('/').take(3).last().map_or(0, |(at, _)| at)]
}

/// The reader of a path, and whether it is in one of the reader's folders.
pub fn reader_of(path: &str, system: &System) -> Option<(&'static Reader, bool)> {
    let (folder, name) = path.rsplit_once('/')?;
    places_near(path).filter(|(reader, _)| (reader.is_on)(system)).find_map(|(reader, place)| {
        let is_in_folder = match (place.strip_suffix("/**"), place.strip_suffix('/')) {
            (Some(top), _) => crate::bundle::is_within(folder, top),
            (_, Some(pattern)) => fits(pattern, folder),
            _ => return fits(place, path).then_some((reader, false)),
        };
        let is_for_others = matches!(reader.names, Names::Among(endings) if !has_ending(name, endings));
        (is_in_folder && !is_for_others).then_some((reader, true))
    })
}

pub fn has_ending(name: &str, endings: &str) -> bool {
    endings.split(' ').any(|ending| name.ends_with(ending))
}

pub fn fits(pattern: &str, path: &str) -> bool {
    let mut parts = path.split('/');
    let is_next = |wanted: &str| {
        parts.next().is_some_and(|part| wanted.strip_prefix('*').map_or(part == wanted, |end| part.ends_with(end)))
    };
    pattern.split('/').all(is_next) && parts.next().is_none()
}
