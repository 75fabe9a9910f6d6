//! `/etc/environment`, and the proxy.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::ENVIRONMENT_VALUE;
use crate::blueprint::{Builder, Phase, SECRET_EXPOSED, TaskId, step};
use crate::bundle::{AbsPath, Action, Edit, EditLines};
use crate::diagnostic::Spanned;
use crate::manifest::{Proxy, Role};
use crate::resolve::network::Network;
use crate::resolve::{Cluster, Node};
use crate::syntax::{Text, env};

pub(super) fn lower(b: &mut Builder<'_>) {
    let settings = &b.node.settings;
    let mut lines = BTreeMap::new();
    if let Some(proxy) = &settings.proxy {
        let variables = proxy_variables(b.node, proxy);
        b.out.environment = variables.iter().map(|(name, value)| (name.clone(), value.raw())).collect();
        // A proxy's password stays out of a file that everyone can read.
        let public = variables.iter().filter(|(_, value)| value.as_literal().is_some());
        let public = public.filter_map(|(name, value)| Some((name.clone(), env::login_line(name, value).ok()?)));
        lines.extend(public.map(|(name, line)| (name, Spanned::new(line, proxy.span))));
    }
    for (name, value) in &settings.environment {
        let help = "give it to the service or command that needs it, under its own `environment`";
        if let Some(secret) = b.secret_among(value.holes()) {
            let message = format!("`{secret}` would be in /etc/environment, which any user can read");
            b.report.add(SECRET_EXPOSED, value.span, message, help);
            continue;
        }
        match env::login_line(name, value) {
            Ok(line) => drop(lines.insert(name.to_string(), Spanned::new(line, name.span))),
            Err(what) => {
                b.report.add(ENVIRONMENT_VALUE, value.span, format!("/etc/environment cannot hold {what}"), help);
            }
        }
    }
    let Some(origin) = lines.values().next().map(|line| line.span) else { return };
    let edits =
        lines.into_iter().map(|(name, line)| Edit::Set { prefix: format!("{name}="), line: line.value }).collect();
    let edit = Action::EditLines(EditLines { path: AbsPath::known("/etc/environment"), edits });
    b.step(TaskId::MAIN, Phase::Files, step("edit /etc/environment", edit), origin);
}

/// Programs disagree on the case of these names, so both are set.
pub(super) fn proxy_variables(node: &Node<'_>, proxy: &Proxy) -> BTreeMap<String, Text> {
    let url = |given: Option<&Spanned<Text>>| given.map(|url| url.value.clone());
    let variables = [
        ("http_proxy", url(proxy.http.as_ref())),
        ("https_proxy", url(proxy.https.as_ref().or(proxy.http.as_ref()))),
        ("no_proxy", Some(direct_hosts(node, proxy).into())),
    ];
    let given = variables.into_iter().filter_map(|(name, value)| Some((name, value?)));
    given.flat_map(|(name, value)| [(name.to_uppercase(), value.clone()), (name.to_owned(), value)]).collect()
}

fn direct_hosts(node: &Node<'_>, proxy: &Proxy) -> String {
    let mut hosts: Vec<String> = ["localhost", "127.0.0.1", "::1"].map(Into::into).into();
    hosts.extend(proxy.no_proxy.iter().map(ToString::to_string));
    hosts.extend(node.platform().metadata_hosts.iter().map(ToString::to_string));
    if let Some(network) = &node.cluster.network {
        hosts.extend(ranges(network).map(ToString::to_string).chain([".svc".into(), ".cluster.local".into()]));
        // curl before 7.86 knows no ranges, so the API's own addresses are always named.
        let endpoint = node.cluster.kubernetes.as_ref().and_then(|kubernetes| kubernetes.endpoint.as_ref());
        hosts.extend(endpoint.map(|endpoint| endpoint.host.clone()));
        hosts.extend(node.cluster.kubernetes.iter().flat_map(|kubernetes| kubernetes.api_names.clone()));
    }
    let mut seen = HashSet::new();
    hosts.retain(|host| seen.insert(host.clone()));
    let Some(network) = &node.cluster.network else { return hosts.join(",") };
    let mut nodes = network.shared.direct_addresses.get_or_init(|| direct_addresses(node.cluster, network)).clone();
    for named in hosts.iter().filter(|host| host.parse::<IpAddr>().is_ok()).map(|host| format!(",{host},")) {
        if nodes.contains(&named) {
            nodes = nodes.replacen(&named, ",", 1);
        }
    }
    hosts.join(",") + nodes.trim_end_matches(',')
}

fn ranges(network: &Network) -> impl Iterator<Item = &Spanned<IpNet>> {
    network.pods.iter().chain(&network.services).chain(&network.node_ranges)
}

fn direct_addresses(cluster: &Cluster, network: &Network) -> String {
    let (mut seen, mut text) = (HashSet::new(), ",".to_owned());
    for member in cluster.nodes() {
        for address in member.fixed_addresses().iter().map(|address| address.value) {
            let is_named = member.role == Role::ControlPlane || !ranges(network).any(|range| range.contains(&address));
            if is_named && seen.insert(address) {
                text += &format!("{address},");
            }
        }
    }
    text
}
