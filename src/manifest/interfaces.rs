//! A machine's network interfaces.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;

use super::{Address, DomainName, List, Map, Maybe, Range, choices, sections};
use crate::bundle::{Family, Invalid, checked_string, string_form};
use crate::diagnostic::Spanned;

checked_string!(InterfaceName, |text| {
    let fits = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if text.len() <= 15 && text.starts_with(char::is_alphanumeric) && text.chars().all(fits) {
        Ok(())
    } else {
        Err(Invalid::new(format!("{text:?} cannot name an interface"), "use at most 15 letters and digits"))
    }
});

/// The hardware address of one network card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mac(pub [u8; 6]);

impl FromStr for Mac {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_pair = |pair: &&str| pair.len() == 2 && pair.bytes().all(|digit| digit.is_ascii_hexdigit());
        let byte = |pair| u8::from_str_radix(Some(pair).filter(is_pair)?, 16).ok();
        let bytes: Option<Vec<u8>> = text.split([':', '-']).map(byte).collect();
        let Some(bytes) = bytes.and_then(|bytes| <[u8; 6]>::try_from(bytes).ok()) else {
            let fix = "write six pairs of hexadecimal digits, such as 52:54:00:12:34:56";
            return Err(Invalid::new(format!("{text:?} is not a MAC address"), fix));
        };
        if bytes[0] & 1 == 1 || bytes == [0; 6] {
            let fix = "copy the address that `ip link` shows; its first pair is an even number";
            return Err(Invalid::new(format!("no network card can have the address {text}"), fix));
        }
        Ok(Self(bytes))
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|byte| format!("{byte:02x}")).join(":"))
    }
}

string_form!(Mac);

/// A machine's address, with the prefix length of its subnet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InterfaceAddress(pub IpNet);

impl FromStr for InterfaceAddress {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let Ok(subnet) = text.parse::<IpNet>() else {
            return Err(match text.parse::<IpAddr>() {
                Ok(address) => Invalid::new(
                    format!("{text} has no prefix length"),
                    format!("add that of its subnet, such as `{text}/{}`", if address.is_ipv4() { 24 } else { 64 }),
                ),
                Err(_) => Invalid::new(
                    format!("{text:?} is not an address with a prefix length"),
                    "write one such as 192.0.2.10/24 or 2001:db8::10/64",
                ),
            });
        };
        let address = subnet.addr();
        if subnet.prefix_len() == 0 || address.is_multicast() || address.is_loopback() || !is_host_of(address, subnet) {
            let fix = "write the machine's own address and its subnet's prefix length, such as 192.0.2.10/24";
            return Err(Invalid::new(format!("{text} cannot be the address of a machine"), fix));
        }
        Ok(Self(subnet))
    }
}

impl InterfaceAddress {
    /// Whether it means something on its own link alone.
    pub fn is_link_local(self) -> bool {
        match self.0.addr() {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        }
    }
}

/// Whether a machine in `subnet` can have `address`. IPv4 keeps the first and last, unless there are only two.
pub fn is_host_of(address: IpAddr, subnet: IpNet) -> bool {
    let has_reserved_ends = address.is_ipv4() && subnet.prefix_len() < 31;
    let is_reserved = has_reserved_ends && [subnet.network(), subnet.broadcast()].contains(&address);
    subnet.contains(&address) && !is_reserved && !address.is_unspecified()
}

impl fmt::Display for InterfaceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

string_form!(InterfaceAddress);

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Interface {
        /// Matches the interface by its hardware address instead of by name. The interface is not renamed.
        pub mac: Maybe<Mac>,
        /// Addresses with their prefix lengths.
        pub addresses: List<InterfaceAddress>,
        /// One default gateway per family.
        pub gateways: List<Address>,
        /// Name servers.
        pub dns: List<Address>,
        /// Domains in which short names are sought.
        pub search: List<DomainName>,
        /// Further routes: a range, and the neighbour that leads to it.
        pub routes: Map<Range, Spanned<Address>>,
        /// The link's MTU. Members of a bond or bridge take its MTU, and a VLAN takes its link's.
        pub mtu: Maybe<u16>,
        /// Whether to ask for an IPv4 address. The default is `true` when there are no `addresses`, and no bond,
        /// bridge or VLAN lies on the interface.
        pub dhcp: Maybe<bool>,
        /// Makes the interface a bond of several cards.
        pub bond: Maybe<Bond>,
        /// Makes it a tagged VLAN.
        pub vlan: Maybe<Vlan>,
        /// Makes it a bridge.
        pub bridge: Maybe<Bridge>,
        #[serde(skip)]
        pub master: Option<Master>,
        /// Those that it carries.
        #[serde(skip)]
        pub vlans: Vec<InterfaceName>,
    }

    pub struct Bond {
        /// `802.3ad` needs LACP on the switch; `active-backup` needs nothing of it.
        pub mode: Spanned<BondMode>,
        /// The cards. One needs an entry of its own only to be matched by `mac`.
        pub members: List<InterfaceName>,
    }

    pub struct Vlan {
        /// The tag, from 1 to 4094.
        pub id: Spanned<VlanId>,
        /// The card, bond or bridge that carries it.
        pub link: Spanned<InterfaceName>,
    }

    pub struct Bridge {
        /// Its ports.
        #[serde(default)]
        pub members: List<InterfaceName>,
        /// Whether it runs the spanning tree protocol. The default is `false`.
        #[serde(default)]
        pub stp: bool,
    }
}

