//! `units`: the manifest's own, and its changes to generated ones and to the image's.

use crate::blueprint::{Builder, Unit};
use crate::source::codes::VALUE_INVALID;
use crate::syntax::unit::UnitText;

pub(super) fn lower(b: &mut Builder<'_>) {
    for (name, written) in &b.node.settings.units {
        let runtime = b.out.units.get(&name.value).filter(|_| b.pod_units.contains(name)).map(|unit| unit.origin);
        if let (Some(origin), Some(masked)) = (runtime, written.masked.filter(|masked| masked.value)) {
            super::overridden(b, name, masked.span, origin);
        }
        if let Some(path) = written.restart_on.first().filter(|_| !name.can_restart()) {
            let message = format!("{name} is never restarted, since that would stop all that needs it");
            b.report.add(VALUE_INVALID, path.span, message, "give `restartOn` to the services that read the file");
        }
        let unit =
            b.out.units.entry(name.value.clone()).or_insert_with(|| Unit { origin: name.span, ..Unit::default() });
        if let Some(content) = &written.content {
            unit.content = Some(UnitText::written(content, content.span));
            unit.origin = name.span;
        }
        for (file_name, text) in &written.drop_ins {
            unit.drop_ins.insert(file_name.to_string(), UnitText::written(text, text.span));
        }
        unit.enabled = written.enabled.or(unit.enabled);
        unit.masked = written.masked.is_some_and(|masked| masked.value);
    }
}
