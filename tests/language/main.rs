//! Layers, expressions, includes and modules, seen through golden trees and diagnostics.

mod expressions;
mod hosts;
mod layers;
mod modules;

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

#[test]
fn every_starter_compiles_and_none_overwrites_a_manifest() {
    for distribution in [None, Some("k3s"), Some("k0s"), Some("kubeadm")] {
        let project = project!();
        let flags: Vec<&str> = distribution.into_iter().flat_map(|name| ["--distribution", name]).collect();
        project.swc_gen(&[&["init", "My_Cluster"], &flags[..]].concat()).exits(0);
        let text = project.read("My_Cluster/cluster.yaml");
        assert!(
            text.starts_with("# yaml-language-server: $schema=cluster.schema.json\n")
                && text.contains("name: my-cluster")
        );
        assert!(project.path("My_Cluster/cluster.schema.json").exists());
        project.swc_gen(&["check", "My_Cluster/cluster.yaml", "--deny-warnings"]).exits(0);
        if distribution.is_some() {
            project.swc_gen(&["secrets", "My_Cluster/cluster.yaml"]).exits(0);
        }
        project.swc_gen(&["bundle", "My_Cluster/cluster.yaml"]).exits(0);
        project.swc_gen(&["init", "My_Cluster"]).exits(1).says("already exists");
        assert_eq!(project.read("My_Cluster/cluster.yaml"), text);
    }
}
