//! What a working cluster does. Each probe runs through a control plane, and is repeated until it passes.

use std::time::Duration;

use serde_json::{Value, json};
use swc_tools::process::{Ran, wait_within};

use super::POD_IMAGE;
use crate::Node;

/// A cluster on a busy machine takes longer than anything else.
const LIMIT: Duration = Duration::from_secs(600);

const KUBECTL: &str = "kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /run/lab/kubectl";

/// Runs kubectl on a control plane, as its administrator. `arguments` is shell text.
pub fn kubectl(control_plane: &Node, arguments: &str) -> Ran {
    control_plane.run(&format!("{KUBECTL} {arguments}"))
}

/// Waits until `nodes` are Ready, every pod pings every pod, a ClusterIP answers from every node in each address
/// family, and its name resolves if CoreDNS is deployed. It does not look for faults: ask each node for those.
#[track_caller]
pub fn assert_healthy(control_plane: &Node, nodes: &[&Node]) {
    wait_until_ready(control_plane, nodes);
    wait_for_pings(control_plane);
    wait_for_service(control_plane);
    if kubectl(control_plane, "-n kube-system get deployment coredns").success() {
        wait_for_dns(control_plane);
    }
}

/// Waits until each of `nodes` is Ready in its present boot. One that has just rebooted still shows as Ready.
#[track_caller]
pub fn wait_until_ready(control_plane: &Node, nodes: &[&Node]) {
    let boots: Vec<String> = nodes.iter().map(|node| node.sh("cat /proc/sys/kernel/random/boot_id")).collect();
    wait_within(LIMIT, &format!("{} nodes to be Ready", nodes.len()), || {
        let listed = items(control_plane, "nodes")?;
        let is_ready = |node: &&Value| has_condition(node, "Ready");
        let ready: Vec<&Value> =
            listed.iter().filter(is_ready).map(|node| &node["status"]["nodeInfo"]["bootID"]).collect();
        let all_ready = boots.iter().all(|boot| ready.iter().any(|id| *id == boot));
        all_ready.then_some(()).ok_or_else(|| format!("{:#?}", listed.iter().map(summary).collect::<Vec<_>>()))
    });
}

#[track_caller]
pub fn wait_for_pings(control_plane: &Node) {
    probe(control_plane, "every pod to ping every pod", |pods| {
        let addresses = pods.iter().flat_map(|pod| list(&pod["status"]["podIPs"])).map(|entry| text(&entry["ip"]));
        Ok(addresses.map(|address| format!("ping -qc1 -W2 {address}")).collect())
    });
}

#[track_caller]
pub fn wait_for_service(control_plane: &Node) {
    probe(control_plane, "a ClusterIP to answer from every node", |pods| {
        let services = items(control_plane, "services -l app=probe")?;
        let addresses = services.iter().flat_map(|service| list(&service["spec"]["clusterIPs"])).map(text);
        let hosts =
            addresses.map(|address| if address.contains(':') { format!("[{address}]") } else { address.into() });
        Ok(hosts.flat_map(|host| reach_each(pods, &host)).collect())
    });
}

#[track_caller]
pub fn wait_for_dns(control_plane: &Node) {
    probe(control_plane, "the service's name to resolve", |pods| Ok(reach_each(pods, "probe.default.svc")));
}

/// Commands that ask `host` until each pod has answered, since a service picks one at random.
fn reach_each(pods: &[Value], host: &str) -> Vec<String> {
    let reach = |node| {
        format!(
            "i=0; while got=$(timeout 3 wget -qO- http://{host}/); [ $got != {node} ]; do i=$((i+1)); [ $i -lt 60 ]; done"
        )
    };
    pods.iter().map(|pod| reach(text(&pod["spec"]["nodeName"]))).collect()
}

/// Puts a pod on every node, and waits until each of `commands` succeeds in each of them.
#[track_caller]
fn probe(control_plane: &Node, what: &str, commands: impl Fn(&[Value]) -> Result<Vec<String>, String>) {
    let apply = format!("{KUBECTL} apply --server-side -f -");
    wait_within(LIMIT, "the probes to be accepted", || checked(control_plane.run_with(&apply, objects().to_string())));
    wait_within(LIMIT, what, || {
        let mut pods = items(control_plane, "pods -l app=probe")?;
        pods.retain(|pod| has_condition(pod, "Ready"));
        if pods.len() != items(control_plane, "nodes")?.len() {
            return Err(kubectl(control_plane, "get pods -A -o wide").output());
        }
        let commands = commands(&pods)?;
        assert!(!commands.is_empty(), "there is nothing to probe");
        for pod in pods.iter().map(|pod| text(&pod["metadata"]["name"])) {
            checked(kubectl(control_plane, &format!("exec {pod} -- sh -exc '{}'", commands.join("\n"))))?;
        }
        Ok(())
    });
}

/// A pod on each node that serves the node's name, and a ClusterIP over them.
fn objects() -> Value {
    let labels = json!({"app": "probe"});
    let metadata = json!({"name": "probe", "labels": labels});
    let container = json!({
        "name": "probe",
        "image": POD_IMAGE,
        "imagePullPolicy": "Never",
        "env": [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
        "command": ["sh", "-c", "trap exit TERM; echo $NODE >/index.html; httpd -f -h / & wait"],
    });
    let pod = json!({"tolerations": [{"operator": "Exists"}], "containers": [container]});
    let pods = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let service = json!({"ipFamilyPolicy": "PreferDualStack", "selector": labels, "ports": [{"port": 80}]});
    json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": pods},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
    ]})
}

fn checked(ran: Ran) -> Result<String, String> {
    if ran.success() { Ok(ran.stdout) } else { Err(ran.to_string()) }
}

fn items(control_plane: &Node, what: &str) -> Result<Vec<Value>, String> {
    let output = checked(kubectl(control_plane, &format!("get {what} -o json --request-timeout=20s")))?;
    let answer: Value = serde_json::from_str(&output).map_err(|error| error.to_string())?;
    Ok(list(&answer["items"]).to_vec())
}

fn has_condition(object: &Value, kind: &str) -> bool {
    list(&object["status"]["conditions"])
        .iter()
        .any(|condition| condition["type"] == kind && condition["status"] == "True")
}

fn summary(node: &Value) -> String {
    let last = list(&node["status"]["conditions"]).last().map_or("", |condition| text(&condition["message"]));
    format!("{}: {last}", text(&node["metadata"]["name"]))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
