//! The Debian root that nodes boot, as cached layers for overlayfs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use swc_tools::process::Run;
use swc_tools::{cache, namespace, need};

use crate::files::{make_folder, write_file, write_link};

const SUITE: &str = "trixie";

const PACKAGES: &str = "systemd,systemd-sysv,dbus,udev,kmod,procps,cloud-init,openssh-client,openssh-server,sudo,\
    netbase,nftables,iptables,iproute2,iputils-ping,conntrack,ethtool,wireguard-tools,wireguard-go,\
    containernetworking-plugins,ca-certificates,curl,openssl,jq,xz-utils,zstd,gpg,sqv,e2fsprogs,xfsprogs,fdisk,\
    busybox-static";

/// Units that would look for a network, or only cost time.
pub(crate) const IDLE_UNITS: &[&str] = &[
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    "console-getty.service",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "fstrim.timer",
    "ldconfig.service",
    "ssh.service",
    "ssh.socket",
    "systemd-firstboot.service",
    "systemd-hwdb-update.service",
    "systemd-timesyncd.service",
    "xfs_scrub_all.timer",
];

/// Units that would change the shared kernel, or wait for an interface that the lab sets up.
const HOST_UNITS: &[&str] = &[
    "proc-sys-fs-binfmt_misc.automount",
    "proc-sys-fs-binfmt_misc.mount",
    "systemd-binfmt.service",
    "systemd-modules-load.service",
    "systemd-networkd-wait-online.service",
    "systemd-resolved.service",
];

/// A path from `/` without its first slash, a mode and the content.
pub(crate) type LayerFile<'a> = (&'a str, u32, &'a str);

/// What makes the root an image: no identity, and no server to ask outside the lab.
pub(crate) const IMAGE_FILES: &[LayerFile] = &[
    // Empty, as in a cloud image: this is not a first boot, so presets are not applied.
    ("etc/machine-id", 0o444, ""),
    ("etc/hostname", 0o644, "unnamed\n"),
    ("etc/hosts", 0o644, "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 unnamed\n"),
    ("etc/resolv.conf", 0o644, ""),
    ("etc/apt/sources.list", 0o644, ""),
    (
        "etc/cloud/cloud.cfg.d/90-lab.cfg",
        0o644,
        "datasource_list: [NoCloud, None]\nssh_genkeytypes: [ed25519]\nlocale: false\nusers: []\n\
         apt: {preserve_sources_list: true}\n",
    ),
];

const CONTAINER_FILES: &[LayerFile] = &[
    ("etc/cloud/cloud.cfg.d/91-lab-network.cfg", 0o644, "network: {config: disabled}\n"),
    // Only net.* belongs to the node.
    (
        "usr/lib/systemd/system/systemd-sysctl.service.d/lab.conf",
        0o644,
        "[Service]\nExecStart=\nExecStart=/usr/lib/systemd/systemd-sysctl --prefix=/net\n",
    ),
    // What cloud-init or a first boot would add is there already or stays off, so that carriers can be compared.
    // nftables.service is left to a first boot: it flushes the rules, and a bundle has to survive that.
    ("root/.ssh/authorized_keys", 0o600, ""),
    (
        "usr/lib/systemd/system-preset/80-lab.preset",
        0o644,
        "disable systemd-*\ndisable cni-dhcp.*\ndisable run-lock.mount\ndisable reboot.target\n",
    ),
    // Ignition always relabels what it wrote. This policy labels nothing.
    ("etc/selinux/config", 0o644, "SELINUXTYPE=none\n"),
    ("etc/selinux/none/contexts/files/file_contexts", 0o644, "/.* <<none>>\n"),
];

/// A root file system that nodes start from and never change.
#[derive(Clone, Debug)]
pub struct Image {
    /// The lowest first.
    layers: Vec<PathBuf>,
}

impl Image {
    /// Debian with systemd, cloud-init, nftables, WireGuard, the CNI plugins (`/usr/lib/cni`), curl, jq and busybox.
    pub fn debian() -> Option<Self> {
        Some(Self::bootstrap()?.for_containers())
    }

    /// [`Image::debian`] with further packages.
    pub fn with_packages(packages: &[&str]) -> Option<Self> {
        Some(Self::bootstrap()?.install(packages).for_containers())
    }

    /// [`Image::debian`] with dnf beside apt, the tools that make its repositories, and those for automatic updates.
    pub fn with_package_tools() -> Option<Self> {
        let image = Self::with_packages(&["dnf", "dnf-plugins-core", "rpm", "createrepo-c", "unattended-upgrades"])?;
        // RHEL has this plugin in a package of its own. It would offer each download again, from a second repository.
        Some(image.files(&[("etc/dnf/plugins/local.conf", 0o644, "[main]\nenabled=0\n")], &[]))
    }

