//! What an image is taken to have.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::graph::Graph;
use super::unit::{Declared, Text, Unit, kind, stem};
use crate::bundle::template_of;
use crate::diagnostic::Span;

/// The units that shape a boot, each followed by the indented lines of its `[Unit]` section.
const BOOT_ORDER: &str = include_str!("data/boot-order.txt");
/// The other units of systemd and of common server images.
const OTHER_UNITS: &str = include_str!("data/stock-units.txt");

/// Each system's name, followed by indented lines of further units that its image has.
const SYSTEM_UNITS: &str = include_str!("data/system-units.txt");

const ALIASES: &[(&str, &str)] = &[
    ("default.target", "graphical.target"),
    ("sshd.service", "ssh.service"),
    ("cloud-init.service", "cloud-init-network.service"),
];

/// The stems of mounts that systemd makes before it reads any unit.
pub const API_MOUNTS: &[&str] = &["proc", "sys", "dev", "run", "dev-shm", "dev-pts", "sys-fs-cgroup", "sys-fs-bpf"];

static TEXTS: LazyLock<Vec<(&str, String)>> = LazyLock::new(|| {
    let mut units: Vec<(&str, String)> = Vec::new();
    for line in BOOT_ORDER.lines() {
        match units.last_mut() {
            Some((_, text)) if line.starts_with(' ') => text.extend([line, "\n"]),
            _ => units.push((line, "[Unit]\n".to_owned())),
        }
    }
    units
});

static DECLARED: LazyLock<Vec<(&str, Declared)>> = LazyLock::new(|| {
    let declare =
        |name, text| Declared { content: Some(Text::read(name, text, Span::default())), ..Declared::default() };
    TEXTS.iter().map(|(name, text)| (*name, declare(name, text))).collect()
});

/// Targets are not yet ordered after what they want, since a manifest can change that.
pub static GRAPH: LazyLock<Graph> = LazyLock::new(|| {
    let mut graph = Graph::default();
    for &(alias, name) in ALIASES {
        graph.alias(alias, name);
    }
    for (name, declared) in DECLARED.iter() {
        graph.add(&Unit::merge(name, Some(declared), None));
    }
    graph
});

static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| names().collect());

pub fn names() -> impl Iterator<Item = &'static str> {
    TEXTS.iter().map(|(name, _)| *name).chain(OTHER_UNITS.split_ascii_whitespace())
}

pub fn has_unit(name: &str) -> bool {
    // Devices, mounts and swaps come from udev and fstab, and a slice exists as soon as it is named.
    NAMES.contains(name)
        || matches!(kind(name), "device" | "slice" | "swap" | "scope")
        || template_of(name).is_some_and(|template| NAMES.contains(template.as_str()))
}

pub fn system_has_unit(system: &str, name: &str) -> bool {
    let lines =
        SYSTEM_UNITS.lines().skip_while(|line| *line != system).skip(1).take_while(|line| line.starts_with(' '));
    SYSTEM_UNITS.contains(name) && lines.flat_map(str::split_ascii_whitespace).any(|unit| unit == name)
}

/// Whether a drop-in may add a command to this unit of the image. Only well-known daemons are taken to refuse one.
pub fn may_be_oneshot(name: &str) -> bool {
    let daemons = "ssh sshd containerd docker crio kubelet k3s k3s-agent k0sworker k0scontroller getty serial-getty cron \
        crond chrony chronyd rsyslog nginx dbus NetworkManager systemd-networkd systemd-resolved systemd-timesyncd \
        systemd-journald systemd-logind systemd-udevd";
    !daemons.split(' ').any(|daemon| stem(name).split('@').next() == Some(daemon))
}
