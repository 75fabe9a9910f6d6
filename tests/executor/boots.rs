//! Compiled bundles in real boots.

use swc_lab::{Ca, Carrier, HOST, Lab, Node, Project, Response, Server, executor, project, sha256, wait_until};

const TOOL: &str = "#!/bin/sh\necho pinned\n";

fn compile(project: &Project) {
    project.swc_gen(&["bundle", "cluster.yaml", "-o", "out"]).ok();
}

fn provisioned(lab: &Lab, project: &Project, name: &str, carrier: Carrier, number: u8) -> Node {
    let node = lab.node_at(name, number);
    node.install_executor(executor!());
    node.provision(carrier, project.path(&format!("out/nodes/{name}")));
    node
}

#[test]
fn a_boot_that_is_killed_twice_ends_complete_and_repeats_no_finished_command() {
    let Some(lab) = Lab::new() else { return };
    let (server, project) = (Server::http((HOST, 8080)), project!());
    let url = server.script("/tool", vec![Response::new(200, TOOL).stall_after(4), Response::new(200, TOOL)]);
    let manifest = format!(
        "apiVersion: swc/v1
name: demo
nodes:
  n1:
    downloads: {{/usr/local/bin/tool: {{url: '{url}', sha256: {}}}}}
    services: {{app: {{command: [/usr/bin/sleep, infinity]}}}}
    run:
      first: {{command: [/bin/sh, -c, 'echo first >>/log']}}
      second: {{command: [/bin/sh, -c, 'echo second >>/log; test -e /go || sleep 600']}}
      third: {{command: [/bin/sh, -c, 'tool >>/log']}}
",
        sha256(TOOL)
    );
    compile(project.write("cluster.yaml", manifest));
    let mut node = provisioned(&lab, &project, "n1", Carrier::CloudInit, 10);
    node.start();
    wait_until("the download has begun", || server.hits("/tool") == 1);
    node.kill();
    assert!(!node.exists("/usr/local/bin/tool"));

    node.start();
    node.wait_for("grep second /log");
    node.kill();
    node.offline("swc-boot status").exits(1).says("n1 of demo: interrupted");

    node.write("/go", "", 0o644);
    node.boot();
    node.sh("swc-boot status --wait");
    node.settle();
    assert_eq!(node.read("/log"), "first\nsecond\nsecond\npinned\n");
    assert_eq!(node.sh("swc-boot verify; systemctl is-active app; find / -xdev -name '*.swc-tmp'"), "active");
    assert_eq!(server.hits("/tool"), 2);
    node.assert_no_faults();
}

const CLUSTER: &str = "apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image, endpoint: '192.0.2.1:6443'}
network: {pods: [10.244.0.0/16], services: [10.96.0.0/16], mesh: wireguard}
defaults:
  files: {/etc/dropped: {content: old}}
nodes:
  cp1: {role: control-plane, addresses: [192.0.2.10]}
  w1: {addresses: [192.0.2.11]}
";

/// Counts its calls and leaves no trace of a join, so that only the journal can hold a second one back.
const KUBEADM: &str = "#!/bin/sh\necho \"$1\" >>/kubeadm.log\n";
const SLEEPER: &str = "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n";

#[test]
fn an_update_adds_a_wireguard_peer_drops_files_and_repeats_no_join() {
    let Some(lab) = Lab::new() else { return };
    let (api, project) = (Server::https((HOST, 6443), &Ca::new("api")), project!());
    api.file("/readyz", "ok");
    project.write("cluster.yaml", CLUSTER).swc_gen(&["secrets", "cluster.yaml"]).ok();
    compile(&project);
    let mut node = provisioned(&lab, &project, "w1", Carrier::Tar, 11);
    for program in ["kubeadm", "kubectl", "kubelet", "containerd"] {
        node.write(&format!("/usr/bin/{program}"), if program == "kubeadm" { KUBEADM } else { "#!/bin/sh\n" }, 0o755);
    }
    for unit in ["kubelet", "containerd"] {
        node.write(&format!("/usr/lib/systemd/system/{unit}.service"), SLEEPER, 0o644);
    }
    node.boot();
    let peers = "swc-boot status --wait --patience 120 >&2 && wg show swwg0 endpoints | cut -f2 | cut -d: -f1 | sort";
    assert_eq!(node.sh(peers), "192.0.2.10");
    let calls = node.read("/kubeadm.log");
    assert!(calls.contains("join"), "{calls}");
    assert_eq!(node.sh("swc-boot verify 2>&1"), "");

    project.replace("cluster.yaml", "/etc/dropped", "/etc/added").replace(
        "cluster.yaml",
        "  w1:",
        "  w2: {addresses: [192.0.2.12]}\n  w1:",
    );
    project.swc_gen(&["secrets", "cluster.yaml"]).ok();
    compile(&project);
    node.write("/root/next.tar.gz", project.bytes("out/nodes/w1/bundle.tar.gz"), 0o600);
    node.run("swc-boot apply /root/next.tar.gz").exits(3).says("--update");
    node.sh("swc-boot apply /root/next.tar.gz --update");
    node.settle();
    assert_eq!(node.sh(peers), "192.0.2.10\n192.0.2.12");
    assert!(!node.exists("/etc/dropped") && node.exists("/etc/added"));
    assert_eq!(node.read("/kubeadm.log"), calls);
    assert_eq!(node.sh("swc-boot verify 2>&1"), "");
    node.run("systemctl disable containerd; swc-boot verify").exits(1).says("containerd.service is disabled");
}
