//! Which nodes and elastic pools there are, with each one's layers, role and addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::project::Sections;
use super::{Addresses, KEY_MISPLACED, Member, NO_NODES, POOL_UNKNOWN, Pool};
use crate::diagnostic::{Report, Span, Spanned, suggest};
use crate::manifest::{
    HostName, Interface, InterfaceName, List, Map, Maybe, Name, NodeAddress, Range, Role, Settings, link_interfaces,
};
use crate::source::codes::VALUE_INVALID;
use crate::source::{Evaluator, Key, MergeLevel, Stack, Tree, read, read_partial};

pub(super) const NODE_KEYS: [&str; 4] = ["pools", "addresses", "podRanges", "init"];
pub(super) const POOL_KEYS: [&str; 2] = ["elastic", "title"];

struct DefinedPool {
    pool: Pool,
    elastic: bool,
    layers: Stack,
}

pub(super) fn resolve(evaluator: &mut Evaluator<'_>, layers: [Stack; 3], vars: &Stack, top: Span) -> Vec<Member> {
    let [defaults, pools, nodes] = layers;
    refuse_keys(&defaults, &NODE_KEYS, "one node", evaluator.report);
    refuse_keys(&defaults, &POOL_KEYS, "a pool", evaluator.report);
    let pools: BTreeMap<Arc<str>, DefinedPool> = kept_entries(evaluator, &pools)
        .into_iter()
        .filter_map(|(key, layers)| Some((key.value.clone(), define_pool(evaluator, &key, layers)?)))
        .collect();

    let errors_before = evaluator.report.has_errors();
    let mut members = Vec::new();
    for (key, own) in kept_entries(evaluator, &nodes) {
        refuse_keys(&own, &POOL_KEYS, "a pool", evaluator.report);
        read::<HostName>(&Tree::text(key.value.clone(), key.span), evaluator.report);
        let Ok(name) = key.parse() else { continue };
        let mut layers = Stack::default();
        let mut chosen = Vec::new();
        layers.extend(&defaults);
        let own_keys = Sections(evaluator.entries(&own));
        for wanted in value::<List<String>>(evaluator, own_keys.get("pools")).unwrap_or_default() {
            let Some(defined) = pools.get(wanted.as_str()) else {
                let help = suggest(&wanted, pools.keys().map(|name| &**name), "define it under `pools`");
                evaluator.report.add(POOL_UNKNOWN, wanted.span, format!("there is no pool `{wanted}`"), help);
                continue;
            };
            layers.extend(&defined.layers);
            chosen.push(defined.pool.clone());
        }
        layers.extend(&own);
        members.push(identify(evaluator, Spanned::new(name, key.span), chosen, layers, vars));
    }
    members.sort_by(|a, b| a.name.cmp(&b.name));

    let used: BTreeSet<Name> =
        members.iter().flat_map(|node| &node.pools).map(|pool| pool.name.value.clone()).collect();
    for DefinedPool { pool, elastic, layers: own } in pools.values() {
        if *elastic {
            let mut layers = Stack::default();
            layers.extend(&defaults);
            layers.extend(own);
            let member = identify(evaluator, pool.name.clone(), vec![pool.clone()], layers, vars);
            members.push(Member { elastic: true, addresses: Addresses::Auto(pool.name.span), ..member });
        } else if !used.contains(&pool.name.value) {
            for layer in &own.0 {
                read_partial::<Settings>(&layer.tree, evaluator.report);
            }
        }
    }
    if members.is_empty() && !errors_before && !evaluator.report.has_errors() {
        let span = if nodes.is_empty() { top } else { nodes.span() };
        evaluator.report.add(NO_NODES, span, "the manifest has no nodes", "add one: `nodes: {host-1: {}}`");
    }
    members
}

fn kept_entries(evaluator: &mut Evaluator<'_>, stack: &Stack) -> Vec<(Key, Stack)> {
    let mut layers = Stack::default();
    layers.extend(stack);
    let mut entries = evaluator.entries(&layers);
    entries.retain(|(_, stack)| !stack.is_removed());
    entries
}

fn value<T: DeserializeOwned>(evaluator: &mut Evaluator<'_>, stack: &Stack) -> Option<T> {
    let tree = evaluator.merge(stack, MergeLevel::Anywhere);
    read::<Option<T>>(&tree, evaluator.report).flatten()
}

