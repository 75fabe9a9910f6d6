//! What a starter has to say about the pod network, for its machines and their platform.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{MachineAddress, Starter, in_list};
use crate::manifest::Distribution;

/// Pod and service ranges to try when the distribution's own hold a machine.
const SPARE_RANGES: [[&str; 2]; 2] = [["172.28.0.0/16", "172.29.0.0/16"], ["100.64.0.0/16", "100.65.0.0/16"]];

/// No distribution has a default for IPv6 pods.
const IPV6_PODS: [&str; 2] = ["fd00:10:244::/56", "fd64:10:244::/56"];

/// `None` leaves a setting to its default.
#[derive(Default, serde::Serialize)]
pub struct Network {
    pods: Option<String>,
    services: Option<String>,
    needs_tunnel: bool,
    link_mtu: Option<u16>,
}

pub fn choose(starter: &Starter, distribution: Distribution) -> Network {
    let profile = distribution.profile();
    let platform = starter.platform.profile();
    let addresses: Vec<MachineAddress> = starter.machines.iter().filter_map(|machine| machine.address).collect();
    let mut taken: Vec<IpNet> = addresses.iter().map(|it| it.subnet.unwrap_or(it.ip.into())).collect();
    taken.extend(starter.endpoint.as_ref().and_then(|endpoint| endpoint.address()).map(IpNet::from));
    let is_free = |range: &IpNet| taken.iter().all(|other| !range.contains(other) && !other.contains(range));

    let mut network = Network::default();
    if addresses.iter().all(|address| address.ip.is_ipv6()) {
        network.pods = IPV6_PODS.map(known).into_iter().find(is_free).map(in_list);
    } else if !is_free(&profile.default_pods.into()) || !is_free(&profile.default_services.into()) {
        let spare = SPARE_RANGES.into_iter().map(|pair| pair.map(known)).find(|pair| pair.iter().all(is_free));
        (network.pods, network.services) = spare.map(|[pods, services]| (in_list(pods), in_list(services))).unzip();
    }

    // A cloud drops packets from pod addresses, and a router does not know where they belong.
    network.needs_tunnel = !profile.own_cni_tunnels && (platform.is_cloud || !share_a_link(&addresses));
    if network.needs_tunnel {
        let is_private = |address: &MachineAddress| matches!(address.ip, IpAddr::V4(ip) if ip.is_private());
        network.link_mtu = if addresses.iter().any(is_private) { platform.private_mtu } else { platform.mtu };
    }
    network
}

/// An address without a prefix length is taken to lie in a subnet of the usual size.
fn share_a_link(addresses: &[MachineAddress]) -> bool {
    addresses.iter().all(|own| {
        let usual = IpNet::new_assert(own.ip, if own.ip.is_ipv4() { 24 } else { 64 });
        addresses.iter().all(|other| own.subnet.unwrap_or(usual).contains(&other.ip))
    })
}

fn known(range: &str) -> IpNet {
    range.parse().expect("the constant is a range")
}
