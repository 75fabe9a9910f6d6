//! Which line and layer made a node's file, unit or value.

use std::collections::BTreeSet;

use super::defaults;
use super::flow::flow;
use super::hunks::printable;
use super::index::step_line;
use crate::blueprint::{Compiled, Inputs};
use crate::bundle::{Invalid, UNIT_DIR, Written, path_below};
use crate::diagnostic::{Report, SourceLines, Span, suggest};
use crate::resolve::{Member, Project};
use crate::source::{Entry, Sources, Stack, Tree, Value, load_documents};
use crate::syntax::Text;

const LONGEST_VALUE: usize = 100;

/// `subject` is a path on the node, a unit's name, or a setting's keys joined by dots.
pub fn explain(project: &Project, member: &Member, subject: &str, report: &mut Report) -> Result<String, Invalid> {
    let compiled = project.compile(member, &Inputs::NAMED, report);
    let documents = load_documents(&project.sources, &project.path, &Stack::default(), &mut Report::default());
    let mut out =
        Explanation { sources: &project.sources, compiled: &compiled, layers: &member.layers, lines: Vec::new() };
    if subject.starts_with('/') {
        out.path(subject);
    } else if compiled.blueprint.units.contains_key(subject) {
        out.unit(subject);
    } else {
        let trees = [&compiled.node.tree].into_iter().chain(member.layers.0.iter().rev().map(|layer| &layer.tree));
        for keys in trees.filter_map(|tree| keys_of(tree, subject)).take(1) {
            out.setting(&keys);
        }
    }
    // A top-level variable may come from `--var`, which no document shows.
    if let Some(documents) = documents.as_ref().filter(|_| out.lines.is_empty() && !subject.starts_with("vars")) {
        out.layers = documents;
        documents
            .0
            .iter()
            .find_map(|layer| keys_of(&layer.tree, subject))
            .into_iter()
            .for_each(|keys| out.setting(&keys));
    }
    if out.lines.is_empty() {
        let (parent, last) = subject.rsplit_once('.').unwrap_or(("", subject));
        let of_cluster = documents.iter().flat_map(|stack| &stack.0).map(|layer| &layer.tree);
        let set = [&compiled.node.tree].into_iter().chain(of_cluster).find_map(|tree| keys_of(tree, parent));
        let mut keys = set.clone().unwrap_or_else(|| parent.split_terminator('.').collect());
        keys.push(last);
        out.lines.extend(defaults::explain(&compiled, &keys, set.is_some()).into_iter().flatten());
    }
    if out.lines.is_empty() {
        let mut known: Vec<String> = compiled.blueprint.files.keys().map(ToString::to_string).collect();
        known.extend(compiled.blueprint.units.keys().map(ToString::to_string));
        leaves(&compiled.node.tree, Vec::new(), &mut |keys, _| known.extend([keys.join("."), keys[0].to_owned()]));
        let otherwise = "name a path on the node, a unit, or a setting such as `sysctls`";
        let fix = suggest(subject, known.iter().map(String::as_str).collect::<BTreeSet<_>>(), otherwise);
        return Err(Invalid::new(format!("nothing sets `{subject}` on {}", member.name), fix));
    }
    Ok(printable(&(out.lines.join("\n") + "\n")))
}

struct Explanation<'a> {
    sources: &'a Sources,
    compiled: &'a Compiled<'a>,
    /// The node's, or for a cluster setting the manifest and what it includes.
    layers: &'a Stack,
    lines: Vec<String>,
}

