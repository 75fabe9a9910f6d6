//! The manifest's `cloudInit` and `ignition`: another program's settings, merged into what is generated.

mod cloud_init;
mod files;
mod ignition;
mod ignition_values;

pub use cloud_init::{settings as cloud_config, switches};
pub use files::{CarriedFile, files};
pub use ignition::settings as ignition;

use crate::blueprint::Compiled;
use crate::bundle::{AbsPath, Reserved, Written};
use crate::diagnostic::{Report, Span};
use crate::source::Tree;
use crate::source::codes::BOOT_VALUE_MISPLACED;
use crate::syntax::Text;

crate::diagnostic::codes! {
    RAW_COLLISION = Error "carrier-collision",
        "A raw `cloudInit` or `ignition` setting writes a path, unit or key that the bundle also sets. One of the two \
         would silently lose.";
    FILESYSTEM_UNMOUNTED = Error "filesystem-unmounted",
        "A file lies on a filesystem of the raw `ignition` settings that no unit mounts. Ignition mounts it only while \
         it writes, so the running system would lack the file.";
    MODULE_SETTING = Warning "cloud-config-module",
        "A module of cloud-init has no such key, or takes another kind of value. It would skip the setting or fail, \
         and the rest of the boot goes on.";
    RAW_INVALID = Error "carrier-setting-invalid",
        "cloud-init or Ignition does not know this raw setting, or not in this shape. cloud-init would skip it, and \
         Ignition would skip it or stop the boot.";
}

/// Checks both kinds, whichever carrier is used.
pub fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    if let Some(raw) = &settings.cloud_init {
        refuse_holes(&raw.0, report);
        cloud_init::check(&raw.0, compiled, report);
    }
    if let Some(raw) = &settings.ignition {
        refuse_holes(&raw.0, report);
        ignition::check(&raw.0, compiled, report);
        ignition_values::check(&raw.0, report);
    }
}

fn refuse_holes(tree: &Tree, report: &mut Report) {
    tree.any(&mut |each| {
        if let Some(hole) = Text::from(each.as_str().unwrap_or_default()).holes().next() {
            let message = format!("`{hole}` is filled in by the executor, which runs after the carrier");
            report.add(BOOT_VALUE_MISPLACED, each.span, message, "use it in `files`, `services` or `run` instead");
        }
        false
    });
}

/// Reports a raw entry that writes where the bundle does. A folder may hold the bundle's files.
fn claim(compiled: &Compiled<'_>, path: &str, is_folder: bool, span: Span, report: &mut Report) {
    let Some(path) = normal_form(path) else { return };
    let clashes = |other: &AbsPath| *other == path || path.is_under(other) || (!is_folder && other.is_under(&path));
    let in_files = compiled.blueprint.files.iter().find(|(other, _)| clashes(other)).map(|(_, file)| file.origin);
    let in_steps = || {
        let step = compiled.blueprint.steps().find(|step| match step.action.writes() {
            Some((own, Written::Link | Written::Download)) => *own == path,
            Some((own, Written::Directory | Written::Archive)) => *own == path && !is_folder,
            // A rendered file is among the files, and lines are set in whatever is there.
            Some((_, Written::Rendered | Written::Lines)) | None => false,
        });
        step.map(|step| step.span)
    };
    let is_reserved = Reserved::of(&path).is_some();
    if let Some(origin) = in_files.or_else(in_steps).or(is_reserved.then_some(span)) {
        let help = "choose another path, or change the file through the setting that makes it";
        report
            .add(RAW_COLLISION, span, format!("{path} collides with what the bundle writes"), help)
            .also(origin, "the bundle's comes from here");
    }
}

fn normal_form(path: &str) -> Option<AbsPath> {
    crate::bundle::normal_path(path).parse().ok()
}
