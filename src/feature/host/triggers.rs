//! When a service starts: at boot, or when a timer, socket or path says so.

use std::collections::BTreeSet;

use super::UNIT_NEVER_STARTED;
use crate::blueprint::{Builder, PULLS_IN, mentions};
use crate::bundle::{Install, UnitName, file_name, unit_file_names};
use crate::syntax::unit::UnitFile;

/// The services that a timer, socket or path starts, whether or not that is switched on.
pub(super) fn triggered(b: &Builder<'_>) -> BTreeSet<String> {
    let settings = b.unit_settings();
    settings.names().iter().filter_map(|name| settings.of(name).triggers()).collect()
}

/// Sees to the manifest's timers, sockets and paths that nothing would start.
pub(super) fn lower(b: &mut Builder<'_>) {
    let written = &b.node.settings;
    for (name, service) in idle_triggers(b) {
        let Some((key, unit)) = written.units.get_key_value(&name) else { continue };
        if unit.enabled.is_some() || unit.masked.is_some_and(|masked| masked.value) {
            continue;
        }
        let target = format!("{}s.target", name.kind());
        if written.services.keys().any(|own| service.strip_suffix(".service") == Some(&own.value)) {
            // The service has given up its own start for this.
            let text = UnitFile::default().set("Install", "WantedBy", target).finish(key.span);
            let file = format!("10-{}-install.conf", b.node.cluster.prefix());
            b.out.units.entry(name).or_default().drop_ins.insert(file, text);
        } else {
            let help =
                format!("add `[Install]` with `WantedBy={target}`, or `enabled: false` if it is started by hand");
            b.report.add(UNIT_NEVER_STARTED, key.span, format!("nothing starts {name}, or {service}"), help);
        }
    }
}

/// Each trigger that nothing enables or asks for, with the bundle's service that has no other way to start.
fn idle_triggers(b: &Builder<'_>) -> Vec<(UnitName, String)> {
    let written = &b.node.settings;
    if !written.units.keys().any(|name| ["timer", "socket", "path"].contains(&name.kind())) {
        return Vec::new();
    }
    let settings = b.unit_settings();
    let names = settings.names();
    let mut asked: BTreeSet<String> = written.links.keys().map(|path| file_name(path).to_owned()).collect();
    for name in &names {
        let unit = settings.of(name);
        asked.extend(unit.units(&PULLS_IN).into_iter().chain(unit.units(&["Also", "OnFailure", "OnSuccess"])));
    }
    let is_scripted = |name: &str| {
        let mut words = written.run.0.iter().flat_map(|(_, run)| run.command.words());
        words.any(|word| mentions::has_name(word.as_marked(), name))
    };
    let is_installed = |name: &str| {
        let mut units = unit_file_names(name).into_iter().filter_map(|name| b.out.units.get(name.as_str()));
        units.any(|unit| unit.install() != Install::default())
    };
    let mut idle = Vec::new();
    for name in names.iter().filter(|name| !name.is_template() && !asked.contains(&***name)) {
        let unit = settings.of(name);
        let Some(service) = unit.triggers().filter(|service| settings.of(service).is_whole) else { continue };
        if unit.is_whole && !is_installed(name) && !is_installed(&service) && !is_scripted(name) {
            idle.push((name.clone(), service));
        }
    }
    idle
}
