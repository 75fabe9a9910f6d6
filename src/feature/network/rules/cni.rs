//! Whether the network's settings fit together, and give a conflist that the runtime will use.

use ipnet::IpNet;

use super::has_gaps;
use crate::blueprint::Compiled;
use crate::blueprint::kubelet::CNI_CONFIG_DIR;
use crate::diagnostic::{Report, Span};
use crate::manifest::{Cni, Mesh};
use crate::resolve::network::Network;
use crate::resolve::{Cluster, Node};
use crate::source::Tree;
use crate::source::codes::KEY_MISSING;

crate::diagnostic::codes! {
    NETWORK_CONFLICT = Error "network-conflict",
        "A network setting cannot take effect with the chosen CNI or distribution, so the cluster would not be what the \
         manifest says.";
    NETWORK_UNUSED = Warning "network-unused", "A network setting has no effect with the other settings.";
    CNI_SHADOWED = Warning "cni-shadowed",
        "containerd uses only the first configuration in `/etc/cni/net.d` by name, and another file sorts before the \
         generated one.";
    CNI_RANGE_SHARED = Warning "cni-range-shared",
        "`host-local` knows only its own node's leases. Given more than the node's own pod range, two nodes hand out one \
         address.";
}

pub(super) fn settings(cluster: &Cluster, report: &mut Report) {
    let Some(network) = &cluster.network else { return without_kubernetes(cluster, report) };
    let written = &network.written;
    let cni = network.cni;
    let mut conflict = |span: Span, message: String, help: &str| {
        report.add(NETWORK_CONFLICT, span, message, help).also(cni.span, format!("the CNI is `{}`", cni.name()));
    };
    if let Some(distribution) = cluster.kubernetes.as_ref().map(|kubernetes| kubernetes.profile())
        && *cni == Cni::Distribution
        && !distribution.has_own_cni
    {
        conflict(cni.span, format!("{} brings no CNI", distribution.name), "use `bridge`, `custom` or `external`");
    }
    if let Some(mesh) = written.mesh.filter(|mesh| **mesh != Mesh::None && !cni.is_generated()) {
        let message = format!("`cni: {}` carries pod traffic itself", cni.name());
        conflict(mesh.span, message, "remove `mesh`, or use `cni: bridge`");
    }
    if let Some(plugins) = written.cni_plugins.as_ref().filter(|_| *cni != Cni::Custom) {
        conflict(plugins.span(), "only `cni: custom` uses `cniPlugins`".into(), "set `cni: custom`, or remove them");
    }
    if let Some(masquerade) = written.masquerade.filter(|wanted| !**wanted && *cni == Cni::Distribution) {
        let message = "the distribution's own CNI masquerades by its own settings".into();
        conflict(masquerade.span, message, "use `cni: bridge`, or turn it off in the distribution's raw settings");
    }
    if *cni == Cni::Custom && written.cni_plugins.is_none() {
        report.add(KEY_MISSING, cni.span, "`cni: custom` has no plugins", "list them in `network.cniPlugins`");
    }
    if *network.mesh == Mesh::Meshd && written.meshd.is_none() && !has_gaps(report) {
        let help = "add `network.meshd` with `baseUrl` and `sha256`";
        report.add(KEY_MISSING, network.mesh.span, "nothing says where meshd comes from", help);
    }
    unused_settings(network, report);
}

fn unused_settings(network: &Network, report: &mut Report) {
    let written = &network.written;
    let cni = *network.cni;
    let image = written.node_local_dns_image.as_ref().map(|it| it.span);
    let settings = [
        (written.cni_name.as_ref().map(|it| it.span), cni.is_generated(), "`cni: bridge` or `cni: custom`"),
        (written.cni_download.as_ref().map(|it| it.span), cni != Cni::Distribution, "another `cni`"),
        (written.pod_mtu.map(|it| it.span), cni == Cni::Bridge || *network.mesh == Mesh::Meshd, "`cni: bridge`"),
        (image, network.node_local_dns.is_some(), "`nodeLocalDns`"),
    ];
    for (span, is_used, need) in settings {
        if let Some(span) = span.filter(|_| !is_used) {
            report.add(NETWORK_UNUSED, span, "this setting has no effect", format!("remove it, or use it with {need}"));
        }
    }
}

/// Plain hosts use only `nodeRanges`.
fn without_kubernetes(cluster: &Cluster, report: &mut Report) {
    let Some(network) = cluster.manifest.network.as_ref().filter(|_| !has_gaps(report)) else { return };
    let has_ranges = !network.pods.is_empty() || !network.services.is_empty();
    if has_ranges || network.cni.is_some() || network.mesh.is_some() || network.node_local_dns.is_some() {
        let help = "add `kubernetes`, or keep only `network.nodeRanges`";
        report.add(NETWORK_UNUSED, network.span, "plain hosts have no pod network", help);
    }
}

pub(super) fn node(Compiled { node, blueprint, .. }: &Compiled<'_>, network: &Network, report: &mut Report) {
    if let Some(written) = network.written.cni_plugins.as_ref().filter(|_| *network.cni == Cni::Custom) {
        if node.cni_plugins.is_empty() && !has_gaps(report) {
            report.add(KEY_MISSING, written.span(), "the conflist has no plugins", "list at least one");
        }
        for plugin in &node.cni_plugins {
            custom_plugin(node, &plugin.0, report);
        }
    }
    let is_config = |path: &str| [".conf", ".conflist", ".json"].iter().any(|kind| path.ends_with(kind));
    let first = blueprint.files.keys().find(|path| path.is_under(CNI_CONFIG_DIR) && is_config(path));
    if let Some((path, _)) = first.and_then(|path| node.settings.files.get_key_value(path))
        && network.cni.is_generated()
    {
        let help = "give it a name that sorts later, or set `cni: external`";
        let message = format!("containerd would use {path} instead of the generated conflist");
        report.add(CNI_SHADOWED, path.span, message, help).also(network.cni.span, "which comes from here");
    }
}

fn custom_plugin(node: &Node<'_>, plugin: &Tree, report: &mut Report) {
    if plugin.get("type").and_then(Tree::as_str).is_none_or(str::is_empty) && !has_gaps(report) {
        report.add(KEY_MISSING, plugin.span, "the plugin has no `type`", "add `type`, the name of its program");
    }
    let is_local = |ipam: &&Tree| ipam.get("type").and_then(Tree::as_str) == Some("host-local");
    let (Some(ipam), Some(network)) = (plugin.get("ipam").filter(is_local), &node.cluster.network) else { return };
    let sets = ipam.get("ranges").into_iter().flat_map(Tree::items).flat_map(Tree::items);
    for subnet in sets.chain([ipam]).filter(|set| set.get("rangeStart").is_none()).filter_map(|set| set.get("subnet")) {
        let Some(range) = subnet.as_str().and_then(|text| text.parse::<IpNet>().ok()) else { continue };
        let is_own = node.member.pod_ranges.iter().any(|own| own.contains(&range));
        if !is_own && node.cluster.members.len() > 1 && network.pods.iter().any(|pods| pods.contains(&range)) {
            let message = format!("{range} is not this node's own pod range");
            report.add(CNI_RANGE_SHARED, subnet.span, message, "write `${{ node.podRanges[0] }}`");
        }
    }
}
