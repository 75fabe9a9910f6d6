//! NetworkManager's keyfiles.

use super::ini::Ini;
use super::{MONITOR_MILLISECONDS, routes};
use crate::bundle::Family;
use crate::manifest::{Interface, Master};

/// `link` is the interface that carries a VLAN.
pub fn keyfile(id: &str, name: &str, interface: &Interface, link: Option<&Interface>) -> String {
    let mut file = Ini::default();
    let kind = match interface {
        Interface { bond: Some(_), .. } => "bond",
        Interface { vlan: Some(_), .. } => "vlan",
        Interface { bridge: Some(_), .. } => "bridge",
        _ => "ethernet",
    };
    file.section("connection").set("id", id).set("type", kind);
    file.each("interface-name", interface.mac.is_none().then_some(name));
    match &interface.master {
        Some(Master::Bond(bond)) => file.set("master", bond).set("slave-type", "bond"),
        Some(Master::Bridge(bridge)) => file.set("master", bridge).set("slave-type", "bridge"),
        None => &mut file,
    };
    // In a VLAN's profile, the address names its link.
    let link_mac = link.and_then(|link| link.mac);
    file.section("ethernet").each("mac-address", interface.mac.or(link_mac)).each("mtu", interface.mtu);
    if let Some(bond) = &interface.bond {
        file.section("bond").set("mode", bond.mode).set("miimon", MONITOR_MILLISECONDS);
    } else if let Some(vlan) = &interface.vlan {
        file.section("vlan").set("id", vlan.id.0).each("parent", link_mac.is_none().then_some(&vlan.link));
    } else if let Some(bridge) = &interface.bridge {
        file.section("bridge").set("stp", bridge.stp);
    }
    if interface.master.is_none() {
        add_family(&mut file, interface, Family::Ipv4, "ipv4", "disabled");
        add_family(&mut file, interface, Family::Ipv6, "ipv6", "link-local");
    }
    file.0
}

/// `unused` is the method of a family in which the interface has no address.
fn add_family(file: &mut Ini, interface: &Interface, family: Family, section: &str, unused: &str) {
    let has = |family| interface.is_automatic(family) || interface.subnets(family).next().is_some();
    let is_static = interface.subnets(family).next().is_some();
    let method = if is_static { "manual" } else { unused };
    file.section(section).set("method", if interface.is_automatic(family) { "auto" } else { method });
    for (index, subnet) in interface.subnets(family).enumerate() {
        file.set(&format!("address{}", index + 1), subnet);
    }
    file.each("gateway", interface.gateways.iter().find(|gateway| Family::of(gateway.0) == family));
    let own = routes(interface).filter(|route| Family::of(route.via) == family);
    for (index, (to, route)) in own.filter_map(|route| Some((route.to?, route))).enumerate() {
        file.set(&format!("route{}", index + 1), format!("{to},{}", route.via));
        file.each(&format!("route{}_options", index + 1), route.is_forced.then_some("onlink=true"));
    }
    let servers = interface.dns.iter().filter(|server| Family::of(server.0) == family);
    let servers: String = servers.map(|server| format!("{server};")).collect();
    file.each("dns", (!servers.is_empty()).then_some(servers));
    let domains: String = interface.search.iter().map(|domain| format!("{domain};")).collect();
    let is_first = [Family::Ipv4, Family::Ipv6].into_iter().find(|family| has(*family)) == Some(family);
    file.each("dns-search", (is_first && !domains.is_empty()).then_some(domains));
    // Otherwise network-online.target is reached as soon as either family is up.
    file.each("may-fail", is_static.then_some("false"));
}