    /// Debian as it is installed, with its package sources.
    pub(crate) fn bootstrap() -> Option<Self> {
        need::root()?;
        need::packages(&["mmdebstrap", "debian-archive-keyring"])?;
        let root = cache::entry("debian", &format!("{SUITE} {PACKAGES}"), |root| {
            namespace::private_mounts();
            let mut command = Command::new("mmdebstrap");
            command.args(["--quiet", "--mode=root", "--variant=apt", "--dpkgopt=force-unsafe-io"]);
            command.arg(format!("--include={PACKAGES}")).arg(SUITE).arg(root).args(need::debian_mirror()).run().ok();
        });
        Some(Self { layers: vec![root] })
    }

    pub(crate) fn install(self, packages: &[&str]) -> Self {
        let install = format!("apt-get -qq install --no-install-recommends {}", packages.join(" "));
        self.script("packages", &install)
    }

    /// Adds a layer with what `script` changes. It runs in the root, with the host's network and fresh package lists.
    pub(crate) fn script(self, name: &str, script: &str) -> Self {
        self.clone().layer(name, &format!("{:?} {script}", self.names()), |layer| {
            namespace::private_mounts();
            let scratch = tempfile::tempdir_in(cache::folder()).expect("make a scratch folder");
            let root = self.mount(layer, scratch.path());
            write_file(root.join("usr/sbin/policy-rc.d"), "#!/bin/sh\nexit 101\n", 0o755);
            write_file(root.join("etc/resolv.conf"), fs::read("/etc/resolv.conf").unwrap_or_default(), 0o644);
            let tidy = "apt-get clean; rm -rf /var/lib/apt/lists/* /usr/sbin/policy-rc.d";
            let ran = chroot(&root, &format!("set -e; apt-get -qq update; {script}; {tidy}")).run();
            Command::new("umount").arg(&root).run().ok();
            ran.ok();
        })
    }

    pub(crate) fn for_containers(self) -> Self {
        self.files(&[IMAGE_FILES, CONTAINER_FILES].concat(), &[IDLE_UNITS, HOST_UNITS].concat())
    }

    /// Adds a layer with these files, and with these units masked.
    pub(crate) fn files(self, files: &[LayerFile], masked: &[&str]) -> Self {
        self.layer("files", &format!("{files:?} {masked:?}"), |layer| {
            for (path, mode, content) in files {
                write_file(layer.join(path), content, *mode);
            }
            // A folder in a layer hides the mode of the one below.
            for private in ["root", "root/.ssh"] {
                fs::set_permissions(layer.join(private), Permissions::from_mode(0o700)).ok();
            }
            for unit in masked {
                write_link(&layer.join("etc/systemd/system").join(unit), "/dev/null");
            }
        })
    }

    pub(crate) fn layer(mut self, name: &str, recipe: &str, build: impl FnOnce(&Path) + Send) -> Self {
        self.layers.push(cache::entry(name, recipe, build));
        self
    }

    /// The layers' names, which stand for their recipes.
    pub(crate) fn names(&self) -> Vec<String> {
        self.layers.iter().filter_map(|layer| Some(layer.file_name()?.to_str()?.to_owned())).collect()
    }

    /// Where the image has `path`, which starts without a slash.
    pub(crate) fn find(&self, path: &Path) -> Option<PathBuf> {
        self.layers.iter().rev().map(|layer| layer.join(path)).find(|file| file.symlink_metadata().is_ok())
    }

    /// Mounts the image at `root` in `scratch`, with changes going to `upper`.
    pub(crate) fn mount(&self, upper: &Path, scratch: &Path) -> PathBuf {
        let (root, work) = (scratch.join("root"), scratch.join("work"));
        [upper, &root, &work].into_iter().for_each(make_folder);
        let lower: Vec<_> = self.layers.iter().rev().map(|layer| layer.to_string_lossy()).collect();
        let options = format!("lowerdir={},upperdir={},workdir={}", lower.join(":"), upper.display(), work.display());
        Command::new("mount").args(["-t", "overlay", "-o", &options, "lab"]).arg(&root).run().ok();
        root
    }
}

/// What starts a script inside a root, with nothing of the host's environment.
pub(crate) const SHELL: &[&str] = &[
    "env",
    "-i",
    "HOME=/root",
    "LANG=C.UTF-8",
    "DEBIAN_FRONTEND=noninteractive",
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
    "bash",
    "-o",
    "pipefail",
    "-c",
];

/// `script` inside `root`, with processes, mounts and a host name of its own, and the kernel's settings read-only.
pub(crate) fn chroot(root: &Path, script: &str) -> Command {
    let enter = r#"mount -t proc lab "$0/proc" && mount -o bind,ro "$0/proc/sys" "$0/proc/sys" &&
        mount -t tmpfs -o mode=755 lab "$0/run" && exec chroot "$0" "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--mount", "--uts", "--pid", "--kill-child", "sh", "-c", enter]).arg(root).args(SHELL).arg(script);
    command
}
