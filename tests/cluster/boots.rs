//! Machines that are given nothing but their bundles become a cluster.

use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use swc_lab::{Node, Project, Run, kube, wait_until};

use crate::support::{assert_finished, compile, compiled, get, machine, manifest, provision};

const OVER_WIREGUARD: &str = r#"  roleLabel: example.org/role
  manifests:
    a-settings:
      after: [z-team]
      content: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: team}, data: {a: b}}"
    z-team:
      content: "{apiVersion: v1, kind: Namespace, metadata: {name: team}}"
network: {pods: [10.244.0.0/16], services: [10.96.0.0/16], mesh: wireguard}
defaults:
  firewall: {inbound: drop}
pools:
  gpu:
    title: GPU node (large)
    labels: {example.org/country: no}
    taints: {example.org/gpu: "true:NoSchedule"}
    kubelet: {maxPods: 42}
nodes:
  cp1: {role: control-plane, addresses: [192.0.2.10], labels: {example.org/tier: core}}
  w1:
    pools: [gpu]
    addresses: [192.0.2.11]
    run:
      note: {stage: cluster-ready, command: [touch, /var/lib/was-ready]}
"#;

#[test]
fn a_worker_that_starts_first_joins_over_wireguard_and_survives_a_reboot() {
    let Some(lab) = kube::lab() else { return };
    let project = compiled(&manifest(OVER_WIREGUARD));
    let (mut cp1, mut w1) = (machine(&lab, &project, "cp1"), machine(&lab, &project, "w1"));
    w1.boot();
    w1.wait_for("swc-boot status | grep 'is not ready' || journalctl -u swc-kubeadm | grep 'is not ready'");
    assert!(!w1.exists("/var/lib/was-ready"));
    cp1.start();
    kube::assert_healthy(&cp1, &[&cp1, &w1]);
    assert_finished(&[&cp1, &w1]);
    assert_registered(&cp1);
    assert_pods_crossed_wireguard(&w1);
    assert!(w1.exists("/var/lib/was-ready"));
    assert_eq!(get(&cp1, "-n team configmap settings")["data"], json!({"a": "b"}));
    assert_administered_from_outside(&project);
    let kubelet = TcpStream::connect_timeout(&(w1.address(), 10250).into(), Duration::from_secs(2));
    assert!(kubelet.is_err(), "the firewall leaves the kubelet open to more than nodes");
    for node in [&cp1, &w1] {
        let said = node.journal("") + &node.console();
        let secrets = ["worker-token", "controller-token"].map(|name| project.read(&format!("secrets/lab/{name}")));
        assert!(secrets.iter().all(|secret| !said.contains(secret)), "{} logged a token", node.name());
    }

    let credentials = w1.read("/etc/kubernetes/kubelet.conf");
    w1.reboot();
    kube::assert_healthy(&cp1, &[&cp1, &w1]);
    assert_finished(&[&w1]);
    assert_registered(&cp1);
    assert_pods_crossed_wireguard(&w1);
    assert_eq!(w1.read("/etc/kubernetes/kubelet.conf"), credentials);
    assert!(!w1.journal("-u swc-kubeadm").contains("[preflight]"), "kubeadm ran again");
}

fn assert_registered(control_plane: &Node) {
    let (cp1, w1) = (get(control_plane, "node cp1"), get(control_plane, "node w1"));
    let labels = &w1["metadata"]["labels"];
    assert_eq!(labels["example.org/country"], "no");
    assert_eq!(labels["example.org/role"], "total-1");
    assert_eq!(labels["example.org/role-0"], "GPU-node-large");
    assert_eq!(cp1["metadata"]["labels"]["example.org/tier"], "core");
    let has_taint = |node: &Value, taint: Value| node["spec"]["taints"].as_array().unwrap().contains(&taint);
    assert!(has_taint(&w1, json!({"key": "example.org/gpu", "value": "true", "effect": "NoSchedule"})));
    assert!(has_taint(&cp1, json!({"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"})));
    assert_eq!([&cp1, &w1].map(|node| &node["status"]["capacity"]["pods"]), ["110", "42"]);
}

fn assert_pods_crossed_wireguard(node: &Node) {
    let transfer = node.sh("wg show all transfer");
    let counts: Vec<u64> = transfer.split_whitespace().skip(2).map(|count| count.parse().unwrap()).collect();
    assert!(counts.len() == 2 && counts.iter().all(|bytes| *bytes > 1000), "{transfer}");
}

fn assert_administered_from_outside(project: &Project) {
    let mut kubectl = Command::new(kube::programs().unwrap().join("kubectl"));
    kubectl
        .env_clear()
        .env("HOME", project.root())
        .arg("--kubeconfig")
        .arg(project.path("secrets/lab/admin.kubeconfig"));
    kubectl.args(["auth", "can-i", "*", "*"]).run().exits(0).says("yes");
}

const DUAL_STACK: &str = r#"network:
  pods: [10.244.0.0/16, "fd00:244::/56"]
  services: [10.96.0.0/16, ula]
  mesh: routes
defaults:
  firewall: {inbound: drop}
