//! What changes on which nodes, with a change that nodes share kept once.

mod render;
mod update;
mod upgrade;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};

pub use render::{human, json, markdown};
use serde::Serialize;
use similar::{Algorithm, ChangeTag};

use self::upgrade::{Order, Upgrade};
use super::hunks::{hunk_list, printable};
use super::index::{Entry, Index};
use super::tree::{INDEX, ReviewTree, real_path};
use crate::bundle::{RELEASE_PATH, Refusal, Update};

const CONTEXT_LINES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Added,
    Changed,
    Removed,
}

/// One stretch of one file, or one entry of the index.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    /// On the node, or `INDEX`.
    path: String,
    kind: Kind,
    /// Each starts with `+`, `-` or, for context, a space.
    lines: Vec<String>,
    /// Why `swc-boot apply --update` cannot make this change.
    obstacle: Option<&'static str>,
    /// What comes of it that its lines do not show.
    warning: Option<String>,
}

/// How one node differs.
pub enum NodeDiff {
    Added,
    Removed,
    Changed {
        changes: Vec<Change>,
        /// What only this node has, each with a word that stands for it.
        identity: Vec<(String, &'static str)>,
        /// With whether the node is a control plane.
        upgrade: Option<(Upgrade, bool)>,
    },
}

impl NodeDiff {
    /// `member` is `nodes/NAME` or `pools/NAME`.
    pub fn between(member: &str, old: Option<&ReviewTree>, new: Option<&ReviewTree>) -> Self {
        let (old, new) = match (old, new) {
            (Some(old), Some(new)) => (old, new),
            (None, _) => return Self::Added,
            (_, None) => return Self::Removed,
        };
        if old == new {
            return Self::Changed { changes: Vec::new(), identity: Vec::new(), upgrade: None };
        }
        let [old_index, new_index] = [old, new].map(|tree| tree.0.get(INDEX).map(|it| String::from_utf8_lossy(it)));
        let [old_index, new_index] =
            [&old_index, &new_index].map(|text| Index::read(text.as_deref().unwrap_or_default()));
        let update = Update { old: old_index.outline(), new: new_index.outline() };
        let upgrade = Upgrade::between(old, new, &update);
        let mut changes = Vec::new();
        for name in old.0.keys().chain(new.0.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [old, new].map(|tree| tree.0.get(name).map(|bytes| &**bytes));
            let kind = match (before, after) {
                _ if before == after => continue,
                (None, _) => Kind::Added,
                (_, None) => Kind::Removed,
                _ => Kind::Changed,
            };
            if name == INDEX {
                changes.extend(index_changes(&old_index, &new_index, &update));
                continue;
            }
            let mut hunks = hunk_list(before.unwrap_or_default(), after.unwrap_or_default(), CONTEXT_LINES);
            // An empty file has no lines to show.
            hunks.resize(hunks.len().max(1), Vec::new());
            let path = real_path(name);
            let obstacle = update::for_file(&update, &path, kind, old);
            for lines in hunks {
                let obstacle = match &upgrade {
                    Some((upgrade, _)) if upgrade.explains(&lines) => {
                        upgrade.refusal.filter(|_| path == RELEASE_PATH).map(Refusal::cause)
                    }
                    _ => obstacle,
                };
                changes.push(Change { path: printable(&path), kind, lines, obstacle, warning: None });
            }
            if let Some((last, before)) = changes.last_mut().zip(before) {
                last.warning = warnings::for_file(&update, &path, before, after.unwrap_or_default());
            }
        }
        Self::Changed { changes, identity: identity(member, &new_index), upgrade }
    }
}

/// A range comes before the addresses, since it may hold one's text.
fn identity(member: &str, index: &Index<'_>) -> Vec<(String, &'static str)> {
    let mut identity = Vec::new();
    for entry in &index.entries {
        if let Entry::PodRange(range) = entry {
            identity.insert(0, (range.clone(), "<pod-range>"));
        } else if let Entry::Address(address) = entry {
            identity.push((address.clone(), "<address>"));
        }
    }
    identity.extend(member.strip_prefix("nodes/").map(|name| (name.to_owned(), "<node>")));
    identity
}

/// The old and the new form of an entry make one change.
fn index_changes(old: &Index<'_>, new: &Index<'_>, update: &Update<'_>) -> Vec<Change> {
    let mut changes: Vec<(&Entry, Change)> = Vec::new();
    let edits = similar::capture_diff_slices(Algorithm::Myers, &old.lines, &new.lines);
    for line in edits.iter().flat_map(|edit| edit.iter_changes(&old.lines, &new.lines)) {
        let entry = match (line.old_index(), line.new_index()) {
            (Some(at), None) => &old.entries[at],
            (None, Some(at)) => &new.entries[at],
            _ => continue,
        };
        let at = changes.iter().position(|(known, _)| known.has_subject_of(entry)).unwrap_or(changes.len());
        if at == changes.len() {
            changes.push((
                entry,
                Change {
                    path: INDEX.to_owned(),
                    kind: Kind::Changed,
                    lines: Vec::new(),
                    obstacle: None,
                    warning: None,
                },
            ));
        }
        let change = &mut changes[at].1;
        change.lines.push(format!("{}{}", line.tag(), printable(line.value())));
        change.obstacle = change.obstacle.or(update::for_entry(update, entry, line.tag() == ChangeTag::Delete));
        if line.tag() == ChangeTag::Delete {
            change.warning = warnings::for_entry(update, entry);
        }
    }
    changes.into_iter().map(|(_, change)| change).collect()
}

impl Change {
    fn without_context(&self) -> Self {
        Self { lines: self.lines.iter().filter(|line| !line.starts_with(' ')).cloned().collect(), ..self.clone() }
    }

