//! What all of a node's nftables rules come to: its `firewall`, raw tables and the files of nftables.service.

use super::ssh::Port;
use super::{NFT_FILE_FLUSH, SETTING_OVERRIDDEN, in_order, is_enabled, settings};
use crate::blueprint::Compiled;
use crate::check::files::{Format, KnownFile};
use crate::diagnostic::{Report, Span, Spanned};
use crate::feature::network::rules::{FIREWALL_BLOCKS_SSH, has_gaps, tables};
use crate::manifest::{Allow, Protocol, Role};
use crate::resolve::Node;
use crate::source::Tree;
use crate::syntax::Ports;

pub(super) fn check(compiled: &Compiled<'_>, files: &[KnownFile], ssh_ports: &[Port], report: &mut Report) {
    let node = &compiled.node;
    let nft = || settings([Format::Nft, Format::NftPart].into_iter().flat_map(|format| in_order(files, format)));
    let is_masked = compiled.blueprint.units.get("nftables.service").is_some_and(|unit| unit.masked);
    for flush in nft().filter(|it| it.setting.key == "flush" && node.cluster.kubernetes.is_some() && !is_masked) {
        let message = "each reload of nftables.service would erase the rules of kube-proxy and the CNI plugins";
        let help =
            "use `firewall.tables`; or flush your own table alone, with `table inet NAME` and `flush table inet NAME`";
        flush.file.add(NFT_FILE_FLUSH, flush.setting.span, message, help, report);
    }

    // A packet must pass every chain, so one that drops by default has the last word.
    let raw = node.settings.firewall.iter().flat_map(|firewall| firewall.tables.values());
    let mut closed: Vec<Spanned<Vec<Ports>>> = raw.flat_map(tables::closed_inputs).collect();
    let is_loaded = |file: &KnownFile| !file.is_in_folder && is_enabled(compiled, "nftables.service");
    for chain in nft().filter(|it| it.setting.key == "input" && is_loaded(it.file)) {
        let ports = chain.setting.value.split(' ').filter_map(|ports| ports.parse().ok());
        closed.push(Spanned::new(ports.collect(), chain.span()));
    }
    let lets_in = |chain: &[Ports], port: u16| chain.iter().any(|ports| ports.contains(port));
    if let Some(kubernetes) = node.cluster.kubernetes.as_ref().filter(|_| node.member.role == Role::ControlPlane) {
        for chain in closed.iter().filter(|chain| !lets_in(chain, kubernetes.api_port)) {
            let message =
                format!("this chain drops the API's port {}, whatever other tables accept", kubernetes.api_port);
            report.add(
                SETTING_OVERRIDDEN,
                chain.span,
                message,
                "use `firewall.inbound: drop`, which knows the cluster's ports",
            );
        }
    }

    let Some(&(port, moved)) = ssh_ports.first() else { return };
    let Some((wish, label)) =
        moved.map(|span| (span, "sshd's port")).or(key_of(node).map(|span| (span, "a key for that")))
    else {
        return;
    };
    let message = format!("nobody could log in over SSH, on port {port}");
    for chain in closed.iter().filter(|chain| !ssh_ports.iter().any(|(port, _)| lets_in(chain, *port))) {
        let help = format!("add `tcp dport {port} accept` to this chain");
        report.add(FIREWALL_BLOCKS_SSH, chain.span, &*message, help).also(wish, label);
    }
    let allows_ssh = |allow: &Allow| {
        let has_port = |ports: &Spanned<Ports>| ssh_ports.iter().any(|(port, _)| ports.contains(*port));
        allow.ports.as_ref().is_none_or(|ports| ports.iter().any(has_port))
            && allow.protocols.as_ref().is_none_or(|protocols| protocols.iter().any(|it| **it == Protocol::TCP))
    };
    let firewall =
        node.settings.firewall.as_ref().filter(|it| it.drops_inbound() && !it.allow.values().any(allows_ssh));
    if let Some(inbound) = firewall.and_then(|firewall| firewall.inbound).filter(|_| !has_gaps(report)) {
        let help = format!("add `allow: {{ssh: {{ports: [{port}]}}}}`");
        report.add(FIREWALL_BLOCKS_SSH, inbound.span, message, help).also(wish, label);
    }
}

/// The first SSH key that the node is given.
fn key_of(node: &Node<'_>) -> Option<Span> {
    let mut in_raw = None;
    for raw in [&node.settings.cloud_init, &node.settings.ignition].into_iter().flatten() {
        raw.0.any(&mut |tree: &Tree| {
            in_raw = in_raw.or(tree.get("ssh_authorized_keys").or(tree.get("sshAuthorizedKeys")).map(|keys| keys.span));
            in_raw.is_some()
        });
    }
    node.settings.users.values().find_map(|user| user.ssh_keys.first()).map(|key| key.span).or(in_raw)
}
