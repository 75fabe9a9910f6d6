//! nftables scripts.

use std::collections::BTreeSet;
use std::fmt::Display;

use ipnet::IpNet;

use crate::bundle::{Family, Invalid};
use crate::syntax::Ports;

pub const FAMILIES: [&str; 6] = ["inet", "ip", "ip6", "arp", "bridge", "netdev"];

/// Words that nft's parser never takes for a name.
const KEYWORDS: &str = "\
    accept add ah all and arp auto-merge bridge cgroup chain comment comp constant continue counter cpu create ct \
    day dccp define delete describe device devices dnat drop dst dup dynamic ecn element elements eq esp ether \
    exists expires export exthdr fib flags flow flowtable flush frag fwd gc-interval ge get goto gt handle hbh hook \
    hour ibriport ibrname icmp icmpv6 igmp iif iifgroup iifname iiftype import include index inet insert interval ip \
    ip6 ipsec jhash jump le limit list log lt map mark masquerade meta meter mh missing monitor ne netdev nftrace \
    not notrack numgen obriport obrname offload oif oifgroup oifname oiftype or osf pkttype policy position priority \
    queue quota random redefine redirect reject rename replace reset return rt rt0 rt2 rtclassid rule ruleset sctp \
    secmark set size skgid skuid snat socket srh symhash synproxy table tcp th time timeout tproxy type typeof udp \
    udplite undefine update vlan vmap xor xt";

pub fn keywords() -> impl Iterator<Item = &'static str> {
    KEYWORDS.split(' ')
}

/// Whether nft takes the text as the name of a table, chain or set.
pub fn check_name(name: &str) -> Result<(), Invalid> {
    let fits = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    if name.len() > 255 || !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || !name.chars().all(fits) {
        let fix = "start with a letter, and use at most 255 letters, digits and `_-./`";
        return Err(Invalid::new(format!("{name:?} cannot be a name in nftables"), fix));
    }
    if keywords().any(|keyword| keyword == name) {
        return Err(Invalid::new(format!("`{name}` is a keyword of nftables"), format!("write `my-{name}`")));
    }
    Ok(())
}

/// Commands that remove a table whether or not it exists. nft 1.0.6 has no `destroy`.
pub fn remove_table(table: &str) -> String {
    format!("table {table}\ndelete table {table}\n")
}

/// Commands that replace one table and leave all others alone. A script is one transaction.
pub fn replace_table(table: &str, body: &str) -> String {
    let lines: String =
        body.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("    {line}\n") }).collect();
    format!("{}table {table} {{\n{lines}}}\n", remove_table(table))
}

/// A base chain. `hook` is its `type ... hook ... priority ...`.
pub fn chain(name: &str, hook: &str, policy: &str, rules: &[String]) -> String {
    let rules: String = rules.iter().flat_map(|rule| rule.lines()).flat_map(|line| ["    ", line, "\n"]).collect();
    format!("chain {name} {{\n    {hook}; policy {policy};\n{rules}}}\n")
}

/// One value, or an anonymous set of several.
pub fn set<T: Display>(values: impl IntoIterator<Item = T>) -> String {
    let mut values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
    if values.len() == 1 { values.remove(0) } else { format!("{{ {} }}", values.join(", ")) }
}

/// For each family among `ranges`, its keyword and a set of them. They are merged, since nft refuses overlaps.
pub fn address_sets(ranges: impl IntoIterator<Item = IpNet>) -> Vec<(&'static str, String)> {
    let merged = IpNet::aggregate(&ranges.into_iter().collect());
    let element = |range: &IpNet| {
        if range.prefix_len() == range.max_prefix_len() { range.addr().to_string() } else { range.to_string() }
    };
    let families = merged.chunk_by(|a, b| a.addr().is_ipv4() == b.addr().is_ipv4());
    families.map(|ranges| (family(Family::of(ranges[0].addr())), set(ranges.iter().map(element)))).collect()
}

/// A set of ports, merged likewise.
pub fn port_set(ports: impl IntoIterator<Item = Ports>) -> String {
    let mut merged: Vec<Ports> = Vec::new();
    for next in ports.into_iter().collect::<BTreeSet<_>>() {
        match merged.last_mut() {
            Some(last) if last.contains(next.first) => last.last = last.last.max(next.last),
            _ => merged.push(next),
        }
    }
    set(merged)
}

/// The keyword of a family's header.
pub fn family(family: Family) -> &'static str {
    match family {
        Family::Ipv4 => "ip",
        Family::Ipv6 => "ip6",
    }
}

/// A quoted string. nft knows no escapes, so what cannot stand in one becomes `?`.
pub fn string(text: &str) -> String {
    format!("\"{}\"", text.replace(|c: char| c == '"' || c.is_control(), "?"))
}
