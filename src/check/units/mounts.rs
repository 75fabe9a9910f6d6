//! What the manifest's own mount units would hide.

use super::codes::MOUNT_HIDES;
use super::node::Node;
use super::unit::{NEEDS, Unit};
use crate::bundle::path_below;
use crate::diagnostic::Report;

pub fn check(node: &Node, units: &[Unit], report: &mut Report) {
    let compiled = node.compiled;
    let settings = &compiled.node.settings;
    let raw = settings.ignition.as_ref().and_then(|raw| raw.0.get_in(["storage", "filesystems"]));
    for unit in units.iter().filter(|unit| unit.kind() == "mount" && !unit.masked && is_started(node, unit, units)) {
        let Some(point) = unit.last("Where") else { continue };
        let folder = point.value.trim_end_matches('/');
        // These are mounted before anything is written to them.
        let is_early = settings.mounts.keys().any(|own| *own.value == *folder)
            || raw
                .iter()
                .flat_map(|raw| raw.items())
                .any(|it| it.get("path").and_then(|it| it.as_str()) == Some(folder));
        // An overlay, or a folder that is bound to itself, still shows what it held.
        let shows_it = unit
            .all("What")
            .chain(unit.all("Options"))
            .any(|found| found.value.split([',', ':', '=']).any(|word| word.trim_end_matches('/') == folder));
        if is_early || shows_it {
            continue;
        }
        let real = compiled.node.real_path(folder);
        let source = unit.last("What").map(|what| what.setting.value.as_str());
        let files = compiled.blueprint.files.iter().map(|(path, file)| (path.to_string(), file.origin));
        let made = compiled.blueprint.steps().filter_map(|step| Some((step.action.path()?.to_string(), step.span)));
        let with_keys = settings.users.iter().filter(|(_, user)| !user.ssh_keys.is_empty());
        let keys = with_keys.map(|(name, _)| (format!("{}/.ssh", compiled.node.home_of(name)), name.span));
        let is_hidden =
            |path: &str| path_below(&compiled.node.real_path(path), &real).is_some() && Some(path) != source;
        if let Some((path, origin)) = files.chain(made).chain(keys).find(|(path, _)| is_hidden(path)) {
            let message = format!("{} starts after {path} is written, and hides it", unit.name);
            let help = "declare a disk under `mounts`, which comes before files; otherwise write the path from a `run` \
                        command of stage `after-units`";
            report.add(MOUNT_HIDES, point.span(), message, help).also(origin, "written here");
        }
    }
}

fn is_started(node: &Node, mount: &Unit, units: &[Unit]) -> bool {
    let starts_it = |unit: &Unit| {
        unit.triggers().is_some_and(|(started, _)| started == mount.name)
            || unit.mentions(NEEDS).chain(unit.mentions(&["Wants"])).any(|it| it.item.text == mount.name)
            || unit.all("RequiresMountsFor").any(|found| {
                mount.last("Where").is_some_and(|point| crate::blueprint::mentions::names(&found.value, &point.value))
            })
    };
    mount.is_enabled || node.linked_wants().any(|(_, wanted)| wanted == mount.name) || units.iter().any(starts_it)
}
