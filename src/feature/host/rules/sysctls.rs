//! Rules over kernel parameters.

use crate::diagnostic::{Report, Spanned, closest, suggest};
use crate::manifest::Settings;
use crate::profile::sysctls::{GROUPS, Parameter, Takes};

crate::diagnostic::codes! {
    SYSCTL_UNKNOWN = Warning "sysctl-unknown", "The systems' kernels have no such parameter, so systemd would skip it.";
    SYSCTL_VALUE = Warning "sysctl-value", "The parameter takes whole numbers, with no unit, and the kernel refuses anything else.";
}

pub(super) fn check(settings: &Settings, report: &mut Report) {
    for (name, value) in &settings.sysctls {
        let spelt = Parameter::of(name.trim_start_matches('-')).spell(value);
        check_one(Spanned::new(name, name.span), Spanned::new(spelt, value.span), report);
    }
}

/// A parameter's name with dots, and without the minus that lets it be absent.
pub fn dotted(name: &str) -> String {
    name.trim_start_matches(['-', '/']).replace('/', ".")
}

/// `value` is as the kernel gets it.
pub fn check_one(written: Spanned<&str>, value: Spanned<&str>, report: &mut Report) {
    let name = written.trim_start_matches(['-', '/']);
    let parameter = Parameter::of(name);
    let group = name.split(['.', '/']).next().unwrap_or_default();
    if parameter.takes() == Some(Takes::Numbers) && !value.split_whitespace().all(is_number) {
        let help = "write the number in full, with spaces between several";
        report.add(SYSCTL_VALUE, value.span, format!("{name} takes numbers, and not `{value}`"), help);
    } else if parameter.takes().is_some() || written.starts_with('-') {
        // It exists, or is allowed not to.
    } else if !GROUPS.contains(&group) {
        let help = suggest(group, GROUPS, "");
        report.add(SYSCTL_UNKNOWN, written.span, format!("the kernel has no parameters under `{group}`"), help);
    } else if let Some(help) = correction(name, &parameter) {
        report.add(SYSCTL_UNKNOWN, written.span, format!("the kernel has no parameter {name}"), help);
    }
}

fn is_number(word: &str) -> bool {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).is_ok(),
        None => word.parse::<i128>().is_ok(),
    }
}

/// The fix for a name that the table lacks, unless a pattern or a module's folder explains that.
fn correction(written: &str, parameter: &Parameter<'_>) -> Option<String> {
    if parameter.name.contains('*') || (parameter.folder.contains('*') && parameter.neighbours().is_none()) {
        return None;
    }
    let moved = |folder: &str| format!("did you mean `{}.{}`?", folder.replace('*', "all"), parameter.name);
    let Some(neighbours) = parameter.neighbours() else {
        let is_slip = |folder: &&str| {
            strsim::osa_distance(folder, &parameter.folder) <= 1 || folder.strip_suffix(".*") == Some(&parameter.folder)
        };
        return parameter.folders_with_its_name().find(is_slip).map(moved);
    };
    let shared = |folder: &&str| folder.bytes().zip(parameter.folder.bytes()).take_while(|(a, b)| a == b).count();
    let elsewhere = parameter.folders_with_its_name().max_by_key(shared).map(moved);
    let start = &written[..written.len() - parameter.name.len()];
    let misspelt = || closest(parameter.name, neighbours).map(|likely| format!("did you mean `{start}{likely}`?"));
    Some(elsewhere.or_else(misspelt).unwrap_or("see `sysctl -a` on such a node; if it is there, waive this".into()))
}
