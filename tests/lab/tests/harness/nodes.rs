use std::net::TcpStream;

use swc_lab::{Ca, HOST, Lab, Response, Server};

#[test]
fn a_node_boots_reaches_the_test_and_keeps_only_its_disk() {
    let Some(lab) = Lab::new() else { return };
    let ca = Ca::new("test");
    let server = Server::https((HOST, 8443), &ca);
    let url = server.script("/greeting", vec![Response::new(503, ""), Response::new(200, "hello")]);
    let mut node = lab.node("a");
    node.write("/etc/ca.pem", &ca.certificate, 0o644);
    node.boot();
    node.settle();
    node.assert_no_faults();
    assert_eq!(node.wait_for(&format!("curl -fsS --cacert /etc/ca.pem {url}")), "hello");
    assert_eq!(server.hits("/greeting"), 2);
    assert_eq!(server.requests()[0].peer.ip(), node.address());
    TcpStream::connect((node.address(), 9)).expect_err("nothing listens there");

    node.sh("touch /root/kept; nft add table inet lost");
    node.reboot();
    assert_eq!(node.sh("ls /root; nft list tables"), "kept");
    node.kill();
    node.boot();
    assert!(node.exists("/root/kept"));
    node.wipe();
    assert_eq!(node.offline("ls /root").ok(), "");
}

#[test]
fn the_lab_has_no_route_out_and_gives_the_thread_back() {
    use swc_lab::Run;
    let network = || std::fs::read_link("/proc/thread-self/ns/net").unwrap();
    let before = network();
    let Some(lab) = Lab::new() else { return };
    assert_eq!(std::process::Command::new("ip").args(["route", "show", "default"]).run().ok(), "");
    assert_ne!(network(), before);
    drop(lab);
    assert_eq!(network(), before);
}

#[test]
fn each_kind_of_fault_is_found() {
    let Some(lab) = Lab::new() else { return };
    let mut node = lab.node("a");
    let unit = |name: &str, text: &str| node.write(&format!("/etc/systemd/system/{name}"), text, 0o644);
    unit("multi-user.target.d/x.conf", "[Unit]\nWants=crash.service loop.service\n");
    unit("crash.service", "[Service]\nExecStart=/bin/false\nRestart=always\nRestartSec=1h\nMisspelt=1\n");
    unit("loop.service", "[Unit]\nWants=pool.service\nAfter=pool.service\n[Service]\nExecStart=/bin/true\n");
    unit("pool.service", "[Unit]\nAfter=loop.service\n[Service]\nExecStart=/bin/true\n");
    node.cloud_init("#cloud-config\nwrite_fils: []\n");
    node.boot();
    let faults = node.faults().join("\n");
    for expected in ["crash.service failed", "ordering cycle", "cloud-init: ", "Misspelt"] {
        assert!(faults.contains(expected), "{expected} is not in:\n{faults}");
    }
}

#[test]
fn carriers_leave_only_what_they_carry() {
    let Some(lab) = Lab::new() else { return };
    let server = Server::http((HOST, 8080));
    let mut nodes = ["plain", "cloud-init", "ignition"].map(|name| lab.node(name));
    nodes[0].write("/etc/demo/file", "text", 0o640);
    nodes[1].cloud_init("#cloud-config\nwrite_files: [{path: /etc/demo/file, content: text, permissions: '0640'}]\n");
    let file =
        serde_json::json!({"path": "/etc/demo/file", "mode": 0o640, "contents": {"source": server.file("/f", "text")}});
    nodes[2]
        .ignition(serde_json::json!({"ignition": {"version": "3.3.0"}, "storage": {"files": [file]}}).to_string())
        .ok();
    nodes.iter_mut().for_each(|node| node.start());
    for node in &nodes {
        node.wait_booted();
        node.settle();
        node.assert_no_faults();
    }
    assert_eq!(nodes[0].changes().0.keys().collect::<Vec<_>>(), ["/etc/demo", "/etc/demo/file"]);
    for node in &nodes[1..] {
        assert_eq!(node.changes().differences(&nodes[0].changes()), [""; 0], "{}", node.name());
    }
}