nodes:
  cp1: {role: control-plane, addresses: [192.0.2.10, "2001:db8::10"]}
  w1: {addresses: ["2001:db8::11", 192.0.2.11], labels: {example.org/a: b}, taints: {example.org/c: NoSchedule}}
"#;

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn dual_stack_works_over_routes() {
    let Some(lab) = kube::lab() else { return };
    let project = compiled(&manifest(DUAL_STACK));
    let (mut cp1, mut w1) = (machine(&lab, &project, "cp1"), machine(&lab, &project, "w1"));
    w1.boot();
    cp1.start();
    kube::assert_healthy(&cp1, &[&cp1, &w1]);
    assert_finished(&[&cp1, &w1]);
    let count = |list: &Value| list.as_array().unwrap().len();
    assert_eq!(count(&get(&cp1, "service probe")["spec"]["clusterIPs"]), 2);
    let pods = get(&cp1, "pods -l app=probe");
    assert!(pods["items"].as_array().unwrap().iter().all(|pod| count(&pod["status"]["podIPs"]) == 2));

    w1.reboot();
    kube::assert_healthy(&cp1, &[&cp1, &w1]);
    assert_finished(&[&w1]);
    let node = get(&cp1, "node w1");
    assert_eq!(node["metadata"]["labels"]["example.org/a"], "b");
    assert_eq!(node["spec"]["taints"][0], json!({"key": "example.org/c", "effect": "NoSchedule"}));
}

const ELASTIC: &str = r#"network: {pods: [10.244.0.0/16], services: [10.96.0.0/16], nodeRanges: [192.0.2.0/24], mesh: none}
pools:
  burst: {elastic: true, labels: {example.org/machine: "${{ node.name }}"}}
nodes:
  cp1: {role: control-plane, addresses: [192.0.2.10]}
"#;

const MADE_ELSEWHERE: &str = r#"  endpoint: 192.0.2.10:6443
  join: {token: "${{ secrets.token }}", caHash: HASH}
network: {pods: [10.244.0.0/16], services: [10.96.0.0/16], mesh: none}
secrets:
  token: {file: /etc/join-token}
nodes:
  guest: {addresses: auto}
"#;

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn machines_join_from_an_elastic_pool_and_with_a_renewed_token() {
    let Some(lab) = kube::lab() else { return };
    let project = compiled(&manifest(ELASTIC));
    let (mut cp1, mut burst) = (machine(&lab, &project, "cp1"), lab.node("burst"));
    provision(&burst, &project, "pools/burst");
    burst.write("/var/lib/cloud/seed/nocloud/meta-data", "instance-id: i-7\nlocal-hostname: burst-7\n", 0o600);
    burst.start();
    cp1.start();
    assert_runs_a_pod(&cp1, &burst, "burst-7");
    assert_eq!(get(&cp1, "node burst-7")["metadata"]["labels"]["example.org/machine"], "burst-7");
    assert_finished(&[&cp1, &burst]);

    let token_status = |secret: &str| {
        let ask = "curl -sk -o /dev/null -w '%{http_code}' -H @- https://192.0.2.10:6443/api";
        cp1.run_with(ask, format!("Authorization: Bearer worker.{secret}")).ok()
    };
    let old = project.read("secrets/lab/worker-token");
    assert_eq!(token_status(&old), "200");
    assert!(get(&cp1, "-n kube-system secret bootstrap-token-worker")["data"]["expiration"].is_null());
    std::fs::remove_file(project.path("secrets/lab/worker-token")).unwrap();
    compile(&project);
    cp1.write("/root/bundle.tar.gz", project.bytes("out/nodes/cp1/bundle.tar.gz"), 0o600);
    cp1.sh("swc-boot apply --update /root/bundle.tar.gz");
    wait_until("the old token to be refused", || token_status(&old) == "401");

    let lock: Value = serde_json::from_str(&project.read("cluster.lock")).unwrap();
    let other = compiled(&manifest(&MADE_ELSEWHERE.replace("HASH", &lock["public"]["ca.hash"].to_string())));
    let mut guest = machine(&lab, &other, "guest");
    guest.write("/etc/join-token", format!("worker.{}\n", project.read("secrets/lab/worker-token")), 0o600);
    guest.start();
    assert_runs_a_pod(&cp1, &guest, "guest");
    assert_finished(&[&guest]);
}

fn assert_runs_a_pod(control_plane: &Node, machine: &Node, name: &str) {
    kube::wait_until_ready(control_plane, &[control_plane, machine]);
    let node = get(control_plane, &format!("node {name}"));
    assert_eq!(node["status"]["addresses"][0]["address"], machine.address().to_string());
    let place = json!({"spec": {"nodeName": name}});
    let run = format!("run on-{name} --image {} --overrides '{place}' -- sleep inf", kube::POD_IMAGE);
    wait_until("the pod to be accepted", || kube::kubectl(control_plane, &run).success());
    kube::kubectl(control_plane, &format!("wait --for=condition=Ready --timeout=280s pod/on-{name}")).ok();
    let range = node["spec"]["podCIDR"].as_str().unwrap().strip_suffix("0/24").unwrap();
    let pod = get(control_plane, &format!("pod on-{name}"));
    assert!(pod["status"]["podIP"].as_str().unwrap().starts_with(range), "{pod}");
}
