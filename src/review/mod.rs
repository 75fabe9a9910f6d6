//! What reviewers read: golden trees, diffs, explanations and graphs.

mod flow;
pub mod golden;
pub mod hunks;
pub mod tree;
