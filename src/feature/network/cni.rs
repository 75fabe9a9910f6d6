//! The conflist, and the task that agrees on the pod range with the node's Node.

use minijinja::context;
use serde_json::{Value, json};

use super::{BRIDGE, cni_bin_dir, distribution, plugins};
use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Check, Exec, Family, Hole, Source, Transform};
use crate::distribution::{kubelet_unit, node_kubectl, program};
use crate::feature::openbao::prep_unit;
use crate::manifest::{Cni, Distribution};
use crate::resolve::Node;
use crate::resolve::network::Network;
use crate::source::Tree;
use crate::syntax::templates::builtin;
use crate::syntax::unit::UnitFile;
use crate::syntax::{Text, data};

const TASK: &str = "pod-cni";
const CONFIG_DIR: &str = "/etc/cni/net.d";

pub(super) fn lower(b: &mut Builder<'_>, network: &Network) {
    let node = b.node;
    // What holds the pod range has to wait for it.
    let mut ranges_known_in = TaskId::MAIN;
    if !network.hands_out_ranges {
        record_pod_ranges(b, network);
    } else if network.cni.is_generated() || uses_pod_ranges(node) {
        ranges_known_in = await_pod_ranges(b, network);
    }
    let (list, origin) = match *network.cni {
        Cni::Bridge => (bridge_plugins(node, network), network.cni.span),
        Cni::Custom => {
            let origin = network.written.cni_plugins.as_ref().map_or(network.cni.span, |plugins| plugins.span());
            (node.cni_plugins.iter().map(|plugin| plugin.0.to_json()).collect(), origin)
        }
        // Its installer writes its own plugins, which would go through links into what they point at.
        Cni::External => return plugins::supply(b, network, &[], TaskId::MAIN),
        Cni::Distribution => return,
    };
    plugins::supply(b, network, &plugins::used_by(&list), ranges_known_in);

    let prefix = node.cluster.prefix();
    let name = network.written.cni_name.as_ref().map_or_else(|| format!("{prefix}-pods"), |name| name.to_string());
    // Plugins before 1.6 refuse a later version.
    let conflist = json!({"cniVersion": "1.0.0", "name": name, "plugins": list});
    let path = AbsPath::known(format!("{CONFIG_DIR}/10-{prefix}-{}.conflist", network.cni.name()));
    b.file(path, File::new(data::json(&conflist), origin));
    if *network.cni == Cni::Bridge && distribution(node) == Some(Distribution::K3s) {
        diagnose(b, network);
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
    let has_range = |text: &Text| text.holes().any(|name| name.starts_with("node.podRanges"));
    let manifests = node.manifests.values().flat_map(|manifest| manifest.content.iter().chain(&manifest.template));
    let secrets = node.secrets.values().flat_map(|secret| &secret.command);
    let commands = secrets.chain(node.facts.values().flat_map(|fact| &fact.command));
    manifests.chain(commands.flat_map(|command| command.words())).any(|text| has_range(text))
        || node.tree.any(&mut |tree: &Tree| tree.as_str().is_some_and(|text| has_range(&text.into())))
}

fn await_pod_ranges(b: &mut Builder<'_>, network: &Network) -> TaskId {
    let task = add_task(b, network, "CNI on the Node's podCIDR, once the Node has registered");
    let field = if network.pods.len() == 1 { "jsonpath={.spec.podCIDR}" } else { "jsonpath={.spec.podCIDRs[*]}" };
    let ask = about_own_node(b.node, "get", &["-o", field]);
    for (index, pods) in network.pods.iter().enumerate() {
        let hole = Hole::new(Source::Command(ask.command.clone())).then(Transform::OfFamily(Family::of(pods.addr())));
        b.late_hole(&format!("node.podRanges[{index}]"), hole.checked(Check::Range(**pods)), task, pods.span);
    }
    task
}

/// The controller manager allocates nothing then, yet other programs read the Node's `podCIDR`.
fn record_pod_ranges(b: &mut Builder<'_>, network: &Network) {
    let ranges = &b.node.pod_ranges;
    let patch = json!({"spec": {"podCIDR": ranges.first(), "podCIDRs": ranges}}).to_string();
    let record = Exec { forever: true, ..about_own_node(b.node, "patch", &["--type=merge", "--patch", &patch]) };
    let task = add_task(b, network, "record the pod range in the Node, once the Node has registered");
    b.step(task, Phase::Commands, step("record the pod range in the Node", Action::Exec(record)), network.cni.span);
}

fn about_own_node(node: &Node<'_>, verb: &str, flags: &[&str]) -> Exec {
    let object = [verb, "node", node.name.as_marked()];
    exec(node_kubectl(node).iter().map(String::as_str).chain(object).chain(flags.iter().copied()))
}

fn add_task(b: &mut Builder<'_>, network: &Network, job: &str) -> TaskId {
    let description = format!("{} node: {job}", b.node.cluster.prefix());
    let prep = prep_unit(b.node);
    b.task(TASK, &description, |unit| unit.needs_all(prep), network.cni.span)
}

/// A node behind NAT whose network does not come up can be seen only on its console.
fn diagnose(b: &mut Builder<'_>, network: &Network) {
    let (node, origin) = (b.node, network.cni.span);
    let path = node.cluster.node_file("diagnose.sh");
    let script = builtin!("node-diagnose.sh").render(context! {
        k3s => program(node, "k3s"),
        folders => [CONFIG_DIR, &cni_bin_dir(node)],
        kubelet => kubelet_unit(node),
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
