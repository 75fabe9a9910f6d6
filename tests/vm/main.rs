//! What only a real kernel shows. These are slow, and run by `cargo xtask vm`.

mod disks;
mod kernel;
mod power_cuts;
mod selinux;
mod trials;

use std::path::PathBuf;

use swc_lab::vm::{self, Vm};
use swc_lab::{Lab, Node, Project};

/// The card and address of a lab's first node.
const LAN: &str = "lan: {mac: 02:00:00:00:00:0a, addresses: [192.0.2.10/24], gateways: [192.0.2.1], dns: [192.0.2.1]}";

fn compile(body: &str) -> Project {
    let project = swc_lab::project!(format!("apiVersion: swc/v1\nname: vm\n{body}\n"));
    project.compile(&[]);
    project
}

/// A system disk for the node `a`, with the executor in it.
fn image(lab: &Lab) -> Node {
    let node = lab.node_at("a", 10);
    node.install_executor(swc_lab::executor!());
    node
}

/// A machine with the node's own `seed.iso` in its drive.
fn machine(lab: &Lab, image: &Node, project: &Project) -> Vm {
    let mut machine = Vm::new(lab, image);
    machine.insert(project.path(&format!("out/nodes/{}/seed.iso", image.name())));
    machine
}

fn blank_disk(lab: &Lab, name: &str) -> PathBuf {
    let path = lab.scratch().join(format!("{name}.img"));
    // The least that mkfs.xfs takes.
    vm::blank_disk(&path, 320);
    path
}

/// Asserts what a script prints, and shows it, so that a run's output is a record of what was seen.
#[track_caller]
fn expect(machine: &Vm, script: &str, expected: &str) {
    let output = machine.sh(script);
    println!("    $ {script}\n{}", output.lines().map(|line| format!("      {line}\n")).collect::<String>().trim_end());
    assert_eq!(output, expected, "{script}");
}

/// Waits for the executor, and asserts that the machine is what its bundle says.
#[track_caller]
fn expect_complete(machine: &Vm) {
    machine.sh("swc-boot status --wait");
    expect(machine, "swc-boot verify 2>&1", "");
}
