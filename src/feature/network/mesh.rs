//! Meshes in which every node knows every other: routes and WireGuard.
//!
//! The list of peers is one text for the whole cluster, and a node skips its own entry as it boots. It is therefore
//! built and held once, and a review shows a new node as one change.

use std::fmt::Write;
use std::net::SocketAddr;
use std::sync::{Arc, PoisonError};

use ipnet::IpNet;
use minijinja::context;

use super::{install_ip, setup_unit};
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Family};
use crate::manifest::Mesh;
use crate::resolve::network::{Network, nth_address};
use crate::resolve::{Cluster, Member};
use crate::secrets::{wireguard_key, wireguard_public_key};
use crate::syntax::templates::builtin;

pub(super) const WIREGUARD_LINK: &str = "swwg0";
pub(super) const WIREGUARD_PORT: u16 = 51820;
/// Marks the mesh's routes, so that they can be removed without a list. iproute2 gives this number to no daemon.
const ROUTE_PROTOCOL: u8 = 115;
const NETWORK_MANAGERS: &str = "systemd-networkd.service NetworkManager.service networking.service";

pub(super) fn unit(cluster: &Cluster, network: &Network) -> Option<&'static str> {
    match *network.mesh {
        _ if network.hands_out_ranges => None,
        Mesh::Routes if cluster.members.len() > 1 => Some("pod-routes"),
        Mesh::Wireguard => Some("pod-wireguard"),
        _ => None,
    }
}

pub(super) fn lower(b: &mut Builder<'_>, network: &Network) {
    let Some(name) = unit(b.node.cluster, network) else { return };
    install_ip(b, network.mesh.span);
    if *network.mesh == Mesh::Routes { routes(b, network, name) } else { wireguard(b, network, name) }
}

fn routes(b: &mut Builder<'_>, network: &Network, name: &str) {
    let cluster = b.node.cluster;
    let origin = network.mesh.span;
    let list = network.shared.routes.get_or_init(|| {
        let lines: String = cluster.nodes().flat_map(routes_to).map(|route| route + "\n").collect();
        lines.into_bytes().into()
    });
    let list_path = cluster.node_file("pod-routes");
    let script_path = cluster.node_file("pod-routes.sh");
    let own: Vec<_> = routes_to(b.node.member).collect();
    let script = builtin!("pod-routes.sh").render(context! { own, list => list_path, protocol => ROUTE_PROTOCOL });
    b.file(list_path.clone(), File::new(list.clone(), origin));
    b.file(script_path.clone(), File::new(script, origin));

    let keep =
        "# Otherwise systemd-networkd removes the routes to other nodes' pods.\n[Network]\nManageForeignRoutes=no\n";
    let path = format!("/etc/systemd/networkd.conf.d/10-{}-pod-routes.conf", cluster.prefix());
    b.file(AbsPath::known(path), File::new(keep.to_owned(), origin));

    let unit = setup_unit(b.node, "routes to the pods of other nodes")
        .needs("network-online.target")
        // Restarting a network manager can take the link's routes with it.
        .unit("PartOf", NETWORK_MANAGERS)
        .unit("After", NETWORK_MANAGERS)
        .set("Install", "WantedBy", NETWORK_MANAGERS)
        .service("ExecStart", format!("/bin/sh {script_path}"))
        .service("ExecStop", format!("-ip route flush table all proto {ROUTE_PROTOCOL}"));
    b.unit(&cluster.service(name), unit, origin).reads.extend([list_path, script_path]);
}

fn routes_to(member: &Member) -> impl Iterator<Item = String> {
    let route = |range: IpNet| Some(format!("{range} via {}", member.address_of(Family::of(range.addr()))?));
    member.pod_ranges.iter().filter_map(move |range| route(**range))
}

fn wireguard(b: &mut Builder<'_>, network: &Network, name: &str) {
    let node = b.node;
    let origin = network.mesh.span;
    b.package("wireguard-tools", None, origin);
    let [config_path, peers_path] =
        ["conf", "peers"].map(|kind| AbsPath::known(format!("/etc/wireguard/{WIREGUARD_LINK}.{kind}")));
    // The gateway's address is the one of the node's range that no pod is given.
    let addresses: Vec<_> = node.member.pod_ranges.iter().map(|range| IpNet::from(nth_address(**range, 1))).collect();
    let config = builtin!("wireguard.conf").render(context! {
        private_key => b.generated_secret(&wireguard_key(&node.member.name), origin),
        port => WIREGUARD_PORT,
        mtu => network.link_mtu.saturating_sub(network.mesh_overhead()),
        addresses,
        pods => network.pods.iter().map(|range| range.value).collect::<Vec<_>>(),
        peers => peers_path,
    });
    b.file(config_path.clone(), File::new(config, origin));
    let peers = shared_peers(b, network);
    b.file(peers_path.clone(), File::new(peers, origin));

    let unit = setup_unit(node, "WireGuard to the pods of other nodes")
        .needs("network-online.target")
        .service("ExecStart", format!("wg-quick up {WIREGUARD_LINK}"))
        // This also clears away the link of a start that was cut short, and needs no configuration file.
        .service("ExecStopPost", format!("-ip link delete {WIREGUARD_LINK}"));
    b.unit(&node.cluster.service(name), unit, origin).reads.extend([config_path, peers_path]);
}

fn shared_peers(b: &mut Builder<'_>, network: &Network) -> Arc<[u8]> {
    let cluster = b.node.cluster;
    let material = &b.inputs.material;
    let mut public_key =
        |member: &Member| material.public(&wireguard_public_key(&member.name), network.mesh.span, b.report);
    let first_key = cluster.nodes().next().map(&mut public_key).unwrap_or_default();
    let mut shared = network.shared.wireguard_peers.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, peers)) = shared.as_ref().filter(|(key, _)| *key == first_key) {
        return peers.clone();
    }
    let mut text = String::from("# Every node has this same list. WireGuard ignores the peer that has its own key.\n");
    for member in cluster.nodes() {
        let mut sources: Vec<String> = member.pod_ranges.iter().map(|range| range.to_string()).collect();
        // Without SNAT, a node's answer to another node's pod comes through the tunnel from the node's own address.
        if !network.masquerade {
            sources.extend(member.fixed_addresses().iter().map(|address| IpNet::from(**address).to_string()));
        }
        let key = public_key(member);
        let sources = sources.join(", ");
        let _ = write!(text, "\n# {}\n[Peer]\nPublicKey = {key}\nAllowedIPs = {sources}\n", member.name);
        if let Some(address) = member.address_of(network.underlay) {
            let _ = writeln!(text, "Endpoint = {}", SocketAddr::new(address, WIREGUARD_PORT));
        }
    }
    shared.insert((first_key, text.into_bytes().into())).1.clone()
}
