//! Raw settings that must be the same on every control plane.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::diagnostic::{Report, Spanned};
use crate::distribution::driver;
use crate::resolve::Project;

crate::diagnostic::codes! {
    CONTROL_PLANES_DIFFER = Error "control-planes-differ",
        "A raw setting belongs to the whole cluster, and control planes disagree on it. A k3s server would refuse to \
         join, k0s controllers would undo each other's work, and kubeadm would use the founder's alone.";
}

/// By a name for messages.
pub type SharedSettings = BTreeMap<String, Spanned<Value>>;

/// Compares each control plane with the first. Other mistakes in their settings are left to the rules for each node.
pub fn control_planes_agree(project: &Project, report: &mut Report) {
    let Some(kubernetes) = &project.cluster.kubernetes else { return };
    let members = kubernetes.control_planes(&project.cluster.members);
    if members.len() < 2 {
        return;
    }
    let mut each = members.filter_map(|member| {
        let mut found = Report::default();
        let settings = driver(kubernetes.distribution).shared_settings(&project.node(member, &mut found))?;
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
