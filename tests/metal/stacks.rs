//! Bonds, VLANs, bridges and routes, read by each system's programs. A container's kernel may have only bridges.

use swc_lab::{Carrier, Lab, Node, Project};

use crate::bundled;
use crate::readers::{assert_holds, lab, with_network_config};

fn compile(os: &str) -> Project {
    bundled(&format!(
        "nodes:
  a:
    os: {os}
    interfaces:
      second: {{mac: 02:00:00:00:01:02}}
      uplink: {{bond: {{mode: 802.3ad, members: [eno1, second]}}, mtu: 9000}}
      tagged: {{vlan: {{id: 30, link: uplink}}, addresses: [198.51.100.10/24], mtu: 1500}}
      lan:
        bridge: {{members: [eth0]}}
        addresses: [192.0.2.10/24]
        gateways: [192.0.2.1]
        dns: [192.0.2.1]
        search: [site.example.org]
        routes: {{203.0.113.0/24: 192.0.2.2}}"
    ))
}

fn boot(lab: &Lab, os: &str, executor: &str, unused: &[&str]) -> Node {
    let mut node = lab.node("a");
    node.leave_unaddressed();
    node.install(swc_lab::executor!(), executor);
    for unit in unused {
        node.link(&format!("/etc/systemd/system/{unit}.service"), "/dev/null");
    }
    let wanted = "[Unit]\nWants=systemd-networkd.service\n";
    node.write("/etc/systemd/system/multi-user.target.d/network.conf", wanted, 0o644);
    node.provision(Carrier::Ignition, compile(os).path("out/nodes/a"));
    node.boot();
    node.wait_for("ping -c1 -W1 192.0.2.1");
    let state = node.sh("ip link show eth0; ip route");
    assert_holds(&state, &["master lan", "default via 192.0.2.1 dev lan", "203.0.113.0/24 via 192.0.2.2 dev lan"]);
    node
}

#[test]
fn systemd_networkd_reads_them() {
    let Some(lab) = lab() else { return };
    let node = boot(&lab, "flatcar", "/opt/bin/swc-boot", &["NetworkManager", "NetworkManager-wait-online"]);
    assert_holds(&node.sh("cat /run/systemd/netif/links/*"), &["DOMAINS=site.example.org"]);
    assert_eq!(node.journal("-o cat -u systemd-networkd | grep '/etc/systemd/network/[^ ]*:' || true"), "");
}

#[test]
fn network_manager_reads_them() {
    let Some(lab) = lab() else { return };
    let node =
        boot(&lab, "fedora-coreos", "/usr/local/bin/swc-boot", &["systemd-networkd", "NetworkManager-wait-online"]);
    for (name, fields, expected) in [
        ("uplink", "bond.options,802-3-ethernet.mtu,ipv4.method", "9000 mode=802.3ad,miimon=100 disabled"),
        ("second", "connection.master,connection.slave-type,802-3-ethernet.mtu", "uplink bond 9000"),
        ("tagged", "vlan.parent,vlan.id,ipv4.addresses", "uplink 30 198.51.100.10/24"),
        ("lan", "bridge.stp,ipv4.dns-search", "no site.example.org"),
    ] {
        let shown = node.sh(&format!("nmcli -e no -g {fields} connection show swc-{name}"));
        assert!(expected.split(' ').all(|value| shown.lines().any(|line| line == value)), "{name}: {shown}");
    }
}

#[test]
fn cloud_init_and_netplan_read_them() {
    let Some(lab) = lab() else { return };
    let node = with_network_config(&lab, &compile("debian"));
    let convert = "cloud-init devel net-convert -p /root/network-config -k yaml -d /";
    let netplan =
        format!("{convert} -D debian -O netplan >&2 && netplan generate --root-dir / && cat /run/systemd/network/*");
    let lines =
        ["Mode=802.3ad", "MIIMonitorSec=100ms", "Bond=uplink", "VLAN=tagged", "Id=30", "Bridge=lan", "STP=false"];
    let more = ["Destination=203.0.113.0/24\nGateway=192.0.2.2", "Domains=site.example.org"];
    assert_holds(&node.offline(&netplan).ok(), &[&lines[..], &more].concat());

    let keyfiles = format!("{convert} -D rhel -O network-manager >&2 && cat /etc/NetworkManager/system-connections/*");
    let lines =
        ["mode=802.3ad", "miimon=100", "slave-type=bond", "id=30", "slave-type=bridge", "203.0.113.0/24,192.0.2.2"];
    assert_holds(&node.offline(&keyfiles).ok(), &[&lines[..], &["dns-search=site.example.org"]].concat());
}
