//! Rules over the proxy, and what is asked of units.

use crate::blueprint::Compiled;
use crate::diagnostic::Report;
use crate::source::codes::VALUE_INVALID;

crate::diagnostic::codes! {
    UNIT_CONTRADICTION = Error "unit-contradiction",
        "A unit is both masked and enabled, or the bootstrap unit, on which the whole bundle rests, is turned off.";
}

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    for url in settings.proxy.iter().flat_map(|proxy| proxy.http.iter().chain(&proxy.https)) {
        if url.as_literal().is_some_and(|url| !url.contains("://") || url.contains(char::is_whitespace)) {
            report
                .add(VALUE_INVALID, url.span, "the proxy is not a URL", "write it as `http://host:port`")
                .confidential();
        }
    }
    for (name, unit) in &settings.units {
        let (masked, enabled) = (unit.masked.filter(|masked| masked.value), unit.enabled);
        let turned_off = masked.or(enabled.filter(|enabled| !enabled.value));
        if let (Some(masked), Some(enabled)) = (masked, enabled.filter(|enabled| enabled.value)) {
            let message = format!("{name} is masked, so it cannot be enabled");
            let help = "remove one, or set it to `null`";
            report.add(UNIT_CONTRADICTION, enabled.span, message, help).also(masked.span, "masked here");
        } else if let Some(setting) = turned_off.filter(|_| name.value == compiled.node.cluster.bootstrap_unit()) {
            report.add(UNIT_CONTRADICTION, setting.span, format!("without {name} nothing is applied"), "remove this");
        }
    }
}
