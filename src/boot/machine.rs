//! Where the executor runs, and so what it may do.

use std::process::Command;

use super::fault::{BootError, Result};
use super::process::{self, Output};
use super::retry::WaitLimit;
use super::root::Root;

/// Gives a program the `/proc`, `/dev` and resolver that it expects, in mounts that vanish with it.
const ENTER_ROOT: &str = r#"root=$1 resolver=$2; shift 2
mkdir -p "$root/proc" "$root/dev" "$root/run"
mount --rbind /proc "$root/proc"; mount --rbind /dev "$root/dev"; mount -t tmpfs tmpfs "$root/run"
case $resolver in "$root"/run/*) mkdir -p "${resolver%/*}"; : >"$resolver" ;; esac
if [ -f "$resolver" ] && [ -f /etc/resolv.conf ]; then mount --bind /etc/resolv.conf "$resolver"; fi
exec chroot "$root" "$@""#;
const PATHS_PER_COMMAND: usize = 200;

pub struct Machine {
    pub root: Root,
    /// The root is that of the running system.
    pub is_live: bool,
    /// systemd started this process, so nobody is watching it.
    pub is_unattended: bool,
    pub wait_limit: WaitLimit,
    /// In bytes.
    pub largest_download: u64,
}

impl Machine {
    pub fn is_privileged(&self) -> bool {
        rustix::process::geteuid().is_root()
    }

    /// One of the root's own programs.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Result<Command> {
        if self.is_live {
            return Ok(process::command(program));
        }
        if !self.is_privileged() {
            return Err(BootError::lasting("only root can run a program inside --root", "run swc-boot as root"));
        }
        let mut command = process::command("unshare");
        command.args(["--mount", "--propagation", "private", "sh", "-ec", ENTER_ROOT, "sh"]);
        command.arg(self.root.base()).arg(self.root.follow("/etc/resolv.conf")?).arg(program);
        Ok(command)
    }

    /// Gives what was written the SELinux labels that the policy names.
    pub fn restore_labels(&self) -> Result<()> {
        let places: Vec<_> = self.root.take_unlabelled().into_iter().collect();
        let restored = places.chunks(PATHS_PER_COMMAND).try_for_each(|places| {
            match process::tool(process::command("restorecon").args(["-i", "--"]).args(places), Output::Quiet) {
                Ok(finished) if finished.succeeded() => Ok(()),
                _ if !self.root.exists("/sys/fs/selinux/enforce") => Ok(()),
                Ok(finished) => Err(BootError::lasting(finished.account("restorecon"), "check the SELinux policy")),
                Err(fault) => Err(fault),
            }
        });
        restored.inspect_err(|_| places.iter().for_each(|place| self.root.note_unlabelled(place.as_ref())))
    }
}
