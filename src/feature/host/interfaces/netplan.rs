//! cloud-init's network configuration, version 2, which is netplan's.

use serde_json::{Value, json};

use super::{MONITOR_MILLISECONDS, Route, routes};
use crate::bundle::Family;
use crate::manifest::{Interface, InterfaceName, Map};

pub(super) fn document(interfaces: &Map<InterfaceName, Interface>) -> Value {
    let mut document = json!({"version": 2});
    for (name, interface) in interfaces {
        let section = match interface {
            Interface { bond: Some(_), .. } => "bonds",
            Interface { vlan: Some(_), .. } => "vlans",
            Interface { bridge: Some(_), .. } => "bridges",
            _ => "ethernets",
        };
        document[section][&*name.value] = entry(interface);
    }
    document
}

pub fn entry(interface: &Interface) -> Value {
    let route = |Route { to, via, is_forced }| {
        // Older releases of cloud-init do not know `to: default`.
        let everywhere = if via.is_ipv4() { "0.0.0.0/0" } else { "::/0" };
        let mut route = json!({"to": to.map_or(everywhere.to_owned(), |to| to.to_string()), "via": via});
        if is_forced {
            route["on-link"] = true.into();
        }
        route
    };
    let list = |items: Vec<Value>| (!items.is_empty()).then_some(Value::Array(items));
    let resolver = [
        ("addresses", list(interface.dns.iter().map(|server| json!(server.value)).collect())),
        ("search", list(interface.search.iter().map(|domain| json!(domain.value)).collect())),
    ];
    let bond =
        interface.bond.as_ref().map(|it| json!({"mode": *it.mode, "mii-monitor-interval": MONITOR_MILLISECONDS}));
    let bridge = interface.bridge.as_ref().map(|bridge| json!({"stp": bridge.stp}));
    let has_members = bond.is_some() || bridge.is_some();
    let entries = [
        ("match", interface.mac.map(|mac| json!({"macaddress": mac.value}))),
        ("interfaces", has_members.then(|| interface.members().map(|name| json!(name.value)).collect())),
        ("parameters", bond.or(bridge)),
        ("id", interface.vlan.as_ref().map(|vlan| vlan.id.0.into())),
        ("link", interface.vlan.as_ref().map(|vlan| json!(vlan.link.value))),
        ("dhcp4", Some(interface.uses_dhcp().into())),
        ("accept-ra", (!interface.is_automatic(Family::Ipv6)).then_some(false.into())),
        ("addresses", list(interface.addresses.iter().map(|address| json!(address.value)).collect())),
        ("routes", list(routes(interface).map(route).collect())),
        ("nameservers", resolver.iter().any(|(_, given)| given.is_some()).then(|| given(resolver.clone()))),
        ("mtu", interface.mtu.map(|mtu| mtu.value.into())),
    ];
    given(entries)
}

fn given(entries: impl IntoIterator<Item = (&'static str, Option<Value>)>) -> Value {
    entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}
