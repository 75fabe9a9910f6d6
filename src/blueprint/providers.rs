//! Which steps bring about what a step or a boot-time value needs.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::AddedStep;
use super::{Builder, Content, Phase, mentions};
use crate::bundle::{
    AbsPath, Action, CREDENTIAL_DIRS, Owner, Source, Template, USER_COMMAND, Written, file_name, holes_in, path_below,
};
use crate::profile::stock::{is_stock_program, may_come_with};
use crate::source::Tree;

/// A longer file is no script.
const LONGEST_SCRIPT: usize = 256 << 10;

/// How sure it is that one step cannot do without another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    /// Its text names what the other writes.
    Guess,
    /// The image may have the same file.
    Likely,
    Certain,
}

/// Steps are named by their place in `steps`.
pub(super) struct Providers<'a> {
    builder: &'a Builder<'a>,
    steps: &'a [AddedStep],
    by_path: BTreeMap<&'a str, Vec<(usize, Written)>>,
    /// The paths in program folders, by their last part.
    programs: BTreeMap<&'a str, &'a AbsPath>,
}

impl<'a> Providers<'a> {
    pub fn new(builder: &'a Builder<'a>, steps: &'a [AddedStep]) -> Self {
        let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut programs = BTreeMap::new();
        for (at, added) in steps.iter().enumerate() {
            if let Some((path, written)) = added.step.action.writes().filter(|(_, it)| *it != Written::Lines) {
                by_path.entry(&**path).or_default().push((at, written));
            }
        }
        let written = steps.iter().filter_map(|added| added.step.action.path());
        for path in written.chain(builder.out.files.keys()).filter(|path| path.is_in_program_folder()) {
            programs.insert(file_name(path), path);
        }
        Self { builder, steps, by_path, programs }
    }

    fn those(&self, is_wanted: impl Fn(&AddedStep) -> bool) -> Vec<usize> {
        (0..self.steps.len()).filter(|&at| is_wanted(&self.steps[at])).collect()
    }

    /// The steps that write `path`, or the folder, link or disk that it lies in.
    fn of_path(&self, path: &str, certainty: Certainty) -> Vec<(usize, Certainty)> {
        let mut found = Vec::new();
        for end in path.match_indices('/').map(|(at, _)| at).chain([path.len()]) {
            for &(at, written) in self.by_path.get(&path[..end]).into_iter().flatten() {
                let is_itself = written != Written::Directory && (end == path.len() || written == Written::Archive);
                found.push((at, if is_itself { certainty } else { Certainty::Guess }));
            }
        }
        if path.parse().is_ok_and(|path| self.builder.node.settings.mount_of(&path).is_some()) {
            let disks = self.those(|added| added.phase == Phase::Mounts);
            found.extend(disks.into_iter().map(|at| (at, Certainty::Guess)));
        }
        found
    }

