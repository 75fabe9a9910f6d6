//! Packets through the firewall of a booted node.

use std::net::UdpSocket;

use swc_lab::{HOST, HOST_V6, Lab, PATIENCE, project};

use crate::nodes::{
    CARRIER, Place, WORKERS, assert_dropped_from_outside, assert_open_from_outside, listen_outside, ready, start,
    update,
};

const HOST_MANIFEST: &str = r#"apiVersion: swc/v1
name: fleet
nodes:
  a:
    firewall:
      inbound: drop
      allow:
        web: {ports: [80, 8000-8100, 8080]}
        office: {ports: [81], from: [192.0.2.1, 192.0.2.0/30]}
        elsewhere: {ports: [82], from: [198.51.100.0/24, "2001:db8:1::/48"]}
        other-link: {ports: [83], interfaces: [eth1]}
        names: {ports: [84], protocols: [udp, sctp]}
      tables:
        inet site: |
          chain input {
            type filter hook input priority -1;
            tcp dport 8001 drop comment "100% {closed}"
          }
"#;

#[test]
fn a_plain_host_answers_only_what_is_allowed() {
    let Some(lab) = Lab::new() else { return };
    let project = project!(HOST_MANIFEST);
    project.bundle(CARRIER);
    let mut node = start(&lab, &project, "a");
    ready(&node);
    let (v4, v6) = (node.address(), node.address_v6());
    let host = Place::host(&node);
    [80, 81, 82, 83, 84, 85, 8001, 8100].into_iter().for_each(|port| host.listen(port));
    [80, 81, 8100].into_iter().for_each(|port| assert_open_from_outside(v4, port));
    [82, 83, 84, 85, 8001].into_iter().for_each(|port| assert_dropped_from_outside(v4, port));
    assert_open_from_outside(v6, 80);
    assert_dropped_from_outside(v6, 81);
    host.source_seen_by(v4.into(), 85);
    host.source_seen_by(HOST_V6.into(), listen_outside());

    // A closed UDP port refuses what the firewall lets through: the allowed one, and a DHCP server's answer.
    for (from, to) in [(0, 84), (67, 68)] {
        let socket = UdpSocket::bind((HOST, from)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.connect((v4, to)).and_then(|()| socket.send(b"x")).unwrap();
        assert_eq!(socket.recv(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::ConnectionRefused);
    }

    // Debian's nftables.service flushes the ruleset at each of these.
    let rules = node.sh("nft list ruleset");
    for command in ["start", "restart", "reload", "stop"] {
        node.sh(&format!("systemctl {command} nftables"));
        node.settle();
        assert!(node.sh("nft list ruleset").contains(&rules), "after {command}");
    }

    node.sh("nft add table ip foreign");
    project.write("cluster.yaml", HOST_MANIFEST.split("      tables:").next().unwrap().replace("[80, ", "[85, "));
    project.bundle(CARRIER);
    update(&node, &project);
    [85, 8001].into_iter().for_each(|port| assert_open_from_outside(v4, port));
    assert_dropped_from_outside(v4, 80);
    assert!(node.sh("nft list tables").contains("table ip foreign"));

    node.sh("systemctl enable nftables");
    node.reboot();
    ready(&node);
    [80, 85].into_iter().for_each(|port| Place::host(&node).listen(port));
    assert_open_from_outside(v4, 85);
    assert_dropped_from_outside(v4, 80);

    project.write("cluster.yaml", "apiVersion: swc/v1\nname: fleet\nnodes: {a: {}}\n");
    project.bundle(CARRIER);
    update(&node, &project);
    assert_open_from_outside(v4, 80);
}

#[test]
fn pod_access_lets_connections_out_and_not_in() {
    let Some(lab) = Lab::new() else { return };
    let project = project!(format!(
        r#"{WORKERS}  firewall:
    podMetadata: drop
    podAccess:
      open: ["2001:db8:42::3"]
      outboundOnly: ["${{{{ node.podRanges[1] }}}}"]
network: {{pods: [10.244.0.0/16, "2001:db8:42::/56"], mesh: routes, masquerade: false}}
nodes:
  a: {{addresses: [192.0.2.10, "2001:db8::10"]}}
"#
    ));
    project.bundle(CARRIER);
    let node = start(&lab, &project, "a");
    ready(&node);
    lab.ip("route add 2001:db8:42::/64 via 2001:db8::10\nroute add 10.244.0.0/24 via 192.0.2.10");
    let (guarded, open) = (Place::pod(&node, "guarded"), Place::pod(&node, "open"));
    let [v4, v6] = guarded.addresses[..] else { panic!("{:?}", guarded.addresses) };

    assert_eq!(guarded.source_seen_by(HOST_V6.into(), listen_outside()), v6);
    assert_dropped_from_outside(v6, 80);
    assert_open_from_outside(open.addresses[1], 80);
    assert_open_from_outside(v4, 80);
    assert_eq!(open.source_seen_by(v6, 80), open.addresses[1]);

    // Read, and never tried: on a cloud, these addresses answer.
    let metadata = node.sh("nft list chain inet swc-firewall pod-metadata");
    for rule in ["hook forward", "169.254.169.254 } drop", "ip6 daddr { fd00:ec2::254, fd20:ce::254 } drop"] {
        assert!(metadata.contains(rule), "{metadata}");
    }
}

#[test]
fn the_dns_address_comes_up_and_answers_pods() {
    let Some(lab) = Lab::new() else { return };
    let project = project!(format!(
        "{WORKERS}  firewall: {{inbound: drop}}\n  run: {{link: {{command: [ip, link, add, swdns0, type, bridge]}}}}\n\
         network: {{cni: bridge, nodeLocalDns: 169.254.20.10, nodeRanges: [192.0.2.0/24]}}\n\
         nodes: {{a: {{addresses: [192.0.2.10]}}}}\n"
    ));
    // The test's kernel may have no dummy links, so the unit finds a link of that name.
    project.bundle(CARRIER);
    let node = start(&lab, &project, "a");
    ready(&node);
    node.sh("systemctl restart swc-node-dns-link");
    assert_eq!(node.sh("ip -4 -br address show swdns0 up | awk '{print $3}'"), "169.254.20.10/32");
    Place::host(&node).listen(53);
    let pod = Place::pod(&node, "pod");
    assert_eq!(pod.source_seen_by([169, 254, 20, 10].into(), 53), pod.addresses[0]);
    assert_dropped_from_outside(node.address(), 53);
}

#[test]
fn the_api_answers_only_its_clients_and_the_cluster() {
    let Some(lab) = Lab::new() else { return };
    let manifest = r#"apiVersion: swc/v1
name: demo
kubernetes: {distribution: k0s, version: v1.34.3+k0s.0, install: image}
defaults:
  units: {k0scontroller.service: {masked: true}, k0sworker.service: {masked: true}}
  firewall: {api: {from: ["2001:db8::1"]}}
nodes:
  a: {role: control-plane, addresses: [192.0.2.10]}
  b: {addresses: [192.0.2.11]}
"#;
    let project = project!(manifest);
    project.compile(CARRIER);
    let (server, worker) = (start(&lab, &project, "a"), start(&lab, &project, "b"));
    [&server, &worker].into_iter().for_each(ready);
    [80, 6443, 9443].into_iter().for_each(|port| Place::host(&server).listen(port));
    [6443, 9443].into_iter().for_each(|port| assert_dropped_from_outside(server.address(), port));
    assert_open_from_outside(server.address_v6(), 6443);
    assert_open_from_outside(server.address(), 80);
    for node in [&server, &worker] {
        assert_eq!(Place::host(node).source_seen_by(server.address().into(), 6443), node.address());
    }
}
