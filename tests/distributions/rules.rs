//! Mistakes in k3s and k0s settings, and near misses that are none.

use crate::support::{K0S, K3S, manifest};

/// The first is the control plane's setting, the second the worker's. `#!` marks the line of the mistake.
fn two_nodes(server: &str, worker: &str) -> String {
    format!(
        "secrets: {{s: {{file: /s}}}}\nnodes:\n  cp:\n    role: control-plane\n    addresses: [192.0.2.10]\n    {server}\n  \
         w:\n    addresses: [192.0.2.11]\n    {worker}\n"
    )
}

fn three_planes(first: &str, second: &str) -> String {
    format!(
        "  endpoint: api.example.org\ndefaults: {{role: control-plane}}\nnodes:\n  a:\n    addresses: [192.0.2.10]\n    \
         init: true\n    {first}\n  b:\n    addresses: [192.0.2.11]\n    {second}\n  c: {{addresses: [192.0.2.12]}}\n"
    )
}

/// Asserts that the marked line has `code`, whose help holds `help`, and that nothing else is reported.
#[track_caller]
fn assert_only(version: &str, rest: &str, code: &str, help: &str) {
    let project = manifest(version, rest);
    let marked = project.read("cluster.yaml").lines().position(|line| line.ends_with("#!")).map(|at| at + 1);
    let found = project.diagnostics();
    let places: Vec<_> =
        found.iter().map(|it| (&*it.code, it.line)).filter(|it| !it.0.starts_with("version-")).collect();
    assert_eq!(places, Vec::from_iter(marked.map(|line| (code, line))), "{rest}");
    assert!(found.is_empty() || found.iter().any(|it| it.help.contains(help)), "{found:?}");
}

#[test]
fn settings_of_a_worker() {
    for (version, setting, code, help) in [
        (K3S, "k3s: {node-externl-ip: 198.51.100.4}", "flag-unknown", "`node-external-ip`"),
        (K3S, "k3s: {nodeExternalIp: 198.51.100.4}", "flag-unknown", "`node-external-ip`"),
        (K3S, "k3s: {--debug: true}", "flag-unknown", "`debug`"),
        (K3S, "k3s: {disable: [traefik]}", "flag-other-role", "control-plane"),
        (K3S, "k3s: {selinux: yes}", "value-invalid", "`true`"),
        (K3S, "k3s: {node-external-ip: 198.51.100.4/24}", "value-invalid", "prefix"),
        (K3S, "k3s: {kubelet-arg: {max-pods: 9}}", "value-invalid", "name=value"),
        (K3S, "k3s: {pause-image: [a, b]}", "value-invalid", ""),
        (K3S, "k3s: {node-taint: ['a=b:NoSchedul']}", "value-invalid", "NoSchedule"),
        (K3S, "k3s: {node-label: [node-role.kubernetes.io/worker=true]}", "label-reserved", ""),
        (K3S, "kubelet: {podCIDR: '${{ node.podRanges[0] }}'}", "boot-value-misplaced", "whole range"),
        (K3S, "k3s: {data-dir: data}", "value-invalid", "/data"),
        (K3S, "k3s: {token: hunter2}", "flag-secret-inline", "secrets"),
        (K3S, "k3s: {node-name: other}", "flag-overrides", "nodes"),
        (K3S, "containerd: {plugins: {io.containerd.grpc.v1.cri: {}}}", "containerd-setting", "cri.v1.runtime"),
        (
            K3S,
            "containerd: {plugins: {io.containerd.cri.v1.runtime: {enable_cdi: true}}}",
            "containerd-setting",
            "new tables",
        ),
        (
            K3S,
            "containerd: {plugins: {io.containerd.cri.v1.runtime: {containerd: {runtimes: {nvidia: {runtime_type: a}}}}}}",
            "containerd-runtime-twice",
            "another name",
        ),
        (K0S, "containerd: {version: 3}", "containerd-setting", "leave out"),
        (K0S, "k0s: {enable-worker: true}", "flag-other-role", "control-plane"),
        (K0S, "k0s: {spec: {telemetry: {enabled: false}}}", "flag-other-role", "control-plane"),
        (K0S, "k0s: {iptables-mode: nftt}", "value-invalid", "`nft`"),
        (K0S, "k0s: {profile: '${{ secrets.s }}'}", "secret-exposed", ""),
        ("v1.29.9+k0s.0", "kubelet: {maxPods: 9}", "k0s-too-old", "kubelet-extra-args"),
    ] {
        assert_only(version, &two_nodes("", &format!("{setting} #!")), code, help);
    }
}

