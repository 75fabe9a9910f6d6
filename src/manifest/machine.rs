//! A machine's network interfaces and data disks.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;

use super::{Address, List, Maybe, sections};
use crate::bundle::{AbsPath, Family, FilesystemType, Invalid, checked_string, string_form};
use crate::diagnostic::Spanned;

checked_string!(InterfaceName, |text| {
    let fits = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if text.len() <= 15 && text.starts_with(char::is_alphanumeric) && text.chars().all(fits) {
        Ok(())
    } else {
        Err(Invalid::new(format!("{text:?} cannot name an interface"), "use at most 15 letters and digits"))
    }
});

checked_string!(
    /// One option of `mount -o`, or several with commas between them.
    MountOption,
    |text| {
        let is_fstab_only = |option: &&str| *option == "noauto" || option.starts_with("x-systemd.");
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_graphic()) {
            return Err(Invalid::new(format!("{text:?} is not a mount option"), "write a list: `[noatime, nodev]`"));
        }
        match text.split(',').find(is_fstab_only) {
            None => Ok(()),
            Some(option) => Err(Invalid::new(
                format!("`{option}` only works in /etc/fstab, and this disk is mounted by a unit"),
                "remove it, and change the mount's unit with a drop-in under `units`",
            )),
        }
    }
);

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
        /// The link's MTU.
        pub mtu: Maybe<u16>,
        /// Whether to ask for an IPv4 address. The default is `true` when there are no `addresses`.
        pub dhcp: Maybe<bool>,
    }

    pub struct Mount {
        /// The disk or partition. One that holds data is never formatted.
        pub device: Spanned<AbsPath>,
        /// The default is `ext4`.
        pub format: Maybe<FilesystemType>,
        /// Mount options.
        #[serde(default)]
        pub options: List<MountOption>,
        /// `true` lets a boot go on without the disk. The option `nofail` implies it.
        #[serde(default)]
        optional: bool,
    }
}

impl Interface {
    pub fn uses_dhcp(&self) -> bool {
        self.dhcp.map_or(self.addresses.is_empty(), |dhcp| dhcp.value)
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

impl Mount {
    pub fn has_option(&self, wanted: &str) -> bool {
        self.options.iter().flat_map(|option| option.split(',')).any(|option| option == wanted)
    }

    pub fn is_optional(&self) -> bool {
        self.optional || self.has_option("nofail")
    }

    pub fn filesystem(&self) -> FilesystemType {
        self.format.map(|format| format.value).unwrap_or_default()
    }
}
