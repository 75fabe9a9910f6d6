//! Nodes whose servers are down or wrong.

use swc_lab::Carrier;

use crate::world::{MESHD, NODE_DIR, World, audience, await_units};

#[test]
fn a_node_boots_while_openbao_is_down_and_joins_once_it_is_up() {
    let Some(mut world) = World::new(false) else { return };
    let jwt = world.expect_node_1();
    world.compile();
    world.vault.stop();
    let mut node = world.machine(&audience("node-1"), &jwt, Carrier::CloudInit, "nodes/node-1");
    // A boot returns once multi-user.target is reached and cloud-init has finished.
    node.boot();
    node.wait_for("test -e /var/lib/swc/done");
    node.reboot();
    assert_eq!(node.sh("cloud-init status"), "status: done");
    node.wait_for("{ swc-boot status || true; } | grep -F OpenBao");
    assert!(!node.exists(&format!("{NODE_DIR}/token")));

    world.vault.start();
    await_units(&node, "node-prep k3s-agent");
    assert_eq!(node.read(&format!("{NODE_DIR}/token")), world.pinned_token());
    node.assert_no_faults();

    for link in ["socialweb-openbao-link", "socialweb-apiserver-link"] {
        node.sh(&format!("systemctl kill --signal=KILL {link}"));
        node.wait_for(&format!("[ $(systemctl show -P NRestarts {link}) = 1 ] && systemctl is-active {link}"));
    }
}

#[test]
fn a_wrong_meshd_and_a_bad_value_from_openbao_are_never_used() {
    let Some(world) = World::new(false) else { return };
    let jwt = world.expect_node_1();
    world.compile();
    world.downloads.file(&world.meshd_path, "#!/bin/sh\ntouch /var/lib/ran\n");
    let mut secret = world.join_secret();
    secret["apiserverTicket"] = "ticket\nNODE_NAME=other".into();
    world.vault.put("socialweb-nodes", "node-1", &secret);
    let mut node = world.machine(&audience("node-1"), &jwt, Carrier::Tar, "nodes/node-1");
    node.boot();
    let (expected, found) =
        (world.meshd_path.split('/').nth(2).unwrap(), swc_lab::sha256("#!/bin/sh\ntouch /var/lib/ran\n"));
    for cause in [expected, &found, "apiserverTicket"] {
        node.wait_for(&format!("{{ swc-boot status || true; }} | grep -F {cause}"));
        swc_lab::wait_until("the console to say why", || node.console().contains(cause));
    }
    for path in [MESHD, "/var/lib/ran", &format!("{NODE_DIR}/token"), &format!("{NODE_DIR}/apiserver.env")] {
        assert!(!node.exists(path), "{path}");
    }

    let downloads = world.downloads.hits(&world.meshd_path);

    // A token that is pinned already stays as it is, and the port may be text.
    let mut secret = world.join_secret();
    secret["token"] = world.pinned_token().into();
    secret["apiserverPort"] = "16443".into();
    world.vault.put("socialweb-nodes", "node-1", &secret);
    await_units(&node, "node-prep k3s-agent");
    assert_eq!(node.read(&format!("{NODE_DIR}/token")), world.pinned_token());

    assert_eq!(world.downloads.hits(&world.meshd_path), downloads, "the wrong file is fetched in a loop");
    world.downloads.file(&world.meshd_path, std::fs::read(swc_lab::stand_in("stand-ins")).unwrap());
    node.sh("systemctl restart socialweb-meshd-install");
    node.wait_for("[ $(systemctl show -P MainPID socialweb-meshd) != 0 ]");
}

#[test]
fn a_plain_host_reads_a_secret_over_the_link_before_its_units_start() {
    let Some(world) = World::new(false) else { return };
    let jwt = world.expect_node_1();
    let manifest = world.project.read("cluster.yaml");
    let openbao = &manifest[manifest.find("\nopenbao:").unwrap()..manifest.find("\nnetwork:").unwrap()];
    let openbao = openbao.replace("exampleticketforopenbao", "${{ facts.ticket }}");
    let rest = "secrets:\n  key: {openbao: {mount: socialweb-nodes, path: node-1, field: apiserverTicket}}\n\
        facts:\n  ticket: {command: [echo, exampleticketforopenbao]}\n\
        nodes:\n  node-1:\n    files: {/etc/key: {content: '${{ secrets.key }}'}}\n";
    let defaults = &manifest[manifest.find("\ndefaults:").unwrap()..manifest.find("\nnodes:").unwrap()];
    world.project.write("cluster.yaml", format!("apiVersion: swc/v1\nname: socialweb{openbao}{defaults}{rest}"));
    world.compile();
    let mut node = world.machine(&audience("node-1"), &jwt, Carrier::Ignition, "nodes/node-1");
    node.boot();
    node.wait_for("test -e /var/lib/swc/done");
    assert_eq!(node.read("/etc/key"), "ticketforapiserver");
    node.assert_no_faults();
}
