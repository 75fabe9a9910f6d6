//! What `inbound: drop` leaves open, so that the cluster works.

use ipnet::IpNet;

use super::mesh::{WIREGUARD_LINK, WIREGUARD_PORT};
use super::{BRIDGE, meshd, runs_pods};
use crate::bundle::Family;
use crate::manifest::{Cni, Distribution, Mesh, RawMap, Role};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::network::Network;
use crate::resolve::{Cluster, Member, Node};
use crate::syntax::nft;

/// Traffic between nodes.
#[derive(Default)]
struct Between {
    tcp: Vec<u16>,
    udp: Vec<u16>,
    ip_in_ip: bool,
}

/// For each family, its keyword and the set of addresses that nodes send from. `None` when some are unknown.
pub fn node_addresses<'a>(cluster: &Cluster, network: &'a Network) -> Option<&'a [(&'static str, String)]> {
    let find = || {
        let is_unknown = |member: &Member| member.fixed_addresses().is_empty();
        let has_node_range =
            |pods: IpNet| network.node_ranges.iter().any(|it| it.addr().is_ipv4() == pods.addr().is_ipv4());
        if !network.pods.iter().all(|pods| has_node_range(**pods))
            && (network.made_elsewhere || cluster.members.iter().any(is_unknown))
        {
            return None;
        }
        let listed = cluster.members.iter().flat_map(Member::fixed_addresses).map(|address| IpNet::from(**address));
        Some(nft::address_sets(listed.chain(network.node_ranges.iter().map(|range| **range))))
    };
    network.shared.node_addresses.get_or_init(find).as_deref()
}

/// The rules of the input chain, and the chain `from-nodes` if they jump to it.
pub(super) fn rules(node: &Node<'_>) -> (Vec<String>, String) {
    let (Some(kubernetes), Some(network)) = (&node.cluster.kubernetes, &node.cluster.network) else {
        return Default::default();
    };
    let mut rules = from_pods(network);
    if node.member.role == Role::ControlPlane {
        let ports = nft::set(api_ports(node, kubernetes));
        rules.push(format!("tcp dport {ports} accept comment \"the API, for load balancers and administrators too\""));
    }
    if *network.mesh == Mesh::Wireguard {
        rules.push(format!("udp dport {WIREGUARD_PORT} accept comment \"WireGuard, which answers only its peers\""));
    }
    match node_addresses(node.cluster, network) {
        Some(sets) => rules.extend(sets.iter().map(|(ip, set)| format!("{ip} saddr {set} jump from-nodes"))),
        None => rules.push("jump from-nodes comment \"the nodes' addresses are unknown\"".into()),
    }
    let Between { mut tcp, udp, ip_in_ip } = between_nodes(node, kubernetes, network);
    tcp.sort_unstable();
    let ports = [("tcp", tcp), ("udp", udp)].into_iter().filter(|(_, ports)| !ports.is_empty());
    let mut lines: String =
        ports.map(|(protocol, ports)| format!("    {protocol} dport {} accept\n", nft::set(ports))).collect();
    if ip_in_ip {
        lines += "    meta l4proto 4 accept comment \"IP in IP\"\n";
    }
    (rules, format!("chain from-nodes {{\n{lines}}}\n"))
}

/// Pods reach any port of a node: its DNS cache, and pods on the host's network.
fn from_pods(network: &Network) -> Vec<String> {
    let tunnel = match *network.mesh {
        Mesh::Wireguard => Some(WIREGUARD_LINK),
        Mesh::Meshd => Some(meshd::LINK),
        Mesh::Routes | Mesh::None => None,
    };
    // A link cannot be forged as a source can, so it is named wherever all pods are known to come through one.
    // Without SNAT, another node's pods reach this node's own address outside the tunnel.
    let is_closed = *network.cni == Cni::Bridge && network.masquerade;
    let links = tunnel.filter(|_| is_closed).map(|tunnel| [BRIDGE, tunnel].map(nft::string));
    let through = links.map(|links| format!("iifname {} ", nft::set(links))).unwrap_or_default();
    let rule =
        |pods: IpNet| format!("{through}{} saddr {pods} accept comment \"pods\"", nft::family(Family::of(pods.addr())));
    network.pods.iter().map(|pods| rule(**pods)).collect()
}

fn api_ports(node: &Node<'_>, kubernetes: &Kubernetes) -> Vec<u16> {
    let (settings, api) = (&node.settings, kubernetes.api_port);
    let mut ports = match kubernetes.distribution {
        Distribution::Kubeadm => vec![
            raw_port(&settings.kubeadm, &["InitConfiguration", "localAPIEndpoint", "bindPort"], api),
            raw_port(&settings.kubeadm, &["JoinConfiguration", "controlPlane", "localAPIEndpoint", "bindPort"], api),
        ],
        Distribution::K3s => vec![raw_port(&settings.k3s, &["https-listen-port"], api)],
        // k0s listens on the endpoint's own port. Joining controllers and konnectivity's agents use the load balancer.
        Distribution::K0s => vec![
            raw_port(&settings.k0s, &["spec", "api", "port"], kubernetes.endpoint.as_ref().map_or(api, |it| it.port)),
            raw_port(&settings.k0s, &["spec", "konnectivity", "agentPort"], 8132),
            raw_port(&settings.k0s, &["spec", "api", "k0sApiPort"], 9443),
        ],
    };
    ports.dedup();
    ports
}

fn between_nodes(node: &Node<'_>, kubernetes: &Kubernetes, network: &Network) -> Between {
    const BGP: u16 = 179;
    const ETCD: [u16; 2] = [2379, 2380];
    const KUBE_PROXY_HEALTH: u16 = 10256;
    let mut open = Between::default();
    if node.member.role == Role::ControlPlane {
        open.tcp.extend(ETCD);
    }
    if !runs_pods(node) {
        return open;
    }
    open.tcp.extend([raw_port(&node.settings.kubelet, &["port"], 10250), KUBE_PROXY_HEALTH]);
    let (tcp, udp, ip_in_ip): (&[u16], &[u16], _) = match (*network.cni, kubernetes.distribution) {
        // The embedded registry; flannel's VXLAN and WireGuard.
        (Cni::Distribution, Distribution::K3s) => (&[5001], &[8472, 51820, 51821], false),
        (_, Distribution::K3s) if network.cni.is_generated() => (&[5001], &[], false),
        // kube-router, or Calico with VXLAN or WireGuard.
        (Cni::Distribution, _) => (&[BGP], &[4789, 51820, 51821], true),
        // Those of Calico (Typha on 5473), Cilium (health on 4240, Geneve on 6081, WireGuard on 51871) and flannel.
        (Cni::External, _) => (&[BGP, 4240, 5473], &[4789, 6081, 8472, 51820, 51821, 51871], true),
        (Cni::Bridge | Cni::Custom, _) => (&[], &[], false),
    };
    open.tcp.extend(tcp);
    Between { udp: udp.to_vec(), ip_in_ip, ..open }
}

/// A port that raw settings may have moved.
fn raw_port(settings: &Option<RawMap>, keys: &[&str], default: u16) -> u16 {
    let value = settings.as_ref().and_then(|raw| keys.iter().try_fold(&raw.0, |tree, key| tree.get(key)));
    value.and_then(|tree| tree.as_str()?.parse().ok()).unwrap_or(default)
}
