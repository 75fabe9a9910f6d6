//! Small manifests, each with what must be true of the node once it has booted. The expectations are model-labelled.
//!
//! A case in `cases/` passes `check --deny-warnings` and boots with no fault, and `verify` is then silent. Its first
//! lines say more:
//!
//! | Line | Meaning |
//! | --- | --- |
//! | `# boots:` | What the case shows |
//! | `# holds:` | A script that must succeed in the node, under `set -e` |
//! | `# carriers:` | `cloud-init` or `ignition`, where the case is about one of them. The default is a boot by each |
//! | `# times:` | The number of boots |
//! | `# prepare:` | A script that runs on the host before the first boot, with `$ROOT` set |
//!
//! `NAME.next` is a later manifest, whose bundle lies in the node as `/root/next.tar.gz`. `served/` answers at
//! 192.0.2.1:8080. `SWC_CASE=WORD` runs only the cases with that word in their name.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use swc_lab::{Carrier, HEAD, HOST, Lab, PATIENCE, Run, Server, assert_none, executor, project, workspace};

/// How many nodes boot at once.
const WORKERS: usize = 2;

fn header<'a>(manifest: &'a str, key: &str) -> Option<&'a str> {
    manifest.lines().find_map(|line| line.strip_prefix("# ")?.strip_prefix(key)?.strip_prefix(": "))
}

fn boot(case: &Path, carrier: Carrier) {
    let served = workspace().join("tests/boots/served");
    let manifest = std::fs::read_to_string(case).unwrap();
    let project = project!(&manifest);
    project.write("key.asc", std::fs::read(served.join("key.asc")).unwrap());
    project.check(&["--deny-warnings"]).exits(0);
    project.bundle(&["--emit", "cloud-init,ignition"]);

    let lab = Lab::new().expect("the test has seen that a lab can be made");
    let server = Server::http((HOST, 8080));
    server.folder("/", served);
    let mut node = lab.node("node");
    node.install_executor(executor!());
    node.provision(carrier, project.path("out/nodes/node"));
    if let Ok(next) = std::fs::read(case.with_extension("next")) {
        project.write("cluster.yaml", next).bundle(&[]);
        node.write("/root/next.tar.gz", project.bytes("out/nodes/node/bundle.tar.gz"), 0o600);
    }
    if let Some(script) = header(&manifest, "prepare") {
        Command::new("sh").args(["-ec", script]).env("ROOT", node.root()).run().ok();
    }
    for number in 0..header(&manifest, "times").map_or(1, |times| times.parse().unwrap()) {
        if number > 0 {
            node.power_off();
        }
        node.boot();
        node.sh(&format!("timeout {} swc-boot status --wait && swc-boot verify", PATIENCE.as_secs() / 3));
        node.sh(&format!("set -e; {}", header(&manifest, "holds").unwrap_or("true")));
        node.settle();
        node.assert_no_faults();
    }
}

fn cases() -> Vec<(PathBuf, Carrier)> {
    let wanted = std::env::var("SWC_CASE").unwrap_or_default();
    let mut cases = Vec::new();
    for entry in std::fs::read_dir(workspace().join("tests/boots/cases")).unwrap() {
        let name = entry.as_ref().unwrap().file_name().into_string().unwrap();
        if !name.ends_with(".yaml") || !name.contains(&wanted) {
            continue;
        }
        let path = entry.unwrap().path();
        let manifest = std::fs::read_to_string(&path).unwrap();
        for carrier in header(&manifest, "carriers").unwrap_or("cloud-init ignition").split(' ') {
            let carrier = match carrier {
                "cloud-init" => Carrier::CloudInit,
                "ignition" => Carrier::Ignition,
                other => panic!("{name} names the carrier {other}"),
            };
            cases.push((path.clone(), carrier));
        }
    }
    assert!(!cases.is_empty(), "no case has {wanted:?} in its name");
    cases
}

#[test]
fn an_administrator_can_log_in_while_the_first_boot_waits() {
    const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+";
    let Some(lab) = Lab::new() else { return };
    let settings =
        format!("users: {{ops: {{sshKeys: [{KEY}]}}}}, mounts: {{/data: {{device: /dev/disk/by-id/absent}}}}");
    let project = project!(format!("{HEAD}nodes: {{node: {{{settings}}}}}\n"));
    project.bundle(&[]);
    let mut node = lab.node("node");
    node.install_executor(executor!());
    node.provision(Carrier::CloudInit, project.path("out/nodes/node"));
    node.boot();
    node.wait_for("(swc-boot status || true) | grep by-id/absent");
    assert!(node.read("/home/ops/.ssh/authorized_keys").contains(KEY));
}

#[test]
fn every_case_boots_and_holds() {
    if Lab::new().is_none() {
        return;
    }
    let waiting = Mutex::new(cases());
    let failed = Mutex::new(Vec::new());
    let next = || waiting.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                while let Some((case, carrier)) = next() {
                    // A lab belongs to its thread, and a panic there names the case.
                    let name = format!("{} by {carrier:?}", case.file_stem().unwrap().display());
                    let booting = thread::Builder::new().name(name.clone()).spawn(move || boot(&case, carrier));
                    if booting.unwrap().join().is_err() {
                        failed.lock().unwrap().push(name);
                    }
                }
            });
        }
    });
    assert_none(failed.into_inner().unwrap());
}
