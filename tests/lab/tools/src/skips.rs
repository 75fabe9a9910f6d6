//! The record of tests that did not run. The test runner counts them as passed, so `cargo xtask` sums them up.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::{env, thread};

use crate::cache::announce;

/// The variable that names the log, which gets one line for each such test.
pub const LOG: &str = "SWC_LAB_SKIPS";

/// Stands in the log in place of a reason.
const LEFT_OUT: &str = "left out";

/// This test cannot run. When `CI` is set, it fails instead.
#[track_caller]
pub(crate) fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none_or(|value| value.is_empty()), "CI is set, so nothing may be skipped: {reason}");
    announce(&format!("SKIPPED {}: {reason}", test_name()));
    record(reason);
}

/// This test is not in the quick tier, which is no failure even when `CI` is set.
pub(crate) fn leave_out() {
    announce(&format!("LEFT OUT {}", test_name()));
    record(LEFT_OUT);
}

/// As `AREA NAME`, since two areas may use one name.
fn test_name() -> String {
    let program = env::current_exe().unwrap_or_default();
    let file = program.file_name().unwrap_or_default().to_string_lossy();
    // Cargo adds a hash to the name.
    let area = file.split('-').next().unwrap_or_default();
    format!("{area} {}", thread::current().name().unwrap_or("a test"))
}

fn record(reason: &str) {
    let Some(path) = env::var_os(LOG) else { return };
    let mut log = File::options().append(true).open(path).expect("open the log of skips");
    log.write_all(format!("{reason}\t{}\n", test_name()).as_bytes()).expect("record a skip");
}

/// What to tell the person who ran the tests that wrote `log`.
pub fn summary(log: &str) -> String {
    let mut by_reason: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (reason, test) in log.lines().filter_map(|line| line.split_once('\t')) {
        by_reason.entry(reason).or_default().insert(test);
    }
    let mut text = String::new();
    if let Some(tests) = by_reason.remove(LEFT_OUT) {
        text += &format!(
            "\nLEFT OUT ({}): tests that need root or an outside program. They show as `ok` above, but did not run. \
             `cargo xtask test` runs them.\n",
            tests.len()
        );
    }
    for (reason, tests) in by_reason {
        text += &format!("\nSKIPPED, as {reason} ({}):\n", tests.len());
        for test in tests {
            text += &format!("    {test}\n");
        }
    }
    text
}
