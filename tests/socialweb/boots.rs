//! Nodes that join.

use serde_json::{Value, json};
use swc_lab::{Carrier, Changes, Node};

use crate::world::{ADVERTISED, NODE_DIR, NODE_PASSWORD, PASSWORD, World, audience, await_units, told};

const UNITS: &str =
    "node-prep openbao-link apiserver-link node-dns-link pod-masquerade k3s-agent pod-cni meshd-install meshd";
const CONFLIST: &str = "/etc/cni/net.d/10-socialweb-bridge.conflist";

#[track_caller]
fn assert_joined(world: &World, node: &Node, name: &str, range: &str) {
    await_units(node, UNITS);
    node.wait_for("test -e /var/lib/swc/done");
    node.assert_no_faults();
    let api_server =
        format!("ADVERTISE_ADDRESS={ADVERTISED}\nAPISERVER_PORT=16443\nAPISERVER_TICKET=ticketforapiserver\n");
    let kubeconfig = "SOCIALWEB_MESHD_KUBECONFIG=/var/lib/rancher/k3s/agent/kubelet.kubeconfig";
    for (path, content) in [
        (format!("{NODE_DIR}/token"), world.pinned_token()),
        (format!("{NODE_DIR}/node-password"), NODE_PASSWORD.to_owned()),
        ("/etc/rancher/node/password".to_owned(), NODE_PASSWORD.to_owned()),
        (format!("{NODE_DIR}/server-ca.pem"), world.ca.certificate.clone()),
        (format!("{NODE_DIR}/apiserver.env"), format!("NODE_NAME={name}\n{api_server}")),
        (format!("{NODE_DIR}/meshd.env"), format!("SOCIALWEB_MESHD_NODE_NAME={name}\n{kubeconfig}\n")),
    ] {
        assert_eq!(node.read(&path), content, "{path}");
        assert_eq!(node.sh(&format!("stat -c %a {path} $(dirname {path})")), "600\n700", "{path}");
    }
    assert_eq!(node.sh("hostname; cat /etc/hostname"), format!("{name}\n{name}"));
    let k3s = told(node, "k3s");
    assert_eq!(k3s["flags"]["kubelet-arg"], json!(["cluster-dns=169.254.20.10"]));
    assert_eq!(k3s["flags"]["server"], json!([format!("https://{ADVERTISED}:16443")]));
    let labels = world.api().kubectl(&["get", "node", name, "--show-labels"]);
    labels.says("socialweb.computer/node-local-dns=true");
    assert_eq!(told(node, "meshd")["podCIDR"], range);
    let conflist: Value = serde_json::from_str(&node.read(CONFLIST)).unwrap();
    assert_eq!(conflist["plugins"][0]["ipam"]["ranges"], json!([[{"subnet": range}]]));
    node.sh("test -x /opt/cni/bin/bridge && ip address show swdns0 up | grep -F 169.254.20.10/32");
    assert_eq!(node.sh("nft list ruleset | grep -cw masquerade$"), "1");
    let seen = format!(
        "{}{}{}",
        node.journal(""),
        node.console(),
        node.sh("cat /proc/[0-9]*/cmdline 2>&1; grep -rh '' /var/lib/swc")
    );
    assert!(![PASSWORD, NODE_PASSWORD].iter().any(|secret| seen.contains(secret)), "a secret is in a log");
}

/// When each of the bundle's files was last written or linked.
fn times(node: &Node) -> String {
    node.sh("find /etc/socialweb /etc/rancher /etc/cni /etc/swc /opt/cni /usr/local/bin ! -type d -printf '%p %i %C@\\n' | sort")
}

#[test]
fn the_example_joins_through_each_carrier_and_a_second_boot_repeats_nothing() {
    let Some(world) = World::new(true) else { return };
    let jwt = world.expect_node_1();
    world.compile();
    let mut disks: Vec<Changes> = Vec::new();
    for (turn, carrier) in (1..).zip(Carrier::ALL) {
        let mut node = world.machine(&audience("node-1"), &jwt, carrier, "nodes/node-1");
        node.boot();
        await_units(&node, "k3s-agent");
        assert!(!node.exists(CONFLIST), "the Node has no podCIDR yet");
        world.hand_out("node-1", "10.42.7.0/24");
        assert_joined(&world, &node, "node-1", "10.42.7.0/24");
        let first = times(&node);

        node.reboot();
        assert_joined(&world, &node, "node-1", "10.42.7.0/24");
        await_units(&node, "node-diagnose");
        assert_eq!(times(&node), first, "{carrier:?}");
        assert_eq!(world.vault.logins_and_reads(), (turn, turn), "{carrier:?}");
        assert_eq!(world.downloads.requests().len(), turn, "{carrier:?}");
        node.run("swc-boot status --healthy --wait").ok();
        // The executor's journal and kubectl's cache hold times, and only cloud-init keeps what it overwrites.
        disks.push(node.changes().without(&["/var/lib/swc/journal", "/var/lib/swc/replaced", "/root/.kube/"]));
        node.kill();
        world.api().kubectl(&["delete", "node", "node-1"]).ok();
    }
    assert!(disks[0].0.contains_key(CONFLIST));
    assert_eq!(disks[0].differences(&disks[1]), [""; 0], "tar against cloud-init");
    assert_eq!(disks[0].differences(&disks[2]), [""; 0], "tar against Ignition");
}

#[test]
fn a_machine_of_an_elastic_pool_becomes_what_its_claim_says() {
    let Some(world) = World::new(true) else { return };
    let pool = "pools:\n  market:\n    elastic: true\n    run:\n      last: {command: [touch, /var/lib/ready], stage: cluster-ready}\n";
    world.project.replace("cluster.yaml", "\nnodes:\n", &format!("\n{pool}nodes:\n"));
    // Nothing that the manifest says of these may be used.
    world.project.replace("cluster.yaml", "ticket: exampleticketforopenbao", "ticket: otherticket");
    world.project.write("openbao-ca.pem", &world.ca.certificate);
    world.compile();
    let claim = json!({
        "node": "rented-7",
        "jwtMount": "jwt-0123456789ab",
        "role": "role-7",
        "kvMount": "market",
        "kvPath": "path-7",
        "audience": audience("rented-7"),
        "cluster": "socialweb",
    });
    world.admit("rented-7");
    world.vault.put("market", "path-7", &world.join_secret());
    let jwt = world.vault.allow_login("jwt-0123456789ab", "role-7", &audience("rented-7"));
    let mut node = world.machine(&audience("rented-7"), &jwt, Carrier::CloudInit, "pools/market");
    node.boot();
    node.wait_for("{ swc-boot status || true; } | grep -F claim.json");

    node.write(&format!("{NODE_DIR}/openbao-ca.pem"), &world.vault.ca().certificate, 0o600);
    node.write(&format!("{NODE_DIR}/openbao-ticket"), "exampleticketforopenbao\n", 0o600);
    node.write(&format!("{NODE_DIR}/claim.new"), claim.to_string(), 0o600);
    node.sh(&format!("mv {NODE_DIR}/claim.new {NODE_DIR}/claim.json"));
    world.hand_out("rented-7", "10.42.9.0/24");
    assert_joined(&world, &node, "rented-7", "10.42.9.0/24");
    node.wait_for("test -e /var/lib/ready");
    node.reboot();
    assert_joined(&world, &node, "rented-7", "10.42.9.0/24");
    assert_eq!(world.vault.logins_and_reads(), (1, 1));
}
