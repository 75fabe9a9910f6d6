//! Who has which address on the trial's network.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use crate::bundle::{Family, Invalid};
use crate::diagnostic::Spanned;
use crate::manifest::{Interface, InterfaceName, Mac, is_host_of};
use crate::resolve::{Addresses, Cluster, Node};

/// For cards that the manifest gives no address. Both are set aside for tests, and lead nowhere.
const SPARE_V4: IpNet = IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(198, 19, 0, 0)), 16);
const SPARE_V6: IpNet = IpNet::new_assert(IpAddr::V6(Ipv6Addr::new(0x2001, 2, 0, 0, 0, 0, 0, 0)), 64);

/// An address that the network hands to a card.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lease {
    pub address: IpNet,
    /// It also answers DNS.
    pub gateway: IpAddr,
}

#[derive(Clone)]
pub struct Card {
    pub mac: Mac,
    /// The name that it must have, since the manifest knows it by nothing else.
    pub name: Option<Spanned<InterfaceName>>,
    /// What DHCP answers. A card with static addresses gets no answer, so that a fault in them shows.
    pub lease: Option<Lease>,
    pub has_default_route: bool,
    pub addresses: Vec<IpAddr>,
}

/// One node's place on the network.
#[derive(Clone)]
pub struct Wiring {
    pub host_name: String,
    pub cards: Vec<Card>,
    /// For a node without `interfaces`. It is set statically, as a cloud's metadata would set it.
    pub ipv6: Option<Lease>,
    /// Addresses of the manifest that no card can be given.
    pub unplaced: Vec<Spanned<IpAddr>>,
}

pub struct AddressPlan {
    /// Gateways, name servers and web servers: the trial itself answers at these.
    pub own: BTreeSet<IpAddr>,
    /// The cluster's, whether or not their nodes are started. Nothing for them may leave the trial.
    pub reserved: BTreeSet<IpAddr>,
    /// Those that the manifest spells out.
    subnets: Vec<IpNet>,
    node_ranges: Vec<IpNet>,
    /// Those of pods and services.
    inner_ranges: Vec<IpNet>,
    /// The nodes' own.
    fixed: Vec<IpAddr>,
    gateways: Vec<IpAddr>,
    cards_made: u16,
}

