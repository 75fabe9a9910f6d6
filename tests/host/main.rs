//! Host settings in real boots.

mod awkward_text;
mod health;
mod node_agent;
mod packages;
mod secrets;
mod selinux;
mod site;
mod stock;
mod system;
mod updates;

use swc_lab::{Carrier, Lab, Node, Project, executor};

/// Compiles `cluster.yaml` for every carrier.
fn bundle(project: &Project) {
    project.bundle(&["--emit", "cloud-init,ignition"]);
}

/// A node that holds the executor and its bundle, and is ready to boot.
fn provisioned(lab: &Lab, project: &Project, name: &str, carrier: Carrier) -> Node {
    let node = lab.node(name);
    node.install_executor(executor!());
    node.provision(carrier, project.path(&format!("out/nodes/{name}")));
    node
}

fn boot_to_completion(node: &mut Node) {
    node.boot();
    node.sh("swc-boot status --wait");
    node.settle();
    node.assert_no_faults();
}

/// A program that records its arguments and environment under `/var/lib/seen/$NAME`, NUL after each.
const RECORDER: &str = r#"#!/bin/sh
mkdir -p /var/lib/seen
cat /proc/$$/environ >"/var/lib/seen/${NAME:-agent}.environment"
printf '%s\0' "$@" >"/var/lib/seen/${NAME:-agent}.new"
mv "/var/lib/seen/${NAME:-agent}.new" "/var/lib/seen/${NAME:-agent}.arguments"
[ -n "$NAME" ] || exec sleep infinity
"#;

/// What `RECORDER` saw: `arguments` or `environment`.
fn recorded(node: &Node, name: &str, what: &str) -> Vec<String> {
    node.wait_for(&format!("test -e /var/lib/seen/{name}.arguments"));
    node.read(&format!("/var/lib/seen/{name}.{what}")).split_terminator('\0').map(str::to_owned).collect()
}
