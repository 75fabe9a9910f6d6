//! Data disks and shares: each is mounted by a unit, and waited for by the units that use it. A blank disk is formatted.

use std::collections::BTreeMap;

use crate::blueprint::{Builder, File, Phase, TaskId, Unit, exec, mentions, removal, step};
use crate::bundle::{
    AbsPath, Action, Exec, Filesystem, Packages, Repeat, Step, UNIT_DIR, UnitName, Units, escape_path, logical_lines,
    optional_marker,
};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{Mount, MountFormat, Settings};
use crate::profile::FirstBoot;
use crate::resolve::Node;
use crate::syntax::unit::{self, UnitFile};

/// How long a boot waits for an optional disk.
const OPTIONAL_WAIT_SECONDS: u32 = 10;

pub fn lower(b: &mut Builder<'_>) {
    let mounts = &b.node.settings.mounts;
    if let Some(packaging) = b.node.system().packages {
        let xfs = mounts.values().filter_map(|mount| mount.format).find(|format| format.value == MountFormat::Xfs);
        let share = mounts.values().map(|mount| &mount.device).find(|device| device.path().is_none());
        let tools = [xfs.map(|format| ("xfsprogs", format.span)), share.map(|device| (packaging.nfs, device.span))];
        // The manifest's packages come later, as they may install onto the disk.
        for (name, origin) in tools.into_iter().flatten() {
            let packages = Packages { manager: packaging.manager, install: BTreeMap::from([(name.to_owned(), None)]) };
            let install = Step { image: true, ..step(format!("install {name}"), Action::Packages(packages)) };
            b.step(TaskId::MAIN, Phase::Mounts, install, origin);
        }
    }
    // A folder sorts before those inside it, which is the order to mount them in.
    for (path, mount) in mounts {
        let Some(name) = UnitName::of_mount(path) else { continue };
        b.unit(&name, mount_unit(b.node, &name, path, mount), path.span);
        match mount.device.path() {
            Some(device) => disk(b, name, path, Spanned::new(device, mount.device.span), mount),
            None => share(b, name, path, mount),
        }
    }
}

/// Runs on every boot. A first boot that resumes without its disk must not write below the mount point.
fn always(step: Step) -> Step {
    Step { repeat: Repeat::Always, ..step }
}

fn enable(b: &mut Builder<'_>, name: UnitName, path: &Spanned<AbsPath>) {
    let enable = Action::Units(Units { enable: vec![name], ..Units::default() });
    b.step(TaskId::MAIN, Phase::Mounts, step(format!("enable {path}"), enable), path.span);
}

fn disk(b: &mut Builder<'_>, name: UnitName, path: &Spanned<AbsPath>, device: Spanned<&AbsPath>, mount: &Mount) {
    let prepare = mount.filesystem().and_then(MountFormat::of_disk).map(|format| {
        step(format!("prepare {device}"), Action::Filesystem(Filesystem { device: device.value.clone(), format }))
    });
    let waiting = |wait| always(step(format!("wait for {device}"), wait));
    if mount.is_optional() {
        let (wait, start) = optional_disk(b, &name, device);
        for step in [waiting(wait)].into_iter().chain(prepare.map(always)) {
            b.step(TaskId::MAIN, Phase::Mounts, step, device.span);
        }
        enable(b, name, path);
        b.step(TaskId::MAIN, Phase::Mounts, always(step(format!("mount {path}"), start)), path.span);
    } else {
        let wait = Action::Exec(Exec { forever: true, ..exec(["ls", &**device.value]) });
        b.step(TaskId::MAIN, Phase::Mounts, prepare.unwrap_or_else(|| waiting(wait)), device.span);
        let start =
            Action::Units(Units { enable: vec![name.clone()], start: vec![name], wait: true, ..Units::default() });
        b.step(TaskId::MAIN, Phase::Mounts, always(step(format!("mount {path}"), start)), path.span);
    }
    if b.node.system().enforces_selinux {
        let label = Action::Exec(Exec { optional: true, ..exec(["restorecon", &***path]) });
        b.step(TaskId::MAIN, Phase::Mounts, step(format!("{}{path}", removal::LABEL), label), path.span);
    }
}