impl AddressPlan {
    /// `servers` are the addresses in the URLs that the trial serves.
    pub fn new(cluster: &Cluster, nodes: &[&Node<'_>], servers: impl IntoIterator<Item = IpAddr>) -> Self {
        let listed = cluster.members.iter().flat_map(|member| member.interfaces.values());
        let interfaces: Vec<&Interface> =
            listed.chain(nodes.iter().flat_map(|node| node.settings.interfaces.values())).collect();
        let statics: Vec<IpNet> = interfaces.iter().flat_map(|it| &it.addresses).map(|address| address.0).collect();
        let fixed: Vec<IpAddr> = cluster.nodes().flat_map(|it| it.fixed_addresses()).map(|it| it.value).collect();
        let endpoint = cluster.kubernetes.as_ref().and_then(|kubernetes| kubernetes.endpoint.as_ref()?.address());
        let floating = cluster.kubernetes.iter().flat_map(|it| &it.virtual_ip).map(|it| it.address.0);
        let reserved: BTreeSet<IpAddr> =
            statics.iter().map(IpNet::addr).chain(fixed.iter().copied()).chain(endpoint).chain(floating).collect();

        let is_free = |address: &IpAddr| !reserved.contains(address);
        let gateways: Vec<IpAddr> =
            interfaces.iter().flat_map(|it| &it.gateways).map(|gateway| gateway.0).filter(is_free).collect();
        let name_servers = interfaces.iter().flat_map(|it| &it.dns).map(|server| server.0);
        let own = name_servers.chain(servers).filter(is_free).chain(gateways.iter().copied()).collect();

        let network = cluster.network.as_ref();
        let node_ranges = cluster.manifest.network.iter().flat_map(|network| &network.node_ranges);
        Self {
            own,
            reserved,
            subnets: statics.iter().map(IpNet::trunc).collect(),
            node_ranges: node_ranges.map(|range| range.0).collect(),
            inner_ranges: network.iter().flat_map(|it| it.pods.iter().chain(&it.services)).map(|it| it.value).collect(),
            fixed,
            gateways,
            cards_made: 0,
        }
    }

    pub fn wire(&mut self, node: &Node<'_>) -> Result<Wiring, Invalid> {
        let interfaces = &node.settings.interfaces;
        let statics: Vec<IpAddr> = interfaces.values().flat_map(|it| &it.addresses).map(|it| it.0.addr()).collect();
        let mut unplaced = node.member.fixed_addresses().to_vec();
        unplaced.retain(|address| !statics.contains(address));
        let mut take = |family| {
            let at = unplaced.iter().position(|address| Family::of(address.value) == family)?;
            Some(unplaced.remove(at).value)
        };

        let mut has_ipv4 = statics.iter().any(IpAddr::is_ipv4);
        let mut has_route = interfaces.values().flat_map(|it| &it.gateways).any(|gateway| gateway.0.is_ipv4());
        let unlisted = Interface::default();
        let physical = interfaces.iter().filter(|(_, interface)| interface.is_card());
        let mut described: Vec<_> = physical.map(|(name, interface)| (Some(name), interface)).collect();
        if described.is_empty() {
            described.push((None, &unlisted));
        }
        let mut cards = Vec::new();
        for (name, interface) in described {
            let mut card = Card {
                mac: interface.mac.map_or_else(|| self.new_mac(), |mac| mac.value),
                name: name.filter(|_| interface.mac.is_none()).cloned(),
                lease: None,
                has_default_route: false,
                addresses: interface.addresses.iter().map(|address| address.0.addr()).collect(),
            };
            // A bond or bridge speaks through the first of its cards.
            let is_on_card = |upper: &&Interface| upper.members().next().is_some_and(|first| Some(first) == name);
            let upper = interfaces.values().find(is_on_card);
            card.addresses.extend(upper.iter().flat_map(|it| &it.addresses).map(|address| address.0.addr()));
            if upper.unwrap_or(interface).uses_dhcp() {
                let lease = match take(Family::Ipv4) {
                    Some(address) => self.lease(address)?,
                    None if has_ipv4 => self.spare_lease(SPARE_V4)?,
                    None => self.spare_lease(self.home(Family::Ipv4))?,
                };
                card.addresses.push(lease.address.addr());
                card.lease = Some(lease);
                card.has_default_route = !has_route;
                has_route = true;
                has_ipv4 = true;
            }
            cards.push(card);
        }

        let finds_ipv6 = matches!(node.member.addresses, Addresses::Auto(_))
            && node.cluster.address_families().contains(&Family::Ipv6);
        let mut ipv6 = None;
        if interfaces.is_empty() {
            ipv6 = match take(Family::Ipv6) {
                Some(address) => Some(self.lease(address)?),
                None if finds_ipv6 => Some(self.spare_lease(self.home(Family::Ipv6))?),
                None => None,
            };
            cards[0].addresses.extend(ipv6.map(|lease| lease.address.addr()));
        }
        let name = &node.member.name;
        let host_name = if node.member.elastic { format!("{name}-try") } else { name.to_string() };
        Ok(Wiring { host_name, cards, ipv6, unplaced })
    }

    /// Lets the node's first card use DHCP, as an initramfs must, and gives the address at which it finds the trial.
    pub fn lease_for_initramfs(&mut self, wiring: &mut Wiring) -> Result<IpAddr, Invalid> {
        if let Some(lease) = wiring.cards.iter().find_map(|card| card.lease) {
            return Ok(lease.gateway);
        }
        let lease = self.spare_lease(SPARE_V4)?;
        wiring.cards[0].lease = Some(lease);
        Ok(lease.gateway)
    }

    fn new_mac(&mut self) -> Mac {
        self.cards_made += 1;
        let [high, low] = self.cards_made.to_be_bytes();
        Mac([0x02, b's', b'w', b'c', high, low])
    }

    /// Where a node with no address of its own belongs.
    fn home(&self, family: Family) -> IpNet {
        let range = self.node_ranges.iter().find(|range| Family::of(range.addr()) == family).copied();
        let neighbour = self.fixed.iter().find(|address| Family::of(**address) == family);
        let spare = if family == Family::Ipv4 { SPARE_V4 } else { SPARE_V6 };
        range.or(neighbour.map(|address| self.subnet_of(*address))).unwrap_or(spare)
    }

    fn subnet_of(&self, address: IpAddr) -> IpNet {
        let has_room = |subnet: &&IpNet| subnet.max_prefix_len() - subnet.prefix_len() >= 3;
        let mut known = self.subnets.iter().chain(&self.node_ranges).filter(has_room);
        if let Some(subnet) = known.find(|subnet| is_host_of(address, **subnet)) {
            return *subnet;
        }
        // Routes to pods need the nodes on one link, so the subnet grows to hold those that are near.
        let lengths = if address.is_ipv4() { 16..=24 } else { 48..=64 };
        let narrowest = IpNet::new_assert(address, *lengths.end()).trunc();
        let overlaps = |subnet: &IpNet| self.inner_ranges.iter().any(|it| it.contains(subnet) || subnet.contains(it));
        let candidates = lengths.map(|length| IpNet::new_assert(address, length).trunc());
        let holds = |subnet: &IpNet| self.fixed.iter().filter(|other| is_host_of(**other, *subnet)).count();
        // Of equals, the last and so the narrowest is taken.
        candidates.filter(|subnet| !overlaps(subnet)).max_by_key(holds).unwrap_or(narrowest)
    }

    fn lease(&mut self, address: IpAddr) -> Result<Lease, Invalid> {
        let subnet = self.subnet_of(address);
        Ok(Lease { address: IpNet::new_assert(address, subnet.prefix_len()), gateway: self.gateway_of(subnet)? })
    }

    fn spare_lease(&mut self, subnet: IpNet) -> Result<Lease, Invalid> {
        let gateway = self.gateway_of(subnet)?;
        let address = self.free_address(subnet)?;
        self.reserved.insert(address);
        Ok(Lease { address: IpNet::new_assert(address, subnet.prefix_len()), gateway })
    }

    fn gateway_of(&mut self, subnet: IpNet) -> Result<IpAddr, Invalid> {
        if let Some(gateway) = self.gateways.iter().find(|gateway| subnet.contains(*gateway)) {
            return Ok(*gateway);
        }
        let gateway = self.free_address(subnet)?;
        self.gateways.push(gateway);
        self.own.insert(gateway);
        Ok(gateway)
    }

    fn free_address(&self, subnet: IpNet) -> Result<IpAddr, Invalid> {
        let is_free = |it: &IpAddr| *it != subnet.network() && !self.reserved.contains(it) && !self.own.contains(it);
        subnet.hosts().find(is_free).ok_or_else(|| {
            let cause = format!("{subnet} has no address left for the trial's gateway and nodes");
            Invalid::new(cause, "widen that range in the manifest, or start fewer nodes with `--node`")
        })
    }
}