#[test]
fn settings_of_a_control_plane() {
    for (version, setting, code, help) in [
        (K3S, "k3s: {cluster-reset: true}", "flag-refused", "by hand"),
        (K3S, "k3s: {etcd-s3-timeout: 30}", "value-invalid", "unit"),
        (K3S, "k3s: {write-kubeconfig-mode: 0689}", "value-invalid", "octal"),
        (K3S, "k3s: {flannel-backend: wireguard}", "value-invalid", "wireguard-native"),
        (K3S, "k3s: {datastore-endpoint: 'postgres://k3s:hunter2@db/k3s'}", "flag-secret-inline", "secrets"),
        (K3S, "k3s: {cluster-cidr: 10.0.0.0/16}", "flag-overrides", "network.pods"),
        (K0S, "k0s: {spec: {network: {kubeproxy: {}}}}", "flag-unknown", "`kubeProxy`"),
        (K0S, "k0s: {spec: {network: {provider: cilium}}}", "value-invalid", "`custom`"),
        (K0S, "k0s: {spec: [a]}", "value-invalid", "keys"),
        (K0S, "k0s: {single: true}", "k0s-cannot-join", "schedulable"),
        (K0S, "kubelet: {maxPods: 9}", "k0s-no-worker", "schedulable"),
    ] {
        assert_only(version, &two_nodes(&format!("{setting} #!"), ""), code, help);
    }
}

#[test]
fn a_secret_that_is_written_out_is_not_shown() {
    let project = manifest(K3S, &two_nodes("", "k3s: {token: hunter2, dbug: true}"));
    let ran = project.check(&[]).exits(1).says("flag-secret-inline");
    assert!(!ran.output().contains("hunter2"), "{ran}");
}

#[test]
fn control_planes_must_agree() {
    for (version, first, second) in [
        (K3S, "", "k3s: {secrets-encryption: true} #!"),
        (K3S, "k3s: {disable: 'traefik,servicelb'} #!", ""),
        (K3S, "k3s: {cluster-domain: a.local}", "k3s: {cluster-domain: b.local} #!"),
        (K0S, "", "k0s: {spec: {network: {provider: calico}}} #!"),
    ] {
        assert_only(version, &three_planes(first, second), "control-planes-differ", "pool");
    }
    assert_only(K3S, &three_planes("k3s: {disable: [traefik]}", "k3s: {secrets-encryption: false}"), "", "");
}

#[test]
fn limits_of_k0s() {
    let named = |length: usize, more: &str| {
        format!("nodes:\n  {}: {{role: control-plane, addresses: [192.0.2.10]{more}}}", "c".repeat(length))
    };
    assert_only(K0S, &(named(55, "") + " #!"), "k0s-name-long", "shorten");
    assert_only(K0S, &named(54, ""), "", "");
    assert_only(K0S, &named(63, ", k0s: {single: true}"), "", "");
    let at_443 = |host: &str, mark: &str, more: &str| format!("  endpoint: {host}:443{mark}\n{}", named(1, more));
    assert_only(K0S, &at_443("192.0.2.10", " #!", ""), "k0s-port-privileged", "6443");
    assert_only("v1.33.5+k0s.0", &at_443("api.example.org", " #!", ""), "k0s-port-privileged", "6443");
    assert_only("v1.33.6+k0s.0", &at_443("api.example.org", "", ""), "", "");
    assert_only(K0S, &at_443("192.0.2.10", "", ", sysctls: {net.ipv4.ip_unprivileged_port_start: 443}"), "", "");
    let small = |mark: &str| {
        let node = "nodes: {c: {role: control-plane, addresses: ['2001:db8::10']}}";
        format!("network:\n  pods: ['fd00::/56']\n  services: ['fd01::/112']{mark}\n{node}")
    };
    assert_only(K0S, &small(""), "", "");
    assert_only("v1.35.1+k0s.0", &small(" #!"), "k0s-families", "/108");
    let node = "nodes:\n  c:\n    role: control-plane\n    addresses: [192.0.2.10, '2001:db8::10']\n";
    let dual = |pods: &str, services: &str| format!("network:\n  services: {services}\n  pods: {pods}\n{node}");
    assert_only(K0S, &dual("['fd00::/56', 10.244.0.0/16] #!", "[ula, 10.96.0.0/16]"), "k0s-families", "swap");
    let calico =
        dual("[10.244.0.0/16, 'fd00::/56']", "[10.96.0.0/16, ula]") + "    k0s: {spec: {network: {provider: calico";
    assert_only(K0S, &format!("{calico}}}}}}} #!"), "k0s-families", "bird");
    assert_only(K0S, &format!("{calico}, calico: {{mode: bird}}}}}}}}"), "", "");
}
