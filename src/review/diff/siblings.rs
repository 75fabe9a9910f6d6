//! How each new node differs from the node that is most like it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Change, NodeDiff, Shared};
use crate::review::identity::Identity;
use crate::review::tree::{INDEX, ReviewTree};

/// A hash of each of a node's files and entries, without its identity.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outline(BTreeSet<u64>);

impl Outline {
    pub fn of(member: &str, tree: &ReviewTree) -> Self {
        let identity = Identity::of(member, tree);
        let hash = |part: (&str, &[u8])| BuildHasherDefault::<DefaultHasher>::new().hash_one(part);
        let files = tree.0.iter().filter(|(name, _)| *name != INDEX);
        // A list of all nodes looks different from each, which puts all equally far apart.
        let files = files.map(|(name, bytes)| hash((name, &identity.remove_from_file(bytes))));
        let index = identity.remove_from(&tree.index());
        Self(files.chain(index.lines().map(|line| hash((INDEX, line.as_bytes())))).collect())
    }
}

/// Pairs each new member with the nearest among the old ones, and the new ones before it. All lists are in order.
pub fn pair<'a>(old: &[(&'a str, Outline)], new: &[(&'a str, Outline)]) -> Vec<(&'a str, &'a str)> {
    let mut kinds: BTreeMap<&Outline, (usize, &str)> = BTreeMap::new();
    let mut pairs = Vec::new();
    for (place, (member, outline)) in old.iter().chain(new).enumerate() {
        if place >= old.len() {
            let distance = |other: &Outline| other.0.symmetric_difference(&outline.0).count();
            let nearest = || kinds.iter().min_by_key(|(other, (place, _))| (distance(other), *place)).map(|(_, it)| it);
            pairs.extend(kinds.get(outline).or_else(nearest).map(|(_, sibling)| (*member, *sibling)));
        }
        kinds.entry(outline).or_insert((place, member));
    }
    pairs
}

/// Each side is a member and its tree.
pub fn changes(sibling: (&str, &ReviewTree), new: (&str, &ReviewTree)) -> Vec<Change> {
    let [theirs, own] = [sibling, new].map(|(member, tree)| Identity::of(member, tree));
    let mut before = sibling.1.clone();
    before.0.values_mut().for_each(|bytes| *bytes = theirs.remove_from_file(bytes));
    // The sibling under the new node's name. What both have alike, such as a list of all nodes, stays so.
    let mut before = own.fill(&before);
    before.0.extend(new.1.0.clone().into_iter().filter(|(name, bytes)| sibling.1.0.get(name) == Some(bytes)));
    let NodeDiff::Changed { changes, .. } = NodeDiff::between("", Some(&before), Some(new.1), &Shared::default())
    else {
        return Vec::new();
    };
    // Nothing is updated, so nothing stands in an update's way.
    changes
        .into_iter()
        .map(|change| Change { obstacle: None, warning: None, ..change.without_identity(&own) })
        .collect()
}
