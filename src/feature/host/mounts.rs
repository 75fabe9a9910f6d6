//! Data disks: each is formatted if it is blank, mounted by a unit, and waited for by the units that use it.

use std::collections::BTreeMap;

use crate::blueprint::{Builder, Phase, TaskId, Unit, exec, step};
use crate::bundle::{
    AbsPath, Action, Exec, Filesystem, FilesystemType, Packages, Repeat, Step, UNIT_DIR, UnitName, Units, logical_lines,
};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{Mount, Settings};
use crate::syntax::unit::{self, UnitFile};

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
        let written = written_directives(&b.node.settings, name);
        let starts_pods = b.pod_units.contains(name);
        let is_needed = |path: &AbsPath| !prepares(&written, path) && (starts_pods || uses(unit, &written, path));
        let needed: Vec<&Spanned<AbsPath>> = mounts.keys().filter(|path| is_needed(path)).collect();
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

/// The directives that the manifest itself writes for a unit, as key and value in systemd's syntax.
fn written_directives(settings: &Settings, name: &UnitName) -> Vec<(String, String)> {
    let mut directives = Vec::new();
    let texts = settings.units.get(name).into_iter().flat_map(|unit| unit.content.iter().chain(unit.drop_ins.values()));
    for line in texts.flat_map(|text| logical_lines(text)) {
        directives.extend(line.text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned())));
    }
    let services =
        settings.services.iter().filter(|(service, _)| name.strip_suffix(".service") == Some(&service.value));
    for (key, values) in services.flat_map(|(_, service)| &service.directives.0).flat_map(|(_, section)| &section.0) {
        directives.extend(values.iter().map(|value| (key.to_string(), value.to_string())));
    }
    directives
}

/// A unit that comes before the mount prepares its disk.
fn prepares(written: &[(String, String)], path: &AbsPath) -> bool {
    let mut followers =
        written.iter().filter(|(key, _)| key == "Before").flat_map(|(_, names)| names.split_whitespace());
    UnitName::of_mount(path).is_some_and(|mount| followers.any(|name| *name == *mount))
}

fn uses(unit: &Unit, written: &[(String, String)], path: &AbsPath) -> bool {
    let escaped = unit::text(path);
    unit.reads.iter().any(|file| file.is_under(path))
        || unit.uses.iter().any(|word| names(word, path))
        || written.iter().any(|(key, value)| key != "Description" && names(value, &escaped))
}

/// Whether a word or value holds `path`, or a path below it, as a whole.
fn names(line: &str, path: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || "._-/".contains(c);
    line.match_indices(path).any(|(at, _)| {
        // systemd's `-` before a path means that it may be missing.
        let before = line[..at].trim_end_matches('-');
        let after = &line[at + path.len()..];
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
