//! All of `swc-gen try` that needs no virtual machine. Scripts stand in for QEMU and for the agent in its guest.

mod endings;
mod machines;
mod refusals;
mod verdicts;
mod workflows;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use swc_lab::{HEAD, Project, Ran, Run, workspace};

const ONE_HOST: &str = "nodes:\n  a: {}\n";

struct Stage {
    project: Project,
}

impl Stage {
    /// The manifest is `cluster.yaml`, and `disk.raw` has a boot sector.
    fn new(manifest: &str) -> Self {
        let project = swc_lab::project!(format!("{HEAD}{manifest}"));
        project.write("disk.raw", [&[0xeb; 510][..], &[0x55, 0xaa]].concat());
        for folder in ["bin", "stage", "tmp"] {
            fs::create_dir(project.path(folder)).unwrap();
        }
        let stand_ins = workspace().join("tests/trial/stand-ins");
        for arch in ["x86_64", "aarch64"] {
            symlink(stand_ins.join("qemu-system"), project.path(&format!("bin/qemu-system-{arch}"))).unwrap();
        }
        symlink(stand_ins.join("qemu-img"), project.path("bin/qemu-img")).unwrap();
        Self { project }
    }

    /// Sets what the node answers to a call, or with `start` and `console` what it does first.
    fn set(&self, node: &str, call: &str, text: impl AsRef<[u8]>) -> &Self {
        self.project.write(&format!("stage/{node}.{call}"), text);
        self
    }

    fn healthy(&self, nodes: &[&str]) -> &Self {
        for node in nodes {
            self.set(node, "look", answer("verdict", &status("done", None, &[])));
        }
        self
    }

    fn recorded(&self, node: &str, what: &str) -> String {
        String::from_utf8_lossy(&self.project.bytes(&format!("stage/{node}.{what}"))).into_owned()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let project = &self.project;
        let mut command = project.command();
        command.arg("try").args(arguments);
        command.env("PATH", format!("{}:/usr/bin:/bin", project.path("bin").display()));
        command.env("STAGE", project.path("stage")).env("TMPDIR", project.path("tmp"));
        command
    }

    /// On `disk.raw`, and without a look at KVM.
    #[track_caller]
    fn try_with(&self, arguments: &[&str]) -> Ran {
        let ran = self.command(&[&["--image", "disk.raw", "--emulate"], arguments].concat()).run();
        self.assert_nothing_is_left();
        ran
    }

    fn machines(&self) -> Vec<String> {
        fs::read_to_string(self.project.path("stage/pids")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert_eq!(fs::read_dir(self.project.path("tmp")).unwrap().count(), 0, "a file is left");
        assert!(!self.machines().iter().any(|pid| is_running(pid)), "a process is left");
    }

    fn place(&self, text: &str) -> String {
        format!("cluster.yaml:{}", self.project.line_of(text))
    }
}

fn is_running(pid: &str) -> bool {
    fs::read_to_string(Path::new("/proc").join(pid).join("stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// As `status --json --healthy` prints it. `fault` is a step and its cause.
fn status(state: &str, fault: Option<(&str, &str)>, problems: &[&str]) -> Value {
    let task = json!({
        "name": "main",
        "unit": "swc-node-bootstrap.service",
        "state": state,
        "step": fault.map(|(step, _)| step),
        "fault": fault.map(|(_, cause)| json!({"cause": cause, "help": "mend it", "final": state == "failed"})),
        "steps": [{"name": "first", "state": "done"}, {"name": "second", "state": state}],
    });
    let health = json!({"healthy": state == "done" && problems.is_empty(), "problems": problems});
    json!({"format": 1, "state": state, "fault": null, "tasks": [task], "health": health})
}

fn answer(kind: &str, status: &Value) -> String {
    format!("{kind}\n{status:#}\n")
}
