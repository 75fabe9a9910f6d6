//! Rules over what a unit names: other units, programs, files and accounts.

use std::cell::Cell;
use std::collections::HashSet;

use super::codes::*;
use super::node::Node;
use super::stock;
use super::unit::{Mention, NEEDS, REFERS, STARTED_BY, Unit, kind, stem};
use crate::blueprint::{AccountKind, AtPath, Content};
use crate::bundle::{Mode, Owner, SEARCH_PATH, file_name};
use crate::diagnostic::{Report, Span, closest};
use crate::profile::stock::{FILES, is_stock_program};

/// A guess at what was meant compares a name with all that the node has, so only so many are made for one node.
const MOST_GUESSES: usize = 50;

/// What a node's units say, as far as it bears on each of them.
pub struct Others<'a> {
    aliases: HashSet<&'a str>,
    dynamic_accounts: HashSet<&'a str>,
    /// The arguments of every command, one command to a line.
    arguments: String,
    guesses: Cell<usize>,
}

impl<'a> Others<'a> {
    pub fn of(all: &[Unit<'a>]) -> Self {
        let (mut aliases, mut dynamic_accounts, mut arguments) = (HashSet::new(), HashSet::new(), String::new());
        for unit in all {
            aliases.extend(unit.mentions(&["Alias"]).map(|alias| &*alias.item.text));
            if unit.yes("DynamicUser").is_some() {
                dynamic_accounts.extend(unit.mentions(&["User", "Group"]).map(|own| &*own.item.text));
            }
            for found in unit.settings.iter().filter(|found| found.key.starts_with("ExecStart")) {
                arguments.extend([found.value.split_once(' ').map_or("", |(_, rest)| rest), "\n"]);
            }
        }
        Self { aliases, dynamic_accounts, arguments, guesses: Cell::new(0) }
    }

    fn may_guess(&self) -> bool {
        self.guesses.replace(self.guesses.get() + 1) < MOST_GUESSES
    }
}

pub fn check(node: &Node, unit: &Unit, others: &Others, report: &mut Report) {
    let mut rules = Rules { node, unit, others, report };
    rules.itself();
    if unit.masked {
        return;
    }
    rules.triggered();
    rules.search_path();
    for mention in unit.settings.iter().flat_map(|found| found.mentions()) {
        let Some(named) = unit.resolve(mention) else { continue };
        match mention.key {
            key if NEEDS.contains(&key) || STARTED_BY.contains(&key) || key == "Also" => {
                rules.other(mention, &named, true)
            }
            key if REFERS.contains(&key) || key == "Sockets" => rules.other(mention, &named, false),
            "User" | "Group" | "SupplementaryGroups" | "SocketUser" | "SocketGroup" => rules.account(mention, &named),
            "EnvironmentFile" if !mention.item.optional => rules.file(mention, &named),
            "ExecCondition" | "ExecReload" => rules.program(mention, &named),
            key if key.starts_with("ExecSt") => rules.program(mention, &named),
            _ => {}
        }
    }
}

struct Rules<'r> {
    node: &'r Node<'r>,
    unit: &'r Unit<'r>,
    others: &'r Others<'r>,
    report: &'r mut Report,
}

const VOUCH: &str = "add it under `units`, or list it in `provided.units` if the image brings it";

impl<'r> Rules<'r> {
    fn exists(&self, name: &str) -> bool {
        self.node.has_unit(name) || self.others.aliases.contains(name) || self.node.may_get_unit(name)
    }

    /// The known unit that `name` misspells, or has the wrong type of.
    fn likely(&self, name: &str) -> Option<String> {
        let known = || {
            self.node
                .own_units()
                .chain(stock::names().map(|name| -> &str { name }))
                .filter(|known| *known != self.unit.name)
        };
        let is_alike = |known: &&str| kind(known) == kind(name) && stem(known).len().abs_diff(stem(name).len()) <= 2;
        // Among long names with a shared start, a few letters make another unit and not a slip.
        let is_slip = |likely: &&str| stem(name).len() > 1 && strsim::osa_distance(likely, stem(name)) <= 2;
        let misspelt = closest(stem(name), known().filter(is_alike).map(stem)).filter(is_slip);
        let mistyped =
            || known().find(|known| stem(known) == stem(name) && [kind(known), kind(name)].contains(&"target"));
        misspelt.map(|likely| format!("{likely}.{}", kind(name))).or_else(|| mistyped().map(str::to_owned))
    }

