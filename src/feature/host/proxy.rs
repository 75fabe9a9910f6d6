//! The proxy variables of services, under those that a service sets itself.

use std::collections::BTreeMap;

use crate::blueprint::{Builder, File, Merged};
use crate::bundle::{AbsPath, Mode, UnitName};
use crate::diagnostic::Span;
use crate::syntax::unit::UnitFile;
use crate::syntax::words::{self, Quoting};
use crate::syntax::{Text, env};

type Variables = BTreeMap<String, Text>;

/// Runs once all units are known.
pub(super) fn lower(b: &mut Builder<'_>) {
    let Some(proxy) = &b.node.settings.proxy else { return };
    let variables = super::environment::proxy_variables(b.node, proxy);
    let shared = b.node.cluster.node_file("proxy.env");
    b.file(shared.clone(), file(&variables, proxy.span));
    let file_name = format!("10-{}-proxy.conf", b.node.cluster.prefix());
    b.unit_file(&format!("service.d/{file_name}"), &drop_in(&shared).finish(proxy.span));

    // systemd lets every `EnvironmentFile=` win over `Environment=`, and a later file over an earlier one. So a unit
    // with variables of its own gets a drop-in of the same name, which takes the place of the common one.
    let settings = b.unit_settings();
    let mut services = Vec::new();
    for name in settings.names().into_iter().filter(|name| name.kind() == "service") {
        let unit = settings.of(&name);
        if unit.has_drop_in(&file_name) {
            continue;
        }
        let mut own = own_variables(b, &name, &unit);
        own.retain(|name, _| variables.contains_key(name));
        let files = unit.in_force("EnvironmentFile");
        let is_manifests = files.iter().any(|setting| setting.is_written);
        let files: Vec<String> = files.iter().filter(|_| is_manifests).map(|it| it.value.to_string()).collect();
        services.push((name, own, files));
    }
    for (name, own, files) in services {
        let mut path = shared.clone();
        if !own.is_empty() {
            // systemd reads the path as a pattern, in which a backslash escapes.
            path = b.node.cluster.node_file(&format!("proxy/{}", name.replace('\\', "+")));
            b.file(path.clone(), file(&under(&variables, &own), proxy.span).with_mode(Mode::SECRET));
        }
        if !own.is_empty() || !files.is_empty() {
            let text = files.iter().fold(drop_in(&path), |text, file| text.service("EnvironmentFile", file));
            b.unit_file(&format!("{name}.d/{file_name}"), &text.finish(proxy.span));
        }
        if let Some(unit) = b.out.units.get_mut(&name) {
            unit.reads.push(path);
        }
    }
}

fn file(variables: &Variables, origin: Span) -> File {
    File::new(env::file(variables.iter().map(|(name, value)| (name.as_str(), value))), origin)
}

/// The file is optional, since the executor may have to write it first.
fn drop_in(path: &AbsPath) -> UnitFile {
    UnitFile::default().service("EnvironmentFile", format!("-{path}"))
}

fn own_variables(b: &Builder<'_>, name: &UnitName, unit: &Merged<'_>) -> Variables {
    let mut own = Variables::new();
    if let Some(service) = b.service(name) {
        own.extend(service.environment.iter().map(|(name, value)| (name.to_string(), value.value.clone())));
    }
    for line in unit.values("Environment") {
        for word in words::split(&line, Quoting::C).into_iter().flatten() {
            own.extend(word.text.split_once('=').map(|(name, value)| (name.to_owned(), value.into())));
        }
    }
    own
}

/// The node's variables without the service's own. Programs disagree on which case wins, so the other case of an own
/// variable takes its value.
fn under(node: &Variables, own: &Variables) -> Variables {
    let mut left = Variables::new();
    for (name, value) in node.iter().filter(|(name, _)| !own.contains_key(*name)) {
        let twin = own.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        left.insert(name.clone(), twin.map_or(value, |(_, value)| value).clone());
    }
    left
}
