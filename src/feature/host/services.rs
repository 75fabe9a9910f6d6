//! `services`: a unit without writing one.

use std::collections::{BTreeMap, BTreeSet};

use crate::blueprint::{Builder, File, PATH_CONFLICT};
use crate::bundle::UnitName;
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{Restart, Service, ServiceName};
use crate::source::codes::VALUE_INVALID;
use crate::source::{Raw, Tree, Value};
use crate::syntax::unit::{self, UnitFile, UnitText};
use crate::syntax::{Text, env};

/// Raw directives of these names add to the generated ones.
const ADDITIVE: [&str; 4] = ["After", "Wants", "Environment", "EnvironmentFile"];

const RESTART_PAUSE_SECONDS: u32 = 2;

pub(super) fn lower(b: &mut Builder<'_>) {
    let mut lowered = Vec::new();
    for (name, service) in &b.node.settings.services {
        let unit_name = UnitName::known(format!("{name}.service"));
        if let Some(generated) = b.out.units.get(&unit_name).filter(|unit| unit.generated) {
            let help = "choose another name, or change that unit with a drop-in under `units`";
            let message = format!("{unit_name} is already one of the node's units");
            b.report.add(PATH_CONFLICT, name.span, message, help).also(generated.origin, "made by this");
            continue;
        }
        let file = unit_file(b, name, &unit_name, service);
        lowered.push((unit_name, file, name.span, service));
    }
    let detached = followers_of_endless_units(b, &lowered);
    for (name, file, origin, service) in lowered {
        let file = if detached.contains(&name) { file.detached() } else { file };
        let file = with_directives(b, file, service);
        b.unit(&name, file, origin);
    }
}

/// The services that follow, directly or not, a generated unit that can wait without end.
fn followers_of_endless_units(
    b: &Builder<'_>,
    services: &[(UnitName, UnitFile, Span, &Service)],
) -> BTreeSet<UnitName> {
    let is_endless = |name: &str| b.out.units.get(name).is_some_and(|unit| unit.is_detached());
    let mut followers = BTreeSet::new();
    loop {
        let follows =
            |file: &UnitFile| file.values("After").any(|other| is_endless(other) || followers.contains(other));
        let next = services.iter().find(|(name, file, ..)| !followers.contains(name) && follows(file));
        let Some((name, ..)) = next else { return followers };
        followers.insert(name.clone());
    }
}

fn unit_file(b: &mut Builder<'_>, name: &Spanned<ServiceName>, unit_name: &UnitName, service: &Service) -> UnitFile {
    let mut file = UnitFile::new(service.description.as_ref().map_or(&*name.value, |text| &text.value));
    for (key, others) in [("Wants", &service.wants), ("After", &service.after)] {
        file = others.iter().fold(file, |file, other| file.unit(key, other).because(other.span));
    }
    // Values that come at boot reach the unit through an environment file.
    let mut at_boot: BTreeMap<String, Text> = BTreeMap::new();
    let mut words = Vec::new();
    let command = command_line(b, service);
    let folders = service
        .path
        .iter()
        .map(|folder| folder.to_string())
        .chain(service.working_directory.iter().map(ToString::to_string));
    b.known_unit(unit_name, name.span).uses =
        command.iter().chain(service.environment.values()).map(|word| word.shown()).chain(folders).collect();
    for (index, word) in command.into_iter().enumerate() {
        b.refuse_secret_argument(&word, word.span);
        words.push(match word.as_literal() {
            Some(program) if index == 0 => unit::word(program),
            Some(text) => unit::argument(text),
            None => {
                at_boot.insert(format!("SWC_ARGUMENT_{index}"), word.value);
                format!("${{SWC_ARGUMENT_{index}}}")
            }
        });
    }
    file = file.service("ExecStart", words.join(" ")).because(service.command.program().span);
    if let Some(first) = service.path.first() {
        let folders: Vec<String> =
            service.path.iter().map(ToString::to_string).chain([crate::bundle::full_search_path()]).collect();
        file = file.service("Environment", unit::word(&format!("PATH={}", folders.join(":")))).because(first.span);
    }
    for (variable, value) in &service.environment {
        match value.as_literal() {
            Some(text) => {
                file = file.service("Environment", unit::word(&format!("{variable}={text}"))).because(variable.span)
            }
            None => drop(at_boot.insert(variable.to_string(), value.value.clone())),
        }
    }
    if !at_boot.is_empty() {
        let path = b.node.cluster.node_file(&format!("services/{name}.env"));
        file = file.service("EnvironmentFile", &path);
        if let Some(task) = b.late_task(at_boot.values().flat_map(Text::holes)) {
            file = file.needs(task.unit(b.node.cluster));
        }
        let content = env::file(at_boot.iter().map(|(name, value)| (name.as_str(), value)));
        b.file(path.clone(), File::new(content, name.span).with_mode(crate::bundle::Mode::SECRET));
        b.known_unit(unit_name, name.span).reads.push(path);
    }
    if let Some(user) = &service.user {
        file = file.service("User", user).because(user.span);
    }
    if let Some(folder) = &service.working_directory {
        file = file.service("WorkingDirectory", unit::text(folder)).because(folder.span);
    }
    let restart = service.restart.unwrap_or(Spanned::new(Restart::OnFailure, name.span));
    file = file.service("Restart", restart.name()).because(restart.span);
    if restart.value == Restart::No {
        return file;
    }
    // systemd's own way is five starts in half a second, and then no more.
    let has = |start: &str| written_keys(b, unit_name, service).any(|key| key.starts_with(start));
    if !has("RestartMaxDelaySec") {
        file = file.service("RestartSec", RESTART_PAUSE_SECONDS);
    }
    if has("StartLimit") { file } else { file.unit("StartLimitIntervalSec", 0) }
}

