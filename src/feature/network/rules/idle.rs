//! Settings that do nothing, or not what they seem to.

use super::cni::NETWORK_UNUSED;
use crate::blueprint::{Compiled, mentions};
use crate::diagnostic::{Report, Span};
use crate::feature::network::cluster_ports::node_addresses;
use crate::manifest::{Allow, Cni, Firewall, Protocol, Role, Stage};
use crate::resolve::Node;
use crate::resolve::network::Network;
use crate::source::Tree;
use crate::syntax::Ports;

crate::diagnostic::codes! {
    ALLOW_IDLE = Warning "firewall-allow-idle",
        "An `allow` entry only opens. Where a port is open to everyone already, naming sources for it restricts nothing.";
    CNI_AFTER_READY = Warning "cni-after-ready",
        "No node is Ready before it has a CNI, so a command that waits for that cannot be what installs one.";
    PROXY_BETWEEN_NODES = Warning "proxy-between-nodes",
        "Some nodes' addresses are unknown and so not in `NO_PROXY`. Logs and `exec` on those nodes would go through the proxy.";
}

const CNIS: [&str; 8] = ["antrea", "calico", "canal", "cilium", "flannel", "kube-ovn", "kube-router", "tigera"];

pub(super) fn node(compiled: &Compiled<'_>, report: &mut Report) {
    let node = &compiled.node;
    if let Some(firewall) = &node.settings.firewall {
        allow_entries(node, firewall, report);
    }
    if let Some(network) = node.cluster.network.as_ref().filter(|_| node.member.role == Role::ControlPlane) {
        cni_after_ready(node, network, report);
        proxy(node, network, report);
    }
}

pub(super) fn link_mtu(network: &Network, report: &mut Report) {
    if let Some(mtu) = network.written.link_mtu.filter(|_| !network.cni.is_generated()) {
        let message = format!("with `cni: {}`, the CNI takes its MTU from the interface", network.cni.name());
        report.add(
            NETWORK_UNUSED,
            mtu.span,
            message,
            "remove this; set the interface's `mtu`, or the CNI's own setting",
        );
    }
}

fn allow_entries(node: &Node<'_>, firewall: &Firewall, report: &mut Report) {
    let restricts = |allow: &Allow| {
        allow.interfaces.is_some()
            || allow.from.as_ref().is_some_and(|from| from.iter().all(|it| it.0.prefix_len() > 0))
    };
    if let Some(api) = firewall.api.as_ref().filter(|_| node.cluster.kubernetes.is_none()) {
        report.add(
            ALLOW_IDLE,
            api.span,
            "these are plain hosts, with no Kubernetes API",
            "use `inbound: drop` and `allow`",
        );
    }
    if firewall.inbound.is_none() {
        // In a shared layer, an entry may be meant for other nodes, which do drop.
        let own = node.member.layers.0.last().and_then(|layer| layer.tree.get_in(["firewall", "allow"]));
        let is_for_this_node =
            |name: &str| node.cluster.members.len() == 1 || own.is_some_and(|own| own.get(name).is_some());
        if let Some((name, _)) = firewall.allow.iter().find(|(name, allow)| restricts(allow) || is_for_this_node(name))
        {
            let message = "without `inbound: drop` every port is open to everyone, so this entry does nothing";
            report.add(ALLOW_IDLE, name.span, message, "add `inbound: drop`, or say `inbound: accept`");
        }
    }
    if !firewall.drops_inbound() {
        return;
    }
    let protocols = |allow: &Allow| -> Vec<Protocol> {
        allow.protocols.as_ref().map_or(vec![Protocol::TCP], |written| written.iter().map(|it| it.value).collect())
    };
    let mut open: Vec<(Ports, Vec<Protocol>, Option<Span>)> = Vec::new();
    let api = node.cluster.kubernetes.iter().filter(|_| node.member.role == Role::ControlPlane).map(|it| it.api_port);
    open.extend(api.map(|port| (Ports { first: port, last: port }, vec![Protocol::TCP], None)));
    for allow in firewall.allow.values().filter(|allow| allow.from.is_none() && allow.interfaces.is_none()) {
        open.extend(allow.ports.iter().flat_map(|it| it.iter()).map(|it| (it.value, protocols(allow), Some(it.span))));
    }
    for allow in firewall.allow.values().filter(|allow| restricts(allow)) {
        let covers = |own: &Ports, (ports, kinds, _): &(Ports, Vec<Protocol>, _)| {
            ports.contains(own.first)
                && ports.contains(own.last)
                && protocols(allow).iter().all(|it| kinds.contains(it))
        };
        for own in allow.ports.iter().flat_map(|ports| ports.iter()) {
            let Some((.., opener)) = open.iter().find(|other| covers(own, other)) else { continue };
            let help = match opener {
                Some(_) => "remove the port from one of the two entries",
                None => "list the API's clients under `firewall.api.from`",
            };
            let message = match opener.is_none() && firewall.api.is_some() {
                true => format!("`firewall.api` alone decides who reaches port {own}"),
                false => format!("port {own} is open to everyone, so this entry restricts nothing"),
            };
            report.add(ALLOW_IDLE, own.span, message, help).also(opener.unwrap_or(own.span), "opened here");
        }
    }
}