/// Its server may be switched on after the node.
fn share(b: &mut Builder<'_>, name: UnitName, path: &Spanned<AbsPath>, mount: &Mount) {
    let optional = mount.is_optional();
    b.known_unit(&name, path.span).is_optional = optional;
    let start = Exec { optional, forever: !optional, ..exec(["systemctl", "start", "--", &name]) };
    enable(b, name, path);
    b.step(TaskId::MAIN, Phase::Mounts, always(step(format!("mount {path}"), Action::Exec(start))), path.span);
}

/// Gives the actions that wait a little for the device, and that mount it if it came.
fn optional_disk(b: &mut Builder<'_>, name: &UnitName, device: Spanned<&AbsPath>) -> (Action, Action) {
    b.known_unit(name, device.span).is_optional = true;
    if let Ok(marker) = optional_marker(&device).parse() {
        b.file(marker, File::new(String::new(), device.span));
    }
    if let Ok(unit) = format!("{}.device", escape_path(&device)).parse::<UnitName>() {
        let limit = UnitFile::default().unit("JobRunningTimeoutSec", OPTIONAL_WAIT_SECONDS).finish(device.span);
        b.unit_file(&format!("{unit}.d/10-{}-optional.conf", b.node.cluster.prefix()), &limit);
    }
    let wait = format!(r#"for _ in $(seq {OPTIONAL_WAIT_SECONDS}); do [ -e "$0" ] || sleep 1; done"#);
    let start = r#"[ ! -e "$0" ] || systemctl start -- "$1""#;
    (Action::Exec(exec(["sh", "-c", &wait, &device])), Action::Exec(exec(["sh", "-c", start, &device, name])))
}

fn mount_unit(node: &Node<'_>, name: &UnitName, path: &AbsPath, mount: &Mount) -> UnitFile {
    let mut options: Vec<&str> = mount.options.iter().map(|option| &*option.value).collect();
    // A scratch disk is mounted after the network is up. Only with `nofail` is a mount below it not due before that.
    let may_follow_scratch_disk =
        node.platform().has_scratch_disks && node.system().first_boot == FirstBoot::CloudInit && path.is_under("/mnt");
    if (mount.is_optional() || may_follow_scratch_disk) && !mount.has_option("nofail") {
        options.push("nofail");
    }
    // Only wanted: without its disk the machine still boots and can be reached.
    let is_share = mount.device.path().is_none();
    let target = if is_share || mount.has_option("_netdev") { "remote-fs.target" } else { "local-fs.target" };
    let kind = mount.filesystem().map_or("auto", MountFormat::name);
    let device = unit::text(&mount.device.to_string());
    // The executor makes this link once it has looked at the device. Until then no other unit may mount it.
    let link = format!("{UNIT_DIR}/{target}.wants/{name}");
    let mut file = UnitFile::new(&format!("{} at {path}", if is_share { "Share" } else { "Data disk" }))
        .unit("ConditionPathIsSymbolicLink", link);
    if mount.is_optional() && !is_share {
        file = file.unit("ConditionPathExists", &device).because(mount.device.span);
    }
    file = file.set("Mount", "What", device).because(mount.device.span);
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
        let mut first = None;
        let mut file = UnitFile::default();
        for (path, mount) in mounts.iter().filter(|(path, _)| !prepares(&written, path)) {
            let is_used = uses(unit, &written, path);
            if !is_used && !starts_pods {
                continue;
            }
            first.get_or_insert(path.span);
            // To require an optional disk that is missing would fail the unit's start, rather than skip it.
            file = match UnitName::of_mount(path).filter(|_| mount.is_optional()) {
                Some(optional) => file.unit("After", optional),
                None => file.unit("RequiresMountsFor", unit::word(path)),
            }
            .because(path.span);
            // The condition holds the unit back on the first boot, while the mount's own condition skips the mount.
            if is_used || !mount.is_optional() {
                file = file.unit("ConditionPathIsMountPoint", unit::text(path)).because(path.span);
            }
        }
        let Some(first) = first else { continue };
        unit.drop_ins.entry(drop_in.clone()).or_insert(file.finish(first));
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
        b.step(TaskId::MAIN, Phase::Identity, stop, origin);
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
        || unit.uses.iter().any(|word| mentions::names(word, path))
        || written.iter().any(|(key, value)| key != "Description" && mentions::names(value, &escaped))
}
