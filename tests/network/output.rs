//! What each choice of CNI and distribution puts in a bundle.

use std::process::Command;

use serde_json::{Value, json};
use swc_lab::{ApiServer, Carrier, HEAD, LOOPBACK, Lab, Project, Run, free_port, need, project};

use crate::findings;

const K3S: &str = "k3s, version: v1.34.3+k3s1";
const K0S: &str = "k0s, version: v1.34.3+k0s.0";
const KUBEADM: &str = "kubeadm, version: 1.34.3";

fn cluster(distribution: &str, network: &str, defaults: &str) -> String {
    format!(
        "{HEAD}kubernetes: {{distribution: {distribution}, install: image}}\n\
         network: {{{network}}}\ndefaults: {{{defaults}}}\nnodes:\n  cp: {{role: control-plane, addresses: 192.0.2.10}}\n  \
         w: {{addresses: 192.0.2.11}}\n"
    )
}

fn reviewed(manifest: &str) -> Project {
    let project = project!(manifest);
    project.golden(&[]).ok();
    project
}

#[test]
fn a_custom_conflist_holds_each_nodes_own_ranges() {
    let project = project!();
    project.copy_from("examples/kubeadm-dual-stack");
    project.golden(&[]).ok();
    let conflist = project.read("golden/nodes/worker-1/etc/cni/net.d/10-swc-custom.conflist");
    let ranges = json!({
        "subnet_ipv4": "10.39.200.0/24",
        "subnet_ula_ipv6": "fd40:1a0a:8d48:182a:c8::/80",
        "subnet_ipv6": "2001:db8:0:21::/80",
    });
    let expected =
        json!({"cniVersion": "1.0.0", "name": "ubicni-network", "plugins": [{"type": "ubicni", "ranges": ranges}]});
    assert_eq!(serde_json::from_str::<Value>(&conflist).unwrap(), expected);
}

#[test]
fn plugins_come_from_where_the_node_has_them() {
    let download = format!("cniDownload: {{url: 'https://example.org/cni.tgz', sha256: {}}}", "ab".repeat(32));
    for (distribution, network, defaults, source) in [
        (K3S, "", "", "/var/lib/rancher/k3s/data/current/bin/cni"),
        (K0S, "", "", "/usr/lib/cni/bridge"),
        (K0S, "", "os: rhel", "/usr/libexec/cni/bridge"),
        (K0S, &*download, "os: flatcar", "https://example.org/cni.tgz"),
    ] {
        let project = reviewed(&cluster(distribution, &format!("cni: bridge, {network}"), defaults));
        let index = project.read("golden/nodes/w/INDEX");
        assert!(index.contains(source), "{index}");
    }
    assert!(findings(&cluster(K0S, "cni: bridge", "os: flatcar")).contains(&"4 pin-missing".into()));
    assert!(!reviewed(&cluster(KUBEADM, "", "")).read("golden/nodes/w/INDEX").contains("containernetworking-plugins"));
}

#[test]
fn the_distributions_own_cni_gets_a_task_only_when_a_pod_range_is_used() {
    let has_task = |defaults| {
        reviewed(&cluster(K3S, "", defaults)).path("golden/nodes/w/etc/systemd/system/swc-pod-cni.service").exists()
    };
    assert!(!has_task(""));
    assert!(has_task("files: {/etc/range: {content: '${{ node.podRanges[0] }}'}}"));
}

