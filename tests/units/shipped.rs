//! The units that Debian ships are taken to be right.

use std::fs;

use swc_lab::{Diagnostic, Lab, assert_none};

use crate::manifest::Manifest;

#[test]
fn debians_units_give_no_error_and_no_unknown_directive() {
    let Some(lab) = Lab::new() else { return };
    let node = lab.node("debian");
    let mut units = Vec::new();
    for entry in fs::read_dir(node.path("/usr/lib/systemd/system")).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_file() {
            units.push((entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap()));
        }
    }
    assert!(units.len() > 200);
    // Each on a node of its own, and then all on one.
    let mut manifest = Manifest::new();
    for group in units.chunks(1).chain([&units[..]]) {
        manifest.node();
        manifest.add(4, "units:");
        for (name, text) in group {
            manifest.unit(name, text);
        }
    }
    let about_the_text =
        ["unit-directive", "unit-section", "unit-value-ignored", "unit-line-ignored", "unit-shell-syntax"];
    let found = manifest.check();
    let shown = |each: &Diagnostic| format!("{}: {}\n  {}", each.code, each.text(), manifest.line(each.line));
    assert!(found.iter().any(|each| each.code == "unit-unknown"), "a socket on its own lacks its service");
    assert_none(found.iter().filter(|each| each.is_error() || about_the_text.contains(&&*each.code)).map(shown));
}
