//! The pod network and the firewall: their rules, their output, and packets through both.

mod firewall;
mod mesh;
mod nodes;
mod output;
mod pod_ranges;
mod rules;
mod socialweb;
mod tables;

use serde_json::Value;
use swc_lab::{Project, project};

/// A kubeadm cluster whose `network` and `nodes` follow.
const KUBEADM: &str =
    "apiVersion: swc/v1\nname: demo\nkubernetes: {distribution: kubeadm, version: 1.34.3, install: image}\n";

fn project_of(manifest: &str) -> Project {
    let project = project!();
    project.write("cluster.yaml", manifest);
    project
}

/// What `check` reports, as `LINE CODE`.
fn findings(manifest: &str) -> Vec<String> {
    let ran = project_of(manifest).swc_gen(&["check", "cluster.yaml", "--format", "json"]);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
    let finding = |it: &Value| format!("{} {}", it["line"], it["code"].as_str().unwrap());
    report["diagnostics"].as_array().unwrap().iter().map(finding).collect()
}

/// Writes the review trees to `golden`.
fn review(project: &Project) {
    project.swc_gen(&["golden", "cluster.yaml", "golden"]).ok();
}
