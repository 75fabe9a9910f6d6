//! What a node's units say, wherever it is written: in generated text, under `units` or under `files`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::{Builder, Content};
use crate::bundle::{NameParts, UNIT_DIRS, UnitName, path_below, template_of};
use crate::syntax::unit::{Setting, settings_of};

/// The directives by which one unit starts another.
pub const PULLS_IN: [&str; 5] = ["Wants", "Requires", "BindsTo", "Upholds", "Sockets"];
/// Templates that want ever longer instances of each other would never end.
const MOST_UNITS: usize = 2000;

/// The settings of each unit file and drop-in.
pub struct UnitSettings<'a>(BTreeMap<&'a str, Texts<'a>>);

#[derive(Default)]
struct Texts<'a> {
    content: Option<Vec<Setting<'a>>>,
    drop_ins: BTreeMap<&'a str, Vec<Setting<'a>>>,
}

/// One unit's settings, with those of its template and drop-ins, in the order in which systemd reads them.
pub struct Merged<'a> {
    name: &'a str,
    /// The bundle has the unit's own file.
    pub is_whole: bool,
    settings: Vec<&'a Setting<'a>>,
    drop_ins: Vec<&'a str>,
}

impl Builder<'_> {
    pub fn unit_settings(&self) -> UnitSettings<'_> {
        let mut units = BTreeMap::new();
        for (name, unit) in &self.out.units {
            let drop_ins = unit.drop_ins.iter().map(|(file, text)| (file.as_str(), text.settings())).collect();
            units.insert(&**name, Texts { content: unit.content.as_ref().map(|text| text.settings()), drop_ins });
        }
        for path in self.node.settings.files.keys() {
            let Some(relative) = UNIT_DIRS.iter().find_map(|folder| path_below(path, folder)) else { continue };
            let (name, drop_in) = match relative.split_once(".d/") {
                Some((name, drop_in)) => (name, Some(drop_in)),
                None => (relative, None),
            };
            // `NAME-.service.d` serves every unit whose name starts so.
            if name.parse::<UnitName>().is_err() || name.contains("-.") {
                continue;
            }
            let Some(file) = self.out.files.get(&path.value) else { continue };
            let read = || match &file.content {
                Content::Bytes(bytes) => settings_of(&String::from_utf8_lossy(bytes)),
                Content::Holed(template) => settings_of(&template.to_string()),
            };
            let texts: &mut Texts = units.entry(name).or_default();
            match drop_in {
                Some(drop_in) if drop_in.ends_with(".conf") => drop(texts.drop_ins.entry(drop_in).or_insert_with(read)),
                Some(_) => {}
                None => drop(texts.content.get_or_insert_with(read)),
            }
        }
        UnitSettings(units)
    }
}

impl UnitSettings<'_> {
    pub fn of<'s>(&'s self, name: &'s str) -> Merged<'s> {
        let mut content = None;
        let mut drop_ins = BTreeMap::new();
        for texts in template_of(name).as_deref().into_iter().chain([name]).filter_map(|name| self.0.get(name)) {
            content = texts.content.as_ref().or(content);
            drop_ins.extend(&texts.drop_ins);
        }
        let settings = content.into_iter().chain(drop_ins.values().copied()).flatten().collect();
        Merged { name, is_whole: content.is_some(), settings, drop_ins: drop_ins.into_keys().copied().collect() }
    }

    /// The units that the node is told about, and the instances of their templates that something starts.
    pub fn names(&self) -> BTreeSet<UnitName> {
        let mut names = BTreeSet::new();
        let mut open: Vec<String> = self.0.keys().map(|name| name.to_string()).collect();
        while let Some(name) = open.pop().filter(|_| names.len() < MOST_UNITS) {
            if !name.parse::<UnitName>().is_ok_and(|name| names.insert(name)) {
                continue;
            }
            let unit = self.of(&name);
            let others = unit.units(&PULLS_IN).into_iter().chain(unit.triggers()).chain(unit.default_instance());
            open.extend(others.filter(|other| self.0.contains_key(template_of(other).as_deref().unwrap_or(other))));
        }
        names
    }
}

impl<'a> Merged<'a> {
    pub fn has_drop_in(&self, file_name: &str) -> bool {
        self.drop_ins.contains(&file_name)
    }

    /// The settings of this name that no later, empty one has cleared.
    pub fn in_force(&self, key: &str) -> Vec<&'a Setting<'a>> {
        let mut found = Vec::new();
        for &setting in self.settings.iter().filter(|setting| setting.key == key) {
            if setting.value.is_empty() { found.clear() } else { found.push(setting) }
        }
        found
    }

    /// The values in force, with their specifiers replaced.
    pub fn values(&self, key: &str) -> Vec<Cow<'a, str>> {
        self.in_force(key).into_iter().map(|setting| self.expand(&setting.value)).collect()
    }

    /// The units that these directives name.
    pub fn units(&self, keys: &[&str]) -> Vec<String> {
        let mut names = Vec::new();
        for setting in self.settings.iter().filter(|setting| keys.contains(&&*setting.key)) {
            names.extend(self.expand(&setting.value).split_ascii_whitespace().map(str::to_owned));
        }
        names
    }

    /// The unit that a timer, socket or path starts. For a socket that accepts connections itself, it is a template.
    pub fn triggers(&self) -> Option<String> {
        let (stem, kind) = self.name.rsplit_once('.')?;
        let is_yes = |value: Cow<'_, str>| ["1", "y", "yes", "t", "true", "on"].contains(&&*value.to_ascii_lowercase());
        let named = match kind {
            "timer" | "path" => self.values("Unit").into_iter().next(),
            "socket" if self.values("Accept").pop().is_some_and(is_yes) => {
                return Some(format!("{}@.service", NameParts::of(self.name).prefix));
            }
            "socket" => self.values("Service").pop(),
            _ => return None,
        };
        Some(named.map_or_else(|| format!("{stem}.service"), Cow::into_owned))
    }

    /// The instance that enabling a template enables.
    pub fn default_instance(&self) -> Option<String> {
        let name = NameParts::of(self.name);
        let instance = self.values("DefaultInstance").pop().filter(|_| name.instance == Some(""))?;
        Some(name.with_instance(&instance))
    }

    /// Replaces the specifiers that the unit's name or the system's layout decides.
    fn expand<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if !text.contains('%') {
            return text.into();
        }
        let name = NameParts::of(self.name);
        let instance = name.instance.unwrap_or_default();
        let mut out = String::new();
        let mut characters = text.chars();
        while let Some(c) = characters.next() {
            if c != '%' {
                out.push(c);
                continue;
            }
            match characters.next() {
                Some('i') => out += instance,
                Some('I') => out += &instance.replace('-', "/").replace("\\x2d", "-"),
                Some('n') => out += self.name,
                Some('N') => out += self.name.rsplit_once('.').map_or("", |(stem, _)| stem),
                Some('p') => out += name.prefix,
                Some('E') => out += "/etc",
                Some('S') => out += "/var/lib",
                Some('t') => out += "/run",
                Some('h') => out += "/root",
                Some('%') | None => out.push('%'),
                Some(other) => out.extend(['%', other]),
            }
        }
        out.into()
    }
}
