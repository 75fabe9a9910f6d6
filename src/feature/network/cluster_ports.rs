//! What `inbound: drop` leaves open, so that the cluster works.

use ipnet::IpNet;

use super::BRIDGE;
use super::mesh::{WIREGUARD_LINK, WIREGUARD_PORT};
use crate::blueprint::kubelet::{Kubelet, Traffic, raw_port};
use crate::bundle::Family;
use crate::manifest::{Cni, Mesh, Protocol, Role};
use crate::profile::ETCD_PORTS;
use crate::resolve::network::{MESHD_LINK, Network};
use crate::resolve::{Cluster, Member, Node};
use crate::syntax::nft;

const VRRP: Protocol = Protocol::VRRP;
const VRRP_GROUP: &str = "224.0.0.18";
const KUBELET: u16 = 10250;
const KUBE_PROXY_HEALTH: u16 = 10256;
/// That of Calico (BGP on 179, Typha on 5473), Cilium (health on 4240, Geneve on 6081, WireGuard on 51871) and flannel.
const EXTERNAL_CNI: Traffic =
    Traffic { tcp: &[179, 4240, 5473], udp: &[4789, 6081, 8472, 51820, 51821, 51871], ip_in_ip: true };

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
pub(super) fn rules(node: &Node<'_>, kubelet: &Kubelet) -> (Vec<String>, String) {
    let Some(network) = &node.cluster.network else {
        return Default::default();
    };
    let mut rules = from_pods(network);
    if node.member.role == Role::ControlPlane {
        let ports = nft::set(&kubelet.api_ports);
        rules.push(format!("tcp dport {ports} accept comment \"the API, for load balancers and administrators too\""));
    }
    if *network.mesh == Mesh::Wireguard {
        rules.push(format!("udp dport {WIREGUARD_PORT} accept comment \"WireGuard, which answers only its peers\""));
    }
    if kubelet.uses_vrrp {
        rules.push(format!("ip6 saddr fe80::/10 meta l4proto {VRRP} accept comment \"VRRP over IPv6\""));
    }
    if kubelet.uses_vrrp && node.cluster.kubernetes.as_ref().is_some_and(|it| it.virtual_ip.is_some()) {
        // No router passes this group on, and its sender may be on an interface that the cluster does not know.
        rules.push(format!("ip daddr {VRRP_GROUP} meta l4proto {VRRP} accept comment \"VRRP\""));
    }
    match node_addresses(node.cluster, network) {
        Some(sets) => rules.extend(sets.iter().map(|(ip, set)| format!("{ip} saddr {set} jump from-nodes"))),
        None => rules.push("jump from-nodes comment \"the nodes' addresses are unknown\"".into()),
    }
    let traffic = match *network.cni {
        _ if !kubelet.runs_pods => Traffic::default(),
        Cni::External => EXTERNAL_CNI,
        _ => kubelet.node_traffic,
    };
    let mut tcp = [traffic.tcp, &kubelet.peer_ports].concat();
    if node.member.role == Role::ControlPlane {
        tcp.extend(ETCD_PORTS);
    }
    if kubelet.runs_pods {
        tcp.extend([raw_port(&node.settings.kubelet, &["port"], KUBELET), KUBE_PROXY_HEALTH]);
    }
    tcp.sort_unstable();
    let ports = [("tcp", &tcp[..]), ("udp", traffic.udp)].into_iter().filter(|(_, ports)| !ports.is_empty());
    let mut lines: String =
        ports.map(|(protocol, ports)| format!("    {protocol} dport {} accept\n", nft::set(ports))).collect();
    if traffic.ip_in_ip {
        lines += "    meta l4proto 4 accept comment \"IP in IP\"\n";
    }
    if kubelet.uses_vrrp {
        lines += &format!("    meta l4proto {VRRP} accept comment \"VRRP\"\n");
    }
    (rules, format!("chain from-nodes {{\n{lines}}}\n"))
}

/// The rules that keep all but `clients` and the cluster itself from a control plane's API.
pub(super) fn api_rules(node: &Node<'_>, kubelet: &Kubelet, clients: impl Iterator<Item = IpNet>) -> Vec<String> {
    let cluster = node.cluster;
    let inner = cluster.network.iter().flat_map(|network| network.pods.iter().chain(&network.node_ranges));
    // A node sends from the address of whichever interface leads there.
    let of_member = |member: &Member| -> Vec<IpNet> {
        let statics = member.interfaces.values().flat_map(|it| &it.addresses).map(|address| address.0.addr());
        statics.chain(member.fixed_addresses().iter().map(|address| address.value)).map(IpNet::from).collect()
    };
    let floating = cluster.kubernetes.iter().flat_map(|it| &it.virtual_ip).map(|it| IpNet::from(it.address.0));
    let own = inner.map(|range| range.value).chain(cluster.members.iter().flat_map(of_member)).chain(floating);
    let ports = format!("tcp dport {}", nft::set(&kubelet.api_ports));
    let mut rules = vec!["iifname \"lo\" accept".to_owned()];
    for (sets, name) in [(nft::address_sets(own), "the cluster"), (nft::address_sets(clients), "firewall.api.from")] {
        rules.extend(sets.iter().map(|(ip, set)| format!("{ports} {ip} saddr {set} accept comment \"{name}\"")));
    }
    rules.push(format!("{ports} drop"));
    rules
}

/// Pods reach any port of a node: its DNS cache, and pods on the host's network.
fn from_pods(network: &Network) -> Vec<String> {
    let tunnel = match *network.mesh {
        Mesh::Wireguard => Some(WIREGUARD_LINK),
        Mesh::Meshd => Some(MESHD_LINK),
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
