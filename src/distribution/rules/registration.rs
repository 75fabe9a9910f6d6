//! Rules over the labels with which a node registers.

use super::with_sample_values;
use crate::bundle::is_label_value;
use crate::diagnostic::{Report, Span};
use crate::distribution::flags::{Flags, Kind};
use crate::distribution::labels::role_name;
use crate::manifest::{LabelKey, RawMap, label_value_rule};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;

crate::diagnostic::codes! {
    LABEL_RESERVED = Error "label-reserved",
        "Within `kubernetes.io` and `k8s.io`, a kubelet may set only a few labels on itself, and refuses to start with \
         any other.";
    LABEL_INVALID = Error "label-invalid",
        "A label's value, and its key after the slash, have at most 63 letters and digits, with `-`, `_` or `.` between them.";
    ROLE_LABEL_UNCLEAR = Warning "role-label-unclear", "Made fit for a label, a pool's title is empty or equals another's.";
}

const OPEN_DOMAINS: [&str; 2] = ["kubelet.kubernetes.io", "node.kubernetes.io"];
const OPEN_LABELS: [&str; 10] = [
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
];

pub(super) fn check(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    for (key, value) in &node.settings.labels {
        reserved(key, key.span, report);
        if !is_label_value(&with_sample_values(value)) {
            let message = format!("{:?} is not a valid value for a label", value.shown());
            report.add(LABEL_INVALID, value.span, message, label_value_rule(value.as_literal().unwrap_or_default()));
        }
    }
    role_labels(node, kubernetes, report);
}

/// The labels that raw flags set.
pub fn raw_labels(flags: &Flags, raw: Option<&RawMap>, report: &mut Report) {
    for entry in raw.iter().flat_map(|raw| raw.0.entries()) {
        let flag = entry.key.as_str().unwrap_or_default().trim_end_matches('+');
        if flags.of_kind(Kind::Labels).all(|name| name != flag) {
            continue;
        }
        for item in entry.value.items() {
            for label in item.as_str().unwrap_or_default().split(',') {
                reserved(label.split_once('=').map_or(label, |(key, _)| key), item.span, report);
            }
        }
    }
}

fn role_labels(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let Some(key) = &kubernetes.role_label else { return };
    reserved(&format!("{key}-0"), key.span, report);
    let pools = &node.member.pools;
    if !pools.is_empty() && format!("{key}-{}", pools.len() - 1).parse::<LabelKey>().is_err() {
        report.add(LABEL_INVALID, key.span, "with a pool's number after it, this key is too long", "shorten it");
    }
    for (at, pool) in pools.iter().enumerate() {
        let (name, span) = (role_name(pool), pool.title.as_ref().map_or(pool.name.span, |title| title.span));
        let twin = pools[..at].iter().find(|other| other.name != pool.name && role_name(other) == name);
        let message = match twin {
            _ if name.is_empty() => "nothing of this title can stand in a label".to_owned(),
            Some(twin) => format!("the pools {} and {} both get the role label `{name}`", twin.name, pool.name),
            None => continue,
        };
        report.add(ROLE_LABEL_UNCLEAR, span, message, "give it a `title` with ASCII letters or digits of its own");
    }
}

fn reserved(key: &str, span: Span, report: &mut Report) {
    let Some((domain, name)) = key.split_once('/') else { return };
    let is_within =
        |parent: &&str| domain.strip_suffix(*parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    if ["kubernetes.io", "k8s.io"].iter().any(is_within)
        && !OPEN_DOMAINS.iter().any(is_within)
        && !OPEN_LABELS.contains(&key)
    {
        let help = format!("use your own domain or `node.kubernetes.io/{name}`, or set it with `kubectl label` later");
        report.add(LABEL_RESERVED, span, format!("a kubelet may not set this label in `{domain}` on itself"), help);
    }
}
