//! Layers, expressions, includes and modules, seen through golden trees and diagnostics.

mod expressions;
mod hosts;
mod layers;
mod modules;
mod statements;

use swc_lab::{Diagnostic, HEAD, Project, project};

/// A project whose `cluster.yaml` has `body` from its third line on.
fn manifest(body: &str) -> Project {
    project!(format!("{}{body}", HEAD.trim_end()))
}

/// Compiles, and gives a reader of the golden files, by `NODE/PATH`.
fn golden<'a>(project: &'a Project, more: &[&str]) -> impl Fn(&str) -> String + use<'a> {
    project.golden(more).exits(0);
    |path| std::fs::read_to_string(project.path(&format!("golden/nodes/{path}"))).unwrap_or_else(|_| "absent".into())
}

/// Each diagnostic as `FILE:LINE CODE: MESSAGE; HELP`.
fn findings(project: &Project) -> Vec<String> {
    let line = |each: &Diagnostic| format!("{}:{} {}: {}", each.file, each.line, each.code, each.text());
    project.diagnostics().iter().map(line).collect()
}

/// Asserts that there is one diagnostic, which starts with `place` and holds `text`.
#[track_caller]
fn assert_finds(project: &Project, place: &str, text: &str) {
    let found = findings(project);
    assert!(matches!(&found[..], [one] if one.starts_with(place) && one.contains(text)), "{place} {text}: {found:#?}");
}
