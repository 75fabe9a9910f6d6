//! Whole disks with a partition table and GRUB, which stand in for the images that vendors publish.

use std::path::{Path, PathBuf};
use std::process::Command;

use swc_tools::process::Run;
use swc_tools::{cache, namespace, need};

use super::image::{LONG_TIMEOUTS, without_slow_parts};
use crate::Image;
use crate::image::LayerFile;

/// The kernel's own hook would spend a minute on an initramfs that is slow to boot.
const INSTALL: &str = r#"dpkg-divert --quiet --no-rename --divert /usr/bin/dracut.real /usr/bin/dracut
ln -s true /usr/bin/dracut
apt-get -qq install --no-install-recommends linux-image-cloud-amd64 dracut dracut-network grub-efi-amd64-bin \
    grub-pc-bin grub2-common ignition gdisk dosfstools mtools policycoreutils netplan.io systemd-resolved
ln /boot/vmlinuz-* /boot/vmlinuz"#;

const BOOT_FILES: &str = r#"make_initrd() {
    dracut.real -f -q --no-hostonly --no-early-microcode --nostrip --compress 'zstd -1' --kver "$(ls /usr/lib/modules)" "$@"
}
drivers='virtio_pci virtio_blk ext4'
make_initrd -m 'base kernel-modules rootfs-block' -d "$drivers" /boot/initrd
make_initrd -m 'base systemd systemd-initrd dracut-systemd systemd-networkd network kernel-modules rootfs-block ignition' \
    -d "$drivers virtio_net qemu_fw_cfg" /boot/initrd-ignition

# For update-grub, whose menu then takes the place of the fixed one.
mkdir -p /boot/grub; cp -r /usr/lib/grub/i386-pc /usr/lib/grub/x86_64-efi /boot/grub
ln /boot/initrd "/boot/initrd.img-$(ls /usr/lib/modules)"

modules='part_gpt ext2 fat normal linux boot test'
grub-mkimage -O i386-pc -p '(hd0,gpt3)/boot/grub' -o /boot/core.img $modules biosdisk
grub-mkimage -O x86_64-efi -p '(hd0,gpt3)/boot/grub' -o /tmp/BOOTX64.EFI $modules efi_gop
mkfs.vfat -C /boot/esp.img 16384
mmd -i /boot/esp.img ::EFI ::EFI/BOOT; mcopy -i /boot/esp.img /tmp/BOOTX64.EFI ::EFI/BOOT"#;

/// Takes the root and the disk to write. It needs no loop device.
const ASSEMBLE: &str = r#"root=$0 disk=$1.raw
put() { dd of="$disk" conv=notrunc status=none oflag=seek_bytes seek="$1"; }
ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
truncate -s 2G "$disk"
printf '%s\n' 'label: gpt' 2048,2048,21686148-6449-6E6F-744E-656564454649 4096,32768,U 36864,,L | sfdisk -q "$disk"
put $((4096 * 512)) <"$root/boot/esp.img"
if [[ ! -e $root/boot/ignition.firstboot ]]; then
    head -c 440 "$root/usr/lib/grub/i386-pc/boot.img" | put 0; put $((2048 * 512)) <"$root/boot/core.img"
    # The first two stages learn where the next one lies: sectors 2048 and 2049.
    printf '\x00\x08' | put 92; printf '\x01\x08' | put $((2048 * 512 + 500))
fi
mkfs.ext4 -q -L root -d "$root" -E lazy_itable_init=0,offset=$((36864 * 512)) "$disk" 2000M
qemu-img convert -O qcow2 "$disk" "$1"; chmod 644 "$1"; rm "$disk""#;

/// As on Fedora CoreOS, a file tells GRUB that this is the first boot.
const GRUB: &str = "set initrd=/boot/initrd
if [ -f /boot/ignition.firstboot ]; then
    set initrd=/boot/initrd-ignition
    set first='ignition.firstboot ignition.platform.id=qemu'
fi
linux /boot/vmlinuz root=LABEL=root rw console=ttyS0 quiet systemd.show_status=1 mitigations=off cryptomgr.notests \
no_timer_check systemd.default_timeout_start_sec=900 systemd.default_device_timeout_sec=900 $first
initrd $initrd
boot
";

const GRUB_SETTINGS: &str = "GRUB_TIMEOUT=0\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX='rw console=ttyS0 quiet \
    systemd.show_status=1 mitigations=off cryptomgr.notests no_timer_check systemd.default_timeout_start_sec=900'\n";

const COMMON_FILES: &[LayerFile] = &[
    ("etc/default/grub", 0o644, GRUB_SETTINGS),
    ("boot/grub/grub.cfg", 0o644, GRUB),
    ("etc/fstab", 0o644, "LABEL=root / ext4 defaults 0 0\n"),
    LONG_TIMEOUTS,
];

const IGNITION_FILES: &[LayerFile] = &[
    ("boot/ignition.firstboot", 0o644, ""),
    ("etc/cloud/cloud-init.disabled", 0o644, ""),
    (
        "usr/lib/systemd/system/first-boot-complete.service",
        0o644,
        "[Service]\nType=oneshot\nExecStart=rm -f /boot/ignition.firstboot\n",
    ),
    (
        "usr/lib/systemd/system/multi-user.target.d/lab.conf",
        0o644,
        "[Unit]\nWants=first-boot-complete.service systemd-networkd.service\n",
    ),
    (
        "usr/lib/systemd/system/network-online.target.d/lab.conf",
        0o644,
        "[Unit]\nWants=systemd-networkd-wait-online.service\n",
    ),
    // As on Flatcar, a card that nothing else names asks for an address.
    ("usr/lib/systemd/network/zz-default.network", 0o644, "[Match]\nType=ether\nKind=!*\n[Network]\nDHCP=yes\n"),
    // Ignition always relabels what it wrote. This policy labels nothing.
    ("etc/selinux/config", 0o644, "SELINUXTYPE=none\n"),
    ("etc/selinux/none/contexts/files/file_contexts", 0o644, "/.* <<none>>\n"),
];

/// Debian with cloud-init, for BIOS and UEFI. It has no executor.
pub fn cloud_init_disk() -> Option<PathBuf> {
    disk(&[])
}

/// Debian whose first boot runs Ignition from the initramfs, for UEFI alone. It has no executor.
pub fn ignition_disk() -> Option<PathBuf> {
    disk(IGNITION_FILES)
}

fn disk(own_files: &[LayerFile]) -> Option<PathBuf> {
    super::qemu()?;
    need::packages(&["e2fsprogs", "fdisk", "ovmf"])?;
    need::program("qemu-img", "qemu-utils")?;
    let installed = Image::bootstrap()?.script("bootable", INSTALL).script("boot-files", BOOT_FILES);
    let image = without_slow_parts(installed, &[COMMON_FILES, own_files].concat());
    let name = Path::new("disk.qcow2");
    let entry = cache::entry("disk", &format!("{:?} {ASSEMBLE}", image.names()), |entry| {
        namespace::private_mounts();
        let scratch = tempfile::tempdir_in(cache::folder()).expect("make a scratch folder");
        let root = image.mount(&scratch.path().join("upper"), scratch.path());
        let ran = Command::new("bash").args(["-ec", ASSEMBLE]).arg(&root).arg(entry.join(name)).run();
        Command::new("umount").arg(&root).run().ok();
        ran.ok();
    });
    Some(entry.join(name))
}
