//! `golden --per-pool`: one tree for nodes that differ only by their identity.

use std::collections::{BTreeSet, HashMap};

use super::identity::Identity;
use super::tree::ReviewTree;
use crate::resolve::Member;

/// The folder of such trees.
pub const SHARED: &str = "shared";
/// In each, a line for each of its nodes. No stored name starts with a single `%`, but for git's and `INDEX`.
pub const NODES: &str = "%NODES";

/// Each tree to store, with its folder. Every node's own tree can be made from them again, byte for byte.
pub fn share(trees: Vec<(&Member, ReviewTree)>) -> Vec<(String, ReviewTree)> {
    let mut copies = HashMap::<_, usize>::new();
    for file in trees.iter().flat_map(|(_, tree)| &tree.0) {
        *copies.entry(file).or_default() += 1;
    }
    let mut groups = HashMap::<_, Vec<_>>::new();
    for (member, tree) in &trees {
        let identity = Identity::of(&member.folder(), tree);
        // A list of all nodes names each of them, and is still the same on all.
        let files = tree.0.iter().map(|file @ (name, bytes)| {
            (name.clone(), if copies[&file] > 1 { bytes.clone() } else { identity.remove_from_file(bytes) })
        });
        let general = ReviewTree(files.collect());
        if !member.elastic && identity.fill(&general) == *tree {
            groups.entry(general).or_default().push((*member, identity));
        }
    }
    let mut groups: Vec<_> = groups.into_iter().filter(|(_, nodes)| nodes.len() > 1).collect();
    groups.sort_by_key(|(_, nodes)| (std::cmp::Reverse(nodes.len()), nodes[0].0.name.value.clone()));
    let (mut stored, mut grouped) = (Vec::<(String, ReviewTree)>::new(), BTreeSet::new());
    for (mut tree, nodes) in groups {
        let lines: String = nodes.iter().map(|(_, identity)| identity.to_line() + "\n").collect();
        tree.0.insert(NODES.to_owned(), lines.into_bytes().into());
        grouped.extend(nodes.iter().map(|(member, _)| member.folder()));
        let first = nodes[0].0;
        let is_common = |name: &&_| nodes.iter().all(|(member, _)| member.pools.iter().any(|pool| pool.name == **name));
        let pool = first.pools.iter().map(|pool| &pool.name).rfind(is_common).map_or("defaults", |name| &name.value);
        let mut folder = format!("{SHARED}/{pool}");
        if stored.iter().any(|(taken, _)| *taken == folder) {
            folder += &format!("+{}", first.name);
        }
        stored.push((folder, tree));
    }
    let others = trees.into_iter().map(|(member, tree)| (member.folder(), tree));
    stored.extend(others.filter(|(folder, _)| !grouped.contains(folder)));
    stored
}
