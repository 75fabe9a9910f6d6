//! The released executor, given today's bundles of the examples.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use swc_lab::Carrier::{CloudInit, Ignition};
use swc_lab::{Carrier, HOST, Lab, Node, Project, Response, Run, Server, project, sha256, workspace};

use crate::released::released_executor;

/// In place of every download and of the image's programs.
const IDLER: &str = "#!/bin/sh\nexec sleep infinity\n";
const IDLING_UNIT: &str = "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n";

/// A node's name, the last part of its address, and its carrier.
type Booted = (&'static str, u8, Carrier);

/// Of each example, the nodes whose bundles differ in more than names.
const BOOTED: [(&str, &[Booted]); 9] = [
    ("homelab", &[("k3s-1", 11, CloudInit), ("k3s-2", 12, CloudInit)]),
    ("k0s-roles", &[("box-1", 10, Ignition), ("box-2", 11, Ignition)]),
    ("k3s-hetzner", &[("server-1", 11, CloudInit), ("ingress-1", 21, Ignition)]),
    ("kubeadm-dual-stack", &[("cp-1", 11, CloudInit), ("worker-1", 21, CloudInit)]),
    ("kubeadm-wireguard", &[("master-1", 10, CloudInit), ("worker-1", 11, CloudInit)]),
    ("node-agent", &[("host-1", 10, CloudInit)]),
    ("on-premises", &[("cp-1", 11, CloudInit), ("worker-1", 21, CloudInit)]),
    ("packer", &[("web-1", 10, CloudInit)]),
    ("socialweb", &[("node-1", 10, CloudInit)]),
];

fn children(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

#[test]
fn the_released_executor_accepts_every_bundle_of_the_examples() {
    let Some(released) = released_executor() else { return };
    for example in children(workspace().join("examples")).filter(|folder| folder.join("cluster.yaml").exists()) {
        assert!(BOOTED.iter().any(|(name, _)| example.ends_with(name)), "{} is never booted", example.display());
        let project = project!();
        project.copy_from(example.to_str().unwrap()).compile(&[]);
        for member in children(project.path("out/nodes")).chain(children(project.path("out/pools"))) {
            let root = member.join("root");
            fs::create_dir(&root).unwrap();
            let mut apply = Command::new(&released);
            apply.arg("apply").arg(member.join("bundle.tar.gz")).arg("--dry-run").arg("--root").arg(&root);
            apply.run().exits(0).says("run    main: ");
        }
    }
}

#[test]
fn the_released_executor_applies_the_examples_on_booting_nodes() {
    let Some(released) = released_executor() else { return };
    let Some(lab) = Lab::new() else { return };
    let server = Server::http((HOST, 8080));
    server.route("/*", |_| Response::new(200, IDLER));
    for (name, members) in BOOTED {
        let project = pointed_at(&server, name);
        project.compile(&["--emit", "tar,cloud-init,ignition", "--executor", released.to_str().unwrap()]);
        for prefix in ["/downloads/", "/swc/"].into_iter().filter(|_| project.path("out/downloads").exists()) {
            server.folder(prefix, project.path("out/downloads"));
        }
        for &(member, number, carrier) in members {
            let mut node = lab.node_at(&format!("{name}-{member}"), number);
            if !project.read("cluster.yaml").contains("executor: download") {
                node.install_executor(&released);
            }
            fake_the_image(&node, &project, member);
            node.provision(carrier, project.path(&format!("out/nodes/{member}")));
            node.boot();
            // The other tasks wait for a cluster, which the idlers never form.
            node.wait_for("test -e /var/lib/swc/done");
            let in_use = node.sh("PATH=$PATH:/opt/bin; swc-boot verify && sha256sum <$(command -v swc-boot)");
            assert_eq!(in_use, format!("{}  -", sha256(fs::read(&released).unwrap())));
        }
    }
}

/// The example, in the lab's network and with its downloads on the test's server.
fn pointed_at(server: &Server, name: &str) -> Project {
    let project = project!();
    let written = project.copy_from(&format!("examples/{name}")).read("cluster.yaml");
    let mut manifest = written
        .replace("10.0.1.", "192.0.2.")
        .replace("172.16.0.", "192.0.2.")
        .replace("https://files.example.org", &server.url(""))
        .replace("https://socialweb.example.org", &server.url("/meshd"))
        .replace("    keySha256:", &format!("    url: {}\n    keySha256:", server.url("/apt")));
    let words = written.lines().filter(|line| !line.contains("aarch64")).flat_map(|line| line.split(' '));
    for hash in words.filter(|word| word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        manifest = manifest.replace(hash, &sha256(IDLER));
    }
    // A node of the lab has no disk to offer.
    if let Some((start, end)) = manifest.find("  mounts:").zip(manifest.find("  users:")) {
        manifest.replace_range(start..end, "");
    }
    project.write("cluster.yaml", manifest);
    project
}

/// What the examples expect of their images and of a mirror of packages.
fn fake_the_image(node: &Node, project: &Project, member: &str) {
    let mut read = Command::new("tar");
    read.arg("-xzOf").arg(project.path(&format!("out/nodes/{member}/bundle.tar.gz"))).arg("etc/swc/plan.json");
    let plan: Value = serde_json::from_str(&read.run().ok()).unwrap();
    let steps = plan["tasks"]["main"]["steps"].as_array().unwrap();
    let mut status = node.read("/var/lib/dpkg/status");
    for (name, version) in steps.iter().filter_map(|step| step["do"]["packages"]["install"].as_object()).flatten() {
        if !status.contains(&format!("Package: {name}\n")) {
            let version = version.as_str().unwrap_or("1");
            status += &format!("Package: {name}\nStatus: install ok installed\nVersion: {version}\n");
            status += "Architecture: all\nMaintainer: none\nDescription: none\n\n";
        }
    }
    node.write("/var/lib/dpkg/status", status, 0o644);
    for program in ["k0s", "k3s", "kubeadm", "kubectl", "kubelet", "dumbpipe", "guest-login.sh"] {
        node.write(&format!("/usr/local/bin/{program}"), IDLER, 0o755);
    }
    for unit in ["containerd", "kubelet"] {
        node.write(&format!("/usr/lib/systemd/system/{unit}.service"), IDLING_UNIT, 0o644);
    }
    let secrets = ["provisioner/agent-token", "keys/registry"].map(|name| format!("f /run/{name} 0600 - - - token\n"));
    node.write("/etc/tmpfiles.d/provisioner.conf", secrets.concat(), 0o644);
}
