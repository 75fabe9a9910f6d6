//! What reviewers read: golden trees, diffs, explanations and graphs.

mod defaults;
pub mod diff;
pub mod explain;
mod flow;
pub mod golden;
pub mod graph;
pub mod hunks;
mod identity;
pub mod index;
pub mod sharing;
pub mod tree;

/// `1 node`, `2 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn listed(names: &[String]) -> String {
    const SHOWN: usize = 8;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    hunks::printable(&names[..names.len().min(SHOWN)].join(", ")) + &more
}
