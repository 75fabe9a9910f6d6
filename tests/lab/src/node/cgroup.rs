//! A node's control group. systemd takes over the one that it starts in, so each boot gets a new one.

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{fs, thread};

use swc_tools::process::Run;

use crate::files::{make_folder, read_text};

pub(super) struct Cgroup(PathBuf);

impl Cgroup {
    pub(super) fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let top = Command::new("findmnt").args(["-nft", "cgroup2", "-o", "TARGET"]).run().ok();
        let own = read_text(Path::new("/proc/self/cgroup"));
        let own = own.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
        let name = format!("swc-lab.{}.{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let path = Path::new(top.trim()).join(own).join(name);
        make_folder(&path);
        Self(path)
    }

    /// The file that takes the ID of a process that joins.
    pub(super) fn members(&self) -> PathBuf {
        self.0.join("cgroup.procs")
    }

    /// The host's ID for the node's process 1, once it runs.
    pub(super) fn init(&self) -> Option<libc::pid_t> {
        let is_first = |pid: &&str| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
            status.lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
        };
        fs::read_to_string(self.0.join("payload/init.scope/cgroup.procs")).ok()?.lines().find(is_first)?.parse().ok()
    }
}

impl Drop for Cgroup {
    /// Kills every process in the group at once.
    fn drop(&mut self) {
        fs::write(self.0.join("cgroup.kill"), "1").ok();
        for _ in 0..1200 {
            if remove(&self.0) {
                break;
            }
            thread::sleep(Duration::from_millis(50));
        }
    }
}

fn remove(group: &Path) -> bool {
    for child in fs::read_dir(group).into_iter().flatten().flatten().filter(|child| child.path().is_dir()) {
        remove(&child.path());
    }
    fs::remove_dir(group).is_ok() || !group.exists()
}