    /// Reports an unknown unit if it is `needed`, and otherwise only if it looks like a slip.
    fn unknown(&mut self, name: &str, needed: bool, span: impl FnOnce() -> Span, message: impl FnOnce() -> String) {
        if self.exists(name) {
            return;
        }
        let help = self.likely(name).map(|likely| format!("did you mean `{likely}`?"));
        if let Some(help) = help.or(needed.then(|| VOUCH.to_owned())) {
            self.report.add(UNIT_UNKNOWN, span(), message(), help);
        }
    }

    /// Drop-ins, `enabled` and `masked` speak of a unit that must come from somewhere.
    fn itself(&mut self) {
        let unit = self.unit;
        if !unit.is_whole {
            let message = || format!("{} has no `content`, and nothing else provides it", unit.name);
            self.unknown(unit.name, unit.is_enabled, || unit.span, message);
        }
    }

    fn triggered(&mut self) {
        let unit = self.unit;
        let Some((started, mention)) = unit.triggers() else { return };
        let span = || mention.map_or(unit.span, |mention| mention.span());
        if started == unit.name {
            self.report.add(UNIT_NO_EFFECT, span(), format!("{started} cannot start itself"), "name a service");
        } else if !self.masked(&started, span) {
            self.unknown(&started, true, span, || format!("there is no {started} for {} to start", unit.name));
        }
    }

    /// A service's own `environment` has a rule of its own.
    fn search_path(&mut self) {
        let tree = &self.node.compiled.node.tree;
        let is_judged = tree.get_in(["services", stem(self.unit.name), "environment"]).is_some();
        let extends = |word: &str| word.starts_with("PATH=") && (word.contains("$PATH") || word.contains("${PATH}"));
        for found in self.unit.all("Environment").filter(|_| !is_judged) {
            if found.value.split([' ', '"', '\'']).any(extends) {
                let help = format!("write `{}` in its place", SEARCH_PATH.join(":"));
                self.report.add(UNIT_SHELL_SYNTAX, found.span(), "systemd expands no `$PATH` in Environment=", help);
            }
        }
    }

    fn masked(&mut self, name: &str, span: impl FnOnce() -> Span) -> bool {
        let Some(masked) = self.node.units.get(name).filter(|other| other.masked) else { return false };
        let message = format!("{} cannot start without {name}, which is masked", self.unit.name);
        self.report.add(UNIT_CONFLICT, span(), message, "unmask it, or do without it").also(masked.span, "masked here");
        true
    }

    fn other(&mut self, mention: Mention, name: &str, needed: bool) {
        let (key, span) = (mention.key, || mention.span());
        if name == self.unit.name {
            self.report.add(UNIT_NO_EFFECT, span(), format!("{key}= names the unit itself"), "remove it");
        } else if key == "Before" && kind(name) == "device" {
            self.report.add(UNIT_NO_EFFECT, span(), "a device cannot be made to wait", "remove it");
        } else if !(NEEDS.contains(&key) && self.masked(name, span)) {
            self.unknown(name, needed, span, || format!("{key}= names {name}, but there is no such unit"));
        }
    }

    fn account(&mut self, mention: Mention, name: &str) {
        let is_overridden = mention.key != "SupplementaryGroups"
            && self.unit.last(mention.key).is_some_and(|last| last.value != mention.item.text);
        let kind = if mention.key.ends_with("User") { AccountKind::User } else { AccountKind::Group };
        if is_overridden
            || self.node.compiled.may_get_account(kind, name)
            || self.others.dynamic_accounts.contains(name)
        {
            return;
        }
        let message = format!("nothing makes the {} {name}", kind.name());
        self.report.add(UNIT_ACCOUNT_UNKNOWN, mention.span(), message, self.node.compiled.account_help(kind, name));
    }

    /// Whether the unit waits for `path` or checks for it, or some command may write it.
    fn expects(&self, path: &str) -> bool {
        let is_tested = |key: &str| key.starts_with("Condition") || key.starts_with("Assert");
        self.unit.settings.iter().any(|found| is_tested(found.key) && found.value.ends_with(path))
            || ["RootDirectory", "RootImage", "BindPaths", "BindReadOnlyPaths"].iter().any(|key| self.unit.has(key))
            || self.others.arguments.contains(path)
            || self.node.compiled.may_get_path(path)
    }

