//! What k3s and k0s are told of a virtual address, registries, archives and a cloud controller.

use serde_json::json;
use swc_lab::{Ca, Carrier, Lab};

use crate::support::{Golden, K0S, K3S, boot, compile, manifest, told};

const HASH: &str = "5f2b4c3e0d9a8b7c6f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a6978";

fn site(version: &str, os: &str) -> Golden {
    let project = manifest(
        version,
        &format!(
            r#"  virtualIp: {{address: 192.0.2.5}}
  apiNames: [api.example.org]
  cloudProvider: external
secrets: {{pull: {{file: /run/pull}}}}
network: {{pods: [10.42.0.0/16, "fd00:42::/56"], services: [10.43.0.0/16, "fd00:43::/112"]}}
defaults:
  os: {os}
  imageArchives: {{all: {{url: 'https://example.org/all.tar', sha256: {HASH}}}}}
  registries:
    docker.io: {{mirrors: ["https://z.example.org:5000", "http://a.example.org/v2/hub"], username: me, password: "${{{{ secrets.pull }}}}"}}
    z.example.org:5000: {{ca: {{source: ca.pem}}}}
nodes:
  a: {{role: control-plane, addresses: [192.0.2.10, "2001:db8::10"], init: true}}
  b: {{role: control-plane, addresses: [192.0.2.11, "2001:db8::11"]}}
  c: {{role: control-plane, addresses: [192.0.2.12, "2001:db8::12"]}}
  w: {{addresses: [192.0.2.13, "2001:db8::13"]}}
"#
        ),
    );
    project.write("ca.pem", Ca::new("site").certificate).check(&["--deny-warnings"]).ok();
    Golden::of(project)
}

const CA: &str = "/etc/swc/node/registries/z.example.org:5000.crt";

#[test]
fn k3s_gets_its_own_forms() {
    let golden = site(K3S, "flatcar");
    let server = golden.yaml("nodes/b", "/etc/rancher/k3s/config.yaml");
    assert_eq!(server["tls-san"], json!(["192.0.2.5", "api.example.org"]));
    assert_eq!(
        [&server["server"], &server["disable-cloud-controller"]],
        [&json!("https://192.0.2.5:6443"), &json!(true)]
    );
    let agent = golden.yaml("nodes/w", "/etc/rancher/k3s/config.yaml");
    assert_eq!(agent["kubelet-arg"], json!(["cloud-provider=external", "node-ip=192.0.2.13,2001:db8::13"]));
    let expected = json!({
        "mirrors": {"docker.io": {"endpoint": ["https://z.example.org:5000", "http://a.example.org/v2/hub"]}},
        "configs": {
            "registry-1.docker.io": {"auth": {"username": "me", "password": "${{ secrets.pull | json }}"}},
            "z.example.org:5000": {"tls": {"ca_file": CA}},
        },
    });
    assert_eq!(golden.yaml("nodes/w", "/etc/rancher/k3s/registries.yaml"), expected);
    assert!(golden.text("nodes/w", "/INDEX").contains("/var/lib/rancher/k3s/agent/images/all-5f2b4c3e.tar"));
    let pod = "/var/lib/rancher/k3s/agent/pod-manifests/kube-vip.yaml";
    assert_eq!([golden.has("nodes/b", pod), golden.has("nodes/w", pod)], [true, false]);
}

#[test]
fn k0s_gets_its_own_forms() {
    for (os, has_own) in [("flatcar", true), ("debian", false)] {
        let golden = site(K0S, os);
        let spec = golden.yaml("nodes/b", "/etc/k0s/k0s.yaml")["spec"].take();
        assert_eq!(
            [&spec["api"]["sans"], &spec["api"]["externalAddress"]],
            [&json!(["192.0.2.5", "api.example.org"]), &json!(null)]
        );
        assert_eq!(spec["network"]["nodeLocalLoadBalancing"]["enabled"], true);
        let held = &spec["network"]["controlPlaneLoadBalancing"]["keepalived"]["vrrpInstances"][0]["virtualIPs"];
        assert_eq!(
            [*held == json!(["192.0.2.5/32"]), !golden.has("nodes/b", "/etc/swc/node/keepalived.conf")],
            [has_own; 2]
        );
        assert!(golden.command_line("nodes/w", "k0sworker").contains(" --enable-cloud-provider "));
        assert!(golden.text("nodes/w", "/INDEX").contains("/var/lib/k0s/images/all-5f2b4c3e.tar"));
        assert!(golden.text("nodes/w", "/etc/k0s/containerd.d/50-swc.toml").contains("\"registry-1.docker.io\".auth]"));
        let expected = format!(
            "[host.\"https://z.example.org:5000\"]\nca = \"{CA}\"\ncapabilities = [\"pull\", \"resolve\"]\n\n\
             [host.\"http://a.example.org/v2/hub\"]\ncapabilities = [\"pull\", \"resolve\"]\noverride_path = true\n"
        );
        assert_eq!(golden.text("nodes/w", "/etc/containerd/certs.d/docker.io/hosts.toml"), expected);
    }
}

#[test]
fn a_floating_address_is_not_taken_for_the_nodes_own() {
    let Some(lab) = Lab::new() else { return };
    let project = manifest(
        K3S,
        "network: {nodeRanges: [198.18.0.0/16]}\nnodes: {a: {role: control-plane, addresses: auto, run: {second: {stage: early, \
         command: [sh, -c, 'ip address add 198.18.0.20/24 dev eth0; ip address add 198.18.0.5/32 dev eth0']}}}}\n",
    );
    compile(&project);
    let mut node = lab.node("a");
    boot(&mut node, "k3s", &project, "nodes/a", Carrier::Tar);
    assert_eq!(told(&node, "k3s")["flags"]["node-ip"], json!(["198.18.0.20"]));
}
