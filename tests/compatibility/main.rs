//! What users stored with an earlier release still opens, whole.
//!
//! Each `format-N.tar.gz` holds what `store_the_present_formats` left behind, and is never changed. Its keys were made
//! for it and guard nothing.

mod examples;
mod plans;
mod released;

use std::process::Command;

use swc_lab::{Carrier, Lab, Project, Run, executor, project, workspace};

const RELEASED: [&str; 1] = ["format-1"];

const CLUSTER: &str = r#"apiVersion: swc/v1
name: stored
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
network: {pods: [10.42.0.0/16], services: [10.43.0.0/16], mesh: wireguard}
secrets:
  greeting: {build: true}
defaults:
  files:
    /etc/greeting: {content: "${{ secrets.greeting }} from ${{ node.podRanges[0] }}"}
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
  worker-1: {addresses: [192.0.2.11]}
  worker-2: {addresses: [192.0.2.12]}
"#;

const HOST: &str = r#"apiVersion: swc/v1
name: hosts
nodes:
  host-1:
    files: {/etc/note: {content: old}}
    run: {count: {command: [sh, -c, "echo ran >>/var/lib/count"]}}
"#;

fn stored(release: &str) -> Project {
    let project = project!();
    let archive = workspace().join(format!("tests/compatibility/{release}.tar.gz"));
    Command::new("tar").arg("-xzf").arg(archive).current_dir(project.root()).run().ok();
    project
}

#[test]
fn manifests_lock_files_secrets_and_bundles_still_open() {
    for release in RELEASED {
        let project = stored(release);
        let greeting = |root: &str| {
            std::fs::create_dir(project.path(root)).unwrap();
            for job in [&["apply", "out/nodes/worker-2/bundle.tar.gz"][..], &["verify"]] {
                Command::new(executor!()).args(job).args(["--root", root]).current_dir(project.root()).run().exits(0);
            }
            project.read(&format!("{root}/etc/greeting"))
        };
        assert_eq!(greeting("from-stored-bundle"), "hello from 10.42.2.0/24");

        let ca = project.read("secrets/stored/ca.crt");
        project.swc_gen(&["secrets", "cluster.yaml"]).exits(0);
        project.swc_gen(&["bundle", "cluster.yaml", "--locked"]).exits(0);
        assert_eq!(project.read("secrets/stored/ca.crt"), ca);
        assert_eq!(greeting("from-new-bundle"), "hello from 10.42.2.0/24");
    }
}

#[test]
fn a_stored_journal_keeps_an_update_from_repeating_a_command() {
    let Some(lab) = Lab::new() else { return };
    for release in RELEASED {
        let project = stored(release);
        project.replace("hosts.yaml", "old", "new").swc_gen(&["bundle", "hosts.yaml", "-o", "out-hosts"]).exits(0);
        let mut node = lab.node(release);
        node.install_executor(executor!());
        node.unpack(project.bytes("booted-host.tar.gz"));
        node.write("/root/new.tar.gz", project.bytes("out-hosts/nodes/host-1/bundle.tar.gz"), 0o600);
        node.boot();
        node.settle();
        node.sh("swc-boot status && swc-boot apply /root/new.tar.gz --update && swc-boot verify");
        assert_eq!([node.read("/etc/note"), node.read("/var/lib/count")], ["new", "ran\n"]);
    }
}

#[test]
#[ignore = "run once for each new format, then rename its archive and add it to RELEASED"]
fn store_the_present_formats() {
    let Some(lab) = Lab::new() else { return };
    let project = project!();
    project.write("cluster.yaml", CLUSTER).swc_gen(&["secrets", "cluster.yaml"]).exits(0);
    swc_lab::write_file(project.path("secrets/stored/greeting"), "hello", 0o600);
    // With a node gone, only the lock file knows the last one's range.
    project.replace("cluster.yaml", "  worker-1: {addresses: [192.0.2.11]}\n", "");
    project.swc_gen(&["bundle", "cluster.yaml", "--emit", "tar"]).exits(0);

    project.write("hosts.yaml", HOST).swc_gen(&["bundle", "hosts.yaml", "-o", "out-hosts"]).exits(0);
    let mut node = lab.node("host-1");
    node.install_executor(executor!());
    node.provision(Carrier::Tar, project.path("out-hosts/nodes/host-1"));
    node.boot();
    let paths = "etc/swc etc/note etc/hostname etc/hosts etc/systemd/system-preset etc/systemd/system/swc-* \
                 etc/systemd/system/multi-user.target.*/*swc* var/lib/swc var/lib/count";
    node.sh(&format!("swc-boot status --wait && cd / && tar -czf /root/state.tar.gz {paths}"));
    project.write("booted-host.tar.gz", std::fs::read(node.path("/root/state.tar.gz")).unwrap());

    let archive = workspace().join("tests/compatibility/format-new.tar.gz");
    Command::new("tar").arg("-czf").arg(archive).arg(".").current_dir(project.root()).run().ok();
}
