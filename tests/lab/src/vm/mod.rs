//! Machines with a kernel of their own, under QEMU without KVM.
//!
//! A machine's system disk is made from a [`Node`] that was never booted. Its one network card is on the lab's
//! bridge, where there is no DHCP server, and commands reach it by a serial port.
//!
//! ```ignore
//! let Some(lab) = vm::lab() else { return };
//! let node = lab.node("a");
//! node.install_executor(swc_lab::executor!());
//! let mut machine = Vm::new(&lab, &node);
//! machine.insert(project.path("out/nodes/a/seed.iso"));
//! machine.attach("data", &disk); // /dev/disk/by-id/virtio-data
//! machine.boot();
//! ```

mod disk;
mod image;
mod selinux;

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use swc_tools::need;
use swc_tools::process::{Daemon, Ran, Run, last_lines, wait_within};
use tempfile::TempDir;

pub use self::disk::{cloud_init_disk, ignition_disk};
pub use self::selinux::selinux_lab;
use crate::node::{faults, plain};
use crate::{Image, Lab, Node};

/// How long anything may take under emulation.
pub const LIMIT: Duration = Duration::from_secs(1200);

const QEMU: &str = "qemu-system-x86_64";

/// What costs time under emulation is turned off. The card is `eth0`, whatever its slot.
const KERNEL_OPTIONS: &str = "console=ttyS0 rw quiet panic=-1 mitigations=off nokaslr cryptomgr.notests \
    init_on_alloc=0 no_timer_check net.ifnames=0 systemd.show_status=1";

/// A lab whose nodes are for [`Vm::new`].
pub fn lab() -> Option<Lab> {
    lab_of(|| image::build(&[], &[]))
}

fn lab_of(image: impl FnOnce() -> Option<Image>) -> Option<Lab> {
    qemu()?;
    need::packages(&["e2fsprogs"])?;
    Lab::with_image(image()?)
}

fn qemu() -> Option<PathBuf> {
    if std::env::consts::ARCH != "x86_64" {
        return need::skip("it needs an x86_64 host");
    }
    need::root()?;
    need::backport(QEMU, "qemu-system-x86")
}

/// A disk of zeros.
pub fn blank_disk(path: &Path, mebibytes: u64) {
    File::create(path).and_then(|disk| disk.set_len(mebibytes << 20)).expect("make a disk");
}

pub struct Vm {
    running: Option<Running>,
    name: String,
    folder: TempDir,
    arguments: Vec<String>,
    tap: String,
    lab: Lab,
}

struct Running {
    qemu: Daemon,
    agent: RefCell<Agent>,
}

struct Agent {
    port: BufReader<UnixStream>,
    is_ready: bool,
}

impl Agent {
    fn read_line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.port.read_line(&mut line).is_ok_and(|length| length > 0), "the machine does not answer");
        line.trim_end_matches('\n').to_owned()
    }
}

impl Vm {
    /// A machine with a copy of the node's files and the node's MAC address.
    pub fn new(lab: &Lab, node: &Node) -> Self {
        Self::with_kernel_options(lab, node, "")
    }

    fn with_kernel_options(lab: &Lab, node: &Node, options: &str) -> Self {
        let folder = TempDir::new_in(lab.scratch()).expect("make a scratch folder");
        let system = folder.path().join("system.img");
        blank_disk(&system, 3072);
        Command::new("mkfs.ext4")
            .args(["-q", "-E", "lazy_itable_init=0", "-d"])
            .arg(node.root())
            .arg(&system)
            .run()
            .ok();
        let tap = format!("tap{}", node.address().octets()[3]);
        lab.ip(&format!("tuntap add {tap} mode tap\nlink set {tap} master lab up"));

        let [kernel, initramfs] = image::boot_files(lab.image()).map(|file| file.display().to_string());
        let machine = format!(
            "-accel tcg -machine q35 -m 1024 -nodefaults -display none -no-reboot -device virtio-rng-pci \
             -serial stdio -serial unix:agent.sock -netdev tap,id=lab,ifname={tap},script=no,downscript=no \
             -device virtio-net-pci,netdev=lab,romfile=,mac={}",
            node.mac()
        );
        let options = format!("{KERNEL_OPTIONS} {options}");
        let boot = ["-kernel", &kernel, "-initrd", &initramfs, "-append", &options];
        let arguments = machine.split_whitespace().chain(boot).map(str::to_owned).collect();
        let mut vm = Self { running: None, name: node.name().to_owned(), folder, arguments, tap, lab: lab.clone() };
        vm.attach("system", &system);
        vm
    }

    /// Adds a disk, which the machine sees as `/dev/disk/by-id/virtio-SERIAL`.
    pub fn attach(&mut self, serial: &str, disk: &Path) {
        let drive = format!("if=none,id={serial},format=raw,file={}", disk.display());
        let device = format!("virtio-blk-pci,drive={serial},serial={serial}");
        self.arguments.extend(["-drive".into(), drive, "-device".into(), device]);
    }

