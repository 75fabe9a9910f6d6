//! `install: download` and `install: packages`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use swc_lab::{LOOPBACK, Project, Run, Server, executor, project, sha256, write_file};

use crate::support::{compile, manifest};

fn project_with(install: &str, os: &str) -> Project {
    let nodes = format!("nodes:\n  a: {{role: control-plane, addresses: [192.0.2.10], os: {os}}}\n");
    let project = project!();
    project.write("cluster.yaml", manifest(&nodes).replace("  install: image\n", install));
    project
}

#[test]
fn the_release_archive_is_unpacked_and_its_programs_are_linked() {
    let server = Server::http((LOOPBACK, 0));
    let project =
        project_with(&format!("  install: download\n  download: {{url: {}}}\n", server.url("/node.tar.gz")), "flatcar");
    project.replace("cluster.yaml", "nodes:", "network: {cni: external}\nnodes:");
    for name in ["kubeadm", "kubectl", "kubelet"] {
        write_file(project.path(&format!("kubernetes/node/bin/{name}")), format!("#!/bin/sh\necho {name}\n"), 0o755);
    }
    Command::new("tar").args(["-czf", "node.tar.gz", "kubernetes"]).current_dir(project.root()).run().ok();
    server.file("/node.tar.gz", project.bytes("node.tar.gz"));
    project.swc_gen(&["lock", "cluster.yaml"]).ok();
    compile(&project);

    let root = project.path("root");
    fs::create_dir(&root).unwrap();
    Command::new(executor!())
        .arg("apply")
        .arg(project.path("out/nodes/a/bundle.tar.gz"))
        .arg("--root")
        .arg(&root)
        .run()
        .ok();
    let target = fs::read_link(root.join("opt/bin/kubelet")).unwrap();
    Command::new(root.join(target.strip_prefix("/").unwrap())).run().exits(0).says("kubelet");
    assert!(project.read("root/etc/systemd/system/kubelet.service").contains("ExecStart=/opt/bin/kubelet "));
}

#[test]
fn packages_come_from_the_minor_versions_repository_and_are_held() {
    let hash = sha256("key");
    for (os, source, kind, key) in [
        ("debian", "etc/apt/sources.list.d/kubernetes.sources", "deb", "Release.key"),
        ("rhel", "etc/yum.repos.d/kubernetes.repo", "rpm", "repodata/repomd.xml.key"),
    ] {
        let project = project_with(&format!("  repository: {{keySha256: {hash}}}\n"), os);
        compile(&project);
        Command::new("tar").args(["-xzf", "out/nodes/a/bundle.tar.gz"]).current_dir(project.root()).run().ok();
        let url = format!("/core:/stable:/v1.34/{kind}/");
        assert!(project.read(&format!("etc/swc/templates/{source}")).contains(&url));

        let plan: Value = serde_json::from_str(&project.read("etc/swc/plan.json")).unwrap();
        let steps = plan["tasks"]["main"]["steps"].as_array().unwrap();
        let first = |action: &str| steps.iter().find_map(|step| step["do"].get(action)).unwrap();
        let pin = &first("fetch")["pins"][0];
        assert!(pin["url"].as_str().unwrap().ends_with(&format!("{url}{key}")) && pin["sha256"] == hash, "{pin}");
        let install = &first("packages")["install"];
        assert_eq!(["kubeadm", "kubectl", "kubelet"].map(|name| &install[name]), [&json!("1.34.3"); 3]);
        assert_eq!(install.get("containerd").is_some(), os == "debian");
    }
}
