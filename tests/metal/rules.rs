use swc_lab::Diagnostic;

use crate::project;

const K3S: &str = "kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
network: {pods: [10.42.0.0/16], services: [10.43.0.0/16]}";

/// Each diagnostic's code, with the manifest's text from its place to the end of that line.
fn diagnostics(body: &str) -> Vec<(String, String)> {
    let project = project(body);
    let manifest = project.read("cluster.yaml");
    let rest_of_line = |each: &Diagnostic| manifest.lines().nth(each.line - 1).unwrap()[each.column - 1..].to_owned();
    project.diagnostics().iter().map(|each| (each.code.clone(), rest_of_line(each))).collect()
}

#[track_caller]
fn assert_only(body: &str, code: &str, at: &str) {
    let found = diagnostics(body);
    assert!(matches!(&found[..], [(only, place)] if only == code && place.starts_with(at)), "{body}\n{found:#?}");
}

fn node(settings: &str) -> String {
    format!("nodes: {{a: {{{settings}}}}}")
}

#[test]
fn a_mistake_in_one_interface_is_shown_at_its_value() {
    for (interface, code, at) in [
        ("addresses: [192.0.2.10/24], gateways: [192.0.3.1]", "gateway-outside-subnet", "192.0.3.1"),
        ("addresses: [192.0.2.10/24], gateways: [192.0.2.255]", "gateway-outside-subnet", "192.0.2.255"),
        ("addresses: [2001:db8::10/64], gateways: [2001:db8:1::1]", "gateway-outside-subnet", "2001:db8:1::1"),
        ("addresses: [192.0.2.10/24], gateways: [192.0.2.10]", "gateway-invalid", "192.0.2.10]"),
        ("addresses: [192.0.2.10/24], gateways: [192.0.2.1, 192.0.2.2]", "gateway-invalid", "192.0.2.2"),
        ("addresses: [192.0.2.10/24], gateways: [2001:db8::1]", "gateway-invalid", "2001"),
        ("gateways: [192.0.2.1]", "gateway-invalid", "192.0.2.1"),
        ("addresses: [2001:db8::10/64], dns: [192.0.2.1]", "dns-unreachable", "192.0.2.1"),
        ("addresses: [2001:db8::10/64], mtu: 1200", "interface-mtu", "1200"),
        ("mtu: 15", "interface-mtu", "15"),
        ("addresses: [192.0.2.10/24, 192.0.2.10/25]", "interface-address-twice", "192.0.2.10/25"),
        ("addresses: [192.0.2.10], gateways: [192.0.2.1]", "value-invalid", "192.0.2.10"),
        ("addresses: [192.0.2.0/24]", "value-invalid", "192.0.2.0"),
        ("addresses: [224.0.0.9/24]", "value-invalid", "224"),
        ("mac: 52:54:00:12:34", "value-invalid", "52"),
        ("mac: 52:54:00:12:34:+6", "value-invalid", "52"),
        ("mac: 01:00:5e:00:00:01", "value-invalid", "01"),
    ] {
        assert_only(&node(&format!("interfaces: {{eth0: {{{interface}}}}}")), code, at);
    }
}

#[test]
fn nodes_share_no_address_and_no_mac() {
    let pair = |a: &str, b: &str| {
        format!("nodes:\n  a: {{interfaces: {{eth0: {{{a}}}}}}}\n  b: {{interfaces: {{eth0: {{{b}}}}}}}")
    };
    assert_only(&pair("mac: 52:54:00:ab:cd:ef", "mac: 52-54-00-AB-CD-EF"), "mac-twice", "52-54");
    let same = pair("addresses: [192.0.2.10/24]", "addresses: [192.0.2.10/25]");
    assert_only(&same, "address-twice", "192.0.2.10/25");
    let second = pair("addresses: [192.0.2.10/24, 192.0.2.11/25]", "addresses: [192.0.2.11/24]");
    assert_only(&second, "interface-address-twice", "192.0.2.11/25");
    let shared = "defaults: {interfaces: {eth0: {mac: 52:54:00:ab:cd:ef}}}\nnodes: {a: {}, b: {}, c: {}}";
    assert_only(shared, "mac-twice", "52:54");
    let elastic = "pools: {more: {elastic: true, interfaces: {eth0: {addresses: [192.0.2.10/24]}}}}";
    assert_only(elastic, "interface-elastic", "192.0.2.10");
}

#[test]
fn interfaces_stay_out_of_the_clusters_ranges() {
    for (addresses, at) in [("10.42.7.1/24", "10.42.7.1"), ("10.43.0.9/24", "10.43.0.9"), ("10.41.0.9/14", "10.41.0.9")]
    {
        let settings =
            format!("role: control-plane, interfaces: {{eth0: {{addresses: [192.0.2.10/24, {addresses}]}}}}");
        let found = diagnostics(&format!("{K3S}\n{}", node(&settings)));
        let is_expected =
            |(code, place): &(String, String)| code == "interface-in-cluster-range" && place.starts_with(at);
        assert!(!found.is_empty() && found.iter().all(is_expected), "{found:#?}");
    }
    let settings = "role: control-plane, interfaces: {eth0: {addresses: [10.42.0.10/24]}}";
    assert_eq!(diagnostics(&format!("{K3S}\n{}", node(settings))).len(), 1);
}

