//! Makes the node a router for its pods.

use super::ruleset::{self, Ruleset};
use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Family, Repeat, Step};
use crate::diagnostic::Span;
use crate::resolve::network::Network;
use crate::syntax::nft;

pub(super) const MASQUERADE: &str = "pod-masquerade";

pub(super) fn lower(b: &mut Builder<'_>, network: &Network) {
    // A reply between two pods on one bridge must pass conntrack, to undo a service's DNAT.
    b.kernel_module("br_netfilter", network.span);
    b.sysctl("net.bridge.bridge-nf-call-iptables", "1", network.span);
    b.sysctl("net.ipv4.ip_forward", "1", network.span);
    if let Some(pods) = network.pods_of(Family::Ipv6) {
        b.sysctl("net.bridge.bridge-nf-call-ip6tables", "1", pods.span);
        b.sysctl("net.ipv6.conf.all.forwarding", "1", pods.span);
        b.sysctl("net.ipv6.conf.default.forwarding", "1", pods.span);
        keep_router_advertisements(b, pods.span);
    }
    if network.masquerade {
        masquerade(b, network);
    }
}

/// A kernel that forwards ignores router advertisements, and drops the default route that they gave, unless
/// `accept_ra` is 2. Only uplinks get that, or a pod could pose as a router; and only from 1, since a network manager
/// that handles advertisements itself sets 0.
fn keep_router_advertisements(b: &mut Builder<'_>, origin: Span) {
    const SETTING: &str = "SYSCTL{net/ipv6/conf/%k/accept_ra}";
    const UPLINKS: &str = "en*|em*|eth*|wl*|bond*|team*|vlan*";
    let rule = format!(
        "# With forwarding on, an uplink keeps its default route only if accept_ra is 2.\n\
         ACTION==\"add\", SUBSYSTEM==\"net\", KERNEL==\"{UPLINKS}\", {SETTING}==\"1\", {SETTING}=\"2\"\n"
    );
    let path = format!("/etc/udev/rules.d/70-{}-accept-ra.rules", b.node.cluster.prefix());
    b.file(AbsPath::known(path), File::new(rule, origin));

    let script = format!(
        "cd /proc/sys/net/ipv6/conf && for link in *; do case $link in {UPLINKS}) \
         if grep -qx 1 \"$link/accept_ra\"; then echo 2 >\"$link/accept_ra\"; fi;; esac; done"
    );
    let now = step("keep router advertisements", Action::Exec(exec(["sh", "-c", &script])));
    b.step(TaskId::MAIN, Phase::Kernel, Step { repeat: Repeat::Never, ..now }, origin);
}

/// The bridge plugin's own `ipMasq` would also hide pods from the pods of other nodes.
fn masquerade(b: &mut Builder<'_>, network: &Network) {
    let rules = network.pods.iter().map(|pods| {
        let ip = nft::family(Family::of(pods.addr()));
        let multicast = if pods.addr().is_ipv4() { "224.0.0.0/4" } else { "ff00::/8" };
        format!("{ip} saddr {pods} {ip} daddr != {pods} {ip} daddr != {multicast} masquerade")
    });
    let hook = "type nat hook postrouting priority srcnat";
    let chain = nft::chain("postrouting", hook, "accept", &rules.collect::<Vec<_>>());
    let table = ruleset::own_table(b.node.cluster, MASQUERADE);
    let script = nft::replace_table(&table, &chain);
    let origin = network.written.masquerade.map_or(network.pods[0].span, |wanted| wanted.span);
    let job = "SNAT only what leaves the cluster's pod range";
    let unload = format!("nft delete table {table}");
    ruleset::add(b, Ruleset { name: MASQUERADE, job, script, after_load: Vec::new(), unload }, origin);
}
