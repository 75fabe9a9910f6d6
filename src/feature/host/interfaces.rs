//! Static network settings, in each system's own form.
//!
//! The executor may itself need the network, so these are files that the system reads before any unit of ours runs.

use std::fmt::Display;

use serde_json::{Map, Value, json};

use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Family, Mode};
use crate::diagnostic::Spanned;
use crate::manifest::{Address, Interface};
use crate::profile::NetworkForm;

pub fn lower(b: &mut Builder<'_>) {
    let interfaces = &b.node.settings.interfaces;
    let prefix = b.node.cluster.prefix();
    let Some(first) = interfaces.keys().next() else { return };
    match b.node.system().network_form {
        NetworkForm::Networkd => {
            for (name, interface) in interfaces {
                let path = AbsPath::known(format!("/etc/systemd/network/10-{prefix}-{name}.network"));
                b.file(path, File::new(networkd(name, interface), name.span));
            }
        }
        NetworkForm::NetworkManager => {
            for (name, interface) in interfaces {
                let id = format!("{prefix}-{name}");
                let path = AbsPath::known(format!("/etc/NetworkManager/system-connections/{id}.nmconnection"));
                // NetworkManager ignores a keyfile that others can read.
                b.file(path, File::new(keyfile(&id, name, interface), name.span).with_mode(Mode::SECRET));
            }
        }
        NetworkForm::CloudInit => {
            let ethernets: Map<_, _> =
                interfaces.iter().map(|(name, each)| (name.to_string(), ethernet(each))).collect();
            b.out.network_config = Some(Spanned::new(json!({"version": 2, "ethernets": ethernets}), first.span));
        }
    }
}

/// One entry of cloud-init's network configuration, version 2.
pub fn ethernet(interface: &Interface) -> Value {
    let route = |gateway: &Spanned<Address>| {
        // Older releases of cloud-init do not know `to: default`.
        let mut route = json!({"to": if gateway.0.is_ipv4() { "0.0.0.0/0" } else { "::/0" }, "via": gateway.value});
        if !interface.reaches(gateway.0) {
            route["on-link"] = true.into();
        }
        route
    };
    let list = |items: Vec<Value>| (!items.is_empty()).then_some(Value::Array(items));
    let servers = list(interface.dns.iter().map(|server| json!(server.value)).collect());
    let entries = [
        ("match", interface.mac.map(|mac| json!({"macaddress": mac.value}))),
        ("dhcp4", Some(interface.uses_dhcp().into())),
        ("accept-ra", (!interface.is_automatic(Family::Ipv6)).then_some(false.into())),
        ("addresses", list(interface.addresses.iter().map(|address| json!(address.value)).collect())),
        ("routes", list(interface.gateways.iter().map(route).collect())),
        ("nameservers", servers.map(|servers| json!({"addresses": servers}))),
        ("mtu", interface.mtu.map(|mtu| mtu.value.into())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

pub fn networkd(name: &str, interface: &Interface) -> String {
    let mut file = Ini::default();
    match interface.mac {
        // A bridge or VLAN over the card has the same address, but another type.
        Some(mac) => file.section("Match").set("MACAddress", mac).set("Type", "ether"),
        None => file.section("Match").set("Name", name),
    };
    if let Some(mtu) = interface.mtu {
        file.section("Link").set("MTUBytes", mtu);
    }
    file.section("Network").set("DHCP", if interface.uses_dhcp() { "ipv4" } else { "no" });
    file.each("IPv6AcceptRA", (!interface.is_automatic(Family::Ipv6)).then_some("no"));
    file.each("Address", &interface.addresses).each("DNS", &interface.dns);
    for gateway in &interface.gateways {
        file.section("Route").set("Gateway", gateway);
        file.each("GatewayOnLink", (!interface.reaches(gateway.0)).then_some("yes"));
    }
    file.0
}

pub fn keyfile(id: &str, name: &str, interface: &Interface) -> String {
    let mut file = Ini::default();
    file.section("connection").set("id", id).set("type", "ethernet");
    file.each("interface-name", interface.mac.is_none().then_some(name));
    file.section("ethernet").each("mac-address", interface.mac).each("mtu", interface.mtu);
    for (section, family, unused) in [("ipv4", Family::Ipv4, "disabled"), ("ipv6", Family::Ipv6, "link-local")] {
        let is_static = interface.subnets(family).next().is_some();
        let method = if is_static { "manual" } else { unused };
        file.section(section).set("method", if interface.is_automatic(family) { "auto" } else { method });
        for (index, subnet) in interface.subnets(family).enumerate() {
            file.set(&format!("address{}", index + 1), subnet);
        }
        file.each("gateway", interface.gateways.iter().find(|gateway| Family::of(gateway.0) == family));
        let servers = interface.dns.iter().filter(|server| Family::of(server.0) == family);
        let servers: String = servers.map(|server| format!("{server};")).collect();
        file.each("dns", (!servers.is_empty()).then_some(servers));
        // Otherwise network-online.target is reached as soon as either family is up.
        file.each("may-fail", is_static.then_some("false"));
    }
    file.0
}

/// Sections that may repeat, unlike a unit's. Every value is a name, a number or an address, so none needs escaping.
#[derive(Default)]
struct Ini(String);

impl Ini {
    fn section(&mut self, name: &str) -> &mut Self {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}[{name}]\n");
        self
    }

    fn set(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.0 += &format!("{key}={value}\n");
        self
    }

    fn each(&mut self, key: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        values.into_iter().fold(self, |file, value| file.set(key, value))
    }
}
