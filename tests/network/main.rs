//! The pod network and the firewall: their rules, their output, and packets through both.

mod firewall;
mod mesh;
mod nodes;
mod output;
mod pod_ranges;
mod rules;
mod socialweb;
mod tables;

use swc_lab::project;

/// A kubeadm cluster whose `network` and `nodes` follow.
const KUBEADM: &str =
    "apiVersion: swc/v1\nname: demo\nkubernetes: {distribution: kubeadm, version: 1.34.3, install: image}\n";

/// What `check` reports, as `LINE CODE`.
fn findings(manifest: &str) -> Vec<String> {
    project!(manifest).diagnostics().iter().map(|each| format!("{} {}", each.line, each.code)).collect()
}
