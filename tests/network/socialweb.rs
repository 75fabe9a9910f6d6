//! The socialweb example's conflist and nft script, given to the real bridge plugin and nft.

use std::net::IpAddr;

use swc_lab::{HOST, Lab, project};

use crate::nodes::{Place, listen_outside};

#[test]
fn pod_traffic_is_masqueraded_only_outside_the_pod_range() {
    let Some(lab) = Lab::new() else { return };
    let project = project!();
    project.copy_from("examples/socialweb");
    project.golden(&[]).ok();
    let (conflist, script) = ("/etc/cni/net.d/10-socialweb-bridge.conflist", "/etc/socialweb/node/pod-masquerade.nft");
    let emitted = |path| project.read(&format!("golden/nodes/node-1{path}"));
    let mut node = lab.node("node-1");
    node.write(conflist, emitted(conflist).replace("${{ node.podRanges[0] | json }}", "10.42.3.0/24"), 0o644);
    node.write(script, emitted(script), 0o644);
    node.link("/opt/cni/bin", "/usr/lib/cni");
    node.boot();

    let once = node.sh(&format!("nft add table ip foreign && nft -f {script} && nft list ruleset"));
    assert_eq!(node.sh(&format!("nft -f {script} && nft list ruleset")), once);
    assert!(once.contains("table ip foreign") && once.matches(" masquerade\n").count() == 1, "{once}");

    let pod = Place::pod(&node, "pod");
    assert_eq!(pod.addresses, [IpAddr::from([10, 42, 3, 2])]);
    assert!(pod.sh("ip link show eth0").contains("mtu 1160 "));
    // The test's side is also a pod of another node.
    lab.ip("address add 10.42.9.2/32 dev lab\nroute add 10.42.3.0/24 via 192.0.2.10");
    let port = listen_outside();
    assert_eq!(pod.source_seen_by(HOST.into(), port), node.address());
    assert_eq!(pod.source_seen_by([10, 42, 9, 2].into(), port), pod.addresses[0]);
}
