//! What the manifest's settings become.

use serde_json::json;

use crate::support::{Golden, K0S, K3S, manifest};

const CONFIG: &str = "/etc/rancher/k3s/config.yaml";
const PAIR: &str =
    "nodes:\n  cp: {role: control-plane, addresses: [192.0.2.10, '2001:db8::10']}\n  w: {addresses: [192.0.2.11]}\n";
const PLANES: &str = "defaults: {role: control-plane}
nodes: {a: {addresses: [192.0.2.10], init: true}, b: {addresses: [192.0.2.11]}, c: {addresses: [192.0.2.12]}}\n";

#[test]
fn raw_k3s_lists_keep_what_the_cluster_needs() {
    let raw = "defaults: {labels: {a: b}, k3s: {kubelet-arg: max-pods=9, node-label+: [e=f], node-label: [c=d], data-dir: /srv/k3s/}}\n";
    let golden =
        Golden::of(manifest(K3S, &format!("network: {{mesh: routes, nodeLocalDns: 169.254.20.10}}\n{raw}{PAIR}")));
    let (server, agent) = (golden.yaml("nodes/cp", CONFIG), golden.yaml("nodes/w", CONFIG));
    assert_eq!(agent["kubelet-arg"], json!(["cluster-dns=169.254.20.10", "max-pods=9"]));
    assert_eq!(agent["node-label"], json!(["a=b", "socialweb.computer/node-local-dns=true", "c=d", "e=f"]));
    assert_eq!(server["flannel-backend"], "none");
    assert_eq!(server["kube-controller-manager-arg"], json!(["allocate-node-cidrs=false"]));
    assert_eq!(server["node-ip"], json!(["192.0.2.10"]), "the cluster has no IPv6");
    assert_eq!(server["node-taint"], json!(["node-role.kubernetes.io/control-plane:NoSchedule"]));
    assert!(golden.has("nodes/cp", "/srv/k3s/server/tls/server-ca.key"));
    assert!(!golden.text("nodes/w", "/INDEX").contains("/var/lib/rancher"));
}

#[test]
fn once_the_cluster_is_founded_no_control_plane_can_start_another() {
    let rest = format!("  endpoint: api.example.org\n  founded: true\n{PLANES}");
    let k3s = Golden::of(manifest(K3S, &rest));
    assert_eq!(k3s.command_line("nodes/a", "k3s"), "/usr/local/bin/k3s server");
    assert_eq!(k3s.yaml("nodes/a", CONFIG)["server"], "https://api.example.org:6443");
    let k0s = Golden::of(manifest(K0S, &rest));
    assert!(k0s.command_line("nodes/a", "k0scontroller").contains("--token-file=/etc/swc/node/token"));
    for golden in [k3s, k0s] {
        assert!(!golden.text("nodes/a", "/INDEX").contains("ca.key"));
    }
}

#[test]
fn k3s_servers_with_a_database_meet_there() {
    let planes = PLANES.replace(
        "control-plane}",
        "control-plane, k3s: {datastore-endpoint: 'postgres://k3s:${{ secrets.db }}@db/k3s'}}",
    );
    let golden =
        Golden::of(manifest(K3S, &format!("  endpoint: api.example.org\nsecrets: {{db: {{file: /db}}}}\n{planes}")));
    for member in ["nodes/a", "nodes/b"] {
        assert_eq!(golden.command_line(member, "k3s"), "/usr/local/bin/k3s server");
        assert!(golden.yaml(member, CONFIG).get("server").is_none());
        assert!(golden.has(member, "/var/lib/rancher/k3s/server/tls/server-ca.key"));
    }
}

#[test]
fn kubelet_and_containerd_settings_go_where_the_release_reads_them() {
    let raw = "defaults:\n  kubelet: {maxPods: 9}\n  containerd: {debug: {level: '{{ x }}'}}\n";
    let etc = "/var/lib/rancher/k3s/agent/etc";
    let golden = |version| Golden::of(manifest(version, &format!("{raw}{PAIR}")));
    let old = golden("v1.30.9+k3s1");
    assert_eq!(old.yaml("nodes/w", CONFIG)["kubelet-arg"], json!(["config=/etc/rancher/k3s/kubelet.yaml"]));
    assert!(old.has("nodes/w", &format!("{etc}/containerd/config.toml.tmpl")));
    let template = golden(K3S).text("nodes/w", &format!("{etc}/containerd/config-v3.toml.tmpl"));
    assert_eq!(template, "{{ template \"base\" . }}\n\n[debug]\nlevel = \"{{ \"{{\" }} x }}\"\n");
    let new = golden("v1.36.2+k3s1");
    assert_eq!(new.yaml("nodes/w", &format!("{etc}/kubelet.conf.d/50-swc.conf"))["maxPods"], 9);
    assert!(
        new.text("nodes/w", &format!("{etc}/containerd/config-v3.toml.d/50-swc.toml")).starts_with("version = 3\n")
    );
    assert!(golden(K0S).text("nodes/w", "/etc/k0s/containerd.d/50-swc.toml").starts_with("version = 2\n"));
}