fn cni_after_ready(node: &Node<'_>, network: &Network, report: &mut Report) {
    let names_a_cni =
        |tree: &Tree| tree.any(&mut |it| it.as_str().is_some_and(|it| CNIS.iter().any(|cni| it.contains(cni))));
    if *network.cni != Cni::External || network.made_elsewhere || !node.manifests.is_empty() {
        return;
    }
    let is_late = |run: &crate::manifest::Run| run.stage.is_some_and(|stage| *stage == Stage::ClusterReady);
    let runs = &node.settings.run.0;
    let has_earlier_way = runs.iter().any(|(_, run)| run.stage.is_some_and(|stage| *stage == Stage::ApiReady))
        || node
            .settings
            .files
            .keys()
            .chain(node.settings.downloads.keys())
            .any(|it| it.contains("/manifests/") || it.contains("/cni/"))
        || ["k0s", "services", "units"].into_iter().filter_map(|key| node.tree.get(key)).any(names_a_cni);
    // Someone may install the CNI by hand later, so only a command that installs something is suspect.
    let installs = |word: &str| {
        CNIS.iter().any(|cni| word.contains(cni))
            || ["install", "upgrade", "apply"].iter().any(|it| mentions::has_name(word, it))
    };
    let mut late = runs.iter().filter(|(_, run)| is_late(run) && !has_earlier_way);
    if let Some((name, run)) =
        late.find(|(name, run)| name.contains("cni") || run.command.words().iter().any(|it| installs(it.as_marked())))
    {
        let message = "this waits until the node is Ready, which takes a CNI, and nothing installs one earlier";
        let help = "install the CNI with `stage: api-ready`, or under `kubernetes.manifests`";
        report
            .add(CNI_AFTER_READY, run.stage.map_or(name.span, |it| it.span), message, help)
            .also(network.cni.span, "the CNI");
    }
}

fn proxy(node: &Node<'_>, network: &Network, report: &mut Report) {
    let Some(proxy) = node.settings.proxy.as_ref().filter(|it| it.http.is_some() || it.https.is_some()) else { return };
    let has_range = proxy.no_proxy.iter().any(|host| host.contains(['/', '*'])) || !network.node_ranges.is_empty();
    if !has_range && node.cluster.members.len() > 1 && node_addresses(node.cluster, network).is_none() {
        let message =
            "some nodes' addresses are unknown, so the API server would reach their kubelets through the proxy";
        report.add(PROXY_BETWEEN_NODES, proxy.span, message, "say where the nodes are with `network.nodeRanges`");
    }
}
