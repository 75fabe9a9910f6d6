//! What a node has, as far as its units care.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::stock;
use super::unit::{Declared, Text, Unit, kind, stem, template_of};
use crate::blueprint::{Blueprint, Compiled, Content};
use crate::bundle::{Action, Mode, Owner, Part, UNIT_DIR, UNIT_DIRS, UnitName, escape_path, path_below};
use crate::diagnostic::Span;
use crate::manifest::{Os, Settings};
use crate::resolve::Cluster;
use crate::source::Tree;

/// As many links as the kernel follows.
const MOST_LINKS: usize = 40;

pub struct Node<'a> {
    blueprint: &'a Blueprint,
    settings: &'a Settings,
    written: &'a Tree,
    os: Os,
    cluster: &'a Cluster,
    bootstrap: UnitName,
    pub units: BTreeMap<&'a str, Declared<'a>>,
}

/// What the manifest puts at a path.
pub enum Entry<'a> {
    /// `start` is known for a file that the bundle holds.
    File {
        mode: Mode,
        owner: &'a Owner,
        start: Option<&'a [u8]>,
        origin: Span,
    },
    Directory(Span),
    /// Something is there, or may be.
    Assumed,
}

impl<'a> Node<'a> {
    pub fn new(compiled: &'a Compiled<'a>) -> Self {
        let Compiled { node, blueprint } = compiled;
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
            };
            units.insert(&**name, declared);
        }
        let (settings, written, bootstrap) = (&node.settings, &node.tree, node.cluster.bootstrap_unit());
        let mut node = Self { blueprint, settings, written, os: node.os(), cluster: node.cluster, bootstrap, units };
        for folder in UNIT_DIRS {
            node.add_unit_files(&format!("{folder}/"));
        }
        node
    }

    /// Units and drop-ins that are written as plain files.
    fn add_unit_files(&mut self, folder: &str) {
        for (path, file) in self.blueprint.files.range::<str, _>((Bound::Included(folder), Bound::Unbounded)) {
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
            let written =
                self.settings.files.get(path).and_then(|file| file.content.as_ref().or(file.template.as_ref()));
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
        !self.os.uses_ignition()
    }

    pub fn may_use_networkd(&self) -> bool {
        matches!(self.os, Os::Debian | Os::Ubuntu | Os::Flatcar)
    }

    pub fn is_bootstrap(&self, name: &str) -> bool {
        *self.bootstrap == *name
    }

    /// Each `TARGET.wants/UNIT` among the manifest's links.
    pub fn linked_wants(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let links = self.settings.links.keys().filter_map(|path| path_below(path, UNIT_DIR));
        links.filter_map(|link| link.split_once(".wants/").or(link.split_once(".requires/")))
    }

    fn actions(&self) -> impl Iterator<Item = &'a Action> {
        self.blueprint.steps().map(|step| &step.value.action)
    }

    /// Whether the manifest lists `key` under `section`, even if its entry has a fault and was left out.
    fn lists(&self, section: &str, key: &str) -> bool {
        self.written.get(section).and_then(|entries| entries.get(key)).is_some_and(|entry| !entry.is_null())
    }

    fn package_may_bring(&self, name: &str) -> bool {
        self.actions().any(|action| match action {
            Action::Packages(packages) => packages.install.keys().any(|package| stock::may_come_with(package, name)),
            _ => false,
        })
    }

    /// Whether a command or a script names `word`, and so may be what makes it.
    fn is_scripted(&self, word: &str) -> bool {
        let holds = |bytes: &[u8]| std::str::from_utf8(bytes).is_ok_and(|text| text.contains(word));
        let commands =
            self.actions().filter_map(|action| if let Action::Exec(exec) = action { Some(exec) } else { None });
        let mut parts = commands.flat_map(|exec| &exec.command).flat_map(|word| word.parts());
        let mut scripts = self.blueprint.files.values().filter(|file| file.mode().bits() & 0o100 != 0);
        parts.any(|part| matches!(part, Part::Literal(bytes) if holds(bytes)))
            || scripts.any(|script| matches!(&script.content, Content::Bytes(bytes) if holds(bytes)))
    }

    /// The names that the manifest itself gives or vouches for.
    pub fn own_units(&self) -> impl Iterator<Item = &'a str> {
        let given =
            self.units.iter().filter(|(_, unit)| unit.content.is_some() || unit.generated).map(|(name, _)| *name);
        given.chain(self.settings.provided.units.iter().map(|name| &***name))
    }

    pub fn has_unit(&self, name: &str) -> bool {
        let is_own = |name: &str| {
            self.units.get(name).is_some_and(|unit| unit.content.is_some() || unit.generated)
                || self.settings.provided.units.iter().any(|provided| ***provided == *name)
                || !self.has_cloud_init()
                    && stock::CONTAINER_HOST_UNITS.split_ascii_whitespace().any(|unit| unit == name)
        };
        stock::has_unit(name) || is_own(name) || template_of(name).is_some_and(|template| is_own(&template))
    }

    /// The slower guesses, for a name that `has_unit` does not know.
    pub fn may_get_unit(&self, name: &str) -> bool {
        let is_unread = self.lists("units", name) && !self.units.contains_key(name);
        is_unread
            || kind(name) == "service" && self.lists("services", stem(name))
            || kind(name) == "mount" && self.settings.mounts.keys().any(|point| escape_path(point) == stem(name))
            || UNIT_DIRS.iter().any(|folder| self.entry(&format!("{folder}/{name}")).is_some())
            || self.package_may_bring(name)
            || self.is_scripted(name)
    }

    pub fn accounts(&self) -> impl Iterator<Item = &'a str> {
        let users = self.actions().filter_map(|action| if let Action::User(user) = action { Some(user) } else { None });
        let made = users.flat_map(|user| [&user.name].into_iter().chain(&user.groups)).map(String::as_str);
        made.chain(self.settings.provided.users.iter().map(|name| &***name))
    }

    pub fn may_have_account(&self, name: &str) -> bool {
        let of_the_image = match self.os {
            Os::Debian => "debian admin",
            Os::Ubuntu => "ubuntu",
            Os::Rhel => "cloud-user ec2-user",
            Os::FedoraCoreos | Os::Flatcar => "core docker",
        };
        let in_sysusers = |(path, file): (&crate::bundle::AbsPath, &crate::blueprint::File)| {
            path.contains("/sysusers.d/") && String::from_utf8_lossy(&file.content.shown()).contains(name)
        };
        name.starts_with("systemd-")
            || name.parse::<u32>().is_ok()
            || [stock::ACCOUNTS, of_the_image]
                .iter()
                .any(|list| list.split_ascii_whitespace().any(|known| known == name))
            || self.accounts().any(|known| known == name)
            || self.settings.has_account(name)
            || self.lists("users", name)
            || self.package_may_bring(name)
            || self.blueprint.files.iter().any(in_sysusers)
            || ["useradd", "adduser", "groupadd", "addgroup"].iter().any(|tool| self.is_scripted(tool))
                && self.is_scripted(name)
    }

    /// The files and downloads that the manifest names.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> {
        let fetched = self
            .actions()
            .filter_map(|action| if let Action::Fetch(fetch) = action { Some(&fetch.path) } else { None });
        self.blueprint.files.keys().chain(fetched).map(|path| &**path)
    }

    pub fn entry(&self, path: &str) -> Option<Entry<'a>> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            match self.entry_or_link(&path) {
                Ok(entry) => return entry,
                Err(target) => path = target,
            }
        }
        None
    }

    /// The error is where a link leads.
    fn entry_or_link(&self, path: &str) -> Result<Option<Entry<'a>>, String> {
        if let Some(file) = self.blueprint.files.get(path) {
            let start = match &file.content {
                Content::Bytes(bytes) => Some(&**bytes),
                Content::Holed(template) => match template.parts().first() {
                    Some(Part::Literal(bytes)) => Some(bytes.as_slice()),
                    _ => None,
                },
            };
            return Ok(Some(Entry::File { mode: file.mode(), owner: &file.owner, start, origin: file.origin }));
        }
        let within = |folder: &str| path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let mut unpacked = false;
        for step in self.blueprint.steps() {
            match &step.value.action {
                Action::Fetch(fetch) if fetch.unpack.is_some() => unpacked |= within(&fetch.path).is_some(),
                Action::Fetch(fetch) if *fetch.path == *path => {
                    return Ok(Some(Entry::File {
                        mode: fetch.mode,
                        owner: &fetch.owner,
                        start: None,
                        origin: step.span,
                    }));
                }
                Action::Directory(directory) if *directory.path == *path => {
                    return Ok(Some(Entry::Directory(step.span)));
                }
                Action::EditLines(file) if *file.path == *path => return Ok(Some(Entry::Assumed)),
                Action::Link(link) => match within(&link.path) {
                    Some(rest) if link.target.starts_with('/') && !is_stock_program(&link.target) => {
                        return Err(format!("{}{rest}", link.target));
                    }
                    Some(_) => return Ok(Some(Entry::Assumed)),
                    None => {}
                },
                _ => {}
            }
        }
        let is_provided = self.settings.provided.programs.iter().any(|program| ***program == *path);
        let is_unread = ["files", "downloads", "links"].iter().any(|section| self.lists(section, path));
        Ok((unpacked || is_provided || is_unread).then_some(Entry::Assumed))
    }

    /// Whether something that the compiler cannot look into may make `path`.
    pub fn may_get_path(&self, path: &str) -> bool {
        let is_from_a_package =
            || !path.starts_with("/usr/local/") && path.split('/').skip(2).any(|part| self.package_may_bring(part));
        // The bootstrap unit's executor is in the image, or is delivered before it is run.
        path.ends_with("/swc-boot")
            || self.cluster.kubernetes.is_some() && path.rsplit('/').next().is_some_and(|name| stock::KUBERNETES_PROGRAMS.contains(&name))
            // The compiler's own tasks write here.
            || path.starts_with(&format!("/etc/{}/node/", self.cluster.prefix()))
            || path.starts_with("/run/")
            || path.parse().is_ok_and(|path| self.settings.mount_of(&path).is_some())
            || is_from_a_package()
            || self.is_scripted(path)
    }
}

pub fn is_stock_program(path: &str) -> bool {
    stock::PROGRAM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}
