//! What each mode does for a test that lacks a package. The test runs in a child, with stand-ins for apt and dpkg.

use std::process::Command;
use std::{env, fs};

use swc_lab::{Ran, Run, need, write_file};
use swc_tools::mode::{self, Mode};
use swc_tools::skips;

/// Set in the child, where the test that started it only asks for a package.
const CHILD: &str = "SWC_LAB_CHILD";

struct Seen {
    ran: Ran,
    apt_calls: String,
    summary: String,
    made_a_cache: bool,
}

/// Runs the calling test again in a child. Gives `None` in the child.
fn ask_for_a_package(mode: Option<Mode>, ci: &str) -> Option<Seen> {
    if env::var_os(CHILD).is_some() {
        println!("given: {}", need::packages(&["absent"]).is_some());
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    write_file(path("apt-get"), "#!/bin/sh\necho \"$*\" >>\"$0.calls\"\n", 0o755);
    write_file(path("dpkg-query"), "#!/bin/sh\nexit 1\n", 0o755);
    write_file(path("skips"), "", 0o644);

    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env_clear();
    child.env(CHILD, "1").env("CI", ci).env("PATH", folder.path());
    child.env("SWC_LAB", path("cache")).env(skips::LOG, path("skips"));
    if let Some(mode) = mode {
        child.env(mode::VARIABLE, mode.name());
    }
    Some(Seen {
        ran: child.run(),
        apt_calls: fs::read_to_string(path("apt-get.calls")).unwrap_or_default(),
        summary: skips::summary(&fs::read_to_string(path("skips")).unwrap()),
        made_a_cache: path("cache").exists(),
    })
}

#[test]
fn unasked_nothing_is_installed_and_the_skip_is_loud() {
    let Some(seen) = ask_for_a_package(None, "") else { return };
    seen.ran.exits(0).says("given: false").says("SKIPPED harness modes::unasked").says("SWC_LAB_MODE=install");
    assert_eq!(seen.apt_calls, "");
    assert!(seen.summary.contains("SKIPPED, as it needs absent") && seen.summary.contains("(1)"), "{}", seen.summary);
}

#[test]
fn in_ci_a_skip_is_a_failure() {
    let Some(seen) = ask_for_a_package(None, "true") else { return };
    seen.ran.exits(101).says("nothing may be skipped");
    assert_eq!(seen.apt_calls, "");
}

#[test]
fn the_quick_tier_counts_what_it_leaves_out_and_passes_in_ci() {
    let Some(seen) = ask_for_a_package(Some(Mode::Quick), "true") else { return };
    seen.ran.exits(0).says("given: false");
    assert!(seen.apt_calls.is_empty() && !seen.made_a_cache);
    assert!(seen.summary.contains("LEFT OUT (1)") && !seen.summary.contains("SKIPPED"), "{}", seen.summary);
}

#[test]
fn when_asked_root_installs() {
    let Some(()) = need::root() else { return };
    let Some(seen) = ask_for_a_package(Some(Mode::Install), "true") else { return };
    seen.ran.exits(0).says("given: true");
    assert!(seen.apt_calls.ends_with("install --no-install-recommends absent\n"), "{}", seen.apt_calls);
    assert_eq!(seen.summary, "");
}