    fn without_identity(&self, identity: &[(String, &str)]) -> Self {
        let line = |line: &String| {
            let text = identity.iter().fold(line[1..].to_owned(), |text, (own, word)| replace_word(&text, own, word));
            format!("{}{text}", &line[..1])
        };
        Self { lines: self.lines.iter().map(line).collect(), ..self.clone() }
    }
}

fn replace_word(text: &str, word: &str, with: &str) -> String {
    let mut out = String::new();
    let mut done = 0;
    for (at, _) in text.match_indices(word) {
        let end = at + word.len();
        if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            out.extend([&text[done..at], with]);
            done = end;
        }
    }
    out + &text[done..]
}

/// The whole difference. Nodes are `nodes/NAME` or `pools/NAME`.
#[derive(Default)]
pub struct Diff {
    added: Vec<String>,
    removed: Vec<String>,
    /// How many nodes both sides have.
    compared: usize,
    /// Nodes, and the changes that exactly those have. The largest group is first.
    groups: Vec<(Vec<String>, Vec<Change>)>,
    upgrades: BTreeMap<Upgrade, Order>,
}

/// A change as one node has it: the node's number, the change's place among that node's, and the change.
type Sighting<'a> = (usize, usize, &'a Change);

impl Diff {
    pub fn new(nodes: &[(String, NodeDiff)]) -> Self {
        let mut diff = Self { upgrades: upgrade::orders(nodes), ..Self::default() };
        let mut alike: BTreeMap<Change, Vec<Sighting<'_>>> = BTreeMap::new();
        for (number, (name, node)) in nodes.iter().enumerate() {
            match node {
                NodeDiff::Added => diff.added.push(name.clone()),
                NodeDiff::Removed => diff.removed.push(name.clone()),
                NodeDiff::Changed { changes, .. } => {
                    diff.compared += 1;
                    for (place, change) in changes.iter().enumerate() {
                        alike.entry(change.without_context()).or_default().push((number, place, change));
                    }
                }
            }
        }
        // What is left may still be one change, but for each node's own name and addresses.
        let is_shared = |sightings: &[Sighting<'_>]| sightings.iter().any(|each| each.0 != sightings[0].0);
        let (mut shared, single): (BTreeMap<_, _>, BTreeMap<_, _>) =
            alike.into_iter().partition(|(_, it)| is_shared(it));
        for (change, sightings) in single {
            let NodeDiff::Changed { identity, .. } = &nodes[sightings[0].0].1 else { continue };
            shared.entry(change.without_identity(identity)).or_default().extend(sightings);
        }

        let mut groups: BTreeMap<Vec<usize>, Vec<(usize, Change)>> = BTreeMap::new();
        for (common, mut sightings) in shared {
            sightings.sort_by_key(|&(number, place, _)| (number, place));
            let is_exact = !is_shared(&sightings) || sightings.iter().all(|each| each.2 == sightings[0].2);
            // A node can have the same change at several places, and each time counts.
            let by_node: Vec<_> = sightings.chunk_by(|one, other| one.0 == other.0).collect();
            for turn in 0..by_node.iter().map(|own| own.len()).max().unwrap_or_default() {
                let these: Vec<_> = by_node.iter().filter_map(|own| own.get(turn)).collect();
                let change = if is_exact { these[0].2.clone() } else { common.clone() };
                groups.entry(these.iter().map(|each| each.0).collect()).or_default().push((these[0].1, change));
            }
        }
        for (numbers, mut changes) in groups {
            changes.sort();
            let names = numbers.into_iter().map(|number| nodes[number].0.clone()).collect();
            diff.groups.push((names, changes.into_iter().map(|(_, change)| change).collect()));
        }
        diff.groups.sort_by_key(|(names, _)| std::cmp::Reverse(names.len()));
        diff
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.groups.is_empty()
    }
}
