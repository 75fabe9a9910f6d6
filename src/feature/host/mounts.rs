//! Data disks: each is formatted if it is blank, mounted by a unit, and waited for by the units that use it.

use std::collections::BTreeMap;

use crate::blueprint::{Builder, Phase, TaskId, Unit, exec, step};
use crate::bundle::{
    AbsPath, Action, Exec, Filesystem, FilesystemType, Packages, Repeat, Step, UNIT_DIR, UnitName, Units,
};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::Mount;
use crate::syntax::unit::{self, UnitFile};

/// The ends of the names of the services that run Kubernetes. Any pod may use any disk, so they wait for all.
const KUBERNETES: [&str; 7] = ["k3s", "k3s-agent", "k3s-server", "k0scontroller", "k0sworker", "kubelet", "containerd"];

pub fn lower(b: &mut Builder<'_>) {
    let mounts = &b.node.settings.mounts;
    let xfs = mounts.values().filter_map(|mount| mount.format).find(|format| format.value == FilesystemType::Xfs);
    // The manifest's packages come later, as they may install onto the disk.
    if let (Some(xfs), Some(manager)) = (xfs, b.node.system().package_manager()) {
        let packages = Packages { manager, install: BTreeMap::from([("xfsprogs".to_owned(), None)]) };
        let install = Step { image: true, ..step("install xfsprogs", Action::Packages(packages)) };
        b.step(TaskId::MAIN, Phase::Mounts, install, xfs.span);
    }
    // A folder sorts before those inside it, which is the order to mount them in.
    for (path, mount) in mounts {
        let Some(name) = UnitName::of_mount(path) else { continue };
        b.unit(&name, mount_unit(&name, path, mount), path.span);
        let filesystem = Filesystem { device: mount.device.value.clone(), format: mount.filesystem() };
        let prepare = step(format!("prepare {}", mount.device), Action::Filesystem(filesystem));
        b.step(TaskId::MAIN, Phase::Mounts, prepare, mount.device.span);
        let start = Units { enable: vec![name.clone()], start: vec![name], wait: true, ..Units::default() };
        // A first boot that resumes without its disk must not write below the mount point.
        let start = Step { repeat: Repeat::Always, ..step(format!("mount {path}"), Action::Units(start)) };
        b.step(TaskId::MAIN, Phase::Mounts, start, path.span);
        if b.node.system().enforces_selinux {
            let label = Action::Exec(Exec { optional: true, ..exec(["restorecon", &**path]) });
            b.step(TaskId::MAIN, Phase::Mounts, step(format!("label {path}"), label), path.span);
        }
    }
}

fn mount_unit(name: &UnitName, path: &AbsPath, mount: &Mount) -> UnitFile {
    let options: Vec<&str> = mount.options.iter().flat_map(|option| option.split(',')).collect();
    // Only wanted: without its disk the machine still boots and can be reached.
    let target = if options.contains(&"_netdev") { "remote-fs.target" } else { "local-fs.target" };
    let kind = match mount.filesystem() {
        FilesystemType::Ext4 => "ext4",
        FilesystemType::Xfs => "xfs",
    };
    // The executor makes this link once it has looked at the device. Until then no other unit may mount it.
    let link = format!("{UNIT_DIR}/{target}.wants/{name}");
    let mut file = UnitFile::new(&format!("Data disk at {path}")).unit("ConditionPathIsSymbolicLink", link);
    file = file.set("Mount", "What", unit::text(&mount.device)).because(mount.device.span);
    file = file.set("Mount", "Where", unit::text(path)).set("Mount", "Type", kind);
    if !options.is_empty() {
        file = file.set("Mount", "Options", unit::text(&options.join(",")));
    }
    file.set("Install", "WantedBy", target)
}

/// Makes each unit wait for the disks that it uses. Every other unit must have been added.
pub fn hold_back_users(b: &mut Builder<'_>) {
    let mounts = &b.node.settings.mounts;
    let Some(origin) = mounts.keys().next().map(|path| path.span) else { return };
    let bootstrap = b.node.cluster.bootstrap_unit();
    let drop_in = format!("10-{}-mounts.conf", b.node.cluster.prefix());
    let mut running_early: Vec<UnitName> = Vec::new();
    for (name, unit) in &mut b.out.units {
        if unit.masked || *name == bootstrap || !["service", "socket", "path"].contains(&name.kind()) {
            continue;
        }
        let needed: Vec<&Spanned<AbsPath>> = mounts.keys().filter(|path| uses(name, unit, path)).collect();
        let Some(first) = needed.first() else { continue };
        // The condition holds the unit back on the first boot, while the mount's own condition skips the mount.
        let wait = |file: UnitFile, path: &&Spanned<AbsPath>| {
            let file = file.unit("RequiresMountsFor", unit::word(path)).because(path.span);
            file.unit("ConditionPathIsMountPoint", unit::text(path)).because(path.span)
        };
        unit.drop_ins
            .entry(drop_in.clone())
            .or_insert(needed.iter().fold(UnitFile::default(), wait).finish(first.span));
        if unit.content.is_none() && unit.is_enabled(name) && !name.is_template() {
            running_early.push(name.clone());
        }
    }
    stop_before_mounting(b, &running_early, origin);
}

/// An image's own service starts before systemd has read what cloud-init wrote, and would keep using the system disk.
/// The last step starts it again.
fn stop_before_mounting(b: &mut Builder<'_>, units: &[UnitName], origin: Span) {
    for name in units {
        let stop = Exec {
            unless: exec(["sh", "-c", r#"! systemctl -q is-active "$0""#, name]).command,
            ..exec(["systemctl", "stop", name])
        };
        let stop = Step { repeat: Repeat::Never, ..step(format!("stop {name} for the disks"), Action::Exec(stop)) };
        b.step(TaskId::MAIN, Phase::Interfaces, stop, origin);
    }
}

fn uses(name: &UnitName, unit: &Unit, path: &AbsPath) -> bool {
    let texts = || unit.content.iter().chain(unit.drop_ins.values()).flat_map(|text| text.text.lines());
    let directives =
        || texts().map(str::trim).filter(|line| !line.starts_with(['#', ';']) && !line.starts_with("Description"));
    // Such a unit prepares the disk.
    if UnitName::of_mount(path)
        .is_some_and(|mount| directives().any(|line| line.starts_with("Before") && names(line, &mount)))
    {
        return false;
    }
    let stem = name.strip_suffix(".service").unwrap_or_default();
    let is_kubernetes =
        KUBERNETES.iter().any(|end| stem.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('-')));
    (is_kubernetes && unit.generated)
        || unit.reads.iter().any(|file| file.is_under(path))
        || directives().any(|line| names(line, &unit::text(path)))
}

/// Whether a directive holds `path`, or a path below it, as a whole.
fn names(line: &str, path: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || "._-/".contains(c);
    line.match_indices(path).any(|(at, _)| {
        // systemd's `-` before a path means that it may be missing.
        let (before, after) = (line[..at].trim_end_matches('-'), &line[at + path.len()..]);
        !before.ends_with(continues) && (after.starts_with('/') || !after.starts_with(continues))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_only_as_a_whole() {
        for line in ["ExecStart=/data/run", "EnvironmentFile=-/data/env", "ExecStart=app --dir=/data", "X=\"/data\" y"]
        {
            assert!(names(line, "/data"), "{line}");
        }
        for line in ["ExecStart=/database/run", "X=/srv/data", "X=/data-old", "X=https://example.org/data"] {
            assert!(!names(line, "/data"), "{line}");
        }
    }
}
