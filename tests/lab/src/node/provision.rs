//! Putting things on a node's disk: files, programs, and a bundle by each carrier.

use std::fs;
use std::path::Path;
use std::process::Command;

use swc_tools::process::{PATIENCE, Ran, Run};

use super::Node;
use crate::files::{read_bytes, read_text, write_file, write_link};
use crate::image::chroot;

const SEED: &str = "/var/lib/cloud/seed/nocloud";
const IGNITION: &str = "/usr/lib/dracut/modules.d/30ignition/ignition";

/// How a bundle reaches a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    Tar,
    CloudInit,
    Ignition,
}

impl Carrier {
    pub const ALL: [Self; 3] = [Self::Tar, Self::CloudInit, Self::Ignition];
}

impl Node {
    /// Writes a file, with the folders above it.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>, mode: u32) {
        write_file(self.path(path), content, mode);
    }

    pub fn link(&self, path: &str, target: &str) {
        write_link(&self.path(path), target);
    }

    /// Removes a file or a link, if it is there.
    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).ok();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        read_text(&self.path(path))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Copies a program from the host to `path`.
    pub fn install(&self, program: impl AsRef<Path>, path: &str) {
        self.write(path, read_bytes(program.as_ref()), 0o755);
    }

    /// Puts `swc-boot` where an image has it.
    pub fn install_executor(&self, program: impl AsRef<Path>) {
        self.install(program, "/usr/local/bin/swc-boot");
    }

    /// Hands over the carrier's file in `folder`, such as `out/nodes/w1`, ready for the first boot.
    #[track_caller]
    pub fn provision(&self, carrier: Carrier, folder: impl AsRef<Path>) {
        let file = |name| read_bytes(&folder.as_ref().join(name));
        match carrier {
            Carrier::Tar => self.unpack(file("bundle.tar.gz")),
            Carrier::CloudInit => self.cloud_init(file("user-data")),
            Carrier::Ignition => drop(self.ignition(file("config.ign")).ok()),
        }
    }

    /// Unpacks a tar.gz over `/`, as a person would.
    #[track_caller]
    pub fn unpack(&self, tarball: impl AsRef<[u8]>) {
        chroot(&self.root(), "tar -C / -xzp").run_with(tarball).ok();
    }

    /// Seeds cloud-init's NoCloud source. cloud-init is off on a node without a seed.
    pub fn cloud_init(&self, user_data: impl AsRef<[u8]>) {
        self.write(&format!("{SEED}/user-data"), user_data, 0o600);
        self.write(&format!("{SEED}/meta-data"), format!("instance-id: {}\n", self.name), 0o600);
    }

    pub(super) fn uses_cloud_init(&self) -> bool {
        self.exists(SEED)
    }

    /// Runs `ignition-validate`, then Ignition on the root, and makes the next boot a first one.
    ///
    /// Ignition fetches from the test's side of the network. The result is that of the first program that failed.
    pub fn ignition(&self, config: impl AsRef<[u8]>) -> Ran {
        let file = self.folder.join("config.ign");
        write_file(&file, config, 0o600);
        // Never the disks stage, which would act on the host's devices. The stages share state through /run.
        let stages = format!(
            r#"ignition-validate "$IGNITION_CONFIG_FILE" && mount -t tmpfs lab /run &&
            for stage in fetch-offline fetch files; do
                timeout {} {IGNITION} -platform file -stage $stage -root "$0" -log-to-stdout || exit
            done"#,
            PATIENCE.as_secs()
        );
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", &stages]).arg(self.root());
        let ran =
            command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("IGNITION_CONFIG_FILE", file).run();
        // Ignition enables units through a preset, which systemd reads on a first boot alone.
        self.write("/etc/machine-id", "uninitialized\n", 0o444);
        ran
    }
}
