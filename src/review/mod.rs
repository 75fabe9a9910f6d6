//! What reviewers read: golden trees, diffs, explanations and graphs.
