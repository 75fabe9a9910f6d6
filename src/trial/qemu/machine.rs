//! One virtual machine. QEMU runs in the machine's folder, so no path of the user's is among its options.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Uefi, command, escape, machine_type, program};
use crate::bundle::{Arch, Invalid};
use crate::trial::agent::{self, Agent};
use crate::trial::disks::{Bus, Disks};
use crate::trial::folder;
use crate::trial::images::Image;
use crate::trial::lan::Lan;
use crate::trial::lan::addresses::Card;
use crate::trial::process::Process;

pub const CONSOLE: &str = "console.log";
pub const LOG: &str = "qemu.log";
const SYSTEM_DISK: &str = "system.qcow2";
const SEED: &str = "seed.iso";
const IGNITION_CONFIG: &str = "trial.ign";
/// Where Fedora CoreOS and Flatcar look.
const IGNITION_KEYS: [&str; 2] = ["opt/com.coreos/config", "opt/org.flatcar-linux/config"];
/// Nothing here has to outlast a power cut of the host.
const THROWAWAY: &str = "if=none,cache=unsafe,discard=unmap,detect-zeroes=unmap";

/// What the machine reads as it first boots.
pub enum Boot {
    Seed(Vec<u8>),
    Ignition(Vec<u8>),
}

pub struct Hardware {
    pub arch: Arch,
    pub cpus: u16,
    pub mebibytes: u32,
    pub image: Image,
    /// `None` for a BIOS.
    pub uefi: Option<Uefi>,
    pub disks: Disks,
    pub cards: Vec<Card>,
    pub boot: Boot,
}

pub struct Running {
    pub qemu: Process,
    pub uses_kvm: bool,
    pub agent: Agent,
    /// The guest's `/dev/hvc0`, for a shell.
    pub terminal: UnixStream,
}

impl Hardware {
    /// Makes new disks in `place`, and powers on.
    pub fn start(&self, place: &Path, uses_kvm: bool, lan: &mut Lan) -> Result<Running, Invalid> {
        folder::make_private(place)?;
        let mut qemu = command(self.arch, place);
        qemu.args(machine_type(self.arch, uses_kvm));
        qemu.args(["-smp", &self.cpus.to_string(), "-m", &self.mebibytes.to_string()]);
        qemu.args(["-serial", &format!("file:{CONSOLE}"), "-device", "virtio-rng-pci"]);
        if self.arch == Arch::X86_64 {
            // The GRUB of Debian's cloud images resets a machine that has no screen.
            qemu.args(["-device", "VGA"]);
        }
        if let Some(uefi) = &self.uefi {
            qemu.args(uefi.install(place)?);
        }
        self.attach_disks(&mut qemu, place)?;
        self.attach_first_boot(&mut qemu, place)?;
        self.connect(qemu, place, uses_kvm, lan).map_err(|error| {
            let fix = "check that QEMU runs, and the limits on open files and processes";
            Invalid::new(format!("cannot start {}: {error}", program(self.arch)), fix)
        })
    }

    fn attach_disks(&self, qemu: &mut Command, place: &Path) -> Result<(), Invalid> {
        self.image.overlay(place, SYSTEM_DISK)?;
        qemu.args(["-drive", &format!("{THROWAWAY},id=system,format=qcow2,file={SYSTEM_DISK}")]);
        qemu.args(["-device", "virtio-blk-pci,drive=system,bootindex=1"]);
        if self.disks.list.iter().any(|disk| disk.bus == Bus::Scsi) {
            qemu.args(["-device", "virtio-scsi-pci"]);
        }
        for (disk, number) in self.disks.list.iter().zip(1..) {
            let name = format!("data-{number}");
            let blank = File::create(place.join(format!("{name}.raw")));
            blank.and_then(|it| it.set_len(self.disks.mebibytes << 20)).map_err(|it| folder::unwritable(place, &it))?;
            let device = match disk.bus {
                Bus::Virtio => "virtio-blk-pci",
                Bus::Scsi => "scsi-hd",
                Bus::Nvme => "nvme",
            };
            qemu.args(["-drive", &format!("{THROWAWAY},id={name},format=raw,file={name}.raw")]);
            qemu.args(["-device", &format!("{device},drive={name},serial={}", escape(&disk.serial))]);
        }
        Ok(())
    }

    fn attach_first_boot(&self, qemu: &mut Command, place: &Path) -> Result<(), Invalid> {
        match &self.boot {
            Boot::Seed(iso) => {
                // Some cloud kernels have no driver for a CD-ROM drive. As the last disk, it takes no other's name.
                qemu.args(["-drive", &format!("if=none,id=seed,format=raw,readonly=on,file={SEED}")]);
                qemu.args(["-device", "virtio-blk-pci,drive=seed"]);
                folder::write(&place.join(SEED), iso)
            }
            Boot::Ignition(config) => {
                for key in IGNITION_KEYS {
                    qemu.args(["-fw_cfg", &format!("name={key},file={IGNITION_CONFIG}")]);
                }
                folder::write(&place.join(IGNITION_CONFIG), config)
            }
        }
    }

    /// Sockets are inherited rather than named, so no path can be too long and no other user can connect.
    fn connect(&self, mut qemu: Command, place: &Path, uses_kvm: bool, lan: &mut Lan) -> io::Result<Running> {
        let mut inherited = Vec::new();
        for (card, number) in self.cards.iter().zip(1..) {
            let cable = lan.plug_card()?;
            qemu.args(["-netdev", &format!("socket,id=card-{number},fd={}", cable.as_raw_fd())]);
            qemu.args(["-device", &format!("virtio-net-pci,netdev=card-{number},romfile=,mac={}", card.mac)]);
            inherited.push(cable);
        }
        qemu.args(["-device", "virtio-serial-pci"]);
        let mut port = |id: &str, device: &str| {
            let (near, far) = UnixStream::pair()?;
            qemu.args(["-chardev", &format!("socket,id={id},fd={}", far.as_raw_fd())]);
            qemu.args(["-device", &format!("{device},chardev={id}")]);
            inherited.push(far);
            io::Result::Ok(near)
        };
        let terminal = port("terminal", "virtconsole")?;
        let agent = Agent::new(port("agent", &format!("virtserialport,name={}", agent::PORT_NAME))?)?;
        File::create(place.join(CONSOLE))?;
        qemu.stdout(Stdio::null()).stderr(File::create(place.join(LOG))?);
        Ok(Running { qemu: Process::start(qemu, inherited)?, uses_kvm, agent, terminal })
    }
}