impl Explanation<'_> {
    fn path(&mut self, path: &str) {
        let blueprint = &self.compiled.blueprint;
        if let Some(file) = blueprint.files.get(path) {
            let writer = file.written_in.as_ref().map_or("the carrier".into(), |(task, _)| format!("the task {task}"));
            self.lines.push(format!("{path} is a file with mode {}, written by {writer}", file.mode()));
            self.cause(file.origin);
            for name in file.content.holes().collect::<BTreeSet<_>>() {
                let hole = blueprint.holes.get(name);
                self.lines
                    .extend(hole.map(|hole| format!("  {name} is filled in at boot from {}", flow(&hole.source))));
            }
        }
        for step in blueprint.steps() {
            // A rendered file has been explained as a file.
            if let Some((own, written)) = step.action.writes()
                && &**own == path
                && written != Written::Rendered
            {
                self.lines.push(format!("{path} is made by the step {}", step_line(step)));
                self.cause(step.span);
            }
        }
        ["files", "directories", "links", "downloads", "mounts"]
            .iter()
            .for_each(|section| self.setting(&[section, path]));
        // These gather many settings, each of which may come from another layer.
        let gatherers = [
            ("/etc/sysctl.d/", "sysctls"),
            ("/etc/modules-load.d/", "kernelModules"),
            ("/etc/environment", "environment"),
        ];
        let is_generated =
            !self.lines.is_empty() && !self.compiled.node.settings.files.keys().any(|own| &*own.value == path);
        for (_, section) in gatherers.iter().filter(|(start, _)| is_generated && path.starts_with(start)) {
            self.setting(&[section]);
        }
        let unit = path_below(path, UNIT_DIR).filter(|name| blueprint.units.contains_key(*name));
        if let Some(name) = unit {
            self.unit_settings(name);
        }
    }

    fn unit(&mut self, name: &str) {
        let Some((name, unit)) = self.compiled.blueprint.units.get_key_value(name) else { return };
        let state = match (unit.masked, unit.is_enabled(name)) {
            (true, _) => "masked",
            (_, true) => "enabled",
            (_, false) => "not enabled by the bundle",
        };
        self.lines.push(format!("{name} is a unit, {state}"));
        self.cause(unit.origin);
        self.unit_settings(name);
    }

    fn unit_settings(&mut self, name: &str) {
        self.setting(&["units", name]);
        if let Some(service) = name.strip_suffix(".service") {
            self.setting(&["services", service]);
        }
    }

    fn cause(&mut self, origin: Span) {
        let keys = keys_at(self.sources, origin);
        let setting = if keys.is_empty() { String::new() } else { format!(", {}", keys.join(".")) };
        let every_node = if origin == self.compiled.node.span() { ": it follows from the node itself" } else { "" };
        self.lines.push(format!("  because of {}{setting}{every_node}", self.position(origin)));
    }

    fn position(&self, span: Span) -> String {
        format!("{}:{}:{}", self.sources.name(span.file), span.line + 1, span.column + 1)
    }

    /// The position of a key, and its layer.
    fn place(&self, key: Span) -> String {
        let keys = keys_at(self.sources, key);
        let layer = match keys.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["pools", name, ..] => format!(" (pool {name})"),
            ["nodes", name, ..] => format!(" (node {name})"),
            ["settings", ..] => " (module)".to_owned(),
            ["defaults", ..] => " (defaults)".to_owned(),
            _ => String::new(),
        };
        self.position(key) + &layer
    }

    /// Every value at or below `keys`, each with the lower layers' that it replaces.
    fn setting(&mut self, keys: &[&str]) {
        let node = &self.compiled.node;
        let stack = self.layers;
        let layers = || stack.0.iter().rev().map(|layer| &layer.tree);
        // A node's role, addresses and variables are not in its merged tree.
        let Some(top) = [&node.tree].into_iter().chain(layers()).find_map(|tree| entry_at(tree, keys)) else { return };
        let mut found = Vec::new();
        match top.value.entries() {
            [] => found.push((keys.to_vec(), top)),
            _ => leaves(&top.value, keys.to_vec(), &mut |keys, entry| found.push((keys.to_vec(), entry))),
        }
        for (keys, entry) in found {
            self.lines.push(format!("{} {}", keys.join("."), self.value(&entry.value)));
            self.lines.push(format!("  set at {}", self.place(entry.key.span)));
            for written in layers().filter_map(|tree| entry_at(tree, &keys)) {
                if written.key.span != entry.key.span {
                    let place = self.place(written.key.span);
                    let value = self.value(&written.value);
                    self.lines.push(format!("  replaces {place}, where it {value}"));
                } else if matches!(written.value.value, Value::Expression(_)) {
                    self.lines.push(format!("  where it {}", self.value(&written.value)));
                }
            }
        }
    }

    fn value(&self, tree: &Tree) -> String {
        let text = match &tree.value {
            Value::Null => return "is removed".to_owned(),
            Value::Blank => return "is empty".to_owned(),
            Value::Scalar { text, .. } => flow(&Text::from(text.clone()).shown()),
            Value::Expression(_) => {
                let line = self.sources.line(tree.span.file, tree.span.line).unwrap_or_default();
                let is_one_line = tree.span.end_line == tree.span.line;
                let end = if is_one_line { tree.span.end_column as usize } else { usize::MAX };
                line.chars().take(end).skip(tree.span.column as usize).collect()
            }
            _ => flow(&tree.to_json()).replace("\\u0000", ""),
        };
        let text = text
            .strip_prefix('"')
            .and_then(|it| it.strip_suffix('"'))
            .filter(|it| ["true", "false"].contains(it))
            .unwrap_or(&text);
        match text.char_indices().nth(LONGEST_VALUE) {
            Some((end, _)) => format!("is {}...", &text[..end]),
            None => format!("is {text}"),
        }
    }
}

fn entry_at<'a>(tree: &'a Tree, keys: &[&str]) -> Option<&'a Entry> {
    let (last, above) = keys.split_last()?;
    let map = above.iter().try_fold(tree, |tree, key| tree.get(key))?;
    map.entries().iter().find(|entry| entry.key.as_str() == Some(last))
}

/// Splits `dotted` into the tree's keys, which may hold dots themselves.
fn keys_of<'a>(tree: &'a Tree, dotted: &str) -> Option<Vec<&'a str>> {
    tree.entries().iter().find_map(|entry| {
        let key = entry.key.as_str()?;
        let below = match dotted.strip_prefix(key)? {
            "" => Vec::new(),
            rest => keys_of(&entry.value, rest.strip_prefix('.')?)?,
        };
        Some([vec![key], below].concat())
    })
}

fn leaves<'a: 'k, 'k>(tree: &'a Tree, keys: Vec<&'k str>, each: &mut impl FnMut(&[&'k str], &'a Entry)) {
    for (key, entry) in tree.entries().iter().filter_map(|entry| Some((entry.key.as_str()?, entry))) {
        let keys = [&keys[..], &[key]].concat();
        if entry.value.entries().is_empty() { each(&keys, entry) } else { leaves(&entry.value, keys, each) }
    }
}

/// The keys that lead to a place in its file, as they are written there.
fn keys_at(sources: &Sources, span: Span) -> Vec<String> {
    let document = sources.document(sources.name(span.file).into(), span, &mut Report::default());
    let is_before = |entry: &&Entry| (entry.key.span.line, entry.key.span.column) <= (span.line, span.column);
    let last_before = |tree| Tree::entries(tree).iter().filter(is_before).max_by_key(|entry| entry.key.span);
    let entries = std::iter::successors(document.as_ref().and_then(last_before), |entry| last_before(&entry.value));
    entries.map_while(|entry| entry.key.as_str()).map(str::to_owned).collect()
}
