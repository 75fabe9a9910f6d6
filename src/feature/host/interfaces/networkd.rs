//! The files of systemd-networkd.

use super::ini::Ini;
use super::{MONITOR_MILLISECONDS, routes};
use crate::bundle::Family;
use crate::manifest::{Interface, Master};

/// `None` for a card.
pub(super) fn netdev(name: &str, interface: &Interface) -> Option<String> {
    let mut file = Ini::default();
    file.section("NetDev").set("Name", name).each("MTUBytes", interface.mtu);
    if let Some(bond) = &interface.bond {
        file.set("Kind", "bond").section("Bond").set("Mode", bond.mode);
        file.set("MIIMonitorSec", format!("{MONITOR_MILLISECONDS}ms"));
    } else if let Some(vlan) = &interface.vlan {
        file.set("Kind", "vlan").section("VLAN").set("Id", vlan.id.0);
    } else {
        let stp = interface.bridge.as_ref()?.stp;
        file.set("Kind", "bridge").section("Bridge").set("STP", stp);
    }
    Some(file.0)
}

pub fn network(name: &str, interface: &Interface) -> String {
    let mut file = Ini::default();
    match (interface.mac, &interface.master) {
        // A bond gives its cards one address.
        (Some(mac), Some(Master::Bond(_))) => file.section("Match").set("PermanentMACAddress", mac),
        // A bridge or VLAN over the card has the same address, but another type.
        (Some(mac), _) => file.section("Match").set("MACAddress", mac).set("Type", "ether"),
        (None, _) => file.section("Match").set("Name", name),
    };
    if interface.mtu.is_some() || interface.master.is_some() {
        // One dead cable must not hold up the boot.
        let required = interface.master.as_ref().map(|_| "no");
        file.section("Link").each("MTUBytes", interface.mtu).each("RequiredForOnline", required);
    }
    file.section("Network");
    match &interface.master {
        Some(Master::Bond(bond)) => file.set("Bond", bond),
        Some(Master::Bridge(bridge)) => file.set("Bridge", bridge).set("LinkLocalAddressing", "no"),
        None => file.set("DHCP", if interface.uses_dhcp() { "ipv4" } else { "no" }),
    };
    file.each("IPv6AcceptRA", (!interface.is_automatic(Family::Ipv6)).then_some("no"));
    file.each("Address", &interface.addresses).each("DNS", &interface.dns).each("Domains", &interface.search);
    file.each("VLAN", &interface.vlans);
    for route in routes(interface) {
        file.section("Route").each("Destination", route.to).set("Gateway", route.via);
        file.each("GatewayOnLink", route.is_forced.then_some("yes"));
    }
    file.0
}
