//! The labels and taints with which a node registers.

use std::collections::BTreeMap;

use crate::blueprint::Builder;
use crate::bundle::{Check, Hole, Source};
use crate::distribution::Needs;
use crate::manifest::{Taint, labelify};
use crate::resolve::{Node, Pool};
use crate::syntax::Text;

pub const CONTROL_PLANE_TAINT: &str = "node-role.kubernetes.io/control-plane";

/// A pool's name in role labels.
pub fn role_name(pool: &Pool) -> String {
    labelify(pool.title.as_ref().map_or(&pool.name, |title| title))
}

/// Role labels in the order of the pools, then the others by key. The manifest's own replace generated ones.
fn labels(b: &mut Builder<'_>, needs: &Needs) -> Vec<(String, Text)> {
    let node = b.node;
    let mut named: BTreeMap<String, Text> =
        needs.labels.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    for (key, value) in &node.settings.labels {
        b.refuse_secret_argument(value, value.span);
        // A comma in a boot-time value would add a label, and a space would keep the kubelet from starting.
        let checked = value.as_literal().map(Text::from).unwrap_or_else(|| {
            let hole = Hole::new(Source::Text(value.raw())).checked(Check::Label);
            b.hole(&format!("labels[{}]", key.replace('/', "][")), hole, value.span)
        });
        named.insert(key.to_string(), checked);
    }
    let mut all = role_labels(node);
    all.retain(|(key, _)| !named.contains_key(key));
    all.extend(named);
    b.out.labels = all.iter().map(|(key, value)| format!("{key}={}", value.shown())).collect();
    all
}

/// The labels as `key=value`.
pub(super) fn label_words(b: &mut Builder<'_>, needs: &Needs) -> Vec<String> {
    labels(b, needs).into_iter().map(|(key, value)| format!("{key}={value}")).collect()
}

fn role_labels(node: &Node<'_>) -> Vec<(String, Text)> {
    let Some(key) = node.cluster.kubernetes.as_ref().and_then(|it| it.role_label.as_ref()) else { return Vec::new() };
    let pools = &node.member.pools;
    let each = pools.iter().enumerate().map(|(at, pool)| (format!("{key}-{at}"), role_name(pool).into()));
    [(key.to_string(), format!("total-{}", pools.len()).into())].into_iter().chain(each).collect()
}

/// The manifest's taints by key. The one that keeps pods off a control plane is the distribution's to add.
pub(super) fn taints<'a>(node: &'a Node<'_>) -> impl Iterator<Item = (&'a str, &'a Taint)> {
    node.settings.taints.iter().map(|(key, taint)| (&*key.value, &taint.value))
}

/// The taints as `key=value:Effect`.
pub fn taint_words(node: &Node<'_>) -> Vec<String> {
    taints(node).map(|(key, taint)| taint.with_key(key)).collect()
}
