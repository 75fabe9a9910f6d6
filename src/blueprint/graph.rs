//! What follows what, among things that are named by their place in a list.

use std::collections::BTreeSet;

/// For each thing, those that it follows.
pub struct Graph(pub Vec<Vec<usize>>);

impl Graph {
    /// The thing, and all that it follows.
    pub fn reach(&self, from: usize) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let mut open = vec![from];
        while let Some(at) = open.pop() {
            if found.insert(at) {
                open.extend(&self.0[at]);
            }
        }
        found
    }

    /// Adds the edge, unless it would close a circle.
    pub fn follow(&mut self, later: usize, earlier: usize) -> bool {
        let is_free = !self.reach(earlier).contains(&later);
        if is_free {
            self.0[later].push(earlier);
        }
        is_free
    }

    /// `usual`, with each thing's needs moved before it.
    pub fn sorted(&self, usual: Vec<usize>) -> Vec<usize> {
        let mut sorted = Vec::new();
        let mut is_seen = vec![false; self.0.len()];
        let mut open: Vec<(usize, bool)> = usual.into_iter().rev().map(|at| (at, false)).collect();
        while let Some((at, is_ready)) = open.pop() {
            if is_ready {
                sorted.push(at);
            } else if !std::mem::replace(&mut is_seen[at], true) {
                open.push((at, true));
                open.extend(self.0[at].iter().collect::<BTreeSet<_>>().into_iter().rev().map(|&need| (need, false)));
            }
        }
        sorted
    }
}