choices! {
    pub enum BondMode {
        ActiveBackup,
        #[serde(rename = "802.3ad")]
        Lacp,
        BalanceRr,
        BalanceXor,
        BalanceTlb,
        BalanceAlb,
        Broadcast,
    }
}

impl fmt::Display for BondMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(try_from = "u32")]
#[schemars(inline, with = "u16")]
pub struct VlanId(pub u32);

impl TryFrom<u32> for VlanId {
    type Error = Invalid;

    fn try_from(id: u32) -> Result<Self, Invalid> {
        let invalid = || Invalid::new(format!("no VLAN has the tag {id}"), "write a number from 1 to 4094");
        (1..=4094).contains(&id).then_some(Self(id)).ok_or_else(invalid)
    }
}

/// What an interface is a member of.
#[derive(Clone, Debug)]
pub enum Master {
    Bond(InterfaceName),
    Bridge(InterfaceName),
}

/// Tells each interface what lies on top of it. A card that only another entry names gets an entry too, since the
/// system would otherwise ask for an address on it.
pub fn link_interfaces(all: &mut Map<InterfaceName, Interface>) {
    let stacked: Vec<_> =
        all.iter().filter(|(_, it)| !it.is_card()).map(|(name, it)| (name.clone(), it.clone())).collect();
    for (name, upper) in stacked {
        for member in upper.members() {
            let lower = all.entry(member.clone()).or_default();
            let master = if upper.bond.is_some() { Master::Bond } else { Master::Bridge };
            lower.master = Some(master(name.value.clone()));
            lower.mtu = lower.mtu.or(upper.mtu);
        }
        if let Some(vlan) = &upper.vlan {
            all.entry(vlan.link.clone()).or_default().vlans.push(name.value);
        }
    }
}

impl Interface {
    pub fn uses_dhcp(&self) -> bool {
        self.dhcp.map_or(self.addresses.is_empty() && self.master.is_none() && self.vlans.is_empty(), |dhcp| dhcp.value)
    }

    /// Whether it is hardware, and not made by the bundle.
    pub fn is_card(&self) -> bool {
        self.bond.is_none() && self.vlan.is_none() && self.bridge.is_none()
    }

    /// Those of a bond or bridge.
    pub fn members(&self) -> impl Iterator<Item = &Spanned<InterfaceName>> {
        self.bond.iter().flat_map(|bond| &bond.members).chain(self.bridge.iter().flat_map(|bridge| &bridge.members))
    }

    /// The interfaces on which it lies.
    pub fn lower(&self) -> impl Iterator<Item = &Spanned<InterfaceName>> {
        self.members().chain(self.vlan.iter().map(|vlan| &vlan.link))
    }

    /// Its static addresses of one family.
    pub fn subnets(&self, family: Family) -> impl Iterator<Item = IpNet> {
        self.addresses.iter().map(|address| address.0).filter(move |subnet| Family::of(subnet.addr()) == family)
    }

    /// Whether the network configures `family`: IPv4 by DHCP, and IPv6 by router advertisements.
    /// Those are taken unless the interface has static IPv6 addresses alone, or is to have no address at all.
    pub fn is_automatic(&self, family: Family) -> bool {
        let has_only_ipv4 = !self.addresses.is_empty() && self.subnets(Family::Ipv6).next().is_none();
        self.uses_dhcp() || (family == Family::Ipv6 && has_only_ipv4)
    }

    /// Whether `gateway` can be reached without being told that it is on the link.
    pub fn reaches(&self, gateway: IpAddr) -> bool {
        matches!(gateway, IpAddr::V6(address) if address.is_unicast_link_local())
            || self.addresses.iter().any(|address| is_host_of(gateway, address.0))
    }
}