/// The directives that the manifest sets for a service, there or in a drop-in.
fn written_keys<'a>(b: &Builder<'a>, name: &UnitName, service: &'a Service) -> impl Iterator<Item = String> + 'a {
    let own = service.directives.0.iter().flat_map(|(_, section)| &section.0).map(|(key, _)| key.to_string());
    let drop_ins = b.node.settings.units.get(name).into_iter().flat_map(|unit| unit.drop_ins.values());
    own.chain(drop_ins.flat_map(|text| unit::settings_of(text)).map(|setting| setting.key.into_owned()))
}

/// Has each service start at boot, unless a timer, socket or path says when. Runs once all units are known.
pub(super) fn install(b: &mut Builder<'_>) {
    if b.node.settings.services.is_empty() {
        return;
    }
    let triggered = super::triggers::triggered(b);
    for (name, service) in &b.node.settings.services {
        let name = UnitName::known(format!("{name}.service"));
        let has_own = service.directives.0.iter().flat_map(|(_, it)| &it.0).any(|(key, _)| *key.value == *"WantedBy");
        let Some(unit) = b.out.units.get_mut(&name).filter(|_| !has_own) else { continue };
        if unit.enabled.is_some_and(|enabled| enabled.value) || !triggered.contains(&*name) {
            unit.content = unit.content.take().map(UnitText::installed);
        }
    }
}

fn command_line(b: &mut Builder<'_>, service: &Service) -> Vec<Spanned<Text>> {
    let mut words = service.command.words().to_vec();
    for (name, Raw(values)) in &service.flags.0 {
        let flag = if name.starts_with('-') { name.value.clone() } else { format!("--{name}") };
        for value in values.items() {
            let Some(more) = flag_words(&flag, value) else {
                let message = format!("the flag `{name}` has {} for a value", value.kind());
                b.report.add(
                    VALUE_INVALID,
                    value.span,
                    message,
                    "write one value, `true`, `false` or a list of values",
                );
                continue;
            };
            words.extend(more.into_iter().map(|word| Spanned::new(word.into(), value.span)));
        }
    }
    words
}

fn flag_words(flag: &str, value: &Tree) -> Option<Vec<String>> {
    if matches!(value.value, Value::Failed) {
        return Some(Vec::new());
    }
    let text = value.as_str()?;
    Some(match value.to_json().as_bool() {
        _ if flag.ends_with('=') => vec![format!("{flag}{text}")],
        Some(true) => vec![flag.to_owned()],
        Some(false) => Vec::new(),
        None => vec![flag.to_owned(), text.to_owned()],
    })
}

fn with_directives(b: &mut Builder<'_>, mut file: UnitFile, service: &Service) -> UnitFile {
    let is_word = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    for (section, directives) in &service.directives.0 {
        for (key, values) in &directives.0 {
            if let Some(name) = [section, key].into_iter().find(|name| !is_word(name)) {
                let message = format!("{:?} cannot name a section or a directive", &*name.value);
                b.report.add(VALUE_INVALID, name.span, message, "write it as in `Service: {RestartSec: 5s}`");
                continue;
            }
            if !ADDITIVE.contains(&&*key.value) {
                file = file.without(section, key);
            }
            for value in values {
                file = file.set(section, key, unit::one_line(value)).because(key.span);
            }
        }
    }
    file
}