#[test]
fn a_dual_stack_k0s_gets_a_node_mask_that_fits_its_range() {
    let network = "network: {pods: [10.244.0.0/16, 'fd00::/56'], services: [10.96.0.0/16, 'fd01::/108']}\n";
    let node = "nodes:\n  cp:\n    role: control-plane\n    addresses: ['2001:db8::10', 192.0.2.10]\n    \
        k0s: {kubelet-extra-args: --v=2, spec: {api: {extraArgs: {profiling: false}}}}\n";
    let golden = Golden::of(manifest(K0S, &format!("{network}{node}")));
    let spec = golden.yaml("nodes/cp", "/etc/k0s/k0s.yaml")["spec"].take();
    assert_eq!(
        spec["network"]["dualStack"],
        json!({"enabled": true, "IPv6podCIDR": "fd00::/56", "IPv6serviceCIDR": "fd01::/108"})
    );
    assert_eq!(spec["network"]["primaryAddressFamily"], "IPv4");
    assert_eq!(spec["controllerManager"]["extraArgs"], json!({"node-cidr-mask-size-ipv6": "64"}));
    assert_eq!(spec["api"], json!({"address": "192.0.2.10", "port": 6443, "extraArgs": {"profiling": "false"}}));
    let line = golden.command_line("nodes/cp", "k0scontroller");
    assert!(line.contains("--enable-worker") && line.contains("--node-ip=192.0.2.10,2001:db8::10 --v=2"), "{line}");
}

#[test]
fn k0s_is_told_of_the_endpoint_in_a_way_that_its_release_takes() {
    let on_workers = "{api: {sans: [other]}, network: {nodeLocalLoadBalancing: {enabled: true}}}";
    for (version, endpoint, spec, api) in [
        (K0S, "api.example.org:8443", "{}", json!({"externalAddress": "api.example.org", "port": 8443})),
        (K0S, "api.example.org:443", "{}", json!({"externalAddress": "api.example.org:443", "port": 6443})),
        (K0S, "[2001:db8::1]:443", "{}", json!({"externalAddress": "[2001:db8::1]:443", "port": 6443})),
        (
            "v1.30.9+k0s.0",
            "api.example.org:443",
            on_workers,
            json!({"sans": ["other", "api.example.org"], "port": 6443}),
        ),
    ] {
        let node = format!("cp: {{role: control-plane, addresses: [192.0.2.10], k0s: {{spec: {spec}}}}}");
        let golden = Golden::of(manifest(version, &format!("  endpoint: '{endpoint}'\nnodes: {{{node}}}\n")));
        let mut spec = golden.yaml("nodes/cp", "/etc/k0s/k0s.yaml")["spec"].take();
        spec["api"].as_object_mut().unwrap().remove("address");
        assert_eq!(spec["api"], api, "{endpoint}");
        assert_eq!(spec["network"].get("primaryAddressFamily").is_some(), version == K0S);
    }
}

#[test]
fn a_closed_firewall_admits_what_raw_settings_switch_on() {
    let rules = |version, raw: &str, member| {
        let nodes = PAIR.replace("control-plane,", &format!("control-plane, {raw},"));
        let golden = Golden::of(manifest(version, &format!("defaults: {{firewall: {{inbound: drop}}}}\n{nodes}")));
        golden.text(member, "/etc/swc/node/firewall.nft")
    };
    let balanced = rules(K0S, "k0s: {spec: {network: {controlPlaneLoadBalancing: {enabled: true}}}}", "nodes/cp");
    assert!(balanced.contains("6444") && balanced.contains("  meta l4proto 112 accept"), "{balanced}");
    let plain = rules(K0S, "k0s: {}", "nodes/cp");
    assert!(!plain.contains("6444") && !plain.contains("l4proto 112"), "{plain}");
    assert!(rules(K3S, "k3s: {embedded-registry: true}", "nodes/w").contains("5001, 6443"));
    assert!(!rules(K3S, "k3s: {}", "nodes/w").contains("6443"));
}

#[test]
fn a_downloaded_k3s_is_linked_as_the_tools_that_the_node_lacks() {
    let own = "defaults: {packages: {cri-tools: true}, files: {/opt/bin/ctr: {content: x}}}\n";
    let commands = "defaults:
  files: {/opt/setup: {content: 'ln -s k3s /usr/local/bin/ctr'}}
  run:
    fetch: {command: [curl, -o, /usr/local/bin/kubectl, 'https://files.example.org/kubectl']}
    script: {command: [sh, /opt/setup]}
    use: {command: [/usr/local/bin/crictl, info], stage: after-units}\n";
    for (defaults, linked) in [("", [true; 3]), (own, [false, false, true]), (commands, [true, false, false])] {
        let project = manifest(K3S, &format!("{defaults}{PAIR}"));
        let download = format!("download: {{sha256: {}}}", swc_lab::sha256("k3s"));
        project.replace("cluster.yaml", "install: image", &download);
        let index = Golden::of(project).text("nodes/w", "/INDEX");
        let has = |tool| index.contains(&format!("{{path: /usr/local/bin/{tool}, target: /usr/local/bin/k3s}}"));
        assert_eq!(["crictl", "ctr", "kubectl"].map(has), linked, "{index}");
    }
}

#[test]
fn k0s_leaves_flatcars_own_etcd_account_as_it_is() {
    let index = Golden::of(manifest(K0S, &format!("defaults: {{os: flatcar}}\n{PAIR}"))).text("nodes/cp", "/INDEX");
    let has_shell =
        |name| index.lines().find(|line| line.contains(&format!("\"user {name}\""))).map(|line| line.contains("shell"));
    assert_eq!(["etcd", "kube-scheduler"].map(has_shell), [Some(false), Some(true)]);
}

#[test]
fn control_planes_fit_the_smallest_user_data() {
    let planes = PLANES.replace("control-plane}", "control-plane, platform: aws, firewall: {inbound: drop}}");
    let delivery = "delivery: {executor: image}\nnetwork: {mesh: wireguard}\n";
    for version in [K3S, K0S] {
        let project = manifest(version, &format!("  endpoint: api.example.org\n{delivery}{planes}"));
        crate::support::compile(&project);
        for file in ["user-data", "config.ign"] {
            let size = project.bytes(&format!("out/nodes/a/{file}")).len();
            assert!(size <= 16_384, "{version} {file}: {size}");
        }
    }
}
