//! `waive`: diagnostics that the manifest says do not apply.

use std::collections::BTreeSet;

use super::{all_codes, delivery, tools};
use crate::blueprint::{ciphertext, executor, mentions};
use crate::bundle::is_within;
use crate::diagnostic::{Diagnostic, Report, Span, Spanned, suggest};
use crate::manifest::{List, Name, OneOr, Waiver};
use crate::resolve::{Cluster, Member, Node};
use crate::source::Tree;

crate::diagnostic::codes! {
    WAIVER_INVALID = Fatal "waiver-invalid",
        "An entry of `waive` names no diagnostic code, or gives no reason. The reason is what a reviewer judges.";
    WAIVER_UNUSED = Warning "waiver-unused",
        "A waiver silences nothing. Left in place, it would hide the next mistake of its kind.";
}

const REFUSAL: &str = "; waiving it has no effect, since it leaves no bundle to build";

type Written = Spanned<OneOr<String, Waiver>>;

pub fn check_entries(cluster: &Cluster, report: &mut Report) {
    let has_no_reason = |waiver: &Written| {
        let (OneOr::One(reason) | OneOr::Many(Waiver { reason, .. })) = &waiver.value;
        ["", "true", "false"].contains(&reason.trim().to_lowercase().as_str())
    };
    for (code, waivers) in &cluster.manifest.waive {
        if all_codes().all(|known| known.name != code.value) {
            let help = suggest(code, all_codes().map(|known| known.name), "`swc-gen explain` lists the codes");
            report.add(WAIVER_INVALID, code.span, format!("there is no diagnostic code `{code}`"), help);
        } else if waivers.is_empty() || waivers.iter().any(has_no_reason) {
            let help = format!("say why it does not apply, as in `{code}: the image brings it`");
            report.add(WAIVER_INVALID, code.span, format!("`{code}` is waived without a reason"), help);
        }
    }
}

/// Drops what is waived among the diagnostics of the whole cluster. One that points into a node's entry is that node's.
pub fn on_cluster(cluster: &Cluster, report: &mut Report) {
    apply(cluster, report, |waiver, diagnostic| {
        let points_at = |member: &Member| {
            let own = member.layers.0.last();
            member.name.span == diagnostic.span || own.is_some_and(|layer| lies_in(&layer.tree, diagnostic.span))
        };
        let is_for_all = waiver.nodes.is_empty() && waiver.pools.is_empty();
        (is_for_all || cluster.members.iter().any(|member| covers(waiver, member) && points_at(member)))
            && concerns_its_paths(waiver, diagnostic, None)
    });
}

/// Drops what is waived among one node's diagnostics.
pub fn on_node(node: &Node<'_>, report: &mut Report) {
    apply(node.cluster, report, |waiver, diagnostic| {
        covers(waiver, node.member) && concerns_its_paths(waiver, diagnostic, Some(&node.tree))
    });
}

fn apply(cluster: &Cluster, report: &mut Report, reaches: impl Fn(&Waiver, &Diagnostic) -> bool) {
    let waived = &cluster.manifest.waive;
    if waived.is_empty() {
        return;
    }
    let mut used = std::mem::take(&mut report.used_waivers);
    report.retain_mut(|diagnostic: &mut Diagnostic| {
        let waivers = waived.iter().filter(|(code, _)| code.value == diagnostic.code.name).flat_map(|(_, list)| list);
        let holds = |waiver: &&Written| match &waiver.value {
            OneOr::One(_) => true,
            OneOr::Many(narrowed) => reaches(narrowed, diagnostic),
        };
        let places: Vec<Span> = waivers.filter(holds).map(|waiver| waiver.span).collect();
        if places.is_empty() {
            return true;
        }
        used.extend(places);
        if !diagnostic.is_waivable && !diagnostic.help.ends_with(REFUSAL) {
            diagnostic.help += REFUSAL;
        }
        !diagnostic.is_waivable
    });
    report.used_waivers = used;
}

fn covers(waiver: &Waiver, member: &Member) -> bool {
    waiver.nodes.is_empty() && waiver.pools.is_empty()
        || waiver.nodes.contains(&member.name)
        || pools_of(member).any(|pool| waiver.pools.contains(pool))
}

fn pools_of(member: &Member) -> impl Iterator<Item = &Spanned<Name>> {
    member.pools.iter().map(|pool| &pool.name).chain(member.elastic.then_some(&member.name))
}

/// A diagnostic concerns a path if its message names it, or if it points into the setting for it.
fn concerns_its_paths(waiver: &Waiver, diagnostic: &Diagnostic, settings: Option<&Tree>) -> bool {
    let concerns = |path: &str| {
        let sections = settings.into_iter().flat_map(Tree::entries);
        let mut entries = sections.flat_map(|section| section.value.entries());
        mentions::names(&diagnostic.message, path)
            || entries.any(|entry| {
                entry.key.as_str().is_some_and(|key| is_within(key, path))
                    && (lies_in(&entry.key, diagnostic.span) || lies_in(&entry.value, diagnostic.span))
            })
    };
    waiver.paths.is_empty() || waiver.paths.iter().any(|path| concerns(path))
}

fn lies_in(tree: &Tree, span: Span) -> bool {
    tree.any(&mut |each| each.span.holds(span))
}

/// Runs once every node has been checked. After an error, some rules have not run.
pub fn unused(cluster: &Cluster, report: &mut Report) {
    if report.has_errors() {
        return;
    }
    // Whether these are raised depends on the command and its flags.
    let elsewhere = [
        tools::CODES,
        executor::CODES,
        ciphertext::CODES,
        crate::secrets::CODES,
        &[delivery::RAW_UNUSED, WAIVER_UNUSED],
    ];
    let is_judged = |code: &str| elsewhere.iter().copied().flatten().all(|other| other.name != code);
    for (code, waivers) in cluster.manifest.waive.iter().filter(|(code, _)| is_judged(code)) {
        for waiver in waivers {
            if !report.used_waivers.contains(&waiver.span) {
                let message = format!("this waiver of `{code}` silences nothing");
                report.add(WAIVER_UNUSED, waiver.span, message, help_for_unused(cluster, waiver));
            }
        }
    }
    on_cluster(cluster, report);
}

fn help_for_unused(cluster: &Cluster, waiver: &Written) -> String {
    let OneOr::Many(waiver) = &waiver.value else { return "remove it".to_owned() };
    let unknown = |kind: &str, written: &List<Name>, known: BTreeSet<&str>| {
        let name = written.iter().find(|name| !known.contains(&*name.value))?;
        Some(format!("there is no {kind} `{name}`; {}", suggest(name, known, "correct the name")))
    };
    let nodes = cluster.members.iter().map(|member| &*member.name.value).collect();
    let pools = cluster.members.iter().flat_map(pools_of).map(|pool| &*pool.value).collect();
    let help = unknown("node", &waiver.nodes, nodes).or_else(|| unknown("pool in use", &waiver.pools, pools));
    help.unwrap_or_else(|| "remove it, or correct where it holds".to_owned())
}
