//! What a setting is where no layer gives it.

use super::flow::flow;
use crate::blueprint::Compiled;
use crate::distribution::is_schedulable;
use crate::manifest::{Role, meaning};

/// The value, and the rule that gives it. `is_parent_set` says that the manifest has all the keys but the last.
pub fn explain(compiled: &Compiled<'_>, keys: &[&str], is_parent_set: bool) -> Option<[String; 2]> {
    let (rule, is_in_named_entry) = meaning(keys)?;
    if is_in_named_entry && !is_parent_set {
        return None;
    }
    let state = match value(compiled, keys) {
        Some(value) => format!("is {value}, by default"),
        None if rule.contains("default") => "is left at its default".to_owned(),
        None => "is not set".to_owned(),
    };
    Some([format!("{} {state}", keys.join(".")), format!("  {rule}")])
}

/// The defaults that depend on other settings, and the most asked for. The reference states the others.
fn value(Compiled { node, blueprint, .. }: &Compiled<'_>, keys: &[&str]) -> Option<String> {
    let (kubernetes, network) = (node.cluster.kubernetes.as_ref(), node.cluster.network.as_ref());
    let list = |ranges: &[crate::diagnostic::Spanned<ipnet::IpNet>]| {
        flow(&ranges.iter().map(ToString::to_string).collect::<Vec<_>>())
    };
    Some(match keys {
        ["os"] => flow(&crate::manifest::Os::default()),
        ["platform"] => flow(&node.platform_choice()),
        ["role"] => flow(&node.member.role),
        ["swap"] => kubernetes.is_none().to_string(),
        ["schedulable"] => (node.member.role == Role::Worker || is_schedulable(node)).to_string(),
        ["podRanges"] if !node.member.pod_ranges.is_empty() => list(&node.member.pod_ranges),
        ["prefix"] => node.cluster.prefix().to_owned(),
        ["files", path, "mode"] => blueprint.files.get(*path)?.mode().to_string(),
        ["delivery", "executor"] => flow(&node.cluster.executor_delivery()),
        ["kubernetes", "install"] => flow(&kubernetes?.install.value),
        ["kubernetes", "endpoint"] => kubernetes?.endpoint.as_ref()?.to_string(),
        ["network", "pods"] => list(&network?.pods),
        ["network", "services"] => list(&network?.services),
        ["network", "cni"] => flow(&network?.cni.value),
        ["network", "mesh"] => flow(&network?.mesh.value),
        ["network", "linkMtu"] => network?.link_mtu.to_string(),
        ["network", "podMtu"] => network?.pod_mtu.to_string(),
        ["network", "masquerade"] => network?.masquerade.to_string(),
        _ => return None,
    })
}
