//! `waive`.

use std::collections::BTreeSet;

use swc_lab::{Project, assert_none, codes, project};

use crate::faults::faults;
use crate::host;

fn waiving(project: Project, entries: &str) -> Project {
    project.write("cluster.yaml", format!("{}waive: {{{entries}}}\n", project.read("cluster.yaml")));
    project
}

#[test]
fn a_waived_code_is_silent_and_the_others_are_not() {
    let mistakes = || {
        host("services:\n  a: {command: [/opt/a], after: [b.service]}\n  b: {command: [/bin/sh], after: [a.service]}")
    };
    assert_eq!(codes(&waiving(mistakes(), "unit-cycle: never both").diagnostics()), ["unit-program-missing"]);
    let project = waiving(mistakes(), "unit-cycle: never both, unit-program-missing: the image has it");
    project.check(&["--deny-warnings"]).exits(0);
    project.swc_gen(&["bundle", "cluster.yaml"]).exits(0);
}

#[test]
fn a_waiver_needs_a_known_code_and_a_reason() {
    waiving(host("{}"), "unit-cylce: why").check(&[]).exits(1).says("did you mean `unit-cycle`?");
    for reason in ["''", "", "true"] {
        waiving(host("{}"), &format!("unit-cycle: {reason}")).check(&[]).exits(1).says("without a reason");
    }
    waiving(host("{}"), "waiver-invalid: why, nonsense: why").check(&[]).exits(1);
}

#[test]
fn a_fault_that_leaves_something_out_cannot_be_waived() {
    let project = waiving(host("files: {/etc/a: {source: missing}}"), "file-unreadable: it will come");
    project.check(&[]).exits(1).says("leaves no bundle to build");
    project.swc_gen(&["bundle", "cluster.yaml"]).exits(1);
}

#[test]
fn whatever_can_be_waived_still_compiles() {
    let mut failures = Vec::new();
    for fault in faults() {
        let project = project!(&fault.text);
        let found = project.diagnostics();
        let entries: BTreeSet<String> = found.iter().map(|each| format!("{}: a test", each.code)).collect();
        let project = waiving(project, &Vec::from_iter(entries).join(", "));
        if found.iter().any(|each| each.is_error()) && project.diagnostics().is_empty() {
            println!("{:?} can be waived", codes(&found));
            project.swc_gen(&["secrets", "cluster.yaml"]);
            let ran = project.swc_gen(&["bundle", "cluster.yaml"]);
            failures.extend((!ran.success()).then(|| format!("{}: {ran}", fault.name)));
        }
    }
    assert_none(failures);
}

/// Four missing programs: two on each of two nodes. Gives those that are still reported, as `NODE PROGRAM`.
fn left_by(waiver: &str) -> Vec<String> {
    let project = project!(format!(
        "{}pools: {{web: {{}}}}
defaults:
  services: {{x: {{command: [/opt/x/run]}}, y: {{command: [/opt/y/run]}}}}
nodes: {{a: {{pools: [web]}}, b: {{}}}}
waive: {{unit-program-missing: {waiver}}}
",
        swc_lab::HEAD
    ));
    let mut left = Vec::new();
    for each in project.diagnostics() {
        let program = ["x", "y"].into_iter().find(|name| each.message.contains(&format!("/opt/{name}/")));
        match program {
            Some(program) => left.extend(each.nodes.iter().map(|node| format!("{node} {program}"))),
            None => left.push(format!("{}: {}", each.code, each.help)),
        }
    }
    left.sort();
    left
}

#[test]
fn a_waiver_can_be_narrowed_to_nodes_pools_and_paths() {
    assert_eq!(left_by("{reason: why, nodes: [b]}"), ["a x", "a y"]);
    assert_eq!(left_by("{reason: why, pools: web}"), ["b x", "b y"]);
    assert_eq!(left_by("{reason: why, paths: [/opt/x]}"), ["a y", "b y"]);
    assert_eq!(left_by("{reason: why, nodes: [a], paths: [/opt/y/run]}"), ["a x", "b x", "b y"]);
    assert_eq!(left_by("[{reason: why, nodes: [a]}, {reason: why, paths: [/opt/x]}]"), ["b y"]);
}

#[test]
fn a_waiver_that_silences_nothing_is_reported() {
    assert_eq!(
        left_by("[all of them, {reason: why, paths: [/opt/z]}]"),
        ["waiver-unused: remove it, or correct where it holds"]
    );
    let left = left_by("[all of them, {reason: why, pools: [wbe]}]");
    assert!(matches!(&left[..], [one] if one.contains("did you mean `web`?")), "{left:?}");
    // Another command, or another flag, may raise this one.
    waiving(host("{}"), "tool-warning: why").check(&["--deny-warnings"]).exits(0);
}
