//! Each kind of network mistake, and its near misses.

use swc_lab::{HEAD, assert_none};

use crate::{KUBEADM, findings};

/// `network` (line 4), what the worker (line 7) says, and what is found.
const CLUSTERS: &[(&str, &str, &[&str])] = &[
    ("", "addresses: 192.0.2.11", &[]),
    ("", "addresses: 192.0.2.10", &["7 address-twice"]),
    ("mesh: none", "addresses: '2001:DB8:0::10'", &["7 address-twice"]),
    ("", "addresses: [192.0.2.11, 192.0.2.12]", &["7 address-unusable"]),
    ("", "addresses: 224.0.0.1", &["7 address-unusable"]),
    ("mesh: none, nodeLocalDns: 127.0.0.53", "", &["4 address-unusable"]),
    ("mesh: none, pods: ['fd00::1/56', 10.42.0.0/16], services: [ula, 10.43.0.0/16]", "", &["4 value-invalid"]),
    ("mesh: none, pods: [10.42.0.0/16, 10.44.0.0/16]", "", &["4 range-families"]),
    ("mesh: none, pods: [10.42.0.0/16, 'fd00::/56'], services: [ula, 10.43.0.0/16]", "", &["4 range-families"]),
    ("mesh: none, pods: [10.42.0.0/16, 'fd00::/56'], services: 10.43.0.0/16", "", &["4 range-families"]),
    ("mesh: none, pods: [10.42.0.0/16, 'fd00::/56']", "", &[]),
    ("mesh: none, pods: 'fd00::/56', services: 'fd00::/108'", "", &["4 range-overlap"]),
    ("mesh: none, pods: 10.100.0.0/16", "", &["4 range-overlap"]),
    ("mesh: none, nodeRanges: 10.244.8.0/24", "", &["4 range-overlap"]),
    ("mesh: none, pods: 169.254.0.0/16", "", &["4 range-reserved"]),
    ("mesh: none, services: 10.96.0.0/11", "", &["4 range-too-large"]),
    ("mesh: none, pods: 'fd00::/56', services: 'fd01::/64'", "", &["4 range-too-large"]),
    ("mesh: none, services: 10.96.0.0/29", "", &["4 range-too-small"]),
    ("mesh: none, services: 10.96.0.0/28", "", &[]),
    ("mesh: none, pods: 10.42.0.0/25", "", &["4 range-too-small"]),
    ("mesh: none, pods: 10.42.0.0/25, nodePrefix: {ipv4: 26}", "", &[]),
    ("mesh: none, nodePrefix: {ipv4: 31}", "", &["4 range-too-small"]),
    ("mesh: none, nodePrefix: {ipv4: 200}", "", &["4 range-too-small"]),
    ("mesh: none, pods: 'fd00::/64', nodePrefix: {ipv6: 64}", "", &["4 range-too-small"]),
    ("", "addresses: 10.96.0.7", &["7 range-holds-node"]),
    ("mesh: none, pods: '2001:db8::/56'", "", &["6 range-holds-node"]),
    ("mesh: none, nodeLocalDns: 10.244.0.10", "", &["4 range-holds-node"]),
    ("mesh: none", "podRanges: 'fd00::/64'", &["7 pod-range-outside"]),
    ("mesh: none", "podRanges: 10.244.0.0/15", &["7 pod-range-outside"]),
    ("mesh: none", "podRanges: [10.244.1.0/24, 10.244.2.0/24]", &["7 pod-range-outside"]),
    ("mesh: none", "podRanges: 10.244.1.0/31", &["7 range-too-small"]),
    ("", "addresses: auto", &["7 mesh-no-address"]),
    ("pods: [10.42.0.0/16, 'fd00::/56']", "addresses: 192.0.2.11", &["7 mesh-no-address"]),
    ("pods: [10.42.0.0/16, 'fd00::/56'], mesh: wireguard", "addresses: 192.0.2.11", &[]),
    ("", "interfaces: {eth0: {addresses: 198.51.100.2/24}}", &["7 mesh-off-link"]),
    ("", "interfaces: {eth0: {addresses: 192.0.2.11/24}}", &[]),
    ("mesh: wireguard, podMtu: 1440", "addresses: 192.0.2.11", &[]),
    ("mesh: wireguard, podMtu: 1440", "addresses: '2001:db8::11'", &["4 mtu-too-large"]),
    ("mesh: none, podMtu: 9000", "", &["4 mtu-too-large"]),
    ("mesh: none, podMtu: 150", "", &["4 mtu-too-small"]),
    ("mesh: wireguard, linkMtu: 1300, pods: 'fd00::/56'", "addresses: 192.0.2.11", &["4 mtu-below-ipv6"]),
    ("mesh: meshd", "", &["4 key-missing"]),
    ("cni: custom", "", &["4 key-missing"]),
    ("cni: custom, cniPlugins: [{mtu: 1400}]", "", &["4 key-missing"]),
    (
        "cni: custom, cniPlugins: [{type: ptp, ipam: {type: host-local, subnet: 10.244.0.0/16}}]",
        "",
        &["4 cni-range-shared"],
    ),
    ("cni: custom, cniPlugins: [{type: ptp, ipam: {type: host-local, subnet: '${{ node.podRanges[0] }}'}}]", "", &[]),
    ("cni: distribution", "", &["4 network-conflict"]),
    ("cni: external, mesh: wireguard", "", &["4 network-conflict"]),
    ("mesh: none, cniPlugins: [{type: ptp}]", "", &["4 network-conflict"]),
    ("cni: external, podMtu: 1400", "", &["4 network-unused"]),
    ("mesh: none", "files: {/etc/cni/net.d/05-mine.conf: {content: '{}'}}", &["7 cni-shadowed"]),
    ("mesh: none", "files: {/etc/cni/net.d/99-mine.conf: {content: '{}'}}", &[]),
    ("mesh: none", "firewall: {inbound: drop}", &["7 firewall-cluster-open"]),
    ("mesh: none, nodeRanges: 192.0.2.0/24", "firewall: {inbound: drop}", &[]),
    (
        "mesh: none, nodeRanges: 192.0.2.0/24, pods: 'fd00::/56'",
        "firewall: {inbound: drop}",
        &["7 firewall-cluster-open"],
    ),
    ("mesh: none", "firewall: {tables: {ip nat: ''}}", &["7 nft-table-taken"]),
];

