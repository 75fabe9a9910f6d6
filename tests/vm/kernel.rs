use std::process::Command;

use swc_lab::{Carrier, Image, Run, stand_in, vm};

use crate::{LAN, blank_disk, compile, expect, image, machine};

#[test]
#[ignore = "cargo xtask vm"]
fn modules_sysctls_swap_the_dns_link_and_wireguard_hold_over_a_reboot() {
    let (Some(lab), Some(debian)) = (vm::lab(), Image::debian()) else { return };
    let project = compile(&format!(
        "prefix: socialweb
kubernetes: {{distribution: k3s, version: v1.34.3+k3s1, install: image}}
network: {{pods: [10.42.0.0/16], cni: bridge, mesh: wireguard, nodeLocalDns: 169.254.20.10}}
nodes:
  a:
    role: control-plane
    podRanges: [10.42.0.0/24]
    interfaces: {{{LAN}}}
    kernelModules: [ip_vs]
    sysctls: {{vm.max_map_count: 123456, net.ipv4.vs.conntrack: 1}}
  b:
    addresses: [192.0.2.11]
    podRanges: [10.42.1.0/24]
    # A container has no dummy links.
    units: {{socialweb-node-dns-link.service: {{masked: true}}}}"
    ));
    // The other end of the tunnel is a container, where WireGuard runs in user space.
    let (image, mut peer) = (image(&lab), lab.node_from(debian, "b", 11));
    for node in [&image, &peer] {
        node.install(stand_in("stand-ins"), "/usr/local/bin/k3s");
    }
    peer.install_executor(swc_lab::executor!());
    peer.provision(Carrier::Tar, project.path("out/nodes/b"));
    peer.boot();
    peer.wait_for("ip link show swwg0");

    let swap = blank_disk(&lab, "swap");
    Command::new("mkswap").arg(&swap).run().ok();
    image.write("/etc/fstab", image.read("/etc/fstab") + "/dev/vdb none swap sw 0 0\n", 0o644);
    let mut machine = machine(&lab, &image, &project);
    machine.attach("swap", &swap);
    for boot in 1..=2 {
        println!("\n  boot {boot}");
        machine.boot();
        machine
            .wait_for("systemctl is-active socialweb-pod-wireguard socialweb-node-dns-link | grep -cx active | grep 2");
        // The stand-in for k3s has no API, so only the main task can finish.
        machine.wait_for("test -e /var/lib/swc/done");
        let swapped = if boot == 1 { "1" } else { "0" };
        expect(&machine, "dmesg | grep -c 'Adding .* swap on' || true", swapped);
        expect(&machine, "swapon --noheadings", "");
        expect(
            &machine,
            "lsmod | grep -Eo '^(br_netfilter|ip_vs|overlay)\\b' | sort | xargs",
            "br_netfilter ip_vs overlay",
        );
        let sysctls = "vm.max_map_count net.ipv4.vs.conntrack net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables";
        expect(&machine, &format!("sysctl -n {sysctls} | xargs"), "123456 1 1 1");
        let link = |name| {
            format!("ip -j -d -4 address show {name} | jq -r '.[] | .linkinfo.info_kind, .addr_info[].local' | xargs")
        };
        expect(&machine, &link("swdns0"), "dummy 169.254.20.10");
        expect(&machine, &link("swwg0"), "wireguard 10.42.0.1");
        machine.wait_for("ping -c1 -W5 10.42.1.1");
        expect(&machine, "wg show swwg0 latest-handshakes | awk '$2 > 0' | wc -l", "1");
        peer.wait_for("ping -c1 -W5 10.42.0.1");
        machine.assert_no_faults();
        machine.power_off();
    }
}
