//! How a bundle reaches a machine: the output folder, carriers, size limits, stubs and images.

mod carriers;
mod folder;
mod images;
mod integrations;
mod limits;
mod raw;
mod startup_script;
mod stubs;

use std::process::Command;

use serde_json::Value;
use swc_lab::{HEAD, Node, Project, Ran, Run};

const SECRET: &str = "correct-horse-battery-staple";

/// A project whose `cluster.yaml` is the cluster `demo`, with `rest` from line 3 on.
fn demo(rest: &str) -> Project {
    swc_lab::project!(format!("{HEAD}{rest}"))
}

/// `swc-gen`, with [`SECRET`] as the build-time secret `key`.
fn swc_gen(project: &Project, arguments: &str) -> Ran {
    project.command().args(arguments.split(' ')).env("SWC_SECRET_DEMO_KEY", SECRET).run()
}

fn sh(project: &Project, script: &str) -> String {
    Command::new("bash").args(["-euo", "pipefail", "-c", script]).current_dir(project.root()).run().ok()
}

/// Every path below `folder`, with the hash of each file.
fn snapshot(project: &Project, folder: &str) -> String {
    sh(project, &format!("cd {folder} && find . | sort && find . -type f -exec sha256sum {{}} + | sort"))
}

fn index(project: &Project) -> Value {
    serde_json::from_str(&project.read("out/index.json")).unwrap()
}

/// Bytes that no compressor shortens.
fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(7).fill(&mut bytes);
    bytes
}

/// Boots, and asserts that the bundle was applied with no fault.
#[track_caller]
fn boot_to_the_end(node: &mut Node) {
    node.boot();
    node.wait_for("systemctl is-active swc-node-bootstrap.service");
    node.settle();
    node.assert_no_faults();
    node.sh("swc-boot verify");
}
