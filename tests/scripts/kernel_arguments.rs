//! The script for the kernel's arguments, with a folder as its machine and recorders for the system's programs.

use swc_lab::{HEAD, Project, Ran, project};

struct Machine(Project);

impl Machine {
    fn new() -> Self {
        let project = project!();
        for program in ["update-grub", "grubby", "rpm-ostree", "systemctl"] {
            let recorder = format!("#!/bin/sh\n[ \"$1\" = list-jobs ] || echo {program} \"$@\" >>calls\n");
            swc_lab::write_file(project.path(&format!("bin/{program}")), recorder, 0o755);
        }
        for (program, script) in [("sleep", ":"), ("sync", ":"), ("stat", "cat file-system")] {
            swc_lab::write_file(project.path(&format!("bin/{program}")), format!("#!/bin/sh\n{script}\n"), 0o755);
        }
        project.write("file-system", "xfs").write("oem/grub.cfg", "set oem_id=qemu\n").write("state/made", "");
        let machine = Self(project);
        machine.boot("first", "ro");
        machine
    }

    fn boot(&self, id: &str, command_line: &str) {
        self.0.write("proc/sys/kernel/random/boot_id", id).write("proc/cmdline", command_line);
    }

    /// Gives how the script ended, and what it called.
    fn run(&self, os: &str, arguments: &str, verb: &str) -> (Ran, String) {
        let project = &self.0;
        project.write("cluster.yaml", format!("{HEAD}nodes: {{a: {{os: {os}, kernelArguments: [{arguments}]}}}}\n"));
        project.write("calls", "").golden(&[]).ok();
        let script = project.read("golden/nodes/a/etc/swc/node/kernel-arguments.sh");
        let moved =
            [("/var/lib/swc", "state"), ("/proc/", "proc/"), (" /oem", " oem"), ("=/oem", "=oem"), ("=/etc", "=etc")];
        project.write("script", moved.iter().fold(script, |script, (old, new)| script.replace(old, new)));
        (project.sh(&format!("PATH=$PWD/bin:$PATH; sh script {verb}")), project.read("calls"))
    }
}

const REBOOT: &str = "start reboot.target";

#[test]
fn a_first_boot_reboots_once_for_each_set_of_arguments() {
    let machine = Machine::new();
    let reboots = |arguments| machine.run("debian", arguments, "set").1.contains(REBOOT);
    // The script was killed before the machine went down.
    assert!(reboots("a=1") && reboots("a=1"));
    for boot in ["second", "third"] {
        machine.boot(boot, "ro a=11");
        let (ran, calls) = machine.run("debian", "a=1", "set");
        ran.exits(1).says("lacks a=1 even after a reboot");
        assert_eq!(calls, "update-grub\n");
    }
    assert!(reboots("a=2"));
    machine.boot("fourth", "ro a=2");
    assert!(machine.run("debian", "a=2", "set").0.success());
}

#[test]
fn neither_a_live_system_nor_an_update_reboots() {
    let machine = Machine::new();
    machine.0.write("file-system", "tmpfs");
    let (ran, calls) = machine.run("flatcar", "a=1", "set");
    ran.exits(1).says("runs from memory");
    machine.0.write("state/done", "");
    let (updated, more) = machine.run("flatcar", "a=1", "set");
    updated.exits(0).says("after the next reboot: a=1");
    assert_eq!(calls + &more, "");
}

#[test]
fn each_boot_loader_gains_and_loses_arguments() {
    let changes = |os| {
        let machine = Machine::new();
        machine.0.write("state/done", "");
        let steps = [("a=1, b", "set"), ("a=2, b", "set"), ("a=2, b", "remove")];
        steps.map(|(arguments, verb)| {
            let (ran, calls) = machine.run(os, arguments, verb);
            ran.ok();
            if os == "flatcar" {
                machine.0.read("oem/grub.cfg")
            } else {
                calls.replace("grubby --update-kernel=ALL ", "")
            }
        })
    };
    assert_eq!(changes("rhel"), ["--args=a=1 b\n", "--remove-args= a=1\n--args=a=2 b\n", "--remove-args= a=2 b\n"]);
    let [_, changed, removed] = changes("fedora-coreos");
    assert_eq!(changed, "rpm-ostree kargs --delete-if-present=a=1 --append-if-missing=a=2 --append-if-missing=b\n");
    assert_eq!(removed, "rpm-ostree kargs --delete-if-present=a=2 --delete-if-present=b\n");
    let [_, changed, removed] = changes("flatcar");
    assert_eq!(changed, "set oem_id=qemu\nset linux_append=\"$linux_append a=2 b\" # swc\n");
    assert_eq!(removed, "set oem_id=qemu\n");
}
