//! `install: download` and `install: packages`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use swc_lab::{LOOPBACK, Project, Run, Server, executor, kube, project, sha256, write_file};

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

#[test]
fn the_projects_key_is_pinned_by_its_fingerprint_and_needs_no_lock_file() {
    for (os, holder) in [("debian", "etc/apt/sources.list.d/kubernetes.sources"), ("rhel", "INDEX")] {
        let project = project_with("", os);
        project.golden(&[]).ok();
        assert!(project.read(&format!("golden/nodes/a/{holder}")).contains("DE15B14486CD377B9E876E1A234654DA9A296436"));
    }
    let mirror = project_with("  repository: {url: 'https://mirror.example.org/kubernetes'}\n", "debian");
    mirror.check(&[]).exits(1).says("pin-missing");
}

/// Serves an archive of scripts that print `version`, and compiles the bundle that pins it.
fn compile_release(project: &Project, server: &Server, version: &str, more: &str) {
    for name in ["kubeadm", "kubectl", "kubelet"] {
        write_file(project.path(&format!("kubernetes/node/bin/{name}")), format!("#!/bin/sh\necho {version}\n"), 0o755);
    }
    Command::new("tar").args(["-czf", "node.tar.gz", "kubernetes"]).current_dir(project.root()).run().ok();
    let url = server.file(&format!("/{version}"), project.bytes("node.tar.gz"));
    let install = format!(
        "  install: download\n  download: {{url: {url}, sha256: {}}}\n{more}",
        sha256(project.bytes("node.tar.gz"))
    );
    let manifest = project_with(&format!("{install}network: {{cni: external}}\n"), "flatcar").read("cluster.yaml");
    compile(project.write("cluster.yaml", manifest.replace(kube::VERSION, version)));
}

#[test]
fn an_update_leaves_the_archives_programs_to_an_external_upgrader() {
    let (project, server) = (project!(), Server::http((LOOPBACK, 0)));
    fs::create_dir(project.path("root")).unwrap();
    let update = || {
        let arguments = ["apply", "out/nodes/a/bundle.tar.gz", "--update", "--root", "root"];
        Command::new(executor!()).args(arguments).current_dir(project.root()).run()
    };
    let kubelet = "root/opt/kubernetes/node/bin/kubelet";
    compile_release(&project, &server, "1.33.4", "");
    update().ok();
    compile_release(&project, &server, "1.35.0", "");
    update().exits(3).says("from v1.33.4 to v1.35.0: it skips a minor version");
    for version in ["1.35.0", "1.36.0"] {
        compile_release(&project, &server, version, "  upgrades: external\n");
        update().ok();
        assert!(project.read(kubelet).contains("1.33.4"));
        let records = fs::read_dir(project.path("root/var/lib/swc/unpacked")).unwrap();
        assert!(records.flatten().all(|record| record.path().extension().unwrap() == "json"));
    }
    assert_eq!(server.requests().len(), 1);
    project.check(&[]).exits(0).says("executor-limit");

    // SELinux lets systemd run nothing from this system's /opt.
    project.replace("cluster.yaml", "flatcar", "fedora-coreos").golden(&[]).ok();
    assert!(project.read("golden/nodes/a/INDEX").contains("target: /usr/local/kubernetes/node/bin/kubelet"));
}

#[test]
fn an_archive_before_1_31_comes_with_crictl_once_that_is_locked() {
    let install = format!("  install: download\n  download: {{sha256: {}}}\n", sha256("archive"));
    let project = project_with(&install, "debian, arch: x86_64");
    project.replace("cluster.yaml", kube::VERSION, "1.30.3").check(&[]).exits(0).says("pin-advised");
    write_file(project.path("bin/curl"), "#!/bin/sh\ncat >>asked; echo archive\n", 0o755);
    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    assert!(!project.command().arg("lock").env("PATH", path).run().exits(0).output().contains("pin-advised"));
    assert!(project.read("asked").ends_with("/v1.30.0/crictl-v1.30.0-linux-amd64.tar.gz\"\n"));
    project.check(&["--deny-warnings"]).ok();
    project.golden(&[]).ok();
    assert!(
        project
            .read("golden/nodes/a/INDEX")
            .contains("{path: /usr/local/bin/crictl, target: /opt/cri-tools/bin/crictl}")
    );

    for os in ["debian, provided: {programs: [/usr/bin/crictl]}", "debian, packages: {cri-tools: true}"] {
        project_with(&install, os).replace("cluster.yaml", kube::VERSION, "1.30.3").check(&["--deny-warnings"]).ok();
    }
}

#[test]
fn a_pinned_containerd_takes_the_place_of_the_systems() {
    let hash = sha256("runtime");
    for (os, runc, wanted) in [
        ("debian", "", ["/v2.3.4/containerd-2.3.4-linux-amd64.tar.gz", "runc: null"]),
        (
            "rhel",
            ", runc: {version: 1.5.1, sha256: HASH}",
            ["/containerd-static-2.3.4-linux-amd64", "/v1.5.1/runc.amd64"],
        ),
    ] {
        let runtime =
            format!("  runtime: {{containerd: {{version: 2.3.4, sha256: HASH}}{runc}}}\n").replace("HASH", &hash);
        let project = project_with(&runtime, &format!("{os}, containerd: {{version: 3}}"));
        project.replace("cluster.yaml", kube::VERSION, "1.36.0").check(&["--deny-warnings"]).ok();
        project.golden(&[]).ok();
        let index = project.read("golden/nodes/a/INDEX");
        assert!(wanted.iter().all(|part| index.contains(part)) && !index.contains("containerd: null"), "{index}");
        assert!(project.read("golden/nodes/a/etc/containerd/config.toml").contains("/pause:3.10.2"));
        let warned = project.replace("cluster.yaml", "2.3.4", "1.7.30").check(&[]).exits(0);
        warned.says("Kubernetes 1.36 needs containerd 2.2.0").says("format 3 needs containerd 2.0.0");
    }
}
