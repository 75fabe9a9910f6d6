//! What a node has, as far as its units care.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::stock;
use super::unit::{Declared, Text, Unit, kind, stem};
use crate::blueprint::{Compiled, Content};
use crate::bundle::{LINK_FOLDERS, UNIT_DIR, UNIT_DIRS, UnitName, escape_path, path_below, template_of};
use crate::feature::carrier::CarriedFile;
use crate::profile::FirstBoot;
use crate::source::Tree;

pub struct Node<'a> {
    pub compiled: &'a Compiled<'a>,
    bootstrap: UnitName,
    pub units: BTreeMap<&'a str, Declared<'a>>,
}

impl<'a> Node<'a> {
    pub fn new(compiled: &'a Compiled<'a>) -> Self {
        let Compiled { node, blueprint, .. } = compiled;
        let mut units = BTreeMap::new();
        for (name, unit) in &blueprint.units {
            let read = |text| Text::of_unit(name, text);
            let declared = Declared {
                span: unit.origin,
                content: unit.content.as_ref().map(read),
                drop_ins: unit.drop_ins.iter().map(|(file, text)| (file.as_str(), read(text))).collect(),
                enabled: unit.enabled.map(|enabled| (enabled.value, enabled.span)),
                is_enabled: unit.is_enabled(name),
                masked: unit.masked,
                generated: unit.generated,
                is_carried: false,
            };
            units.insert(&**name, declared);
        }
        let mut node = Self { compiled, bootstrap: node.cluster.bootstrap_unit(), units };
        for folder in UNIT_DIRS {
            node.add_unit_files(&format!("{folder}/"));
        }
        node
    }

    /// Adds the units and drop-ins that the raw settings of a carrier write.
    pub fn with_carried(mut self, files: &'a [CarriedFile<'_>]) -> Self {
        let raw = self.compiled.node.settings.ignition.as_ref();
        let entries = || raw.and_then(|raw| raw.0.get_in(["systemd", "units"])).into_iter().flat_map(Tree::items);
        for file in files.iter().filter(|file| !file.is_appended) {
            let text = file.content.as_deref().and_then(|bytes| std::str::from_utf8(bytes).ok());
            let Some((relative, text)) = path_below(&file.path, UNIT_DIR).zip(text) else { continue };
            let (name, drop_in) = relative.split_once(".d/").map_or((relative, None), |(name, it)| (name, Some(it)));
            if name.parse::<UnitName>().is_err() || stem(name).ends_with('-') {
                continue;
            }
            let says = |entry: &Tree, key, value| entry.get(key).and_then(Tree::as_str) == Some(value);
            let is_enabled = entries().any(|entry| says(entry, "name", name) && says(entry, "enabled", "true"));
            let new = || Declared { span: file.path.span, is_enabled, is_carried: true, ..Declared::default() };
            let (unit, text) = (self.units.entry(name).or_insert_with(new), Text::read(name, text, file.place));
            match drop_in {
                Some(drop_in) if drop_in.ends_with(".conf") => drop(unit.drop_ins.entry(drop_in).or_insert(text)),
                Some(_) => {}
                None => drop(unit.content.get_or_insert(text)),
            }
        }
        self
    }

    /// Units and drop-ins that are written as plain files.
    fn add_unit_files(&mut self, folder: &str) {
        for (path, file) in self.compiled.blueprint.files.range::<str, _>((Bound::Included(folder), Bound::Unbounded)) {
            let Some(relative) = path.strip_prefix(folder) else { break };
            let (name, drop_in) =
                relative.split_once(".d/").map_or((relative, None), |(name, file)| (name, Some(file)));
            let known = self.units.get(name);
            let is_known = match drop_in {
                Some(file) => !file.ends_with(".conf") || known.is_some_and(|unit| unit.drop_ins.contains_key(file)),
                None => known.is_some_and(|unit| unit.content.is_some()),
            };
            // `NAME-.service.d` serves every unit whose name starts so.
            if is_known || stem(name).ends_with('-') || name.parse::<UnitName>().is_err() {
                continue;
            }
            let unit = self.units.entry(name).or_insert_with(|| Declared { span: file.origin, ..Declared::default() });
            let text = match &file.content {
                Content::Bytes(bytes) => std::str::from_utf8(bytes).ok().filter(|text| !text.is_empty()),
                Content::Holed(_) => None,
            };
            let written = self
                .compiled
                .node
                .settings
                .files
                .get(path)
                .and_then(|file| file.content.as_ref().or(file.template.as_ref()));
            match (text.map(|text| Text::read(name, text, written.map_or(file.origin, |text| text.span))), drop_in) {
                (Some(text), Some(file)) => drop(unit.drop_ins.insert(file, text)),
                (Some(text), None) => unit.content = Some(text),
                (None, _) => unit.generated = true,
            }
        }
    }

    pub fn merged<'s>(&'s self, name: &'s str) -> Unit<'s> {
        Unit::merge(
            name,
            self.units.get(name),
            template_of(name).and_then(|template| self.units.get(template.as_str())),
        )
    }

    pub fn has_cloud_init(&self) -> bool {
        self.compiled.node.system().first_boot == FirstBoot::CloudInit
    }

    pub fn may_use_networkd(&self) -> bool {
        self.compiled.node.system().may_use_networkd
    }

    pub fn is_bootstrap(&self, name: &str) -> bool {
        *self.bootstrap == *name
    }

    /// Each `TARGET.wants/UNIT` among the manifest's links.
    pub fn linked_wants(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let links = self.compiled.node.settings.links.keys().filter_map(|path| path_below(path, UNIT_DIR));
        links.filter_map(|link| LINK_FOLDERS.iter().find_map(|ending| link.split_once(&format!(".{ending}/"))))
    }

    /// The names that the manifest itself gives or vouches for.
    pub fn own_units(&self) -> impl Iterator<Item = &'a str> {
        let given =
            self.units.iter().filter(|(_, unit)| unit.content.is_some() || unit.generated).map(|(name, _)| *name);
        given.chain(self.compiled.node.settings.provided.units.iter().map(|name| &***name))
    }

    pub fn has_unit(&self, name: &str) -> bool {
        let is_own = |name: &str| {
            self.units.get(name).is_some_and(|unit| unit.content.is_some() || unit.generated)
                || self.compiled.node.settings.provided.units.iter().any(|provided| ***provided == *name)
                || self.compiled.node.system().units.split_ascii_whitespace().any(|unit| unit == name)
        };
        stock::has_unit(name)
            || stock::system_has_unit(self.compiled.node.system().name, name)
            || is_own(name)
            || template_of(name).is_some_and(|template| is_own(&template))
    }

    /// The slower guesses, for a name that `has_unit` does not know.
    pub fn may_get_unit(&self, name: &str) -> bool {
        let is_unread = self.compiled.lists("units", name) && !self.units.contains_key(name);
        is_unread
            || kind(name) == "service" && self.compiled.lists("services", stem(name))
            || kind(name) == "mount"
                && self.compiled.node.settings.mounts.keys().any(|point| escape_path(point) == stem(name))
            || UNIT_DIRS.iter().any(|folder| self.compiled.entry(&format!("{folder}/{name}")).is_some())
            || self.compiled.package_may_bring(name)
            || self.compiled.is_scripted(name)
    }
}
