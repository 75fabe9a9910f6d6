//! The released executor, built from this repository's history, beside today's programs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use swc_lab::{Carrier, LAST_RELEASE, Lab, Run, cache, executor, need, process, project, workspace};

const HOST: &str = r#"apiVersion: swc/v1
name: t
nodes:
  node:
    files:
      /etc/note: {content: old}
      /etc/stock.conf: {content: ours}
    run: {count: {command: [sh, -c, "echo ran >>/var/lib/count"]}}
"#;

fn git() -> Command {
    let mut command = Command::new("git");
    command.current_dir(workspace());
    command
}

/// The first call on a machine takes about a minute.
pub fn released_executor() -> Option<PathBuf> {
    need::program("git", "git")?;
    if !git().args(["cat-file", "-e", LAST_RELEASE]).run().success() {
        return need::skip(&format!(
            "the released executor is built from commit {LAST_RELEASE}: clone the whole history"
        ));
    }
    let folder = cache::entry("released-executor", LAST_RELEASE, |folder| {
        let source = folder.join("source");
        fs::create_dir(&source).unwrap();
        git().args(["archive", LAST_RELEASE, "--output"]).arg(source.join("all.tar")).run().ok();
        Command::new("tar").args(["-xf", "all.tar"]).current_dir(&source).run().ok();
        let build = ["build", "--locked", "--no-default-features", "--bin", "swc-boot", "--target-dir", "target"];
        process::cargo().args(build).current_dir(&source).run().ok();
        fs::rename(source.join("target/debug/swc-boot"), folder.join("swc-boot")).unwrap();
        fs::remove_dir_all(source).unwrap();
    });
    Some(folder.join("swc-boot"))
}

#[test]
fn a_node_that_the_released_executor_set_up_takes_an_update_and_a_rollback() {
    let Some(released) = released_executor() else { return };
    let Some(lab) = Lab::new() else { return };
    let project = project!(HOST);
    project.bundle(&[]);
    let mut node = lab.node("node");
    node.install_executor(&released);
    node.write("/etc/stock.conf", "stock", 0o644);
    node.provision(Carrier::CloudInit, project.path("out/nodes/node"));
    project.replace("cluster.yaml", "old", "new").replace("cluster.yaml", "stock.conf", "other.conf").bundle(&[]);
    node.write("/root/next.tar.gz", project.bytes("out/nodes/node/bundle.tar.gz"), 0o600);
    node.install(executor!(), "/root/swc-boot");
    node.boot();
    node.sh("timeout 60 swc-boot status --wait");
    let state = || ["/etc/note", "/etc/stock.conf", "/var/lib/count"].map(|path| node.read(path));

    node.sh("/root/swc-boot verify && /root/swc-boot apply /root/next.tar.gz --update && /root/swc-boot verify");
    assert_eq!(state(), ["new", "stock", "ran\n"]);
    node.sh("/root/swc-boot rollback && /root/swc-boot verify");
    assert_eq!(state(), ["old", "ours", "ran\n"]);

    // A node may go back to the executor of its image.
    node.sh("swc-boot status && swc-boot verify && swc-boot apply /root/next.tar.gz --update && swc-boot verify");
    assert_eq!(node.read("/etc/note"), "new");
}
