//! Charts, installed by the real Helm into a real API server from behind the k3s stand-in.

use swc_lab::kube::helm;
use swc_lab::{ApiServer, Carrier, HOST, Lab, Node, Project, Server, wait_until};

use crate::support::{K3S, boot, manifest};

/// No controller runs the hook's job, so an install hangs until the ConfigMap `go` exists.
const CHART: &str = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {colour: {{ .Values.colour | quote }} } }
{{- if not (lookup "v1" "ConfigMap" "default" "go") }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: hang, annotations: {helm.sh/hook: post-install}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
{{- end }}
"#;

/// Each server is a cluster of its own to the stand-in, and all are given one API.
fn compile(name: &str, number: u8, helm: &str, chart: &str, colour: &str) -> Project {
    let project = manifest(
        K3S,
        &format!(
            "  helm: {helm}\n  manifests: {{shop: {{chart: {{{chart}, namespace: team, values: {{colour: {colour}}}}}}}}}
nodes: {{{name}: {{role: control-plane, addresses: [192.0.2.{number}]}}}}\n"
        ),
    );
    project.compile(&[]);
    project
}

#[test]
fn one_server_finishes_what_a_killed_one_began_and_new_values_upgrade_the_release() {
    let Some(lab) = Lab::new() else { return };
    let files = Server::http((HOST, 8080));
    // Both lines of Helm must understand each other's releases.
    let Some((three, four)) = helm::serve_program(&files, "3.19.0").zip(helm::serve_program(&files, "4.2.0")) else {
        return;
    };
    let chart = helm::serve_chart(&files, "shop", CHART);
    let Some(api) = ApiServer::new((HOST, 6443)) else { return };
    let start = |node: &mut Node, project: &Project| {
        node.install(api.kubectl_path(), "/usr/lib/stand-ins/kubectl");
        node.write("/etc/rancher/k3s/k3s.yaml", api.kubeconfig("admin", "system:masters"), 0o600);
        let member = format!("nodes/{}", node.name());
        boot(node, "k3s", project, &member, Carrier::Tar);
    };
    let get = |what: &[&str], path: &str| api.kubectl(&[&["-n", "team", "get", "-o", path], what].concat()).stdout;
    let revisions = || get(&["secrets"], "jsonpath={.items[*].metadata.labels.status}");

    let [mut first, mut second] = ["first", "second"].map(|name| lab.node(name));
    start(&mut first, &compile("first", 10, &three, &chart, "red"));
    wait_until("the hook to hang", || get(&["jobs"], "name").contains("hang"));
    api.kubectl(&["create", "configmap", "go"]).ok();
    let project = compile("second", 11, &four, &chart, "red");
    start(&mut second, &project);
    second
        .wait_for("swc-boot status | grep 'first is installing shop' || journalctl | grep 'first is installing shop'");
    assert_eq!(revisions(), "pending-install");

    first.kill();
    second.wait_for("systemctl is-active swc-manifests");
    first.boot();
    first.wait_for("systemctl is-active swc-manifests");
    assert_eq!(revisions(), "deployed");

    project.replace("cluster.yaml", "colour: red", "colour: blue").bundle(&[]);
    second.write("/root/next.tar.gz", project.bytes("out/nodes/second/bundle.tar.gz"), 0o600);
    second.sh("swc-boot apply /root/next.tar.gz --update");
    wait_until("the upgrade", || revisions() == "superseded deployed");
    assert_eq!(get(&["configmap", "shop"], "jsonpath={.data.colour}"), "blue");
}
