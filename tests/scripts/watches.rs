//! A script that runs only once names the files that it reads, so that `diff` can say what an update will not redo.

use serde_json::{Value, json};
use swc_lab::project;

use crate::{compile, unpack};

const NODES: &str = "nodes:
  a: {role: control-plane, addresses: [192.0.2.10], init: true}
  b: {role: control-plane, addresses: [192.0.2.11]}
  w: {addresses: [192.0.2.13], kubelet: {maxPods: 60}}
";

#[test]
fn each_step_that_runs_once_watches_what_it_reads() {
    let (init, join) = ("/etc/swc/node/kubeadm-init.yaml", "/etc/swc/node/kubeadm-join.yaml");
    let (attempt, choice) = ("/etc/swc/node/kubeadm.sh", "/etc/swc/node/found-or-join.sh");
    let patch = "/etc/swc/node/kubeadm-patches/kubeletconfiguration+merge.json";
    for (release, node, task, watched) in [
        ("kubeadm, version: 1.34.3", "a", "kubeadm", json!([init, join, attempt])),
        ("kubeadm, version: 1.34.3", "w", "kubeadm", json!([join, patch, attempt])),
        (
            "k3s, version: v1.34.3+k3s1",
            "a",
            "found-or-join",
            json!([choice, "/var/lib/rancher/k3s/server/tls/server-ca.crt"]),
        ),
    ] {
        let kubernetes = format!("{{distribution: {release}, install: image, endpoint: api.example.org}}");
        let project = project!();
        project.write("cluster.yaml", format!("apiVersion: swc/v1\nname: shop\nkubernetes: {kubernetes}\n{NODES}"));
        compile(&project, "cluster.yaml", &[]);
        let plan = std::fs::read(unpack(&project, &format!("nodes/{node}")).join("etc/swc/plan.json")).unwrap();
        let plan: Value = serde_json::from_slice(&plan).unwrap();
        let steps = plan["tasks"][task]["steps"].as_array().unwrap();
        let script = steps.iter().find(|step| step["repeat"] == "never" && step["do"]["exec"].is_object()).unwrap();
        assert_eq!(script["watch"], watched, "{task} on {node}");
    }
}
