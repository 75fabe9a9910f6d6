//! The machine's own addresses, asked of the kernel, since an image need not have `ip`.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

use ipnet::IpNet;

use super::value::label;
use crate::boot::fault::{BootError, Result};
use crate::bundle::Family;

/// Documentation addresses, which only a default route leads to. Nothing is sent to them.
const ELSEWHERE_V4: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 254);
const ELSEWHERE_V6: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0xffff, 0xffff, 0, 0, 0, 1);
/// Temporary, duplicate, deprecated and tentative, in `/proc/net/if_inet6`.
const UNSTABLE: u32 = 0x01 | 0x08 | 0x20 | 0x40;

pub fn find(family: Family, range: Option<IpNet>) -> Result<IpAddr> {
    let (mut own, elsewhere) = match family {
        Family::Ipv4 => (own_ipv4(), ELSEWHERE_V4.into()),
        Family::Ipv6 => (own_ipv6(), ELSEWHERE_V6.into()),
    };
    // The kernel's choice comes first, so that a floating address on the same link is passed over.
    own.sort_by_cached_key(|own| (!neighbours(*own).any(|near| source_for(near) == Some(*own)), *own));
    let routed: Vec<IpAddr> = [Some(elsewhere), range.and_then(|range| range.hosts().next_back())]
        .into_iter()
        .filter_map(|destination| source_for(destination?))
        .collect();
    let same_link = || routed.first().and_then(|source| IpNet::new(*source, 64).ok());
    let found = match range.or_else(same_link) {
        Some(range) => routed.iter().filter(|source| own.contains(source)).chain(&own).find(|own| range.contains(*own)),
        None => routed.first(),
    };
    found.copied().ok_or_else(|| {
        let place = range.map_or("with a default route".into(), |range| format!("in {range}"));
        let cause = format!("the machine has no {} address {place} yet", label(family));
        BootError::not_yet(cause, "compare `ip address` with the manifest's network.nodeRanges")
    })
}

/// Addresses that differ in the last two bits.
fn neighbours(address: IpAddr) -> impl Iterator<Item = IpAddr> {
    (1..=3_u8).map(move |bits| match address {
        IpAddr::V4(own) => Ipv4Addr::from(own.to_bits() ^ u32::from(bits)).into(),
        IpAddr::V6(own) => Ipv6Addr::from(own.to_bits() ^ u128::from(bits)).into(),
    })
}

fn source_for(destination: IpAddr) -> Option<IpAddr> {
    let any: IpAddr = if destination.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect((destination, 9)).ok()?;
    Some(socket.local_addr().ok()?.ip()).filter(|source| match source {
        IpAddr::V4(source) => !source.is_link_local() && !source.is_unspecified(),
        IpAddr::V6(source) => !source.is_unicast_link_local() && !source.is_loopback(),
    })
}

fn own_ipv4() -> Vec<IpAddr> {
    let mut leaf = None;
    let local = |line: &str| match line.trim().strip_prefix("|-- ") {
        Some(address) => {
            leaf = address.parse().ok();
            None
        }
        None => leaf.filter(|_| line.trim() == "/32 host LOCAL"),
    };
    fs::read_to_string("/proc/net/fib_trie").unwrap_or_default().lines().filter_map(local).collect()
}

fn own_ipv6() -> Vec<IpAddr> {
    let stable = |line: &str| {
        let mut fields = line.split_whitespace();
        let address = Ipv6Addr::from(u128::from_str_radix(fields.next()?, 16).ok()?);
        (u32::from_str_radix(fields.nth(3)?, 16).ok()? & UNSTABLE == 0).then_some(address.into())
    };
    fs::read_to_string("/proc/net/if_inet6").unwrap_or_default().lines().filter_map(stable).collect()
}
