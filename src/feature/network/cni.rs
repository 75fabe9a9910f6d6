//! The conflist, and the task that agrees on the pod range with the node's Node.

use minijinja::context;
use serde_json::{Value, json};

use super::{BRIDGE, plugins};
use crate::blueprint::kubelet::{CNI_BIN_DIR, CNI_CONFIG_DIR, Kubelet};
use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Check, Exec, Family, Hole, Source, Transform};
use crate::manifest::Cni;
use crate::resolve::network::Network;
use crate::resolve::{Node, holds_pod_range, hole_names};
use crate::source::Tree;
use crate::syntax::data;
use crate::syntax::templates::builtin;
use crate::syntax::unit::UnitFile;

const TASK: &str = "pod-cni";

pub(super) fn lower(b: &mut Builder<'_>, network: &Network, kubelet: &Kubelet) {
    let node = b.node;
    // What holds the pod range has to wait for it.
    let mut ranges_known_in = TaskId::MAIN;
    if !network.hands_out_ranges {
        record_pod_ranges(b, network, kubelet);
    } else if network.cni.is_generated() || uses_pod_ranges(node) {
        ranges_known_in = await_pod_ranges(b, network, kubelet);
    }
    let (list, origin) = match *network.cni {
        Cni::Bridge => (bridge_plugins(node, network), network.cni.span),
        Cni::Custom => {
            let origin = network.written.cni_plugins.as_ref().map_or(network.cni.span, |plugins| plugins.span());
            (node.cni_plugins.iter().map(|plugin| plugin.0.to_json()).collect(), origin)
        }
        Cni::External => return plugins::supply_for_external(b, network, kubelet),
        Cni::Distribution => return,
    };
    plugins::supply(b, network, kubelet, &plugins::used_by(&list), ranges_known_in);

    let prefix = node.cluster.prefix();
    let name = network.written.cni_name.as_ref().map_or_else(|| format!("{prefix}-pods"), |name| name.to_string());
    // Plugins before 1.6 refuse a later version.
    let conflist = json!({"cniVersion": "1.0.0", "name": name, "plugins": list});
    let path = AbsPath::known(format!("{CNI_CONFIG_DIR}/10-{prefix}-{}.conflist", network.cni.name()));
    b.file(path, File::new(data::json(&conflist), origin));
    if *network.cni == Cni::Bridge
        && let Some(program) = &kubelet.crictl_host
    {
        diagnose(b, network, kubelet, program);
    }
}

fn bridge_plugins(node: &Node<'_>, network: &Network) -> Vec<Value> {
    let everywhere = network.pods.iter().map(|pods| if pods.addr().is_ipv4() { "0.0.0.0/0" } else { "::/0" });
    let bridge = json!({
        "type": "bridge",
        "bridge": BRIDGE,
        "isGateway": true,
        "hairpinMode": true,
        "ipMasq": false,
        "mtu": *network.pod_mtu,
        "ipam": {
            "type": "host-local",
            // No pod survives a reboot, so no lease should: a power cut would leak them all.
            "dataDir": "/run/cni/networks",
            "ranges": node.pod_ranges.iter().map(|range| json!([{"subnet": range}])).collect::<Value>(),
            "routes": everywhere.map(|range| json!({"dst": range})).collect::<Value>(),
        },
    });
    vec![bridge, json!({"type": "portmap", "capabilities": {"portMappings": true}})]
}

/// Whether the manifest puts `node.podRanges` into anything of this node's.
fn uses_pod_ranges(node: &Node<'_>) -> bool {
    let manifests = node.manifests.values().flat_map(|manifest| manifest.content.iter().chain(&manifest.template));
    let secrets = node.secrets.values().flat_map(|secret| &secret.command);
    let commands = secrets.chain(node.facts.values().flat_map(|fact| &fact.command));
    manifests.chain(commands.flat_map(|command| command.words())).any(|text| holds_pod_range(text))
        || node.tree.any(&mut |tree: &Tree| tree.as_str().is_some_and(|text| holds_pod_range(&text.into())))
}

fn await_pod_ranges(b: &mut Builder<'_>, network: &Network, kubelet: &Kubelet) -> TaskId {
    let task = add_task(b, network, kubelet, "CNI on the Node's podCIDR, once the Node has registered");
    let field = if network.pods.len() == 1 { "jsonpath={.spec.podCIDR}" } else { "jsonpath={.spec.podCIDRs[*]}" };
    let ask = about_own_node(b.node, kubelet, "get", &["-o", field]);
    for (index, pods) in network.pods.iter().enumerate() {
        let hole = Hole::new(Source::Command(ask.command.clone())).then(Transform::OfFamily(Family::of(pods.addr())));
        b.late_hole(&hole_names::pod_range(index), hole.checked(Check::Range(**pods)), task, pods.span);
    }
    task
}

/// The controller manager allocates nothing then, yet other programs read the Node's `podCIDR`.
fn record_pod_ranges(b: &mut Builder<'_>, network: &Network, kubelet: &Kubelet) {
    let ranges = &b.node.pod_ranges;
    let patch = json!({"spec": {"podCIDR": ranges.first(), "podCIDRs": ranges}}).to_string();
    let record =
        Exec { forever: true, ..about_own_node(b.node, kubelet, "patch", &["--type=merge", "--patch", &patch]) };
    let task = add_task(b, network, kubelet, "record the pod range in the Node, once the Node has registered");
    b.step(task, Phase::Commands, step("record the pod range in the Node", Action::Exec(record)), network.cni.span);
}

fn about_own_node(node: &Node<'_>, kubelet: &Kubelet, verb: &str, flags: &[&str]) -> Exec {
    let object = [verb, "node", node.name.as_marked()];
    exec(kubelet.node_kubectl().iter().map(String::as_str).chain(object).chain(flags.iter().copied()))
}

fn add_task(b: &mut Builder<'_>, network: &Network, kubelet: &Kubelet, job: &str) -> TaskId {
    let description = format!("{} node: {job}", b.node.cluster.prefix());

    b.task(TASK, &description, |unit| unit.needs_all(&kubelet.prep_unit), network.cni.span)
}

/// A node behind NAT whose network does not come up can be seen only on its console.
fn diagnose(b: &mut Builder<'_>, network: &Network, kubelet: &Kubelet, crictl_host: &str) {
    let node = b.node;
    let origin = network.cni.span;
    let path = node.cluster.node_file("diagnose.sh");
    let script = builtin!("node-diagnose.sh").render(context! {
        k3s => crictl_host,
        folders => [CNI_CONFIG_DIR, CNI_BIN_DIR],
        kubelet => kubelet.unit,
    });
    b.file(path.clone(), File::new(script, origin));
    let job = "print containerd's CNI status to the console until the node network is ready";
    let unit = UnitFile::new(&format!("{} node: {job}", node.cluster.prefix()))
        .detached()
        .unit("StartLimitIntervalSec", 0)
        .service("Type", "oneshot")
        .service("RemainAfterExit", "yes")
        .service("ExecStart", format!("/bin/sh {path}"))
        // A shutdown in the two minutes that it watches is no failure.
        .service("SuccessExitStatus", "SIGTERM");
    b.unit(&node.cluster.service("node-diagnose"), unit.on_console().installed(), origin);
}