    /// A known path of the same file name, or one that is nearly `path`.
    fn path_help(&self, path: &str) -> Option<String> {
        if !self.others.may_guess() {
            return None;
        }
        let elsewhere = self.node.compiled.paths().find(|known| file_name(known) == file_name(path));
        let alike = self.node.compiled.paths().filter(|known| known.len().abs_diff(path.len()) <= 2);
        let slip = || closest(path, alike).filter(|likely| strsim::osa_distance(likely, path) <= 2);
        elsewhere.or_else(slip).map(|likely| format!("did you mean `{likely}`?"))
    }

    fn file(&mut self, mention: Mention, path: &str) {
        if self.node.compiled.entry(path).is_none()
            && !FILES.contains(&path)
            && !path.contains(['*', '?'])
            && !self.expects(path)
        {
            let help =
                self.path_help(path).unwrap_or(format!("add it under `files`, or write `-{path}` if it may be absent"));
            self.report.add(UNIT_FILE_MISSING, mention.span(), format!("nothing writes {path}"), help);
        }
    }

    fn program(&mut self, mention: Mention, program: &str) {
        let is_bare = !program.starts_with('/');
        let on_search_path =
            || SEARCH_PATH.iter().find_map(|folder| self.node.compiled.entry(&format!("{folder}/{program}")));
        match if is_bare { on_search_path() } else { self.node.compiled.entry(program) } {
            Some(AtPath::File { mode, owner, content, origin }) => {
                if let Some((cause, fix)) = self.unrunnable(mention, mode, owner, content) {
                    let message = format!("{program} {cause}");
                    self.report
                        .add(UNIT_PROGRAM_UNRUNNABLE, mention.span(), message, fix)
                        .also(origin, "it comes from here");
                }
            }
            Some(AtPath::Directory(origin)) => {
                let message = format!("{program} is a directory");
                let help = "name the program inside it";
                self.report
                    .add(UNIT_PROGRAM_UNRUNNABLE, mention.span(), message, help)
                    .also(origin, "it comes from here");
            }
            Some(AtPath::Assumed) => {}
            None if mention.item.optional || is_stock_program(program) => {}
            None if is_bare => self.off_search_path(mention, program),
            None if self.expects(program) => {}
            None => {
                let vouch =
                    "add it under `files` or `downloads`, or list it in `provided.programs` if the image brings it";
                let help = self.path_help(program).unwrap_or(vouch.to_owned());
                let message = format!("nothing writes, downloads or provides {program}");
                self.report.add(UNIT_PROGRAM_MISSING, mention.span(), message, help);
            }
        }
    }

    fn off_search_path(&mut self, mention: Mention, name: &str) {
        let is_it = |path: &&str| {
            path.rsplit('/').next() == Some(name)
                && matches!(self.node.compiled.entry(path), Some(AtPath::File { mode, .. }) if mode.bits() & 0o111 != 0)
        };
        if let Some(path) = self.node.compiled.paths().find(is_it).filter(|_| !self.unit.has("ExecSearchPath")) {
            let message = format!("systemd looks for {name} only in {}", SEARCH_PATH.join(", "));
            self.report.add(UNIT_PROGRAM_MISSING, mention.span(), message, format!("write `{path}`"));
        }
    }

    fn unrunnable(
        &self,
        mention: Mention,
        mode: Mode,
        owner: &Owner,
        content: Option<&Content>,
    ) -> Option<(String, &'static str)> {
        let user = self
            .unit
            .last("User")
            .map(|user| user.setting.value.as_str())
            .filter(|user| !matches!(*user, "root" | "0"));
        let is_privileged = self
            .unit
            .all(mention.key)
            .any(|found| found.value.trim_start_matches(['-', '@', ':']).starts_with(['+', '!']));
        let is_stranger =
            !is_privileged && *owner == Owner::default() && user.is_some() && !self.unit.has("PermissionsStartOnly");
        if mode.bits() & 0o111 == 0 {
            Some((format!("is not executable: its mode is {mode}"), "give it `mode: \"0755\"`"))
        } else if let Some(user) = user.filter(|_| is_stranger && mode.bits() & 0o001 == 0 && !self.unit.has("Group")) {
            Some((format!("has mode {mode}, so {user} cannot run it"), "make that user its `owner`, or use mode 0755"))
        } else {
            let fix = "make `#!/bin/sh`, or another interpreter, its very first line";
            content
                .filter(|content| content.lacks_interpreter())
                .map(|_| ("does not start with `#!`, so the kernel cannot run it".to_owned(), fix))
        }
    }
}
