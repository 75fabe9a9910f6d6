//! What reviewers read: golden trees, diffs, explanations and graphs.

mod defaults;
pub mod diff;
pub mod explain;
mod flow;
pub mod golden;
pub mod graph;
pub mod hunks;
mod index;
pub mod tree;

/// `1 node`, `2 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
