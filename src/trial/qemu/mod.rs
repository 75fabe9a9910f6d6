//! QEMU: whether it is there, whether KVM works, and the command lines.

mod firmware;
mod machine;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub use firmware::{Firmware, Uefi};
pub use machine::{Boot, CONSOLE, Hardware, LOG, Running};

use super::console;
use super::lan::{Lan, UPLINK_SUBNET};
use super::process::Process;
use crate::bundle::{Arch, Invalid};

pub const IMAGE_TOOL: &str = "qemu-img";
const KVM_DEVICE: &str = "/dev/kvm";
/// Where KVM works the probe takes well under a second. Where it only seems to, it takes far longer or never ends.
const PROBE_LIMIT: Duration = Duration::from_secs(4);
/// QEMU has refused its options by then, if it is going to.
const START_UP: Duration = Duration::from_millis(500);
/// What QEMU prints when KVM gives up on a guest. It does not exit then.
const KVM_FAULTS: [&str; 3] = ["KVM internal error", "KVM: entry failed", "kvm run failed"];

fn program(arch: Arch) -> String {
    format!("qemu-system-{arch}")
}

/// Starts with no device at all.
fn command(arch: Arch, folder: &Path) -> Command {
    let mut command = Command::new(program(arch));
    command.args(["-nodefaults", "-no-user-config", "-display", "none"]).current_dir(folder);
    command
}

fn machine_type(arch: Arch, uses_kvm: bool) -> [&'static str; 6] {
    let (machine, emulated_cpu) = match arch {
        // Without graphics, the BIOS writes to the serial port. RHEL needs a newer processor than QEMU's default.
        // With the features that are left out, an emulated kernel would copy memory a byte at a time.
        Arch::X86_64 => ("q35,graphics=off", "max,erms=off,fsrm=off,la57=off"),
        Arch::Aarch64 => ("virt,gic-version=max", "cortex-a72"),
    };
    let (accelerator, cpu) = if uses_kvm { ("kvm", "host") } else { ("tcg", emulated_cpu) };
    ["-machine", machine, "-accel", accelerator, "-cpu", cpu]
}

pub fn check_installed(arch: Arch) -> Result<(), Invalid> {
    let package = if arch == Arch::X86_64 { "qemu-system-x86" } else { "qemu-system-arm" };
    for name in [&program(arch), IMAGE_TOOL] {
        if let Err(error) = Command::new(name).arg("--version").output() {
            let why = if error.kind() == std::io::ErrorKind::NotFound {
                "is not on PATH".into()
            } else {
                format!("does not start: {error}")
            };
            let fix = format!(
                "install QEMU: `apt-get install {package} qemu-utils` on Debian and Ubuntu, or `dnf install {} qemu-img` \
                 on Fedora",
                if arch == Arch::X86_64 { package } else { "qemu-system-aarch64" }
            );
            return Err(Invalid::new(format!("`try` needs QEMU, and {name} {why}"), fix));
        }
    }
    Ok(())
}

/// Boots the firmware alone, with no disk, or says why KVM cannot be used.
pub fn probe_kvm(arch: Arch, scratch: &Path) -> Result<(), String> {
    File::options().read(true).write(true).open(KVM_DEVICE).map_err(|error| format!("{KVM_DEVICE}: {error}"))?;
    let mut probe = command(arch, scratch);
    probe.args(machine_type(arch, true)).args(["-m", "256", "-serial", "stdio"]);
    let last_words = match arch {
        Arch::X86_64 => "No bootable device",
        Arch::Aarch64 => {
            probe.args(Uefi::find(arch).and_then(|uefi| uefi.install(scratch)).map_err(|invalid| invalid.cause)?);
            "BdsDxe"
        }
    };
    let path = scratch.join("probe.log");
    let start = || {
        let log = File::create(&path)?;
        probe.stdout(log.try_clone()?).stderr(log);
        Process::start(probe, Vec::new())
    };
    let mut process = start().map_err(|error| format!("QEMU does not start: {error}"))?;
    let started = Instant::now();
    loop {
        let has_ended = process.exit_status().is_some();
        let log = console::tail(&path);
        if log.contains(last_words) {
            return Ok(());
        }
        if has_ended || shows_kvm_fault(&log) {
            let line = log.lines().find(|line| line.to_lowercase().contains("kvm")).unwrap_or("QEMU ended");
            return Err(format!("a short boot failed: {}", console::plain(line)));
        }
        if started.elapsed() > PROBE_LIMIT {
            return Err(format!("a short boot had not ended after {} s", PROBE_LIMIT.as_secs()));
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn shows_kvm_fault(log: &str) -> bool {
    KVM_FAULTS.iter().any(|fault| log.contains(fault))
}

/// A QEMU with no machine, whose NAT is the way out.
pub fn start_uplink(arch: Arch, lan: &Lan, folder: &Path) -> Result<Process, Invalid> {
    let failed = |why: String| {
        Invalid::new(
            format!("QEMU gives the nodes no way out: {why}"),
            "use a QEMU that has the network backend `user`, or leave `--online` out",
        )
    };
    let cable = lan.plug_uplink().map_err(|error| failed(error.to_string()))?;
    let mut uplink = command(arch, folder);
    uplink.args(["-machine", "none", "-netdev", &format!("user,id=nat,ipv6=off,net={UPLINK_SUBNET}")]);
    uplink.args(["-netdev", &format!("socket,id=lan,fd={}", cable.as_raw_fd())]);
    for name in ["nat", "lan"] {
        uplink.args(["-netdev", &format!("hubport,id=to-{name},hubid=0,netdev={name}")]);
    }
    let log = folder.join("uplink.log");
    uplink.stdout(Stdio::null()).stderr(File::create(&log).map_err(|error| failed(error.to_string()))?);
    let mut process = Process::start(uplink, vec![cable]).map_err(|error| failed(error.to_string()))?;
    std::thread::sleep(START_UP);
    match process.exit_status() {
        Some(_) => Err(failed(console::last_lines(&console::tail(&log), 1).concat())),
        None => Ok(process),
    }
}

/// A value within an option, where a lone comma would end it.
fn escape(value: &str) -> String {
    value.replace(',', ",,")
}