    /// Takes a disk out again, for the next boot.
    pub fn detach(&mut self, serial: &str) {
        let drive = self.arguments.iter().position(|argument| argument.contains(&format!(",id={serial},")));
        let drive = drive.expect("the disk is attached");
        self.arguments.drain(drive - 1..drive + 3);
    }

    /// Puts an ISO in a CD-ROM drive.
    pub fn insert(&mut self, iso: impl AsRef<Path>) {
        let drive = format!("if=none,id=cd,format=raw,media=cdrom,readonly=on,file={}", iso.as_ref().display());
        let arguments = ["-drive", &drive, "-device", "virtio-scsi-pci", "-device", "scsi-cd,drive=cd"];
        self.arguments.extend(arguments.map(str::to_owned));
    }

    /// Powers on, and returns at once.
    pub fn start(&mut self) {
        assert!(self.running.is_none(), "{} is running", self.name);
        let (socket, console) = (self.folder.path().join("agent.sock"), self.console_path());
        for stale in [&socket, &console] {
            fs::remove_file(stale).ok();
        }
        let listener = UnixListener::bind(socket).expect("listen for the serial port");
        listener.set_nonblocking(true).expect("set a socket's mode");
        let mut command = Command::new("nice");
        command.args(["-n", "4", QEMU]).args(&self.arguments).current_dir(self.folder.path());
        let qemu = Daemon::start(command, &console);
        let (port, _) = wait_within(LIMIT, "QEMU to start", || {
            qemu.assert_running();
            listener.accept().map_err(|error| error.to_string())
        });
        port.set_read_timeout(Some(LIMIT)).expect("set a socket's time limit");
        self.running = Some(Running { qemu, agent: Agent { port: BufReader::new(port), is_ready: false }.into() });
    }

    /// Powers on, and waits until cloud-init has finished, which is after `multi-user.target`.
    #[track_caller]
    pub fn boot(&mut self) {
        self.start();
        self.wait_for_console("Reached target cloud-init.target");
    }

    /// Waits for text on the console, which costs the machine nothing.
    #[track_caller]
    pub fn wait_for_console(&self, text: &str) {
        // The pace is steady, as a test may be waiting for the moment at which to cut the power.
        let start = Instant::now();
        while !self.console().contains(text) {
            self.running().qemu.assert_running();
            assert!(start.elapsed() < LIMIT, "{text:?} never came on the console");
            thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    pub fn reboot(&mut self) {
        self.power_off();
        self.boot();
    }

    /// Shuts down cleanly.
    #[track_caller]
    pub fn power_off(&mut self) {
        self.send("systemctl --no-block start poweroff.target");
        let is_off = || (!self.running().qemu.is_running()).then_some(()).ok_or_else(String::new);
        wait_within(LIMIT, &format!("{} to shut down", self.name), is_off);
        self.cut_power();
    }

    /// Kills QEMU. What the machine had not yet sent to its disks is lost.
    pub fn cut_power(&mut self) {
        self.running = None;
    }

    #[track_caller]
    fn running(&self) -> &Running {
        self.running.as_ref().expect("the machine is running")
    }

    fn send(&self, script: &str) {
        let mut agent = self.running().agent.borrow_mut();
        while !agent.is_ready {
            agent.is_ready = agent.read_line().ends_with("ready");
        }
        writeln!(agent.port.get_ref(), "{}", STANDARD.encode(script)).expect("write to the serial port");
    }

    /// Runs a bash script in the machine, as root.
    pub fn run(&self, script: &str) -> Ran {
        self.send(script);
        let answer = self.running().agent.borrow_mut().read_line();
        let mut fields = answer.split(' ');
        let code = fields.next().and_then(|code| code.parse().ok());
        let mut text = || {
            let bytes = STANDARD.decode(fields.next().unwrap_or_default()).expect("the agent answers in base64");
            String::from_utf8_lossy(&bytes).into_owned()
        };
        Ran { command: format!("[{}] {script}", self.name), code, stdout: text(), stderr: text() }
    }

    /// Runs a script that must succeed, and gives its output without the white space at the end.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).ok().trim_end().to_owned()
    }

    /// Repeats a script until it succeeds, and gives its output as [`Vm::sh`] does.
    #[track_caller]
    pub fn wait_for(&self, script: &str) -> String {
        self.sh(&format!("until ({script}) &>/dev/null; do sleep 2; done; {script}"))
    }

    /// As [`Node::assert_no_faults`].
    #[track_caller]
    pub fn assert_no_faults(&self) {
        let faults = faults::find(&|script| self.run(script), &self.console(), true, &[]);
        assert!(faults.is_empty(), "{} has faults:\n{}", self.name, faults.join("\n"));
    }

    /// What the console has shown since the last power-on, without colours.
    pub fn console(&self) -> String {
        plain(&fs::read(self.console_path()).unwrap_or_default())
    }

    fn console_path(&self) -> PathBuf {
        self.folder.path().join("console.log")
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- console of {}\n{}", self.name, last_lines(&self.console(), 120));
        }
        self.cut_power();
        self.lab.ip(&format!("link del {}", self.tap));
    }
}
