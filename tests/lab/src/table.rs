//! Tests that go through a table of cases.

/// Fails with every failure, so that one run shows them all.
#[track_caller]
pub fn assert_none(failures: impl IntoIterator<Item = String>) {
    let failures: Vec<String> = failures.into_iter().collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}
