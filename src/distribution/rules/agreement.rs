//! Raw settings that must be the same on every control plane.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::diagnostic::{Report, Spanned};
use crate::distribution::{k0s, k3s};
use crate::manifest::{Distribution, Role};
use crate::resolve::{Node, Project};
use crate::source::{Entry, Tree};

crate::diagnostic::codes! {
    CONTROL_PLANES_DIFFER = Error "control-planes-differ",
        "A raw setting belongs to the whole cluster, and control planes disagree on it. A k3s server would refuse to \
         join, k0s controllers would undo each other's work, and kubeadm would use the founder's alone.";
}

type Settings = BTreeMap<String, Spanned<Value>>;

/// Compares each control plane with the first. Other mistakes in their settings are left to the rules for each node.
pub fn control_planes_agree(project: &Project, report: &mut Report) {
    let Some(kubernetes) = &project.cluster.kubernetes else { return };
    let members = kubernetes.control_planes(&project.cluster.members);
    let shared: fn(&Node<'_>) -> Option<Settings> = match kubernetes.distribution {
        _ if members.len() < 2 => return,
        Distribution::K3s => of_k3s,
        Distribution::K0s => of_k0s,
        Distribution::Kubeadm => of_kubeadm,
    };
    let mut each = members.filter_map(|member| {
        let mut found = Report::default();
        let settings = shared(&project.node(member, &mut found))?;
        (!found.has_errors()).then_some((&member.name, settings))
    });
    let Some((first_name, first)) = each.next() else { return };
    let mut reported = Vec::new();
    for (name, settings) in each {
        for (key, written) in settings.iter().chain(&first) {
            if settings.get(key) == first.get(key) || reported.contains(key) {
                continue;
            }
            reported.push(key.clone());
            let message = format!("`{key}` differs between {first_name} and {name}");
            let other = first.get(key).filter(|_| settings.contains_key(key));
            let (span, label) = match (other, first.contains_key(key)) {
                (Some(other), _) => (other.span, "the other value"),
                (None, true) => (name.span, "this one does not set it"),
                (None, false) => (first_name.span, "this one does not set it"),
            };
            let help = "set it once, in a pool that every control plane is in";
            report.add(CONTROL_PLANES_DIFFER, written.span, message, help).also(span, label);
        }
    }
}

fn of_k3s(node: &Node<'_>) -> Option<Settings> {
    let mut found = Report::default();
    let raw = k3s::FLAGS.read(node.settings.k3s.as_ref(), Role::ControlPlane, &[], &mut found);
    let is_set = |value: &Value| !value.is_null() && *value != false;
    let equal = raw.iter().filter(|(name, value)| k3s::EQUAL_ON_SERVERS.contains(name) && is_set(value));
    let mut settings: Settings = equal.map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
    if let Some(disable) = raw.get("disable") {
        let items = disable.as_array().into_iter().flatten().filter_map(Value::as_str);
        if items.flat_map(|item| item.split(',')).any(|item| item.trim() == "servicelb") {
            settings.insert("disable: servicelb".to_owned(), Spanned::new(true.into(), disable.span));
        }
    }
    (!found.has_errors()).then_some(settings)
}

fn of_kubeadm(node: &Node<'_>) -> Option<Settings> {
    let document = node.settings.kubeadm.iter().filter_map(|raw| raw.0.get("ClusterConfiguration"));
    let entry = |Entry { key, value }: &Entry| {
        Some((format!("ClusterConfiguration.{}", key.as_str()?), Spanned::new(value.to_json(), value.span)))
    };
    document.flat_map(Tree::entries).map(entry).collect()
}

fn of_k0s(node: &Node<'_>) -> Option<Settings> {
    const SHARED: [&str; 14] = [
        "api.externalAddress",
        "api.port",
        "extensions",
        "featureGates",
        "images",
        "network.calico",
        "network.clusterDomain",
        "network.dualStack",
        "network.kubeProxy",
        "network.kuberouter",
        "network.podCIDR",
        "network.provider",
        "network.serviceCIDR",
        "storage.type",
    ];
    let written = |path: &str| path.split('.').try_fold(k0s::spec(node)?, |tree, key| tree.get(key));
    let entry = |path| written(path).map(|tree| (format!("spec.{path}"), Spanned::new(tree.to_json(), tree.span)));
    Some(SHARED.into_iter().filter_map(entry).collect())
}
