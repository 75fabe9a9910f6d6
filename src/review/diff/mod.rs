//! What changes on which nodes, with a change that nodes share kept once.

mod advice;
mod fields;
mod render;
mod restarts;
pub mod siblings;
mod update;
mod upgrade;
mod warnings;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use render::{human, json, markdown};
use serde::Serialize;

use self::advice::Advice;
use self::upgrade::{Order, Upgrade};
use super::hunks::{edits, hunk_list, printable};
use super::identity::Identity;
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
        identity: Identity,
        /// With whether the node is a control plane.
        upgrade: Option<(Upgrade, bool)>,
        advice: Box<Advice>,
    },
}

/// The two forms of a node.
struct Sides<'a> {
    old: &'a ReviewTree,
    new: &'a ReviewTree,
    old_entries: &'a [Entry],
    new_entries: &'a [Entry],
    update: Update<'a>,
    /// By path on the node.
    changed_files: Vec<String>,
    /// The old and the new form of each entry that differs.
    changed_entries: Vec<(Option<&'a Entry>, Option<&'a Entry>)>,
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
            return Self::Changed {
                changes: Vec::new(),
                identity: Identity::default(),
                upgrade: None,
                advice: Box::default(),
            };
        }
        let texts = [old.index(), new.index()];
        let [old_index, new_index] = texts.each_ref().map(|text| Index::read(text));
        let mut sides = Sides {
            old,
            new,
            old_entries: &old_index.entries,
            new_entries: &new_index.entries,
            update: Update { old: old_index.outline(), new: new_index.outline() },
            changed_files: Vec::new(),
            changed_entries: Vec::new(),
        };
        let upgrade = Upgrade::between(old, new, &sides.update);
        let mut changes = sides.index_changes(&old_index.lines, &new_index.lines);
        changes.extend(sides.file_changes(upgrade.as_ref().map(|(upgrade, _)| upgrade)));
        let advice = Advice::for_node(&sides, &changes).into();
        Self::Changed { changes, identity: Identity::of(member, new), upgrade, advice }
    }
}

impl Sides<'_> {
    fn file_changes(&mut self, upgrade: Option<&Upgrade>) -> Vec<Change> {
        let (old, new) = (self.old, self.new);
        let once_only = update::OnceOnly::of(&self.update, old);
        let mut changes = Vec::new();
        for name in old.0.keys().chain(new.0.keys()).filter(|name| *name != INDEX).collect::<BTreeSet<_>>() {
            let [before, after] = [old, new].map(|tree| tree.0.get(name).map(|bytes| &**bytes));
            let kind = match (before, after) {
                _ if before == after => continue,
                (None, _) => Kind::Added,
                (_, None) => Kind::Removed,
                _ => Kind::Changed,
            };
            let mut hunks = hunk_list(before.unwrap_or_default(), after.unwrap_or_default(), CONTEXT_LINES);
            // An empty file has no lines to show.
            hunks.resize(hunks.len().max(1), Vec::new());
            let path = real_path(name);
            let obstacle = once_only.obstacle(&path, kind);
            for lines in hunks {
                let obstacle = match upgrade {
                    Some(upgrade) if upgrade.explains(&lines) => {
                        upgrade.refusal.filter(|_| path == RELEASE_PATH).map(Refusal::cause)
                    }
                    _ => obstacle,
                };
                changes.push(Change { path: printable(&path), kind, lines, obstacle, warning: None });
            }
            if let Some((last, before)) = changes.last_mut().zip(before) {
                last.warning = warnings::for_file(&self.update, &path, before, after.unwrap_or_default());
            }
            self.changed_files.push(path);
        }
        changes
    }

    /// The old and the new form of an entry make one change.
    fn index_changes(&mut self, old: &[&str], new: &[&str]) -> Vec<Change> {
        let mut places = HashMap::new();
        let mut changes = Vec::new();
        for line in edits(old, new).iter().flat_map(|edit| edit.iter_changes(old, new)) {
            let (entry, is_old) = match (line.old_index(), line.new_index()) {
                (Some(at), None) => (&self.old_entries[at], true),
                (None, Some(at)) => (&self.new_entries[at], false),
                _ => continue,
            };
            let at = *places.entry(entry.subject()).or_insert(changes.len());
            if at == changes.len() {
                changes.push(Change {
                    path: INDEX.to_owned(),
                    kind: Kind::Changed,
                    lines: Vec::new(),
                    obstacle: None,
                    warning: None,
                });
                self.changed_entries.push((None, None));
            }
            let (change, forms) = (&mut changes[at], &mut self.changed_entries[at]);
            *(if is_old { &mut forms.0 } else { &mut forms.1 }) = Some(entry);
            change.lines.push(format!("{}{}", line.tag(), printable(line.value())));
            change.obstacle = change.obstacle.or(update::for_entry(&self.update, entry, is_old));
            if is_old {
                change.warning = warnings::for_entry(&self.update, entry);
            }
        }
        for (change, forms) in changes.iter_mut().zip(&self.changed_entries) {
            match forms {
                (Some(Entry::Step(task, before)), Some(Entry::Step(_, after))) => {
                    let fields = fields::lines(task, before, after);
                    if !fields.is_empty() && change.lines.len() == 2 {
                        change.lines = fields;
                    }
                }
                (Some(before), Some(after @ Entry::Fingerprint(name, _))) if before != after => {
                    change.obstacle = update::for_value(self, name);
                }
                _ => {}
            }
        }
        changes
    }
}

impl Change {
    fn is_of_file(&self) -> bool {
        self.path != INDEX
    }

    fn without_context(&self) -> Self {
        Self { lines: self.lines.iter().filter(|line| !line.starts_with(' ')).cloned().collect(), ..self.clone() }
    }

    fn without_identity(&self, identity: &Identity) -> Self {
        let line = |line: &String| format!("{}{}", &line[..1], identity.remove_from(&line[1..]));
        Self { lines: self.lines.iter().map(line).collect(), ..self.clone() }
    }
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
    /// For each node that both sides have.
    advice: Vec<(String, Advice)>,
    /// A node, how new nodes differ from it, and those.
    siblings: BTreeMap<(String, Vec<Change>), Vec<String>>,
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
                NodeDiff::Changed { changes, advice, .. } => {
                    diff.advice.push((name.clone(), (**advice).clone()));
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

    pub fn add_sibling(&mut self, new: &str, sibling: &str, changes: Vec<Change>) {
        self.siblings.entry((sibling.to_owned(), changes)).or_default().push(new.to_owned());
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.groups.is_empty()
    }
}
