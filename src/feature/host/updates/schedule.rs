//! When a node updates: as its `updates` says, or by default in a window of its own.

use crate::bundle::Sha256;
use crate::diagnostic::Spanned;
use crate::manifest::{Minutes, OneOr, Role, TimeOfDay, UpdateMode, Window};
use crate::profile::Updater;
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Member, Node};

const HOURS: u32 = 24;

#[derive(Clone, Copy)]
pub enum Schedule {
    Off,
    Immediate,
    Window(Window),
}

impl Schedule {
    /// `None` leaves the node to its image.
    pub fn of(node: &Node<'_>) -> Option<Spanned<Self>> {
        if let Some(written) = &node.settings.updates {
            let schedule = match written.value {
                OneOr::One(UpdateMode::Off) => Self::Off,
                OneOr::One(UpdateMode::Immediate) => Self::Immediate,
                OneOr::Many(window) => Self::Window(window),
            };
            return Some(Spanned::new(schedule, written.span));
        }
        let kubernetes = node.cluster.kubernetes.as_ref()?;
        let own_settings: &[&str] = match node.system().updater {
            // As they come, these never reboot.
            Updater::Apt | Updater::Dnf => return None,
            Updater::Zincati => &["zincati"],
            Updater::Locksmith => &["locksmithd", "update-engine", "REBOOT_STRATEGY", "REBOOT_WINDOW"],
        };
        if node.mentions_any(own_settings) {
            return None;
        }
        // A pool's machines share one bundle, and one window would bring them down together.
        let schedule = if node.member.elastic {
            Self::Immediate
        } else {
            Self::Window(own_window(node.cluster, kubernetes, node.member))
        };
        Some(Spanned::new(schedule, node.span()))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Off, _) | (_, Self::Off) => false,
            (Self::Immediate, _) | (_, Self::Immediate) => true,
            (Self::Window(one), Self::Window(other)) => one.overlaps(other),
        }
    }
}

/// The second half of the hour is left for the node to come back.
fn own_window(cluster: &Cluster, kubernetes: &Kubernetes, member: &Member) -> Window {
    let hour = match member.role {
        Role::Worker => hour_of_name(cluster, member),
        Role::ControlPlane => free_hour(cluster, kubernetes, member),
    };
    Window { day: None, start: TimeOfDay::on_the_hour(hour), minutes: Minutes::HALF_AN_HOUR }
}

fn hour_of_name(cluster: &Cluster, member: &Member) -> u32 {
    let Sha256([a, b, c, d, ..]) = Sha256::of(format!("{}.{}", member.name, cluster.name()).as_bytes());
    u32::from_be_bytes([a, b, c, d]) % HOURS
}

/// Each control plane takes the first free hour from that of its name. Names are taken in the order in which they are
/// usually added, `cp-10` after `cp-9`, so that it is the new node that gives way.
fn free_hour(cluster: &Cluster, kubernetes: &Kubernetes, member: &Member) -> u32 {
    let mut planes: Vec<&Member> = kubernetes.control_planes(&cluster.members).filter(|it| !it.elastic).collect();
    planes.sort_by_key(|plane| plane.name.len());
    let mut taken = Vec::new();
    for plane in planes {
        let wanted = hour_of_name(cluster, plane);
        let mut hours = (wanted..wanted + HOURS).map(|hour| hour % HOURS);
        let hour = hours.find(|hour| !taken.contains(hour)).unwrap_or(wanted);
        if plane.name == member.name {
            return hour;
        }
        taken.push(hour);
    }
    hour_of_name(cluster, member)
}
