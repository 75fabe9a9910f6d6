//! `waive`: diagnostics that the manifest says do not apply.

use super::all_codes;
use crate::diagnostic::{Diagnostic, Report, suggest};
use crate::resolve::Cluster;

crate::diagnostic::codes! {
    WAIVER_INVALID = Fatal "waiver-invalid",
        "An entry of `waive` names no diagnostic code, or gives no reason. The reason is what a reviewer judges.";
}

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

/// Drops what is waived.
pub fn apply(cluster: &Cluster, report: &mut Report) {
    let waived = &cluster.manifest.waive;
    if waived.is_empty() {
        return;
    }
    report.retain_mut(|diagnostic: &mut Diagnostic| {
        if !waived.keys().any(|name| name.value == diagnostic.code.name) {
            return true;
        }
        if !diagnostic.is_waivable && !diagnostic.help.ends_with(REFUSAL) {
            diagnostic.help += REFUSAL;
        }
        !diagnostic.is_waivable
    });
}
