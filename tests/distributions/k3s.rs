//! k3s clusters, booted against the stand-in.

use serde_json::json;
use swc_lab::{Carrier, Lab, sha256};

use crate::support::{K3S, balance, boot, compile, manifest, told};

const CLUSTER: &str = "  endpoint: 192.0.2.1:7443
pools:
  servers: {role: control-plane, k3s: {disable: [traefik], write-kubeconfig-mode: 0640}}
  burst: {elastic: true, labels: {example.org/tier: batch}, kubelet: {maxPods: 60}}
nodes:
  server-1: {pools: [servers], addresses: [192.0.2.10], init: true}
  server-2: {pools: [servers], addresses: [192.0.2.11]}
  server-3: {pools: [servers], addresses: [192.0.2.20]}
  agent-1: {addresses: [192.0.2.12], taints: {example.org/edge: 'true:NoSchedule'}}
";

#[test]
fn machines_join_in_any_order_and_rebuilt_ones_return_to_the_same_cluster() {
    let Some(lab) = Lab::new() else { return };
    let project = manifest(K3S, CLUSTER);
    compile(&project);
    balance(7443, 6443);
    let [mut founder, mut second, mut agent] = ["founder", "second", "agent"].map(|name| lab.node(name));
    boot(&mut agent, "k3s", &project, "nodes/agent-1", Carrier::CloudInit);
    boot(&mut second, "k3s", &project, "nodes/server-2", Carrier::Ignition);
    boot(&mut founder, "k3s", &project, "nodes/server-1", Carrier::Tar);
    let first = told(&founder, "k3s");
    assert_eq!((&first["origin"], &told(&second, "k3s")["origin"]), (&json!("founded"), &json!("joined")));
    assert_eq!(first["flags"]["write-kubeconfig-mode"], json!(["0640"]));
    let joined = told(&agent, "k3s");
    assert_eq!((&joined["pinned"], &joined["flags"]["flannel-iface"]), (&json!(true), &json!(["eth0"])));
    assert_eq!(joined["flags"]["node-taint"], json!(["example.org/edge=true:NoSchedule"]));

    // The server remembers the node's password.
    agent.wipe();
    boot(&mut agent, "k3s", &project, "nodes/agent-1", Carrier::Tar);
    told(&agent, "k3s");

    founder.wipe();
    boot(&mut founder, "k3s", &project, "nodes/server-1", Carrier::Tar);
    assert_eq!(told(&founder, "k3s")["origin"], "joined");
    founder.reboot();
    assert_eq!(told(&founder, "k3s")["origin"], "joined");

    // A new agent token holds over any number of restarts, and the agents below join with it.
    compile(project.write("secrets/demo/agent-token", "renewedagenttoken"));
    for (node, name) in [(&founder, "server-1"), (&second, "server-2")] {
        node.write("/root/next.tar.gz", project.bytes(&format!("out/nodes/{name}/bundle.tar.gz")), 0o600);
        node.sh("swc-boot apply /root/next.tar.gz --update && for _ in 1 2 3; do systemctl restart k3s || exit; done");
    }

    agent.wipe();
    boot(&mut agent, "k3s", &project, "pools/burst", Carrier::Tar);
    let elastic = told(&agent, "k3s");
    assert_eq!(elastic["flags"]["node-name"], json!(["unnamed"]));
    assert_eq!(elastic["flags"]["node-ip"], json!(["192.0.2.12"]));
    assert_eq!(elastic["kubelet"][0]["maxPods"], 60);

    // Another manifest joins the same cluster with a token that the machine itself holds.
    let hash = sha256(project.bytes("secrets/demo/server-ca.crt"));
    let join = format!("  endpoint: 192.0.2.1:7443\n  join: {{token: '${{{{ secrets.t }}}}', caHash: {hash}}}\n");
    let outside = manifest(K3S, &format!("{join}secrets: {{t: {{file: /etc/t}}}}\nnodes: {{guest: {{}}}}\n"));
    compile(&outside);
    agent.wipe();
    agent.write("/etc/t", project.read("secrets/demo/agent-token") + "\n", 0o600);
    boot(&mut agent, "k3s", &outside, "nodes/guest", Carrier::Tar);
    assert_eq!(told(&agent, "k3s")["pinned"], true);
}
