//! A machine under systemd-nspawn: its disk is an overlay, and its kernel is the host's.

mod cgroup;
mod changes;
pub(crate) mod faults;
mod provision;
mod restarts;

use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use swc_tools::process::{Daemon, PATIENCE, Ran, Run, last_lines, wait_for, wait_until};

use self::cgroup::Cgroup;
pub use self::changes::{Changes, Entry};
pub use self::provision::Carrier;
use crate::files::write_file;
use crate::image::{SHELL, chroot};
use crate::{HOST, HOST_V6, Image, Lab};

/// One machine in a [`Lab`]. Paths are absolute, as the node sees them.
pub struct Node {
    name: String,
    number: u8,
    folder: PathBuf,
    running: Option<Running>,
    may_retry: Vec<String>,
    addressed: bool,
    image: Image,
    lab: Lab,
}

struct Running {
    cgroup: Cgroup,
    nspawn: Daemon,
}

impl Node {
    pub(crate) fn new(lab: Lab, image: Image, name: &str, number: u8) -> Self {
        let folder = lab.scratch().join(name);
        assert!(!folder.exists(), "the lab already has a node {name}");
        let node = Self {
            name: name.to_owned(),
            number,
            folder,
            running: None,
            may_retry: vec![],
            addressed: true,
            image,
            lab,
        };
        node.mount();
        node
    }

    fn mount(&self) {
        let root = self.image.mount(&self.folder.join("upper"), &self.folder);
        // Containers' own overlays cannot sit on an overlay.
        for state in ["var/lib/containerd", "var/lib/kubelet"].map(|state| root.join(state)) {
            if state.exists() {
                Command::new("mount").args(["-t", "tmpfs", "-o", "mode=755", "lab"]).arg(state).run().ok();
            }
        }
    }

    fn unmount(&self) {
        Command::new("umount").arg("-Rl").arg(self.root()).run();
        fs::remove_dir_all(&self.folder).ok();
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn address(&self) -> Ipv4Addr {
        Ipv4Addr::new(192, 0, 2, self.number)
    }

    pub fn address_v6(&self) -> Ipv6Addr {
        format!("2001:db8::{}", self.number).parse().expect("three digits are valid hex")
    }

    pub fn mac(&self) -> String {
        format!("02:00:00:00:00:{:02x}", self.number)
    }

    /// Leaves `eth0` down and without addresses, for the node's own network manager.
    pub fn leave_unaddressed(&mut self) {
        self.addressed = false;
    }

    /// Where the test sees the node's `/`. The running node's `/run` and `/tmp` are not there.
    pub fn root(&self) -> PathBuf {
        self.folder.join("root")
    }

    /// Boots, and waits until `multi-user.target` is reached and cloud-init, if it is used, has finished.
    #[track_caller]
    pub fn boot(&mut self) {
        self.start();
        self.wait_booted();
    }

    #[track_caller]
    pub fn wait_booted(&self) {
        let cloud_init = if self.uses_cloud_init() { "&& systemctl -q is-active cloud-init.target" } else { "" };
        self.wait_for(&format!(
            "systemctl -q is-active multi-user.target {cloud_init} || {{ systemctl list-jobs; false; }}"
        ));
    }

    /// Powers on, and returns as soon as systemd runs.
    pub fn start(&mut self) {
        assert!(self.running.is_none(), "{} is running", self.name);
        self.connect();
        // Written last, so that no bundle can make cloud-init look for a metadata address.
        self.write("/etc/cloud/cloud.cfg.d/zz-lab-datasource.cfg", "datasource_list: [NoCloud, None]\n", 0o644);
        if self.uses_cloud_init() {
            self.remove("/etc/cloud/cloud-init.disabled");
        } else {
            self.write("/etc/cloud/cloud-init.disabled", "", 0o644);
        }
        let console = self.folder.join("console.log");
        write_file(&console, "", 0o644);
        let cgroup = Cgroup::new();
        let nspawn = Daemon::start(self.nspawn(&cgroup), &console);
        self.running = Some(Running { cgroup, nspawn });
        self.init();
    }

    fn nspawn(&self, cgroup: &Cgroup) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", r#"echo $$ >"$0" && exec "$@""#]).arg(cgroup.members());
        // nspawn takes the cgroup of process 1 for the top of the tree, and the guest needs version 2 on any host.
        command.args(["unshare", "--mount", "--cgroup", "--pid", "--kill-child", "--mount-proc"]);
        command.args(["sh", "-c", r#"mount -t cgroup2 lab /sys/fs/cgroup && exec "$@""#, "-"]);
        command.args(["systemd-nspawn", "--boot", "--quiet", "--console=read-only", "--machine", &self.name]);
        // The host need not run systemd, and the node's files are the bundle's.
        command.args(["--register=no", "--keep-unit", "--link-journal=no", "--resolv-conf=off", "--timezone=off"]);
        // runc needs the key ring and BPF.
        command.args(["--capability=CAP_NET_ADMIN", "--system-call-filter=@keyring bpf"]);
        command.arg(format!("--network-namespace-path=/run/netns/{}", self.name)).arg("--directory").arg(self.root());
        command.env("SYSTEMD_NSPAWN_UNIFIED_HIERARCHY", "1").env("SYSTEMD_NSPAWN_API_VFS_WRITABLE", "network");
        command
    }

    /// The network namespace is new at each boot, so routes and nft rules are lost as on a real machine.
    fn connect(&self) {
        let (name, number, mac) = (&self.name, self.number, self.mac());
        self.lab.ip(&format!(
            "netns add {name}\nlink add veth{number} type veth peer eth0 address {mac} netns {name}\n\
             link set veth{number} master lab up"
        ));
        if self.addressed {
            let (v4, v6) = (self.address(), self.address_v6());
            let commands = format!(
                "link set lo up\nlink set eth0 up\naddr add {v4}/24 dev eth0\naddr add {v6}/64 dev eth0 nodad\n\
                 route add default via {HOST}\nroute add ::/0 via {HOST_V6}\n"
            );
            Command::new("ip").args(["-n", name, "-batch", "-"]).run_with(commands).ok();
        }
    }

    #[track_caller]
    fn running(&self) -> &Running {
        match &self.running {
            Some(running) => running,
            None => panic!("{} is not running", self.name),
        }
    }

    #[track_caller]
    fn init(&self) -> libc::pid_t {
        let running = self.running();
        wait_for("systemd to start", || {
            running.nspawn.assert_running();
            running.cgroup.init().ok_or_else(|| self.console())
        })
    }

    /// Waits until systemd has no job left. A unit that waits for something outside the node is such a job.
    #[track_caller]
    pub fn settle(&self) {
        self.wait_for(
            r#"systemctl list-jobs; [[ $(systemctl is-system-running) =~ running|degraded &&
               -z $(systemctl list-jobs --no-legend) ]]"#,
        );
    }

