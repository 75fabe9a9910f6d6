//! Pods of two booted nodes reach each other, behind `inbound: drop`.

use swc_lab::{HOST, HOST_V6, Lab, Node, Project, project};

use crate::nodes::{CARRIER, Place, WORKERS, assert_dropped_from_outside, listen_outside, ready, start, update};

const SECOND: &str = "  b: {addresses: [192.0.2.11, \"2001:db8::11\"]}\n";
const THIRD: &str = "  c: {addresses: [192.0.2.12, \"2001:db8::12\"]}\n";

fn two_nodes(network: &str) -> Project {
    let project = project!(format!(
        r#"{WORKERS}  firewall: {{inbound: drop}}
network:
  pods: [10.244.0.0/16, "fd00:244::/56"]
  nodeRanges: [192.0.2.8/29, "2001:db8::10/124"]
  {network}
nodes:
  a: {{addresses: [192.0.2.10, "2001:db8::10"]}}
{SECOND}"#
    ));
    project.compile(CARRIER);
    project
}

/// Pods keep their addresses among themselves, in both families, and nodes and pods reach each other.
fn assert_connected(a: &Node, b: &Node, name: &str, mtu: usize) {
    let (near, far) = (Place::pod(a, name), Place::pod(b, name));
    assert_eq!(near.addresses.len(), 2);
    for (own, other) in near.addresses.iter().zip(&far.addresses) {
        assert_eq!(near.source_seen_by(*other, 80), *own);
        assert_eq!(far.source_seen_by(*own, 80), *other);
        Place::host(a).source_seen_by(*other, 80);
        let headers = if other.is_ipv4() { 28 } else { 48 };
        near.sh(&format!("ping -c1 -W60 -M do -s {} {other}", mtu - headers));
    }
    assert!(near.sh("ip link show eth0").contains(&format!("mtu {mtu} ")));
    assert_eq!(near.source_seen_by(HOST.into(), listen_outside()), a.address());
    assert_eq!(near.source_seen_by(HOST_V6.into(), listen_outside()), a.address_v6());
}

#[test]
fn routes_carry_pod_traffic_and_follow_updates_and_reboots() {
    let Some(lab) = Lab::new() else { return };
    let project = two_nodes("mesh: routes");
    let (mut a, b) = (start(&lab, &project, "a"), start(&lab, &project, "b"));
    [&a, &b].into_iter().for_each(ready);
    assert_connected(&a, &b, "first", 1500);
    assert_eq!(a.sh("cat /proc/sys/net/ipv6/conf/{eth0,cni0}/accept_ra"), "2\n0");
    a.sh("udevadm verify /etc/udev/rules.d/70-swc-accept-ra.rules");

    // The kubelet's port is for nodes alone, and no other port is for anyone.
    [10250, 9999].into_iter().for_each(|port| Place::host(&b).listen(port));
    for address in Place::host(&b).addresses {
        Place::host(&a).source_seen_by(address, 10250);
        Place::host(&a).assert_dropped(address, 9999);
        assert_dropped_from_outside(address, 10250);
    }

    project.replace("cluster.yaml", SECOND, THIRD);
    project.compile(CARRIER);
    update(&a, &project);
    let routes = a.sh("ip route show table all | grep -o '^.* via .* dev eth0' | grep -v default");
    assert_eq!(routes, "10.244.2.0/24 via 192.0.2.12 dev eth0\nfd00:244:0:2::/64 via 2001:db8::12 dev eth0");

    let c = start(&lab, &project, "c");
    a.reboot();
    [&a, &c].into_iter().for_each(ready);
    assert_connected(&a, &c, "second", 1500);
}

#[test]
fn wireguard_carries_pod_traffic_and_follows_updates_and_reboots() {
    let Some(lab) = Lab::new() else { return };
    let project = two_nodes("mesh: wireguard\n  linkMtu: 1450");
    let (mut a, b) = (start(&lab, &project, "a"), start(&lab, &project, "b"));
    [&a, &b].into_iter().for_each(ready);
    assert_eq!(a.sh("wg show swwg0 allowed-ips | cut -f2"), "10.244.1.0/24 fd00:244:0:1::/64");
    assert_eq!(a.sh("stat -c %a /etc/wireguard/swwg0.conf"), "600");

    // The link now drops pod addresses in the clear, and packets beyond its MTU.
    a.sh("ip link set eth0 mtu 1450 && nft -f - <<<'table inet wire { chain out { type filter hook postrouting priority 200
          oifname eth0 ip daddr 10.244.0.0/16 drop; oifname eth0 ip6 daddr fd00:244::/56 drop; }; }'");
    assert_connected(&a, &b, "first", 1390);
    assert_eq!(a.sh("nstat -asz IpFragCreates | awk '/Frag/ {print $2}'"), "0");

    project.replace("cluster.yaml", SECOND, &format!("{SECOND}{THIRD}"));
    project.compile(CARRIER);
    let c = start(&lab, &project, "c");
    update(&a, &project);
    ready(&c);
    assert_connected(&a, &c, "second", 1390);

    a.reboot();
    ready(&a);
    assert_connected(&a, &b, "third", 1390);
}

#[test]
fn without_masquerade_a_pod_reaches_another_node_over_wireguard() {
    let Some(lab) = Lab::new() else { return };
    let project = two_nodes("mesh: wireguard\n  masquerade: false");
    let (a, b) = (start(&lab, &project, "a"), start(&lab, &project, "b"));
    [&a, &b].into_iter().for_each(ready);
    let pod = Place::pod(&a, "pod");
    Place::host(&b).listen(10250);
    for (own, node) in pod.addresses.iter().zip(Place::host(&b).addresses) {
        assert_eq!(pod.source_seen_by(node, 10250), *own);
    }
}
