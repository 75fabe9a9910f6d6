//! What changes on which nodes, with a change that nodes share kept once.

mod advice;
mod changes;
mod fields;
mod render;
mod restarts;
pub mod siblings;
mod steps;
mod update;
mod upgrade;
mod warnings;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub use changes::Shared;
pub use render::{human, json, markdown};
use serde::Serialize;

use self::advice::Advice;
use self::steps::Steps;
use self::upgrade::{Order, Upgrade};
use super::identity::Identity;
use super::index::{Entry, Index};
use super::tree::{INDEX, ReviewTree};
use crate::bundle::Update;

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
        changes: Vec<Arc<Change>>,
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
    old_steps: Steps<'a>,
    new_steps: Steps<'a>,
    update: Update<'a>,
    /// By path on the node.
    changed_files: Vec<String>,
    /// The old and the new form of each entry that differs.
    changed_entries: Vec<(Option<&'a Entry>, Option<&'a Entry>)>,
}

impl NodeDiff {
    /// `member` is `nodes/NAME` or `pools/NAME`.
    pub fn between(member: &str, old: Option<&ReviewTree>, new: Option<&ReviewTree>, shared: &Shared) -> Self {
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
        let [old_index, new_index] = [0, 1].map(|side| Index::read(&texts[side], &shared.entries[side]));
        let mut sides = Sides {
            old,
            new,
            old_entries: &old_index.entries,
            new_entries: &new_index.entries,
            old_steps: Steps::of(&old_index.entries),
            new_steps: Steps::of(&new_index.entries),
            update: Update { old: old_index.outline(), new: new_index.outline() },
            changed_files: Vec::new(),
            changed_entries: Vec::new(),
        };
        let upgrade = Upgrade::between(old, new, &sides.update);
        let mut changes = sides.index_changes(&old_index.lines, &new_index.lines, shared);
        changes.extend(sides.file_changes(upgrade.as_ref().map(|(upgrade, _)| upgrade), shared));
        let advice = Advice::for_node(&sides, &changes).into();
        Self::Changed { changes, identity: Identity::of(member, new), upgrade, advice }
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
type Sighting<'a> = (usize, usize, &'a Arc<Change>);

impl Diff {
    pub fn new(nodes: &[(String, NodeDiff)]) -> Self {
        let mut diff = Self { upgrades: upgrade::orders(nodes), ..Self::default() };
        let mut by_address: HashMap<*const Change, Vec<Sighting<'_>>> = HashMap::new();
        for (number, (name, node)) in nodes.iter().enumerate() {
            match node {
                NodeDiff::Added => diff.added.push(name.clone()),
                NodeDiff::Removed => diff.removed.push(name.clone()),
                NodeDiff::Changed { changes, advice, .. } => {
                    diff.advice.push((name.clone(), (**advice).clone()));
                    diff.compared += 1;
                    for (place, change) in changes.iter().enumerate() {
                        by_address.entry(Arc::as_ptr(change)).or_default().push((number, place, change));
                    }
                }
            }
        }
        let mut alike: BTreeMap<Change, Vec<Sighting<'_>>> = BTreeMap::new();
        for sightings in by_address.into_values() {
            alike.entry(sightings[0].2.without_context()).or_default().extend(sightings);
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
                let change = Change::clone(if is_exact { these[0].2 } else { &common });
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
