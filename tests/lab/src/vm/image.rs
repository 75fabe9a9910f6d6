//! The root, kernel and initramfs of a virtual machine.

use std::path::{Path, PathBuf};

use crate::Image;
use crate::image::{IDLE_UNITS, IMAGE_FILES, LayerFile};

/// Debian's cloud kernel is only unpacked: installing it would spend a minute on an initramfs that is slow to boot.
/// The rest is what Debian's cloud images set up their network with.
const INSTALL: &str = r#"cd /tmp
kernel=$(apt-cache depends linux-image-cloud-amd64 | grep -om1 'linux-image-[0-9].*')
parts=$(apt-cache depends "$kernel" | awk '$1 == "Depends:" && $2 ~ /^linux-(binary|modules)/ { print $2 }')
apt-get -qq -o APT::Sandbox::User=root download "$kernel" $parts
for package in *.deb; do dpkg-deb --fsys-tarfile "$package" | tar -C / -x --keep-directory-symlink; rm "$package"; done
version=$(ls /usr/lib/modules); depmod "$version"
cp "/boot/vmlinuz-$version" /boot/vmlinuz

mkdir -p initramfs/dev initramfs/root; cd initramfs; cp /usr/bin/busybox .
echo '#!/busybox sh' >init
for module in $(modprobe -a -S "$version" --show-depends virtio_pci virtio_blk virtio_net virtio_scsi sr_mod ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
    name=$(basename "$module" .xz); xz -dcf "$module" >"$name"; echo "/busybox insmod /$name" >>init
done
echo '/busybox mount -t devtmpfs dev /dev; /busybox mount -t ext4 /dev/vda /root; /busybox umount /dev
exec /busybox switch_root /root /sbin/init' >>init
chmod +x init; find . | busybox cpio -o -H newc >/boot/initramfs; cd ..; rm -r initramfs

apt-get -qq install --no-install-recommends netplan.io systemd-resolved"#;

/// Reads a script from the second serial port, as a line of base64, and answers with its status and output.
const AGENT: &str = r#"#!/bin/bash
exec <>/dev/ttyS1 >&0
stty raw -echo
echo ready
while read -r line; do
    timeout -k 5 900 bash -o pipefail -c "$(base64 -d <<<"$line")" </dev/null >/run/lab.out 2>/run/lab.err
    echo "$? $(base64 -w0 /run/lab.out) $(base64 -w0 /run/lab.err)"
done
"#;

/// Emulation is slow, and slower still on a busy machine.
pub(super) const LONG_TIMEOUTS: LayerFile = (
    "usr/lib/systemd/system.conf.d/lab.conf",
    0o644,
    "[Manager]\nDefaultTimeoutStartSec=15min\nDefaultDeviceTimeoutSec=15min\n",
);

const FILES: &[LayerFile] = &[
    // Names reach the disk long before contents do, which makes a power cut as harmful as it can be.
    ("etc/fstab", 0o644, "/dev/vda / ext4 commit=1 0 0\n"),
    // Announcing every device to udev takes a sixth of a boot.
    (
        "usr/lib/systemd/system/systemd-udev-trigger.service.d/lab.conf",
        0o644,
        "[Service]\nExecStart=\nExecStart=udevadm trigger --action=add --subsystem-match=block --subsystem-match=net\n",
    ),
    ("usr/lib/lab/agent", 0o755, AGENT),
    (
        "usr/lib/systemd/system/lab-agent.service",
        0o644,
        "[Unit]\nDefaultDependencies=no\n[Service]\nEnvironment=HOME=/root\nExecStart=/usr/lib/lab/agent\n",
    ),
    ("usr/lib/systemd/system/sysinit.target.d/lab.conf", 0o644, "[Unit]\nWants=lab-agent.service\n"),
    LONG_TIMEOUTS,
];

/// Under emulation each program takes half a second to start, and no test needs these.
const SLOW_UNITS: &str = "dev-hugepages.mount dev-mqueue.mount getty-static.service getty@tty1.service \
    kmod-static-nodes.service modprobe@.service sys-fs-fuse-connections.mount sys-kernel-config.mount \
    sys-kernel-debug.mount sys-kernel-tracing.mount systemd-binfmt.service systemd-journal-catalog-update.service \
    systemd-logind.service systemd-network-generator.service systemd-networkd-persistent-storage.service \
    systemd-pstore.service systemd-random-seed.service systemd-sysusers.service systemd-tmpfiles-setup-dev.service \
    systemd-tmpfiles-setup-dev-early.service systemd-udev-load-credentials.service systemd-update-done.service";

/// These would run again at every reload.
const SLOW_GENERATORS: &str = "debug getty gpt-auto hibernate-resume rc-local run ssh system-update sysv tpm2";

pub(super) fn build(packages: &[&str], files: &[LayerFile]) -> Option<Image> {
    let mut image = Image::bootstrap()?.script("kernel", INSTALL);
    if !packages.is_empty() {
        image = image.install(packages);
    }
    Some(without_slow_parts(image, &[FILES, files].concat()))
}

/// Makes the root an image with these files, and masks what only costs time.
pub(super) fn without_slow_parts(image: Image, own_files: &[LayerFile]) -> Image {
    // /etc/resolv.conf stays the link that systemd-resolved made.
    let common = IMAGE_FILES.iter().filter(|(path, ..)| *path != "etc/resolv.conf");
    let path = |name| format!("etc/systemd/system-generators/systemd-{name}-generator");
    let generators: Vec<String> = SLOW_GENERATORS.split(' ').map(path).collect();
    // An empty file masks a generator.
    let generators = generators.iter().map(|path| (path.as_str(), 0o644, ""));
    let files: Vec<LayerFile> = common.chain(own_files).copied().chain(generators).collect();
    let masked: Vec<&str> = IDLE_UNITS.iter().copied().chain(SLOW_UNITS.split(' ')).collect();
    image.files(&files, &masked)
}

/// The kernel and its initramfs.
pub(super) fn boot_files(image: &Image) -> [PathBuf; 2] {
    ["boot/vmlinuz", "boot/initramfs"].map(|path| image.find(Path::new(path)).expect("the image has a kernel"))
}
