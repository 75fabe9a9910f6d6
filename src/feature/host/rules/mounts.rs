//! Rules over data disks.

use std::collections::BTreeMap;

use crate::blueprint::Compiled;
use crate::bundle::{AbsPath, Invalid, STATE_DIR, UnitName};
use crate::diagnostic::{Report, Span};
use crate::manifest::Device;

crate::diagnostic::codes! {
    DEVICE_TWICE = Error "device-twice",
        "Two mounts name one device. Both folders would show the same files, and their formats may disagree.";
    DEVICE_INVALID = Error "device-invalid",
        "A mount's device is neither under `/dev` nor a share, or cannot have its format. It would be waited for in vain.";
    MOUNT_POINT_INVALID = Error "mount-point-invalid",
        "A disk cannot be mounted there: it would hide what the node boots from, the place is read-only or behind a \
         link, or the manifest also makes it a file.";
    MOUNT_READ_ONLY = Error "mount-read-only", "Something is written under a disk that is mounted with `ro`.";
}

pub fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let mounts = &compiled.node.settings.mounts;
    let mut devices: BTreeMap<&Device, Span> = BTreeMap::new();
    for (path, mount) in mounts {
        let device = &mount.device;
        if device.path().is_some_and(|path| !path.is_under("/dev")) {
            let help = "name the disk by a path that stays the same, such as /dev/disk/by-id/virtio-data";
            report.add(DEVICE_INVALID, device.span, format!("{device} is not a device"), help);
        }
        if let Some(format) = mount.format.filter(|format| format.of_disk().is_some() != device.path().is_some()) {
            let message = format!("{device} cannot be mounted as {}", format.name());
            report.add(DEVICE_INVALID, format.span, message, "leave `format` out, or write a share as `server:/path`");
        }
        if let Some(other) = devices.insert(device, device.span).filter(|_| device.path().is_some()) {
            let help = "give each mount its own device, or make one path a link to the other";
            let first = other.min(device.span);
            let second = other.max(device.span);
            report.add(DEVICE_TWICE, second, format!("{device} is mounted twice"), help).also(first, "also here");
        }
        if let Err(invalid) = check_mount_point(compiled, path) {
            report.add(MOUNT_POINT_INVALID, path.span, invalid.cause, invalid.fix);
        }
        let Some(read_only) = mount.options.iter().find(|option| option.split(',').any(|each| each == "ro")) else {
            continue;
        };
        for step in compiled.blueprint.steps() {
            let Some(written) = step.action.path() else { continue };
            if *written != path.value && compiled.node.settings.mount_of(written) == Some(path) {
                let message = format!("{written} is on a disk that is mounted read-only");
                let help = "put it elsewhere, or remove `ro`";
                report.add(MOUNT_READ_ONLY, step.span, message, help).also(read_only.span, "set here");
            }
        }
    }
}

fn check_mount_point(compiled: &Compiled<'_>, path: &AbsPath) -> Result<(), Invalid> {
    let os = compiled.node.system();
    let settings = &compiled.node.settings;
    let is_in = |folder: &str| path.is_within(folder);
    let elsewhere = |cause: String| Err(Invalid::new(cause, "choose a folder for data, such as /var/lib/data"));
    if let Some((link, target)) = os.linked_folders.iter().find(|(link, _)| is_in(link)) {
        let fix = format!("write `{}`", path.replacen(link, target, 1));
        return Err(Invalid::new(
            format!("{link} is a link on {}, and no mount point may lie behind one", os.title),
            fix,
        ));
    }
    let mut needed = crate::profile::layout::BOOT_FOLDERS.split(' ').chain([STATE_DIR, os.bin_dir]);
    if let Some(folder) = needed.find(|folder| is_in(folder) || AbsPath::known(folder).is_under(path)) {
        return elsewhere(format!("a disk at {path} would hide files in {folder}, which the node needs to boot"));
    }
    if !os.is_writable(path) {
        return elsewhere(format!("{path} cannot be made on {}, where that place is read-only", os.name));
    }
    if let Some(link) = settings.links.keys().find(|link| is_in(link)) {
        let fix = "mount the disk at the link's target";
        return Err(Invalid::new(format!("{link} is a link, and no mount point may lie behind one"), fix));
    }
    if let Some(file) = compiled.blueprint.files.keys().find(|file| is_in(file)) {
        return elsewhere(format!("{file} is a file, so no disk can be mounted at {path}"));
    }
    if UnitName::of_mount(path).is_none() || path.ends_with([' ', '\\']) {
        return elsewhere(
            "systemd cannot name this mount point: it is too long, or ends in a space or backslash".into(),
        );
    }
    Ok(())
}
