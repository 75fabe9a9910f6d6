//! The pod network and the firewall.

mod cluster_ports;
mod cni;
mod dns;
mod firewall;
mod forwarding;
mod mesh;

mod plugins;
pub mod rules;
mod ruleset;

use crate::blueprint::Builder;
use crate::blueprint::kubelet::{Kubelet, Needs};
use crate::diagnostic::Span;
use crate::resolve::{Cluster, Node};
use crate::syntax::unit::UnitFile;

/// The bridge that pods are attached to.
const BRIDGE: &str = "cni0";

/// `kubelet` is `None` on a plain host.
pub fn lower(b: &mut Builder<'_>, kubelet: Option<&Kubelet>) {
    if let (Some(network), Some(kubelet)) = (&b.node.cluster.network, kubelet) {
        mesh::lower(b, network);
        if kubelet.runs_pods {
            forwarding::lower(b, network);
            dns::lower(b, network);
            cni::lower(b, network, kubelet);
        }
    }
    firewall::lower(b, kubelet);
}

pub fn add_needs(node: &Node<'_>, kubelet: &Kubelet, needs: &mut Needs) {
    let cluster = node.cluster;
    let Some(network) = &cluster.network else { return };
    if network.node_local_dns.is_some() {
        needs.labels.push((dns::LABEL, "true"));
    }
    needs.objects.extend(dns::cache(cluster.prefix(), network));
    if kubelet.runs_pods {
        let units = [
            network.node_local_dns.map(|_| dns::UNIT),
            network.masquerade.then_some(forwarding::MASQUERADE),
            firewall::is_needed(node).then_some(firewall::UNIT),
            mesh::unit(cluster, network),
        ];
        needs.units.extend(units.into_iter().flatten().map(|name| cluster.service(name)));
    }
}

/// The nftables tables that are the compiler's, as "family name".
fn generated_tables(cluster: &Cluster) -> [String; 2] {
    [firewall::UNIT, forwarding::MASQUERADE].map(|name| ruleset::own_table(cluster, name))
}

/// A unit that sets up kernel state on every boot, and tries again until it has.
fn setup_unit(node: &Node<'_>, job: &str) -> UnitFile {
    let unit = UnitFile::new(&format!("{} node: {job}", node.cluster.prefix())).unit("StartLimitIntervalSec", 0);
    let unit = unit.service("Type", "oneshot").service("RemainAfterExit", "yes");
    unit.service("Restart", "on-failure").service("RestartSec", 5).on_console().installed()
}

fn install_ip(b: &mut Builder<'_>, origin: Span) {
    if let Some(packages) = b.node.system().packages {
        b.package(packages.ip, None, origin);
    }
}