/// `network` (line 4) of a k3s cluster with a server (line 6) and a pool (line 8), what the server says, and what is found.
const ELASTIC: &[(&str, &str, &[&str])] = &[
    ("", "", &[]),
    ("mesh: wireguard", "", &["8 mesh-elastic"]),
    ("", "podRanges: 10.42.0.0/24", &["6 pod-range-unused"]),
    ("pods: 10.42.0.0/24", "", &["4 range-too-small"]),
    ("pods: [10.42.0.0/16, 'fd00::/32']", "", &["4 range-too-large"]),
    ("masquerade: false", "", &["4 network-conflict"]),
    ("mesh: none", "platform: gcp", &["6 mtu-platform"]),
    ("mesh: none, linkMtu: 1460", "platform: gcp", &[]),
];

/// What a plain host (line 5) says, and what is found.
const HOSTS: &[(&str, &[&str])] = &[
    ("addresses: 192.0.2.10", &["5 address-twice"]),
    ("addresses: [192.0.2.11, 192.0.2.12]", &[]),
    ("firewall: {allow: {a: {ports: 0}}}", &["5 value-invalid"]),
    ("firewall: {allow: {a: {ports: [90-80]}}}", &["5 value-invalid"]),
    ("firewall: {allow: {a: {ports: [53/udp]}}}", &["5 value-invalid"]),
    ("firewall: {allow: {a: {from: [10.0.0.1/8]}}}", &["5 value-invalid"]),
    ("firewall: {inbound: drop, allow: {a: {ports: [1-65535]}}}", &[]),
    ("firewall: {allow: {a: {}}}", &["5 firewall-empty"]),
    ("firewall: {allow: {a: {ports: 22, from: []}}}", &["5 firewall-empty"]),
    ("firewall: {podAccess: {}}", &["5 firewall-empty"]),
    ("firewall: {tables: {mine: ''}}", &["5 value-invalid"]),
    ("firewall: {tables: {inet fwd: ''}}", &["5 value-invalid"]),
    ("firewall: {tables: {inet swc-firewall: ''}}", &["5 nft-table-taken"]),
    ("firewall: {tables: {ip nat: ''}}", &[]),
    ("firewall: {inbound: drop}, users: {ann: {sshKeys: KEY}}", &["5 firewall-blocks-ssh"]),
    ("firewall: {inbound: drop, allow: {lan: {from: 10.0.0.0/8}}}, users: {ann: {sshKeys: KEY}}", &[]),
];

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

fn assert_all<'a>(cases: impl Iterator<Item = (String, &'a [&'a str])>) {
    let differ = |(manifest, expected): (String, &[&str])| {
        let found = findings(&manifest);
        (found != expected).then(|| format!("{manifest}expected {expected:?}, found {found:?}\n"))
    };
    assert_none(cases.filter_map(differ));
}

#[test]
fn clusters_of_listed_nodes() {
    assert_all(CLUSTERS.iter().map(|&(network, worker, expected)| {
        let first = "cp: {role: control-plane, addresses: [192.0.2.10, '2001:db8::10']}";
        (format!("{KUBEADM}network: {{{network}}}\nnodes:\n  {first}\n  worker: {{{worker}}}\n"), expected)
    }));
}

#[test]
fn clusters_that_hand_out_ranges() {
    let k3s = KUBEADM.replace("kubeadm, version: 1.34.3", "k3s, version: v1.34.3+k3s1");
    assert_all(ELASTIC.iter().map(|&(network, server, expected)| {
        let nodes = format!("nodes:\n  cp: {{role: control-plane, addresses: [192.0.2.10, '2001:db8::10'], {server}}}");
        let rest = "pools:\n  burst: {elastic: true}\ndelivery: {executor: image}";
        (format!("{k3s}network: {{{network}}}\n{nodes}\n{rest}\n"), expected)
    }));
}

#[test]
fn plain_hosts() {
    assert_all(HOSTS.iter().map(|&(host, expected)| {
        let host = host.replace("KEY", KEY);
        (format!("{HEAD}nodes:\n  a: {{addresses: 192.0.2.10}}\n  b: {{{host}}}\n"), expected)
    }));
}