#[test]
fn the_cluster_must_know_of_a_small_mtu() {
    let settings = "role: control-plane, interfaces: {eth0: {addresses: [192.0.2.10/24], mtu: 1400}}";
    let with = |network: &str| format!("{}\n{}", K3S.replace("network: {", network), node(settings));
    assert_only(&with("network: {cni: bridge, "), "interface-mtu", "1400");
    assert_eq!(diagnostics(&with("network: {cni: bridge, linkMtu: 1400, ")), []);
}

#[test]
fn a_carrier_that_comes_too_late_is_refused() {
    let interfaces = "interfaces: {eth0: {addresses: [192.0.2.10/24]}}";
    let cloud = format!("delivery: {{executor: image}}\n{}", node(&format!("platform: hetzner, {interfaces}")));
    assert_only(&cloud, "interfaces-too-late", "eth0");
    let remote = "ignition: {storage: {files: [{path: /opt/a, contents: {source: https://example.org/a}}]}}";
    assert_only(&node(&format!("os: flatcar, {interfaces}, {remote}")), "interfaces-too-late", "https");
    assert_only(&node(&format!("addresses: [192.0.2.11], {interfaces}")), "address-not-on-interface", "192.0.2.11");
}

#[test]
fn a_mistake_in_mounts_is_shown_at_its_value() {
    for (settings, code, at) in [
        ("mounts: {/a: {device: /dev/vdb}, /b: {device: /dev/vdb, format: xfs}}", "device-twice", "/dev/vdb, format"),
        ("mounts: {/a: {device: /vdb}}", "device-invalid", "/vdb"),
        ("mounts: {/var: {device: /dev/vdb}}", "mount-point-invalid", "/var"),
        ("mounts: {/etc/app: {device: /dev/vdb}}", "mount-point-invalid", "/etc/app"),
        ("mounts: {/usr/local: {device: /dev/vdb}}", "mount-point-invalid", "/usr/local"),
        ("os: flatcar, mounts: {/usr/data: {device: /dev/vdb}}", "mount-point-invalid", "/usr/data"),
        ("os: fedora-coreos, mounts: {/mnt/data: {device: /dev/vdb}}", "mount-point-invalid", "/mnt/data"),
        ("links: {/a: /srv}, mounts: {/a/b: {device: /dev/vdb}}", "mount-point-invalid", "/a/b"),
        ("files: {/a: {content: x}}, mounts: {/a: {device: /dev/vdb}}", "mount-point-invalid", "/a: {device"),
        ("links: {/a/b: c}, mounts: {/a: {device: /dev/vdb, options: [ro]}}", "mount-read-only", "/a/b"),
        ("mounts: {/a: {device: /dev/vdb, options: [x-systemd.automount]}}", "value-invalid", "x-systemd"),
        ("mounts: {/a: {device: /dev/vdb, format: btrfs}}", "value-invalid", "btrfs"),
    ] {
        assert_only(&node(settings), code, at);
    }
}

#[test]
fn what_is_unusual_but_right_passes() {
    for body in [
        node("interfaces: {eth0: {addresses: [192.0.2.0/31], gateways: [192.0.2.1]}}"),
        node("interfaces: {eth0: {addresses: [2001:db8::10/64], gateways: [fe80::1]}}"),
        node("interfaces: {eth0: {}, eth1: {dhcp: false, mtu: 9000}}, addresses: [192.0.2.10]"),
        node("os: flatcar, platform: hetzner, interfaces: {eth1: {addresses: [10.0.0.2/24]}}"),
        node("mounts: {/var/lib/data: {device: /dev/vdb}, /var/lib/data/logs: {device: /dev/vdc, format: xfs}}"),
        "defaults: {interfaces: {eth0: {addresses: [fe80::2/64]}}}\nnodes: {a: {}, b: {}}".to_owned(),
    ] {
        assert_eq!(diagnostics(&format!("delivery: {{executor: image}}\n{body}")), [], "{body}");
    }
}

#[test]
fn a_nodes_addresses_default_to_those_of_the_interface_with_the_gateway() {
    let project = project(
        r#"defaults:
  files: {/etc/addresses: {content: "${{ node.addresses | join(' ') }}"}}
  interfaces:
    backup: {addresses: [198.51.100.10/24, fe80::2/64]}
    lan: {addresses: ["${{ vars.own }}/24", 2001:db8::10/64], gateways: [192.0.2.1]}
nodes: {a: {vars: {own: 192.0.2.10}}}"#,
    );
    project.golden(&[]).ok();
    assert_eq!(project.read("golden/nodes/a/etc/addresses").trim_end(), "192.0.2.10 2001:db8::10");
}
