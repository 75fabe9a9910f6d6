//! Rules over `kubernetes.manifests`.

use std::collections::BTreeSet;

use super::{SETTING_IGNORED, with_sample_values};
use crate::blueprint::Compiled;
use crate::diagnostic::{Report, Span, Spanned, suggest};
use crate::distribution::manifests::{charts, manifest_path};
use crate::manifest::{KubernetesManifest, Map, Name, Role, is_dns_name};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;

crate::diagnostic::codes! {
    MANIFEST_ORDER = Fatal "manifest-order", "A manifest's `after` names one that does not exist, or leads back to itself.";
    CHART_INVALID = Error "chart-invalid",
        "A chart cannot be installed: `kubernetes.helm` names no Helm of version 3 or later, or Helm would refuse the \
         entry's name for a release.";
    MANIFEST_INVALID = Error "manifest-invalid",
        "A manifest is not YAML, holds no object, or has one without `apiVersion` and `kind`. kubectl would refuse it \
         at every attempt.";
}

pub(super) fn check(compiled: &Compiled<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let node = &compiled.node;
    let Some(first) = node.manifests.keys().next() else { return };
    if kubernetes.control_planes(&node.cluster.members).len() == 0 {
        let help = "apply them where the cluster is managed";
        report.add(SETTING_IGNORED, first.span, "manifests are applied by control planes, and there is none", help);
    }
    if node.member.role != Role::ControlPlane {
        return;
    }
    order(node, report);
    for (name, manifest) in &node.manifests {
        if let Some(chart) = &manifest.chart {
            check_chart(node, name, chart.span, manifest, report);
        }
        let file = compiled.blueprint.files.get(&manifest_path(node, name));
        if let Some(text) = manifest.content.as_ref().or(manifest.template.as_ref()) {
            // A boot-time value may stand for a whole document.
            objects(&with_sample_values(text), text.span, text.as_literal().is_some(), report);
        } else if let Some((source, file)) = manifest.source.as_ref().zip(file)
            && let Ok(text) = std::str::from_utf8(&file.content.shown())
        {
            objects(text, source.span, true, report);
        }
    }
}

fn check_chart(node: &Node<'_>, name: &Spanned<Name>, chart: Span, entry: &KubernetesManifest, report: &mut Report) {
    const LONGEST_NAME: usize = 53;
    const FIX: &str = "set `kubernetes.helm: {version: 3.19.0}`, and run `swc-gen lock`";
    if charts::helm(node).is_none() && !report.has_errors() {
        report.add(CHART_INVALID, chart, "nothing says which Helm installs this", FIX);
    } else if let Some(helm) = charts::helm(node).filter(|helm| helm.version.0[0] < 3) {
        report.add(CHART_INVALID, helm.version.span, "this Helm is too old", FIX);
    }
    if name.len() > LONGEST_NAME || !is_dns_name(name) {
        let help = format!("use at most {LONGEST_NAME} lower-case letters and digits, with `-` or `.` between them");
        report.add(CHART_INVALID, name.span, format!("Helm takes no release called `{name}`"), help);
    }
    if let Some(sha256) = entry.sha256 {
        report.add(SETTING_IGNORED, sha256.span, "this hash is not the chart's", "move it into `chart`");
    }
}

fn order(node: &Node<'_>, report: &mut Report) {
    let manifests = &node.manifests;
    let written = node.cluster.manifest.kubernetes.as_ref().and_then(|it| it.manifests.as_ref());
    for (name, manifest) in manifests {
        for earlier in &manifest.after {
            if !manifests.contains_key(earlier) && !written.is_some_and(|written| written.has(earlier)) {
                let help = suggest(earlier, manifests.keys().map(|name| &*name.value), "add it, or remove this");
                report.add(MANIFEST_ORDER, earlier.span, format!("there is no manifest `{earlier}`"), help);
            } else if earlier >= name && leads_to(manifests, earlier, name) {
                let message = format!("`{name}` comes after `{earlier}`, which cannot be applied before `{name}`");
                report.add(MANIFEST_ORDER, earlier.span, message, "remove one `after` of the circle");
            }
        }
    }
}

fn leads_to(manifests: &Map<Name, KubernetesManifest>, from: &Spanned<Name>, goal: &Spanned<Name>) -> bool {
    let mut open = vec![from];
    let mut seen = BTreeSet::new();
    while let Some(name) = open.pop() {
        if seen.insert(name) {
            open.extend(manifests.get(name).into_iter().flat_map(|manifest| &manifest.after));
        }
    }
    seen.contains(goal)
}

/// Holds YAML to what kubectl asks of any file. `is_whole` says that no part of it is still to come.
fn objects(text: &str, span: Span, is_whole: bool, report: &mut Report) {
    use saphyr_parser::{Event, Parser};

    let mut refuse = |line: usize, message: String, help: &str| {
        let message = if span.verbatim { message } else { format!("{message}, at line {line} of the manifest") };
        report.add(MANIFEST_INVALID, span.within(line.saturating_sub(1), 0, 1), message, help);
    };
    let mut depth = 0usize;
    let mut start = 0;
    let mut count = 0;
    let mut top: Vec<String> = Vec::new();
    for event in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
        let (event, place) = match event {
            Ok(found) => found,
            Err(error) => {
                return refuse(error.marker().line(), format!("this is not YAML: {}", error.info()), "mend it");
            }
        };
        if depth == 1 && !matches!(event, Event::MappingEnd | Event::SequenceEnd) {
            top.push(if let Event::Scalar(word, ..) = &event { word.to_string() } else { String::new() });
        }
        match event {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                start = if depth == 0 { place.start.line() } else { start };
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            Event::DocumentEnd if !top.is_empty() => {
                let has = |key: &&str| top.iter().step_by(2).any(|given| given == key || given == "<<");
                if let Some(key) = ["apiVersion", "kind"].into_iter().find(|key| !has(key) && is_whole) {
                    refuse(start, format!("this object has no `{key}`"), "add it, and put `---` between objects");
                }
                top.clear();
                count += 1;
            }
            _ => {}
        }
    }
    if count == 0 && is_whole {
        refuse(1, "this manifest holds no object".to_owned(), "write one, or name a file with `source`");
    }
}