    /// The path that a word of a command stands for, if it stands for one.
    fn path_of<'w>(&self, word: &'w str) -> Option<&'w str>
    where
        'a: 'w,
    {
        if word.starts_with('/') { Some(word) } else { self.programs.get(word).map(|path| &***path) }
    }

    fn packages_with(&self, name: &str) -> Vec<usize> {
        self.those(|added| match &added.step.action {
            Action::Packages(packages) => packages.install.keys().any(|package| may_come_with(package, name)),
            _ => false,
        })
    }

    /// The steps that put a command's program on the node.
    fn of_program(&self, word: &str) -> Vec<(usize, Certainty)> {
        let path = self.path_of(word);
        let provided = &self.builder.node.settings.provided.programs;
        if provided.iter().any(|program| Some(&*program.value) == path) {
            return Vec::new();
        }
        let may_be_stock = !word.starts_with('/') || is_stock_program(word);
        let certainty = if may_be_stock { Certainty::Likely } else { Certainty::Certain };
        let mut found = path.map(|path| self.of_path(path, certainty)).unwrap_or_default();
        if may_be_stock && found.is_empty() {
            let is_named = self.builder.packages.contains_key(file_name(word));
            let certainty = if is_named { Certainty::Likely } else { Certainty::Guess };
            found.extend(self.packages_with(file_name(word)).into_iter().map(|at| (at, certainty)));
        }
        found
    }

    /// `text`, and the manifest's own files that it names, directly or through others.
    pub fn with_scripts(&self, text: String) -> Vec<String> {
        let mut texts = vec![text];
        let mut seen = BTreeSet::new();
        let mut next = 0;
        while let Some(text) = texts.get(next).cloned() {
            next += 1;
            for path in mentions::words(&text).filter_map(|word| self.path_of(word)) {
                let Some((path, file)) = self.builder.out.files.get_key_value(path) else { continue };
                let is_own = self.builder.node.settings.files.contains_key(path);
                if is_own && file.content.size() <= LONGEST_SCRIPT && seen.insert(path) {
                    texts.push(String::from_utf8_lossy(&file.content.shown()).into_owned());
                }
            }
        }
        texts
    }

    fn of_command(&self, command: &[Template]) -> Vec<(usize, Certainty)> {
        let mut found = command.first().map(|program| self.of_program(&program.to_string())).unwrap_or_default();
        for text in self.with_scripts(joined(command)) {
            for word in mentions::words(&text).collect::<BTreeSet<_>>() {
                found.extend(self.path_of(word).into_iter().flat_map(|path| self.of_path(path, Certainty::Guess)));
                if self.builder.packages.contains_key(word) {
                    found.extend(self.packages_with(word).into_iter().map(|at| (at, Certainty::Guess)));
                }
            }
        }
        found
    }

    /// The manifest's own commands, each with its text and that of its scripts.
    pub fn commands(&self) -> impl Iterator<Item = (usize, Vec<String>)> {
        self.steps.iter().enumerate().filter_map(|(at, added)| match &added.step.action {
            Action::Exec(exec) if added.step.name.starts_with(USER_COMMAND) => {
                Some((at, self.with_scripts(joined(&exec.command))))
            }
            _ => None,
        })
    }

    /// The paths that a value is read from, as far as neither the bundle nor its own command is known to bring them.
    pub fn unbrought_paths(&self, source: &Source) -> Vec<String> {
        let mut paths = BTreeSet::new();
        match source {
            Source::File(path) => drop(paths.insert(path.to_string())),
            Source::Credential(name) => paths.extend(credential_paths(name)),
            Source::Command(command) => {
                let texts = self.with_scripts(joined(command));
                let named = texts.iter().flat_map(|text| mentions::words(text)).filter(|word| word.starts_with('/'));
                let is_own = |path: &str| texts.iter().any(|text| mentions::writes(text, path));
                paths.extend(named.filter(|path| !is_own(path) && !is_kernels(path)).map(str::to_owned));
            }
            Source::Openbao { .. } | Source::HostName | Source::Address { .. } | Source::Text(_) => {}
        }
        let node = self.builder.node;
        let is_raw = |path: &str| {
            let mut names = |tree: &Tree| tree.as_str().is_some_and(|text| mentions::names(text, path));
            ["cloudInit", "ignition"].iter().filter_map(|key| node.tree.get(key)).any(|raw| raw.any(&mut names))
        };
        paths.into_iter().filter(|path| !node.supplies(path) && !is_raw(path)).collect()
    }

    /// For each path that a value is read from, the first command that plainly makes it.
    pub fn writer_of(&self, source: &Source) -> Vec<(usize, Certainty)> {
        // A command may only look whether the path is there, and the machine may be given a credential from outside.
        let certainty = if matches!(source, Source::File(_)) { Certainty::Certain } else { Certainty::Likely };
        let writer =
            |path: &String| self.commands().find(|(_, texts)| texts.iter().any(|it| mentions::writes(it, path)));
        self.unbrought_paths(source).iter().filter_map(writer).map(|(at, _)| (at, certainty)).collect()
    }

    /// The bundle's files, downloads and links that a value is read from, or that its command names.
    pub fn paths_behind(&self, source: &Source) -> Vec<&'a AbsPath> {
        let files = &self.builder.out.files;
        let named: Vec<String> = match source {
            // The executor itself looks at a file that a carrier writes.
            Source::File(path) if files.get(path).is_some_and(|file| file.written_in.is_none()) => Vec::new(),
            Source::File(path) => vec![path.to_string()],
            Source::Credential(name) => credential_paths(name).collect(),
            Source::Command(command) => {
                let texts = self.with_scripts(joined(command));
                let words = texts.iter().flat_map(|text| mentions::words(text));
                words.filter_map(|word| self.path_of(word)).map(str::to_owned).collect()
            }
            Source::Openbao { .. } | Source::HostName | Source::Address { .. } | Source::Text(_) => Vec::new(),
        };
        let steps = named.iter().flat_map(|path| self.of_path(path, Certainty::Certain));
        let steps = steps.filter(|(_, certainty)| *certainty == Certainty::Certain);
        let written = steps.filter_map(|(at, _)| self.steps[at].step.action.path());
        named.iter().filter_map(|path| files.get_key_value(&**path)).map(|(path, _)| path).chain(written).collect()
    }

    /// The steps without which a value cannot be found.
    pub fn of_source(&self, source: &Source) -> Vec<(usize, Certainty)> {
        match source {
            Source::File(path) => [self.of_path(path, Certainty::Likely), self.writer_of(source)].concat(),
            Source::Command(words) => [self.of_command(words), self.writer_of(source)].concat(),
            Source::Openbao { .. } => {
                let starts =
                    self.those(|added| added.phase == Phase::Sources && matches!(added.step.action, Action::Units(_)));
                let mut found: Vec<_> = starts.into_iter().map(|at| (at, Certainty::Guess)).collect();
                found.extend(self.builder.out.openbao.iter().flat_map(|server| self.of_source(&server.jwt)));
                found
            }
            Source::Credential(name) => {
                let steps = credential_paths(name).flat_map(|path| self.of_path(&path, Certainty::Likely));
                steps.chain(self.writer_of(source)).collect()
            }
            Source::HostName | Source::Address { .. } | Source::Text(_) => Vec::new(),
        }
    }

    /// What an early command needs, though it comes before most steps: its program, and the files and folders that it
    /// names. A download that it only names stays behind it.
    pub fn of_early_command(&self, command: &[Template]) -> Vec<usize> {
        let program = command.first().map(|program| self.of_program(&program.to_string())).unwrap_or_default();
        let is_local = |at: &usize| self.steps[*at].step.action.is_quick();
        let named = self.of_command(command).into_iter().map(|(at, _)| at).filter(is_local);
        program
            .into_iter()
            .filter(|(_, certainty)| *certainty > Certainty::Guess)
            .map(|(at, _)| at)
            .chain(named)
            .collect()
    }

    /// The earlier steps that must stay before a step that is moved forward.
    pub fn kept_before(&self, at: usize) -> Vec<usize> {
        let AddedStep { phase, step, .. } = &self.steps[at];
        let mut found: Vec<usize> = match &step.action {
            Action::Directory(directory) => self.of_owner(&directory.owner),
            Action::Fetch(fetch) => self.of_owner(&fetch.owner),
            Action::Render(render) => self.of_owner(&render.owner),
            Action::Link(link) => self.of_path(&link.target, Certainty::Guess).into_iter().map(|(at, _)| at).collect(),
            Action::Packages(_) => self.those(|added| added.phase == Phase::Repositories),
            // A unit's program may come from any of these.
            Action::Units(_) if *phase == Phase::Sources => self.those(|added| added.phase <= Phase::Sources),
            Action::User(_) | Action::EditLines(_) | Action::Exec(_) | Action::Filesystem(_) | Action::Units(_) => {
                Vec::new()
            }
        };
        if let Some(path) = step.action.path() {
            found.extend(self.of_path(path, Certainty::Guess).into_iter().map(|(at, _)| at));
        }
        // Commands, disks and a repository's key and source keep their own order.
        let is_in_sequence = [Phase::Early, Phase::Mounts, Phase::Repositories, Phase::Commands].contains(phase);
        found.extend((0..at).rfind(|&earlier| {
            is_in_sequence && self.steps[earlier].phase == *phase && self.steps[earlier].task == self.steps[at].task
        }));
        if *phase == Phase::DiskAccounts {
            found.extend(self.those(|added| added.phase == Phase::Mounts));
        }
        found.retain(|&earlier| earlier < at);
        found
    }

    fn of_owner(&self, owner: &Owner) -> Vec<usize> {
        let mut found = Vec::new();
        for name in owner.user.iter().chain(&owner.group) {
            let users = self.those(|added| {
                matches!(&added.step.action, Action::User(user) if user.name == *name || user.groups.contains(name))
            });
            found.extend(if users.is_empty() { self.packages_with(name) } else { users });
        }
        found
    }

    /// The holes whose values a step uses.
    pub fn own_holes_of(&self, action: &'a Action) -> Vec<&'a str> {
        let mut templates = action.templates();
        if let Action::Render(render) = action
            && let Some(Content::Holed(template)) = self.builder.out.files.get(&render.path).map(|file| &file.content)
        {
            templates.push(template);
        }
        holes_in(templates).collect()
    }

    /// The holes that a step waits for. Whatever runs a program or downloads also waits for those of the proxy.
    pub fn holes_of(&self, action: &'a Action) -> Vec<&'a str> {
        let mut holes = self.own_holes_of(action);
        match action {
            Action::Exec(_) | Action::Fetch(_) | Action::Packages(_) => {
                holes.extend(holes_in(self.builder.out.environment.values()));
            }
            Action::Render(_)
            | Action::User(_)
            | Action::Directory(_)
            | Action::Link(_)
            | Action::EditLines(_)
            | Action::Filesystem(_)
            | Action::Units(_) => {}
        }
        holes
    }
}

fn credential_paths(name: &str) -> impl Iterator<Item = String> {
    CREDENTIAL_DIRS.iter().map(move |folder| format!("{folder}/{name}"))
}

fn is_kernels(path: &str) -> bool {
    ["/dev", "/proc", "/sys"].iter().any(|folder| path_below(path, folder).is_some())
}

pub(super) fn joined(command: &[Template]) -> String {
    command.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}
