//! The time zone, and the time servers.

use std::collections::BTreeMap;

use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, Edit, EditLines, UnitName, Units};
use crate::diagnostic::Span;

const CHRONY_SOURCES: &str = "/etc/chrony/sources.d";

pub(super) fn lower(b: &mut Builder<'_>) {
    let settings = &b.node.settings;
    if let Some(zone) = settings.timezone {
        b.package("tzdata", None, zone.span);
        b.link(TaskId::MAIN, AbsPath::known("/etc/localtime"), &format!("../usr/share/zoneinfo/{zone}"), zone.span);
    }
    if let Some(first) = settings.ntp.first() {
        servers(b, first.span);
    }
}

/// Which daemon runs is up to the image, so each that may is given its file.
fn servers(b: &mut Builder<'_>, origin: Span) {
    let node = b.node;
    let prefix = node.cluster.prefix();
    let daemons = node.system().time;
    let servers: Vec<String> = node.settings.ntp.iter().map(ToString::to_string).collect();
    let mut files = Vec::new();
    if daemons.has_timesyncd {
        let text = format!("[Time]\nNTP=\nNTP={}\n", servers.join(" "));
        files.push(("systemd-timesyncd.service", format!("/etc/systemd/timesyncd.conf.d/50-{prefix}.conf"), text));
    }
    if let Some(unit) = daemons.chrony_unit {
        let text = servers.iter().map(|server| format!("server {server} iburst prefer\n")).collect();
        files.push((unit, format!("{CHRONY_SOURCES}/{prefix}.sources"), text));
    }
    let main_file = daemons.chrony_file.map(AbsPath::known);
    if let Some(path) = main_file.clone() {
        let line = format!("sourcedir {CHRONY_SOURCES}");
        let (name, edits) = (format!("edit {path}"), [Edit::Set { line: line.as_str().into(), prefix: line }].into());
        b.step(TaskId::MAIN, Phase::Site, step(name, Action::EditLines(EditLines { path, edits })), origin);
    }
    let mut restart = BTreeMap::new();
    let mut undo = Vec::new();
    for (unit, path, text) in files {
        undo.push(format!("rm -f {path}; ! systemctl -q is-active {unit} || systemctl --no-block restart {unit}"));
        let path = AbsPath::known(path);
        b.file(path.clone(), File::new(text, origin));
        restart.insert(UnitName::known(unit), [path].into_iter().chain(main_file.clone()).collect());
    }
    let action = Action::Units(Units { restart, ..Units::default() });
    b.step(TaskId::MAIN, Phase::Site, step("give the time daemon its servers", action), origin);
    b.on_removal("ntp", "the time servers", &undo.join("; "), origin);
}
