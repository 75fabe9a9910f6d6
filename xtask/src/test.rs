//! The tasks that run tests. Each test installs what it needs, so these only choose tests and sum up the skips.

use std::process::{self, Command};
use std::time::UNIX_EPOCH;
use std::{env, fs};

use swc_tools::skips;

use crate::{Outcome, cargo, step};

const SUITE: &str = "test --locked --workspace --no-fail-fast --";

/// These need nothing, but would take half of the quick tier's time.
const SLOW: &str = "hashes::";

/// Every check and every test that is not ignored. A failure does not hide the ones after it.
pub fn everything(filter: &[&str]) -> Outcome {
    let outcomes = [
        step(&mut cargo("fmt --all --check")),
        step(&mut cargo("check --locked --workspace")),
        step(&mut cargo("clippy --locked --workspace --all-targets -- -D warnings")),
        // The executor must build without the compiler's dependencies.
        step(&mut cargo("clippy --locked --no-default-features -- -D warnings")),
        tests(cargo(SUITE).args(filter)),
    ];
    let failures: Vec<String> = outcomes.into_iter().filter_map(Result::err).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\nxtask: ")) }
}

/// The mode leaves out the tests that need anything.
pub fn quick(filter: &[&str]) -> Outcome {
    let outcome = tests(cargo(SUITE).args(["--skip", SLOW]).args(filter));
    eprintln!("LEFT OUT, as slow: the tests in `{SLOW}`.");
    outcome
}

// One cluster or virtual machine keeps two cores busy, so they run one at a time.

pub fn clusters(filter: &[&str]) -> Outcome {
    tests(cargo("test --workspace --test cluster -- --test-threads=1").args(filter))
}

pub fn all_clusters(filter: &[&str]) -> Outcome {
    tests(cargo("test --workspace --no-fail-fast --test cluster -- --include-ignored --test-threads=1").args(filter))?;
    tests(cargo("test --workspace --test start -- --ignored --test-threads=1").args(filter))?;
    tests(cargo("test --workspace --test harness -- --ignored --test-threads=1").args(filter))
}

pub fn virtual_machines(filter: &[&str]) -> Outcome {
    tests(cargo("test --workspace --test vm -- --ignored --test-threads=1 --nocapture").args(filter))
}

pub fn soak(mut flags: &[&str]) -> Outcome {
    // Runs that start a second apart share no seed.
    let mut seed = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() * 10_000;
    let mut count = 30;
    while !flags.is_empty() {
        let (setting, value, rest) = match flags {
            ["--seed", value, rest @ ..] => (&mut seed, value, rest),
            ["--count", value, rest @ ..] => (&mut count, value, rest),
            _ => return Err("usage: cargo xtask soak [--count N] [--seed FIRST]".into()),
        };
        *setting = value.parse().map_err(|_| format!("{} takes a number, and {value:?} is none", flags[0]))?;
        flags = rest;
    }
    let mut command = cargo("test --workspace --test soak -- --ignored --nocapture");
    tests(command.env("SWC_SOAK_SEED", seed.to_string()).env("SWC_SOAK_COUNT", count.to_string()))
}

pub fn generate() -> Outcome {
    step(cargo("test --workspace --test check mistakes::the_examples_are_fresh").env("SWC_BLESS", "1"))?;
    step(cargo("test --workspace --test generated").env("SWC_BLESS", "1"))
}

/// Runs a test command, and then says which tests did not run.
fn tests(command: &mut Command) -> Outcome {
    let log = env::temp_dir().join(format!("swc-skips.{}", process::id()));
    fs::File::create_new(&log).map_err(|error| format!("cannot make {}: {error}", log.display()))?;
    let outcome = step(command.env(skips::LOG, &log));
    let skipped = fs::read_to_string(&log).unwrap_or_default();
    fs::remove_file(&log).ok();

    eprint!("{}", skips::summary(&skipped));
    outcome
}
