//! Machines that are killed while kubeadm runs, or replaced afterwards.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use swc_lab::{Node, Project, kube};

use crate::support::{Balancer, assert_finished, compiled, get, machine, manifest, provision, wait_done};

const UNFINISHED: &str = "/var/lib/swc/kubeadm-unfinished";

const THREE_CONTROL_PLANES: &str = r#"  endpoint: 192.0.2.1:6443
network: {pods: [10.244.0.0/16], services: [10.96.0.0/16]}
defaults:
  role: control-plane
  firewall: {inbound: drop}
  labels: {example.org/a: b}
nodes:
  cp1: {addresses: [192.0.2.10], init: true}
  cp2: {addresses: [192.0.2.11]}
  cp3: {addresses: [192.0.2.12]}
"#;

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn three_control_planes_outlive_their_founder() {
    let Some(lab) = kube::lab() else { return };
    let project = compiled(&manifest(THREE_CONTROL_PLANES));
    let [mut cp1, mut cp2, mut cp3] = ["cp1", "cp2", "cp3"].map(|name| machine(&lab, &project, name));
    let _balancer = Balancer::start(&[&cp1, &cp2, &cp3]);
    [&mut cp3, &mut cp2, &mut cp1].into_iter().for_each(Node::start);
    [&cp1, &cp2, &cp3].into_iter().for_each(wait_done);
    kube::assert_healthy(&cp1, &[&cp1, &cp2, &cp3]);
    assert_finished(&[&cp1, &cp2, &cp3]);
    let (cluster, first_members) = (identity(&cp2), etcd_members(&cp2));
    assert_eq!(names(&first_members), ["cp1", "cp2", "cp3"]);

    // The very same bundle: `init: true`, and no `founded`.
    cp1.wipe();
    provision(&cp1, &project, "nodes/cp1");
    cp1.start();
    wait_done(&cp1);
    kube::assert_healthy(&cp1, &[&cp1, &cp2, &cp3]);
    assert_finished(&[&cp1]);
    let members = etcd_members(&cp1);
    assert_eq!(names(&members), ["cp1", "cp2", "cp3"]);
    assert_ne!(members[0]["ID"], first_members[0]["ID"]);
    assert_eq!(identity(&cp1), cluster);
    assert_eq!(get(&cp1, "node cp1")["metadata"]["labels"]["example.org/a"], "b");
    assert_has_the_ca(&[&cp1, &cp2, &cp3], &project);
}

const INTERRUPTED: &str = r#"  endpoint: 192.0.2.1:6443
network: {pods: [10.244.0.0/16], services: [10.96.0.0/16]}
defaults:
  files:
    /etc/kubernetes/pki/own.pem: {content: kept}
nodes:
  cp1: {role: control-plane, addresses: [192.0.2.10], init: true}
  cp2: {role: control-plane, addresses: [192.0.2.11]}
  w1: {addresses: [192.0.2.12]}
"#;

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn an_init_and_both_joins_recover_from_being_killed() {
    let Some(lab) = kube::lab() else { return };
    let project = compiled(&manifest(INTERRUPTED));
    let [mut cp1, mut cp2, mut w1] = ["cp1", "cp2", "w1"].map(|name| machine(&lab, &project, name));
    let _balancer = Balancer::start(&[&cp1, &cp2]);

    kill_when(&mut cp1, |node| node.exists("/var/lib/etcd/member/wal"));
    kill_when(&mut cp1, |node| node.console().contains("[upload-config]"));
    cp1.write("/var/lib/etcd/member/witness", "", 0o600);
    // What a power cut leaves of files that were not yet synced.
    for name in ["pki/ca.key", "pki/apiserver.crt", "admin.conf"] {
        cp1.write(&format!("/etc/kubernetes/{name}"), "", 0o600);
    }
    cp1.start();
    wait_done(&cp1);
    assert!(cp1.exists("/var/lib/etcd/member/witness"), "data that other nodes may have joined was thrown away");
    let cluster = identity(&cp1);

    kill_when(&mut w1, |node| node.exists("/etc/kubernetes/bootstrap-kubelet.conf"));
    w1.start();
    wait_done(&w1);

    // By then it is a learner.
    kill_when(&mut cp2, |node| node.exists("/etc/kubernetes/manifests/etcd.yaml"));
    let stale = etcd_members(&cp1);
    assert_eq!(stale.len(), 2);
    cp2.start();
    wait_done(&cp2);
    let members = etcd_members(&cp1);
    assert_eq!(names(&members), ["cp1", "cp2"]);
    assert!(stale.iter().all(|member| member["ID"] != members[1]["ID"]), "the stale member is still there");

    kube::assert_healthy(&cp1, &[&cp1, &cp2, &w1]);
    assert_finished(&[&cp1, &cp2, &w1]);
    assert_has_the_ca(&[&cp1, &cp2, &w1], &project);

    // Even with no journal to say so, a node that has joined is left alone.
    for node in [&cp1, &cp2, &w1] {
        assert_eq!(node.read("/etc/kubernetes/pki/own.pem"), "kept");
        let kubelet = || node.sh("systemctl show -P InvocationID kubelet; stat -c %y /etc/kubernetes/kubelet.conf");
        let before = kubelet();
        node.sh("sh /etc/swc/node/kubeadm.sh");
        assert_eq!(kubelet(), before);
    }
    assert_eq!(identity(&cp2), cluster);
}

/// Powers the machine on, and kills it as soon as kubeadm has got that far.
#[track_caller]
fn kill_when(node: &mut Node, is_there: fn(&Node) -> bool) {
    node.start();
    let started = Instant::now();
    while !is_there(node) {
        assert!(started.elapsed() < Duration::from_secs(600), "{} never got there", node.name());
        thread::sleep(Duration::from_millis(10));
    }
    node.kill();
    assert!(node.exists(UNFINISHED), "{} was killed too late", node.name());
}

pub fn identity(control_plane: &Node) -> Value {
    get(control_plane, "namespace kube-system")["metadata"]["uid"].clone()
}

/// By name, as the node's own etcd lists them.
fn etcd_members(control_plane: &Node) -> Vec<Value> {
    let answer = control_plane.wait_for(
        "cd /etc/kubernetes/pki/etcd; curl -fsS --cacert ca.crt --cert peer.crt --key peer.key -d {} \
         https://127.0.0.1:2379/v3/cluster/member/list",
    );
    let mut members = serde_json::from_str::<Value>(&answer).unwrap()["members"].as_array().unwrap().clone();
    members.sort_by_key(|member| member["name"].to_string());
    members
}

/// A learner counts as no name.
fn names(members: &[Value]) -> Vec<&str> {
    members.iter().map(|it| it["name"].as_str().filter(|_| it["isLearner"] != true).unwrap_or_default()).collect()
}

fn assert_has_the_ca(nodes: &[&Node], project: &Project) {
    for node in nodes {
        assert_eq!(node.read("/etc/kubernetes/pki/ca.crt"), project.read("secrets/lab/ca.crt"), "{}", node.name());
    }
}
