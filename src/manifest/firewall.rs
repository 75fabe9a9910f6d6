//! A node's nftables rules.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;

use super::{InterfaceName, List, Map, Maybe, Name, Range, choices, sections};
use crate::bundle::{Invalid, checked_string, string_form};
use crate::diagnostic::{Spanned, suggest};
use crate::syntax::{Ports, nft};

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Firewall {
        /// What happens to connections to the node itself. `drop` leaves open what `allow` lists, the cluster's own
        /// ports, DHCP and ICMP. The default is `accept`.
        pub inbound: Maybe<Verdict>,
        /// What `inbound: drop` lets in, by name.
        pub allow: Map<Name, Allow>,
        /// Who may reach a control plane's API. The default is everyone.
        pub api: Maybe<ApiClients>,
        /// Limits forwarded traffic, in each address family that it names.
        pub pod_access: Maybe<PodAccess>,
        /// `drop` keeps pods from the cloud's metadata service, which serves user-data. The default is `accept`.
        pub pod_metadata: Maybe<Verdict>,
        /// Raw tables by "family name". The value is what stands between the table's braces.
        pub tables: Map<TableName, Spanned<String>>,
    }

    pub struct ApiClients {
        /// Addresses and ranges, beside the cluster's own nodes and pods. A load balancer must be among them.
        pub from: List<Hosts>,
    }

    /// At least one of `ports`, `from`, `interfaces` and a protocol without ports. Traffic must fit all that are given.
    pub struct Allow {
        /// Ports, and ranges such as `8000-8100`. The default is every port.
        pub ports: Maybe<List<Ports>>,
        /// IP protocols by name, such as `udp` or `vrrp`, or by number. The default is `tcp` with `ports`, and otherwise every protocol.
        pub protocols: Maybe<List<Protocol>>,
        /// Source addresses and ranges. The default is anywhere.
        pub from: Maybe<List<Hosts>>,
        /// The interfaces on which the traffic arrives. The default is all.
        pub interfaces: Maybe<List<InterfaceName>>,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct PodAccess {
        /// Addresses and ranges that may start and receive connections.
        pub open: List<Hosts>,
        /// Addresses and ranges that may start connections, and receive only replies.
        pub outbound_only: List<Hosts>,
    }
}

choices! {
    pub enum Verdict {
        Accept,
        Drop,
    }
}

impl Firewall {
    pub fn drops_inbound(&self) -> bool {
        self.inbound.is_some_and(|verdict| *verdict == Verdict::Drop)
    }

    pub fn drops_pod_metadata(&self) -> bool {
        self.pod_metadata.is_some_and(|verdict| *verdict == Verdict::Drop)
    }
}

/// An IP protocol. It prints as nft takes it without `/etc/protocols`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Protocol(u8);

impl Protocol {
    pub const TCP: Self = Self(6);
    pub const VRRP: Self = Self(112);
    const WITH_PORTS: [(&str, u8); 3] = [("tcp", Self::TCP.0), ("udp", 17), ("sctp", 132)];
    const OTHERS: [(&str, u8); 7] =
        [("ah", 51), ("esp", 50), ("gre", 47), ("ipip", 4), ("ospf", 89), ("pim", 103), ("vrrp", Self::VRRP.0)];

    pub fn has_ports(self) -> bool {
        Self::WITH_PORTS.iter().any(|(_, number)| *number == self.0)
    }
}

impl FromStr for Protocol {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let known = || Self::WITH_PORTS.into_iter().chain(Self::OTHERS);
        let number = known().find(|(name, _)| *name == text).map(|(_, number)| number).or_else(|| text.parse().ok());
        number.map(Self).ok_or_else(|| {
            let fix = suggest(text, known().map(|(name, _)| name), "write the protocol's number");
            Invalid::new(format!("`{text}` is not a known IP protocol"), fix)
        })
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::WITH_PORTS.iter().find(|(_, number)| *number == self.0) {
            Some((name, _)) => f.write_str(name),
            None => self.0.fmt(f),
        }
    }
}

string_form!(Protocol);

/// One address, or a range.
#[derive(Clone, Copy, Debug)]
pub struct Hosts(pub IpNet);

impl FromStr for Hosts {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.parse::<IpAddr>() {
            Ok(address) => Ok(Self(address.into())),
            Err(_) => text.parse().map(|Range(range)| Self(range)),
        }
    }
}

impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

string_form!(Hosts);

checked_string!(
    /// An nftables table, as "family name".
    TableName,
    |text| {
        let Some((family, name)) = text.split_once(' ') else {
            return Err(Invalid::new("a table is named by its family and its name", format!("write `inet {text}`")));
        };
        if !nft::FAMILIES.contains(&family) {
            return Err(Invalid::new(format!("nftables has no family `{family}`"), suggest(family, nft::FAMILIES, "")));
        }
        nft::check_name(name)
    }
);
