//! The same interfaces, in each system's form, given to that system's own programs.

use swc_lab::{Carrier, HOST, Image, Lab, Node, Project, Server, sha256};

use crate::bundled;

const TOOL: &str = "#!/bin/sh\n";

pub fn lab() -> Option<Lab> {
    Lab::with_image(Image::with_packages(&["netplan.io", "network-manager"])?)
}

/// A node with every kind of interface. Only `lan` exists, as the lab's `eth0`.
fn compile(os: &str) -> Project {
    bundled(&format!(
        "waive: {{gateway-outside-subnet: the provider routes a single address}}
nodes:
  a:
    os: {os}
    downloads: {{/opt/tool: {{url: 'http://{HOST}:8080/tool', sha256: {}}}}}
    interfaces:
      lan:
        mac: 02:00:00:00:00:0A
        addresses: [192.0.2.10/32, 198.51.100.10/24, 2001:db8::10/64]
        gateways: [192.0.2.1, 2001:db8::1]
        dns: [192.0.2.1, 2001:db8::1]
        mtu: 1400
      eth1: {{}}
      eth2: {{dhcp: false}}
      eth3: {{dhcp: true, addresses: [203.0.113.10/24]}}",
        sha256(TOOL)
    ))
}

#[track_caller]
pub fn assert_holds(text: &str, lines: &[&str]) {
    for line in lines {
        assert!(text.contains(line), "{line:?} is not in:\n{text}");
    }
}

/// Boots with `eth0` down, so that the download works only if the bundle's own settings came first.
fn boot_by_ignition(lab: &Lab, os: &str, executor: &str, unused_manager: &str) -> Node {
    let (project, server) = (compile(os), Server::http((HOST, 8080)));
    server.file("/tool", TOOL);
    let mut node = lab.node("a");
    node.leave_unaddressed();
    node.install(swc_lab::executor!(), executor);
    node.link(&format!("/etc/systemd/system/{unused_manager}.service"), "/dev/null");
    // It would wait for the three cards that the node lacks.
    node.link("/etc/systemd/system/NetworkManager-wait-online.service", "/dev/null");
    node.write(
        "/etc/systemd/system/multi-user.target.d/network.conf",
        "[Unit]\nWants=systemd-networkd.service\n",
        0o644,
    );
    node.provision(Carrier::Ignition, project.path("out/nodes/a"));
    node.boot();
    node.wait_for("test -e /opt/tool && ip -6 route | grep -q default");
    let expected = [
        "mtu 1400",
        "inet 192.0.2.10/32",
        "inet 198.51.100.10/24",
        "inet6 2001:db8::10/64",
        "default via 192.0.2.1 dev eth0",
        "default via 2001:db8::1 dev eth0",
    ];
    assert_holds(&node.sh("ip address show eth0; ip route; ip -6 route"), &expected);
    node
}

#[test]
fn systemd_networkd_brings_up_flatcars_files() {
    let Some(lab) = lab() else { return };
    let node = boot_by_ignition(&lab, "flatcar", "/opt/bin/swc-boot", "NetworkManager");
    assert_holds(&node.sh("cat /run/systemd/netif/links/*"), &["DNS=192.0.2.1 2001:db8::1"]);
    assert_eq!(node.journal("-o cat -u systemd-networkd | grep '/etc/systemd/network/[^ ]*:' || true"), "");
}

#[test]
fn network_manager_brings_up_fedora_coreoss_files() {
    let Some(lab) = lab() else { return };
    let node = boot_by_ignition(&lab, "fedora-coreos", "/usr/local/bin/swc-boot", "systemd-networkd");
    assert_holds(&node.sh("nmcli -e no -g IP4.DNS,IP6.DNS device show eth0"), &["192.0.2.1", "2001:db8::1"]);
    for (name, methods) in
        [("lan", "manual manual"), ("eth1", "auto auto"), ("eth2", "disabled link-local"), ("eth3", "auto auto")]
    {
        let file = format!("/etc/NetworkManager/system-connections/swc-{name}.nmconnection");
        node.sh(&format!("nmcli --offline connection modify <{file}"));
        assert_eq!(node.sh(&format!("nmcli -g ipv4.method,ipv6.method connection show swc-{name} | xargs")), methods);
    }
}

/// A node that holds the project's `network-config`, which cloud-init's schema has accepted.
pub fn with_network_config(lab: &Lab, project: &Project) -> Node {
    let node = lab.node("a");
    node.write("/root/network-config", project.read("out/nodes/a/network-config"), 0o600);
    node.offline("cloud-init schema --schema-type network-config -c /root/network-config")
        .exits(0)
        .says("Valid schema");
    node
}

#[test]
fn cloud_init_and_netplan_take_the_network_config() {
    let Some(lab) = lab() else { return };
    let node = with_network_config(&lab, &compile("debian"));
    let convert = |kind: &str, distribution: &str| {
        format!("cloud-init devel net-convert -p /root/network-config -k yaml -d / -D {distribution} -O {kind} >&2")
    };

    let netplan = format!(
        "{} && netplan generate --root-dir / && cat /run/systemd/network/*.network",
        convert("netplan", "debian")
    );
    let lan = ["MACAddress=02:00:00:00:00:0a", "MTUBytes=1400", "Address=192.0.2.10/32", "Address=2001:db8::10/64"];
    let routes = ["Gateway=192.0.2.1\nGatewayOnLink=true", "Gateway=2001:db8::1", "DNS=192.0.2.1"];
    assert_holds(&node.offline(&netplan).ok(), &[&lan[..], &routes, &["Name=eth1\n\n[Network]\nDHCP=ipv4"]].concat());

    // RHEL has no netplan, so there cloud-init reads the settings itself.
    let keyfiles = format!("{} && cat /etc/NetworkManager/system-connections/*", convert("network-manager", "rhel"));
    let expected =
        ["mac-address=02:00:00:00:00:0A", "mtu=1400", "=192.0.2.10/32", "=2001:db8::10/64", "0.0.0.0/0,192.0.2.1"];
    assert_holds(&node.offline(&keyfiles).ok(), &expected);
}