    /// Shuts down cleanly.
    #[track_caller]
    pub fn power_off(&mut self) {
        // SAFETY: the call touches no memory, and the process is this node's.
        unsafe { libc::kill(self.init(), libc::SIGRTMIN() + 4) };
        wait_until(&format!("{} to shut down", self.name), || !self.running().nspawn.is_running());
        self.kill();
    }

    #[track_caller]
    pub fn reboot(&mut self) {
        self.power_off();
        self.boot();
    }

    /// Kills every process at once. Unlike a power cut, it loses nothing that was written and not yet synced.
    pub fn kill(&mut self) {
        if self.running.take().is_some() {
            let commands = format!("link del veth{}\nnetns del {}\n", self.number, self.name);
            Command::new("ip").args(["-force", "-batch", "-"]).run_with(commands);
        }
    }

    /// Replaces the machine with a new one at the same address, with nothing installed.
    pub fn wipe(&mut self) {
        self.kill();
        self.unmount();
        self.mount();
    }

    /// Runs a bash script in the running node, as root.
    #[track_caller]
    pub fn run(&self, script: &str) -> Ran {
        self.run_with(script, "")
    }

    /// [`Node::run`] with something on standard input.
    #[track_caller]
    pub fn run_with(&self, script: &str, input: impl AsRef<[u8]>) -> Ran {
        let mut command = Command::new("nsenter");
        command.args(["--all", "--target", &self.init().to_string()]);
        command.args(["timeout", "-k", "5", &PATIENCE.as_secs().to_string()]).args(SHELL).arg(script);
        Ran { command: format!("[{}] {script}", self.name), ..command.run_with(input) }
    }

    /// Runs a script that must succeed, and gives its output without the white space at the end.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).ok().trim_end().to_owned()
    }

    /// Repeats a script until it succeeds, and gives its output as [`Node::sh`] does.
    #[track_caller]
    pub fn wait_for(&self, script: &str) -> String {
        wait_for(&format!("a command to succeed on {}", self.name), || match self.run(script) {
            ran if ran.success() => Ok(ran.stdout.trim_end().to_owned()),
            ran => Err(ran.to_string()),
        })
    }

    /// Runs a bash script in the node's root without booting it, on the test's side of the network.
    pub fn offline(&self, script: &str) -> Ran {
        Ran { command: format!("[{}, offline] {script}", self.name), ..chroot(&self.root(), script).run() }
    }

    /// What the console has shown since the last power-on, without colours.
    pub fn console(&self) -> String {
        plain(&fs::read(self.folder.join("console.log")).unwrap_or_default())
    }

    /// The journal of this boot. `filter` is more of `journalctl`'s command line, such as `-u NAME`, or empty.
    #[track_caller]
    pub fn journal(&self, filter: &str) -> String {
        self.sh(&format!("journalctl --sync; journalctl -b -q --no-pager --no-hostname {filter}"))
    }

    /// Where the test sees one of the node's files. An absolute link on the way would lead out of the node.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(Path::new(path).strip_prefix("/").expect("a node's paths are absolute"))
    }
}

/// A terminal's output as text, without escape sequences and carriage returns.
pub(crate) fn plain(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output).replace('\r', "");
    let mut pieces = output.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let after_sequence = |piece| str::split_once(piece, |c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest);
    [first].into_iter().chain(pieces.map(after_sequence)).collect()
}

impl Drop for Node {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- console of {}\n{}", self.name, last_lines(&self.console(), 25));
            let journal = chroot(&self.root(), "journalctl -q --no-hostname -n 80 -D /var/log/journal").run();
            eprintln!("--- journal of {}\n{}", self.name, journal.stdout);
        }
        self.kill();
        self.unmount();
    }
}