pub(super) fn refuse_keys(stack: &Stack, keys: &[&str], owner: &str, report: &mut Report) {
    for entry in stack.0.iter().flat_map(|layer| layer.tree.entries()) {
        if let Some(key) = entry.key.as_str().filter(|key| keys.contains(key)) {
            report.add(
                KEY_MISPLACED,
                entry.key.span,
                format!("`{key}` cannot be set here"),
                format!("move it to {owner}"),
            );
        }
    }
}

fn define_pool(evaluator: &mut Evaluator<'_>, key: &Key, layers: Stack) -> Option<DefinedPool> {
    refuse_keys(&layers, &NODE_KEYS, "one node", evaluator.report);
    let name = read(&Tree::text(key.value.clone(), key.span), evaluator.report)?;
    let keys = Sections(evaluator.entries(&layers));
    let pool = Pool { name, title: value(evaluator, keys.get("title")) };
    Some(DefinedPool { pool, elastic: value(evaluator, keys.get("elastic")).unwrap_or(false), layers })
}

fn identify(
    evaluator: &mut Evaluator<'_>,
    name: Spanned<Name>,
    pools: Vec<Pool>,
    layers: Stack,
    vars: &Stack,
) -> Member {
    let keys = Sections(evaluator.entries(&layers));
    let role: Maybe<Role> = value(evaluator, keys.get("role"));
    let pod_ranges: List<Range> = value(evaluator, keys.get("podRanges")).unwrap_or_default();
    let written: List<NodeAddress> = value(evaluator, keys.get("addresses")).unwrap_or_default();
    let fixed = written.iter().filter_map(|address| match address.value {
        NodeAddress::Fixed(fixed) => Some(Spanned::new(fixed.0, address.span)),
        NodeAddress::Auto => None,
    });
    let interfaces = interfaces(evaluator, &name, &keys, vars);
    let addresses = match written.iter().find(|address| address.value == NodeAddress::Auto) {
        Some(auto) if written.len() == 1 => Addresses::Auto(auto.span),
        Some(auto) => {
            let help = "write `addresses: auto` alone, or list every address";
            evaluator.report.add(VALUE_INVALID, auto.span, "`auto` stands among other addresses", help);
            Addresses::Fixed(fixed.collect())
        }
        None if written.is_empty() => Addresses::Fixed(interface_addresses(&interfaces)),
        None => Addresses::Fixed(fixed.collect()),
    };
    Member {
        elastic: false,
        role: role.map(|role| role.value).unwrap_or_default(),
        role_span: role.map_or(name.span, |role| role.span),
        init: value(evaluator, keys.get("init")),
        pod_ranges: pod_ranges.iter().map(|range| Spanned::new(range.0, range.span)).collect(),
        name,
        pools,
        addresses,
        interfaces,
        layers,
    }
}

/// Faults in `interfaces` are reported when the node itself is read.
fn interfaces(
    outer: &Evaluator<'_>,
    name: &Spanned<Name>,
    keys: &Sections,
    vars: &Stack,
) -> Map<InterfaceName, Interface> {
    if keys.get("interfaces").is_empty() {
        return Map::new();
    }
    let mut evaluator =
        Evaluator { sources: outer.sources, scope: outer.scope.clone(), report: &mut Report::default() };
    evaluator.scope.set("node", Tree::map([("name", Tree::text(&*name.value, name.span))], name.span));
    let mut all_vars = vars.clone();
    all_vars.extend(keys.get("vars"));
    let all_vars = evaluator.entries(&all_vars);
    evaluator.scope.set_vars(all_vars);
    let mut interfaces = value(&mut evaluator, keys.get("interfaces")).unwrap_or_default();
    link_interfaces(&mut interfaces);
    interfaces
}

/// The first static address of each family, those of an interface with a gateway first.
fn interface_addresses(interfaces: &Map<InterfaceName, Interface>) -> List<IpAddr> {
    let mut interfaces: Vec<&Interface> = interfaces.values().collect();
    interfaces.sort_by_key(|interface| interface.gateways.is_empty());
    let mut found: List<IpAddr> = Vec::new();
    for address in interfaces.iter().flat_map(|interface| &interface.addresses) {
        if !address.is_link_local() && found.iter().all(|known| known.is_ipv4() != address.0.addr().is_ipv4()) {
            found.push(Spanned::new(address.0.addr(), address.span));
        }
    }
    found
}
