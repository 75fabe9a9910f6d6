//! What a node fetches before it can start: its executor, and a bundle that is too large for user-data.

use swc_lab::{Carrier, HOST, Lab, Node, Project, Server, executor};

use crate::{SECRET, boot_to_the_end, demo, index, noise, sh, swc_gen};

const NODE: &str = "\
secrets: {key: {build: true}}
nodes:
  a:
    files:
      /etc/blob: {source: blob}
      /etc/key: {content: '${{ secrets.key }}'}
";

/// Bundles the node with a blob that fits no AWS user-data, and publishes the downloads.
fn publish(executor: &str, platform: &str) -> (Project, Server) {
    let server = Server::http((HOST, 8080));
    let delivery = format!("delivery: {{executor: {executor}, baseUrl: '{}'}}", server.url("/files/"));
    let project = demo(&format!("{delivery}\ndefaults: {{platform: {platform}}}\n{NODE}"));
    project.write("blob", noise(40_000));
    swc_gen(&project, "bundle cluster.yaml --emit cloud-init,ignition").ok();
    server.folder("/files/", project.path("out/downloads"));
    (project, server)
}

fn provisioned(lab: &Lab, project: &Project, carrier: Carrier) -> Node {
    let node = lab.node(&format!("{carrier:?}").to_lowercase());
    node.provision(carrier, project.path("out/nodes/a"));
    node
}

#[track_caller]
fn assert_complete(node: &mut Node) {
    boot_to_the_end(node);
    assert_eq!(std::fs::read(node.path("/etc/blob")).unwrap(), noise(40_000));
    assert_eq!(node.read("/etc/key"), SECRET);
}

#[test]
fn an_oversized_bundle_boots_through_its_stub_and_then_needs_no_server() {
    let Some(lab) = Lab::new() else { return };
    let (project, server) = publish("download", "aws");
    assert_eq!(index(&project)["nodes"]["a"]["userData"]["stub"], true);
    sh(&project, "test $(stat -c %s out/nodes/a/{user-data,config.ign} | sort -n | tail -1) -le 16384");
    let published = sh(&project, "zcat -f out/downloads/*/* | tr -cd '[:print:]'");
    assert!(published.contains("etc/blob") && !published.contains(SECRET));
    assert!(!published.contains(&swc_lab::sha256(SECRET)));

    let mut whole = provisioned(&lab, &project, Carrier::Tar);
    assert_complete(&mut whole);
    for carrier in [Carrier::CloudInit, Carrier::Ignition] {
        let mut node = provisioned(&lab, &project, carrier);
        assert_complete(&mut node);
        let fetched = server.hits("/files/*");
        node.power_off();
        assert_complete(&mut node);
        assert_eq!(server.hits("/files/*"), fetched);
        let [stubbed, whole] = [&node, &whole].map(|node| node.changes().without(&["/var/lib/swc/"]));
        assert_eq!(stubbed.differences(&whole), [""; 0], "{carrier:?}");
    }
}

#[test]
fn an_altered_bundle_is_refused_on_the_console() {
    let Some(lab) = Lab::new() else { return };
    let (project, _server) = publish("image", "aws");
    // Still a valid archive with the same files, so only the pin can tell.
    sh(&project, "f=$(echo out/downloads/*/bundle.tar.gz) && zcat $f | gzip -9 >altered && mv altered $f");
    let pin = index(&project)["nodes"]["a"]["downloads"][0]["sha256"].as_str().unwrap().to_owned();
    for carrier in [Carrier::CloudInit, Carrier::Ignition] {
        let mut node = provisioned(&lab, &project, carrier);
        node.install_executor(executor!());
        node.boot();
        node.wait_for("systemctl is-failed swc-node-bootstrap.service");
        swc_lab::wait_until("the console to say why", || node.console().contains("SHA-256"));
        node.run("swc-boot status").exits(3).says(&pin);
        assert!(!node.exists("/etc/blob") && !node.exists("/etc/swc/plan.json"));
    }
}

#[test]
fn secrets_too_large_for_the_stub_are_an_error() {
    let delivery = "delivery: {executor: image, baseUrl: 'https://example.org'}";
    let project = demo(&format!("{delivery}\ndefaults: {{platform: aws}}\n{NODE}"));
    let secret: String = noise(40_000).iter().map(|byte| char::from(b'a' + byte % 26)).collect();
    let mut bundle = project.write("blob", "").command();
    bundle.args(["bundle", "cluster.yaml"]).env("SWC_SECRET_DEMO_KEY", secret);
    swc_lab::Run::run(&mut bundle).exits(1).says("secrets and raw settings stay in the stub");
}

fn boots_without_an_executor(delivery: &str, downloads_each: usize) {
    let Some(lab) = Lab::new() else { return };
    let (project, server) = publish(delivery, "metal");
    for carrier in [Carrier::CloudInit, Carrier::Ignition] {
        let mut node = provisioned(&lab, &project, carrier);
        assert!(!node.exists("/usr/local/bin/swc-boot"));
        assert_complete(&mut node);
    }
    assert_eq!(server.hits("/files/*"), 2 * downloads_each);
}

#[test]
fn a_root_without_the_executor_downloads_it() {
    boots_without_an_executor("download", 1);
}

#[test]
fn a_root_without_the_executor_takes_the_embedded_one() {
    boots_without_an_executor("embed", 0);
}
