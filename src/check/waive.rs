//! `waive`: diagnostics that the manifest says do not apply.

use super::all_codes;
use crate::diagnostic::{Diagnostic, Report, Severity, suggest};
use crate::resolve::Cluster;

crate::diagnostic::codes! {
    WAIVER_INVALID = Error "waiver-invalid",
        "An entry of `waive` names no diagnostic code, or gives no reason. The reason is what a reviewer judges.";
}

/// Errors that are found outside the rules, and still leave a whole bundle.
const WAIVABLE_ELSEWHERE: [&str; 2] = ["user-data-too-large", "tool-error"];
/// Errors that rules find, but that leave a part of the bundle out.
const NEVER_WAIVED: &[&str] = &[
    "waiver-invalid",
    "value-invalid",
    "key-missing",
    "path-conflict",
    "no-package-manager",
    "mesh-no-address",
    "mesh-elastic",
    "no-control-plane",
    "endpoint-missing",
    "init-missing",
    "join-incomplete",
    "manifest-order",
    "install-unavailable",
    "k0s-cannot-join",
    "choice-unclear",
    "version-too-old",
];
const REFUSAL: &str = "; waiving it has no effect, since it leaves no bundle to build";

pub fn check_entries(cluster: &Cluster, report: &mut Report) {
    for (code, reason) in &cluster.manifest.waive {
        if all_codes().all(|known| known.name != code.value) {
            let help = suggest(code, all_codes().map(|known| known.name), "`swc-gen explain` lists the codes");
            report.add(WAIVER_INVALID, code.span, format!("there is no diagnostic code `{code}`"), help);
        } else if ["", "true", "false"].contains(&reason.trim().to_lowercase().as_str()) {
            let help = format!("say why it does not apply, as in `{code}: the image brings it`");
            report.add(WAIVER_INVALID, code.span, format!("`{code}` is waived without a reason"), help);
        }
    }
}

/// Drops what is waived. The diagnostics from `by_rules` on were raised by rules, which only look; an error from
/// reading or lowering means that something was left out.
pub fn apply(cluster: &Cluster, report: &mut Report, by_rules: usize) {
    let waived = &cluster.manifest.waive;
    if waived.is_empty() {
        return;
    }
    let mut positions = 0..;
    report.retain_mut(|diagnostic: &mut Diagnostic| {
        let (code, is_by_a_rule) = (diagnostic.code, positions.next() >= Some(by_rules));
        if !waived.keys().any(|name| name.value == code.name) {
            return true;
        }
        let stays = code.severity == Severity::Error
            && !WAIVABLE_ELSEWHERE.contains(&code.name)
            && (!is_by_a_rule || NEVER_WAIVED.contains(&code.name));
        if stays && !diagnostic.help.ends_with(REFUSAL) {
            diagnostic.help += REFUSAL;
        }
        stays
    });
}
