//! `swc-gen secrets`, `swc-gen lock`, and what `bundle` does with both.

mod chains;
mod encryption;
mod git;
mod keys;
mod lifetime;
mod lock;
mod travel;
mod turns;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;
use swc_lab::{Project, Ran, project};

const KUBEADM: &str = "distribution: kubeadm, version: 1.34.3";
const DISTRIBUTIONS: [&str; 3] =
    [KUBEADM, "distribution: k3s, version: v1.34.3+k3s1", "distribution: k0s, version: v1.34.3+k0s.0"];

fn manifest(distribution: &str) -> String {
    format!(
        "apiVersion: swc/v1
name: shop
kubernetes: {{{distribution}, install: image}}
network: {{mesh: wireguard}}
nodes:
  cp: {{role: control-plane, addresses: [192.0.2.10]}}
  w1: {{addresses: [192.0.2.11]}}
  w2: {{addresses: [192.0.2.12]}}
"
    )
}

/// A project whose secrets have been made.
fn with_secrets(distribution: &str) -> Project {
    let project = project!();
    run(project.write("cluster.yaml", manifest(distribution)), "secrets").ok();
    project
}

/// Runs a command on `cluster.yaml`, with the flags that follow it.
fn run(project: &Project, line: &str) -> Ran {
    let mut words: Vec<&str> = line.split(' ').collect();
    words.insert(1, "cluster.yaml");
    project.swc_gen(&words)
}

fn lock(project: &Project) -> Value {
    serde_json::from_str(&project.read("cluster.lock")).unwrap()
}

/// The text of every file below `folder`, by its path from there.
fn files(folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if path.is_dir() {
            found.extend(files(&path).into_iter().map(|(inner, text)| (format!("{name}/{inner}"), text)));
        } else {
            found.insert(name, String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
        }
    }
    found
}

/// For each private file in a secrets folder, a piece of it that nothing else holds.
fn private_pieces(folder: &Path) -> BTreeMap<String, String> {
    let is_public = |name: &str| name.starts_with('.') || name.ends_with(".crt") || name.ends_with(".pub");
    let private = files(folder).into_iter().filter(|(name, _)| !is_public(name) && name != "admin.kubeconfig");
    // Every PKCS #8 key starts with the same bytes.
    private.map(|(name, text)| (name, text.lines().nth(2).unwrap_or(&text).to_owned())).collect()
}
