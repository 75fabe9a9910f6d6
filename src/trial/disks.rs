//! Blank data disks, under the names by which the manifest knows them.

use std::collections::{BTreeMap, BTreeSet};

use super::limits::NOT_IMITATED;
use crate::diagnostic::{Report, Span};
use crate::manifest::Device;
use crate::manifest::{RawMap, Stage};
use crate::resolve::Node;
use crate::source::Tree;

/// The files are sparse, so size costs nothing.
const USUAL_MEBIBYTES: u64 = 32 << 10;
const LARGEST_MEBIBYTES: u64 = 8 << 20;
const LONGEST_SERIAL: usize = 20;
const MOST_NVME_DISKS: usize = 8;
/// Fedora CoreOS's name for the system disk.
const BOOT_DISK: &str = "disk/by-id/coreos-boot-disk";
/// Starts of names that exist only once something has been written to another disk.
const MADE_NAMES: [&str; 7] =
    ["disk/by-label/", "disk/by-partlabel/", "disk/by-uuid/", "disk/by-partuuid/", "md", "mapper/", "dm-"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bus {
    Virtio,
    Scsi,
    Nvme,
}

#[derive(Debug, PartialEq)]
pub struct Disk {
    pub bus: Bus,
    pub serial: String,
    /// A name below `/dev` that no such disk has by itself, and that udev gives it.
    pub alias: Option<String>,
}

/// In the order in which the kernel must find them.
pub struct Disks {
    pub list: Vec<Disk>,
    pub mebibytes: u64,
}

#[derive(Debug, PartialEq)]
enum Name<'a> {
    System,
    /// Counted from 1 among the data disks of its bus.
    Position(Bus, usize),
    Serial(Bus, &'a str),
    Other(&'a str),
}

impl Disks {
    pub fn of(node: &Node<'_>, limits: &mut Report) -> Self {
        let settings = &node.settings;
        let storage = |kind| items(&settings.ignition, &["storage", kind]);
        let mut early: Vec<&Tree> = Vec::new();
        for kind in ["disks", "filesystems", "luks"] {
            early.extend(storage(kind).iter().filter_map(|entry| entry.get("device")));
        }
        early.extend(storage("raid").iter().filter_map(|raid| raid.get("devices")).flat_map(Tree::items));
        let disk_setup = settings.cloud_init.iter().filter_map(|raw| raw.0.get("disk_setup")).flat_map(Tree::entries);
        early.extend(disk_setup.map(|entry| &entry.key));
        early.extend(items(&settings.cloud_init, &["fs_setup"]).iter().filter_map(|entry| entry.get("device")));

        let has_early_command = settings.run.0.iter().any(|(_, run)| run.stage.is_some_and(|it| *it == Stage::Early));
        let makes_devices = has_early_command || !early.is_empty();
        let mut wanted = Wanted::default();
        for device in early {
            wanted.add(device.as_str().unwrap_or_default(), makes_devices, false, device.span, limits);
        }
        for mount in settings.mounts.values() {
            let span = mount.device.span;
            match &mount.device.value {
                Device::Disk(path) => wanted.add(path, makes_devices, true, span, limits),
                Device::Formatted(_) if makes_devices => {}
                absent => {
                    let help = "the node waits for it; make the mount `optional`, from a variable if need be";
                    limits.add(NOT_IMITATED, span, format!("{absent} is not part of the trial"), help);
                }
            }
        }

        let partitions = storage("disks").iter().filter_map(|disk| disk.get("partitions")).flat_map(Tree::items);
        let numbers = partitions.flat_map(|partition| ["startMiB", "sizeMiB"].map(|key| partition.get(key)));
        let sizes = numbers.filter_map(|number| number?.as_str()?.parse::<u64>().ok());
        Self { list: wanted.list(), mebibytes: sizes.fold(USUAL_MEBIBYTES, u64::saturating_add).min(LARGEST_MEBIBYTES) }
    }

    /// Empty if no disk needs an alias.
    pub fn udev_rules(&self) -> String {
        let mut rules = String::new();
        for Disk { serial, alias, .. } in &self.list {
            let Some(alias) = alias else { continue };
            let partition = if alias.starts_with("disk/") { "-part%n" } else { "%n" };
            for (kind, ending) in [("disk", ""), ("partition", partition)] {
                let disk = format!(r#"SUBSYSTEM=="block", ENV{{DEVTYPE}}=="{kind}", ATTRS{{serial}}=="{serial}""#);
                rules += &format!("{disk}, SYMLINK+=\"{alias}{ending}\"\n");
            }
        }
        rules
    }
}

fn items<'a>(raw: &'a Option<RawMap>, keys: &[&str]) -> &'a [Tree] {
    raw.as_ref().and_then(|raw| raw.0.get_in(keys.iter().copied())).map_or(&[], Tree::items)
}

#[derive(Default)]
struct Wanted {
    counts: BTreeMap<Bus, usize>,
    serials: BTreeSet<(Bus, String)>,
    aliases: BTreeSet<String>,
}

impl Wanted {
    /// `may_alias` is false for a device that is used before udev has the trial's rules.
    fn add(&mut self, device: &str, makes_devices: bool, may_alias: bool, span: Span, limits: &mut Report) {
        let Some(name) = device.strip_prefix("/dev/") else { return };
        let is_made = MADE_NAMES.iter().any(|start| name.starts_with(start));
        if is_made && makes_devices {
            return;
        }
        let whole = if is_made { name } else { whole_disk(name) };
        let name = match classify(whole) {
            // Nothing in the manifest would make this partition, so a disk stands in for it.
            found if whole != name && !makes_devices && found != Name::System => Name::Other(name),
            found => found,
        };
        let is_plain = |alias: &str| alias.chars().all(|c| c.is_ascii_alphanumeric() || "#+-.:=@_/".contains(c));
        match name {
            Name::System => {}
            Name::Position(bus, position) => {
                let count = self.counts.entry(bus).or_default();
                *count = position.max(*count);
            }
            Name::Serial(bus, serial) if is_plain(serial) => drop(self.serials.insert((bus, serial.to_owned()))),
            Name::Other(alias) if may_alias && is_plain(alias) => {
                if is_made || whole_disk(alias) != alias {
                    let message = format!("{device} must be made beforehand on a real machine");
                    limits.add(NOT_IMITATED, span, message, "here a blank disk has that name");
                }
                self.aliases.insert(alias.to_owned());
            }
            Name::Serial(..) | Name::Other(_) => {
                let help = "use a variable to name a disk such as /dev/disk/by-id/virtio-data in the trial";
                limits.add(NOT_IMITATED, span, format!("no disk of the trial can be called {device} in time"), help);
            }
        }
    }

    fn list(self) -> Vec<Disk> {
        let unnamed = self.counts.into_iter().flat_map(|(bus, count)| (0..count).map(move |_| (bus, None, None)));
        let named = self.serials.into_iter().map(|(bus, serial)| (bus, Some(serial), None));
        let aliased = self.aliases.into_iter().map(|alias| (Bus::Virtio, None, Some(alias)));
        let all = unnamed.chain(named).chain(aliased).zip(1..);
        all.map(|((bus, serial, alias), at)| Disk { bus, serial: serial.unwrap_or(format!("swc-try-{at}")), alias })
            .collect()
    }
}

/// The name without a partition's ending.
fn whole_disk(name: &str) -> &str {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let disk = if name.starts_with("disk/") {
        stem.strip_suffix("-part")
    } else if name.starts_with("nvme") {
        stem.strip_suffix('p')
    } else {
        ["vd", "sd", "xvd"].iter().any(|start| name.starts_with(start)).then_some(stem)
    };
    disk.unwrap_or(name)
}

fn classify(name: &str) -> Name<'_> {
    let letter = |start: &str| match name.strip_prefix(start)?.as_bytes() {
        [letter @ b'a'..=b'z'] => Some(usize::from(letter - b'a')),
        _ => None,
    };
    let serial = |start: &str| name.strip_prefix(start).filter(|serial| (1..=LONGEST_SERIAL).contains(&serial.len()));
    let nvme = name.strip_prefix("nvme").and_then(|rest| rest.strip_suffix("n1")?.parse::<usize>().ok());
    if name == "vda" || name == BOOT_DISK {
        Name::System
    } else if let Some(index) = letter("vd") {
        Name::Position(Bus::Virtio, index)
    } else if let Some(index) = letter("sd") {
        Name::Position(Bus::Scsi, index + 1)
    } else if let Some(index) = nvme.filter(|index| *index < MOST_NVME_DISKS) {
        Name::Position(Bus::Nvme, index + 1)
    } else if let Some(serial) = serial("disk/by-id/virtio-") {
        Name::Serial(Bus::Virtio, serial)
    } else if let Some(serial) = serial("disk/by-id/scsi-0QEMU_QEMU_HARDDISK_") {
        Name::Serial(Bus::Scsi, serial)
    } else {
        Name::Other(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each disk as its bus, its serial number and any alias.
    fn disks_for(device: &str, makes_devices: bool, may_alias: bool) -> (String, usize) {
        let mut wanted = Wanted::default();
        let mut limits = Report::default();
        wanted.add(device, makes_devices, may_alias, Span::default(), &mut limits);
        let shown = |disk: Disk| format!("{:?} {} {};", disk.bus, disk.serial, disk.alias.unwrap_or_default());
        (wanted.list().into_iter().map(shown).collect(), limits.sorted().len())
    }

    #[test]
    fn each_name_gets_the_disk_that_it_needs() {
        for (device, makes_devices, may_alias, disks, notes) in [
            ("/dev/vda4", true, true, "", 0),
            ("/dev/disk/by-id/coreos-boot-disk", true, false, "", 0),
            ("/dev/vdb1", true, true, "Virtio swc-try-1 ;", 0),
            ("/dev/vdb1", false, true, "Virtio swc-try-1 vdb1;", 1),
            ("/dev/nvme1n1p2", true, true, "Nvme swc-try-1 ;Nvme swc-try-2 ;", 0),
            ("/dev/disk/by-id/virtio-data-part1", true, true, "Virtio data ;", 0),
            ("/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi1", false, true, "Scsi drive-scsi1 ;", 0),
            ("/dev/disk/by-partlabel/data", true, true, "", 0),
            ("/dev/disk/by-label/data", false, true, "Virtio swc-try-1 disk/by-label/data;", 1),
            ("/dev/xvdf", false, true, "Virtio swc-try-1 xvdf;", 0),
            ("/dev/xvdf", true, false, "", 1),
            ("/dev/a\", RUN+=\"b", false, true, "", 1),
        ] {
            assert_eq!(disks_for(device, makes_devices, may_alias), (disks.to_owned(), notes), "{device}");
        }
    }
}
