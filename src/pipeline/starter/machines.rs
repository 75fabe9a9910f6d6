//! A starter's machines, from the addresses that its user gives.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;

use ipnet::IpNet;

use crate::bundle::{Invalid, is_unicast};
use crate::manifest::{Address, InterfaceAddress, Role};

pub struct Machine {
    pub name: String,
    pub role: Role,
    pub address: Option<MachineAddress>,
}

/// An address at which other machines can reach one, with or without a prefix length.
#[derive(Clone, Copy)]
pub struct MachineAddress {
    pub ip: IpAddr,
    pub subnet: Option<IpNet>,
}

impl FromStr for MachineAddress {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let subnet = if text.contains('/') { Some(text.parse::<InterfaceAddress>()?.0) } else { None };
        let ip = match subnet {
            Some(subnet) => subnet.addr(),
            None => text.parse::<Address>()?.0.to_canonical(),
        };
        if !is_unicast(ip) || ip.is_loopback() || InterfaceAddress(ip.into()).is_link_local() {
            let cause = format!("other machines cannot reach one at {ip}");
            return Err(Invalid::new(cause, "give the address that the machine has on your network"));
        }
        Ok(Self { ip, subnet: subnet.map(|subnet| subnet.trunc()) })
    }
}

/// Names the machines. With no address at all, a cluster gets two examples, and plain hosts one that needs none.
pub fn machines(
    is_cluster: bool,
    control_planes: &[MachineAddress],
    workers: &[MachineAddress],
) -> Result<Vec<Machine>, Invalid> {
    let example = |last| MachineAddress { ip: Ipv4Addr::new(192, 0, 2, last).into(), subnet: None };
    let (control_planes, workers) = match (is_cluster, control_planes, workers) {
        (false, [], []) => return Ok(vec![Machine { name: "host-1".into(), role: Role::Worker, address: None }]),
        (true, [], []) => (&[example(10)][..], &[example(11)][..]),
        (false, [_, ..], _) => {
            let fix = "add --distribution k3s, k0s or kubeadm; for plain hosts, use --worker";
            return Err(Invalid::new("a control plane needs a Kubernetes distribution", fix));
        }
        (true, [], _) => return Err(Invalid::new("workers need a control plane", "add --control-plane ADDRESS")),
        _ => (control_planes, workers),
    };
    check(control_planes.iter().chain(workers).map(|address| address.ip), is_cluster)?;
    let worker = if is_cluster { "worker" } else { "host" };
    let mut machines = Vec::new();
    for (stem, role, addresses) in [("control", Role::ControlPlane, control_planes), (worker, Role::Worker, workers)] {
        for (number, address) in (1..).zip(addresses) {
            machines.push(Machine { name: format!("{stem}-{number}"), role, address: Some(*address) });
        }
    }
    Ok(machines)
}

fn check(addresses: impl Iterator<Item = IpAddr>, is_cluster: bool) -> Result<(), Invalid> {
    let mut seen = BTreeSet::new();
    for address in addresses {
        if !seen.insert(address) {
            let fix = "give each machine once; a control plane runs pods by itself when there is no worker";
            return Err(Invalid::new(format!("{address} is given twice"), fix));
        }
    }
    // IPv4 sorts before IPv6.
    match seen.first().zip(seen.last()) {
        Some((first, last)) if is_cluster && first.is_ipv4() != last.is_ipv4() => Err(Invalid::new(
            format!("{first} and {last} are of different families, so these two nodes could not reach each other"),
            "give one address for each machine, all IPv4 or all IPv6; you can add the other family to the manifest",
        )),
        _ => Ok(()),
    }
}
