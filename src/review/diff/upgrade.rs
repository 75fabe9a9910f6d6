//! A change of the Kubernetes release, and the order in which nodes must take it.

use std::collections::BTreeMap;

use super::NodeDiff;
use crate::bundle::{KubernetesRelease, ProgramsFrom, RELEASE_PATH, Refusal, Update};
use crate::review::tree::ReviewTree;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Upgrade {
    pub from: String,
    pub to: String,
    pub is_downgrade: bool,
    pub programs: ProgramsFrom,
    pub refusal: Option<Refusal>,
}

/// The nodes that have one upgrade.
#[derive(Default)]
pub struct Order {
    pub control_planes: Vec<String>,
    pub workers: Vec<String>,
}

impl Upgrade {
    /// Also tells whether the node is a control plane. A tree that does not name its release has no upgrade.
    pub fn between(old: &ReviewTree, new: &ReviewTree, update: &Update<'_>) -> Option<(Self, bool)> {
        let read = |tree: &ReviewTree| KubernetesRelease::read(tree.0.get(RELEASE_PATH.trim_start_matches('/'))?);
        // A golden tree may hold anything, and a tag is printed outside the diff's lines.
        let shown = |tag: &str| tag.replace(|c: char| !c.is_ascii_alphanumeric() && !".+-".contains(c), "?");
        let (old, new) = read(old).zip(read(new)).filter(|(old, new)| old.version != new.version)?;
        let upgrade = Self {
            from: shown(&old.version),
            to: shown(&new.version),
            is_downgrade: new.number() < old.number(),
            programs: new.programs,
            refusal: new.refusal(old.number()?, update),
        };
        Some((upgrade, new.control_plane))
    }

    /// Whether a hunk only names the new release in place of the old.
    pub fn explains(&self, hunk: &[String]) -> bool {
        let side = |mark| hunk.iter().filter_map(move |line| line.strip_prefix(mark));
        side('-').map(|line| line.replace(&self.from, &self.to)).eq(side('+').map(str::to_owned))
    }
}

pub fn orders(nodes: &[(String, NodeDiff)]) -> BTreeMap<Upgrade, Order> {
    let mut orders = BTreeMap::<_, Order>::new();
    for (name, node) in nodes {
        if let NodeDiff::Changed { upgrade: Some((upgrade, is_control_plane)), .. } = node {
            let order = orders.entry(upgrade.clone()).or_default();
            if *is_control_plane { &mut order.control_planes } else { &mut order.workers }.push(name.clone());
        }
    }
    orders
}
