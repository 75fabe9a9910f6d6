//! What a control plane does once the API answers, against a real API server behind the k3s stand-in.

use swc_lab::{ApiServer, Carrier, HOST, Lab};

use crate::support::{K3S, boot, compile, manifest};

const CLUSTER: &str = r#"  manifests:
    a-settings: {content: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: team}}"}
    b-broken: {content: "{apiVersion: v1, kind: Nothing, metadata: {name: b}}"}
    c-held: {after: [b-broken], content: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"}
    d-free: {content: "{apiVersion: v1, kind: ConfigMap, metadata: {name: d}}"}
    z-team: {content: "{apiVersion: v1, kind: Namespace, metadata: {name: team}}"}
nodes:
  server:
    role: control-plane
    addresses: [192.0.2.10]
    run: {mark: {stage: api-ready, command: [k3s, kubectl, create, configmap, marked]}}
"#;

#[test]
fn a_namespace_comes_before_its_users_and_a_broken_manifest_holds_back_only_its_followers() {
    let Some(lab) = Lab::new() else { return };
    let project = manifest(K3S, CLUSTER);
    compile(&project);
    let Some(api) = ApiServer::new((HOST, 6443)) else { return };
    let mut server = lab.node("server");
    server.install(api.kubectl_path(), "/usr/lib/stand-ins/kubectl");
    server.write("/etc/rancher/k3s/k3s.yaml", api.kubeconfig("admin", "system:masters"), 0o600);
    boot(&mut server, "k3s", &project, "nodes/server", Carrier::Tar);
    for unit in ["manifest-a-settings", "manifest-d-free", "api-ready"] {
        server.wait_for(&format!("systemctl is-active swc-{unit}"));
    }
    server.wait_for("journalctl -u swc-manifest-b-broken | grep Nothing");
    server.sh("! journalctl -u swc-manifest-a-settings | grep 'not found'");
    let kubectl = "k3s kubectl --kubeconfig /etc/rancher/k3s/k3s.yaml";
    server.sh(&format!("{kubectl} get configmap d marked && {kubectl} -n team get configmap a"));
    server.sh(&format!("! {kubectl} get configmap c && ! systemctl is-active swc-manifests"));
}