#[test]
fn nft_loads_each_distributions_firewall_with_its_ports() {
    let Some(nft) = need::root().and_then(|()| need::program("nft", "nftables")) else { return };
    for (distribution, network, node, open, closed) in [
        (K3S, "", "cp", &["6443", "2380", "10250", "8472"][..], "8132"),
        (K3S, "", "w", &["10250", "8472"], "6443"),
        (K0S, "", "cp", &["6443", "8132", "9443", "2380"], "10250"),
        (K0S, "", "w", &["10250", "179"], "2380"),
        (KUBEADM, "mesh: wireguard", "w", &["10250", "51820"], "8472"),
        (KUBEADM, "cni: external", "cp", &["6443", "2379", "179", "4789", "8472"], "8132"),
    ] {
        let project = reviewed(&cluster(distribution, network, "firewall: {inbound: drop}"));
        let script = project.path(&format!("golden/nodes/{node}/etc/swc/node/firewall.nft"));
        let load = ["--net", "sh", "-c", r#""$0" -f "$1" && "$0" list ruleset"#];
        let rules = Command::new("unshare").args(load).arg(&nft).arg(script).run().ok();
        let has = |port: &str| rules.split([' ', ',']).any(|word| word == port);
        assert!(open.iter().all(|port| has(port)) && !has(closed), "{distribution} {node}: {rules}");
    }
}

#[test]
fn the_api_server_takes_meshds_role_and_the_dns_cache() {
    let Some(api) = ApiServer::new((LOOPBACK, free_port(LOOPBACK))) else { return };
    let meshd = format!("meshd: {{baseUrl: 'https://example.org', sha256: {}}}", "ab".repeat(32));
    let project =
        reviewed(&cluster(K3S, &format!("mesh: meshd, {meshd}, nodeLocalDns: 169.254.20.10"), "arch: x86_64"));
    let kinds = "kind: \"(ClusterRoleBinding|DaemonSet)\"";
    let files = Command::new("grep").args(["-rlE", kinds]).arg(project.path("golden/nodes/cp")).run().ok();
    files.lines().for_each(|file| api.apply(&project.read(file)));

    let may =
        |verb| api.kubectl(&["auth", "can-i", verb, "nodes", "--as", "w", "--as-group", "system:nodes"]).success();
    assert!(may("watch") && !may("delete"));
    let selector = ["-n", "kube-system", "get", "daemonset/swc-node-dns", "-o", "jsonpath={..nodeSelector}"];
    assert_eq!(api.kubectl(&selector).ok(), r#"{"socialweb.computer/node-local-dns":"true"}"#);
    let label = Command::new("grep").args(["-r", "node-local-dns=true"]).arg(project.path("golden/nodes/w")).run();
    assert!(label.success(), "the worker lacks the label");
}

#[test]
fn an_external_cni_gets_no_masquerade_and_no_fixed_ranges_unless_the_cluster_has_a_use_for_them() {
    let has = |project: &Project| {
        let index = project.read("golden/nodes/w/INDEX");
        ["pod-masquerade", "pod-range "].map(|part| index.contains(part))
    };
    let plain = reviewed(&cluster(KUBEADM, "cni: external", ""));
    assert_eq!(has(&plain), [false, false]);
    assert!(!plain.read("golden/nodes/cp/etc/swc/node/kubeadm-init.yaml").contains("allocate-node-cidrs"));
    assert_eq!(has(&reviewed(&cluster(KUBEADM, "cni: external, masquerade: true", ""))), [true, false]);
    assert_eq!(
        has(&reviewed(&cluster(KUBEADM, "cni: external, pods: 'fd00::/32'", "").replace("192.0.2.", "2001:db8::"))),
        [false, true]
    );
    let labelled = "labels: {range: \"${{ node.podRanges | length }}\"}";
    assert_eq!(has(&reviewed(&cluster(KUBEADM, "cni: external", labelled))), [false, true]);

    // The controller manager of a cluster that was founded with fixed ranges hands out none.
    let founded = project!(cluster(KUBEADM, "cni: bridge", ""));
    founded.swc_gen(&["lock"]).ok();
    founded.replace("cluster.yaml", "bridge", "external").golden(&[]).ok();
    assert_eq!(has(&founded), [false, true]);
}

#[test]
fn an_external_cni_finds_copies_of_the_plugins_that_it_leaves_to_others() {
    let Some(lab) = Lab::new() else { return };
    for (name, distribution) in [("k0s", K0S), ("k3s", K3S)] {
        let project = project!(cluster(distribution, "cni: external", ""));
        project.compile(&[]);
        let mut node = lab.node_at(name, 11);
        node.install_executor(swc_lab::executor!());
        // k3s unpacks its programs as it first starts.
        let unpack = "install -D /usr/lib/cni/loopback /var/lib/rancher/k3s/data/current/bin/cni";
        node.write(&format!("/usr/local/bin/{name}"), format!("#!/bin/sh\n{unpack}\nexec sleep inf\n"), 0o755);
        node.write("/opt/cni/bin/portmap", "the CNI's own", 0o755);
        node.provision(Carrier::Tar, project.path("out/nodes/w"));
        node.start();
        node.wait_for("swc-boot status");
        assert_eq!(
            node.sh("cd /opt/cni/bin; find * -type f | xargs; cat portmap"),
            "bridge host-local loopback portmap\nthe CNI's own"
        );
        let add =
            "CNI_COMMAND=ADD CNI_CONTAINERID=a CNI_NETNS=/run/netns/pod CNI_IFNAME=lo CNI_PATH=/ /opt/cni/bin/loopback";
        let settings = json!({"cniVersion": "1.0.0", "name": "lo", "type": "loopback"}).to_string();
        node.run_with(&format!("ip netns add pod && {add} && ip netns exec pod ping -qc1 127.0.0.1"), settings).ok();
        node.kill();
    }
}
