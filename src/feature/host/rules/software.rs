//! Rules over packages and downloads.

use crate::blueprint::Compiled;
use crate::bundle::{Action, PackageManager};
use crate::diagnostic::Report;
use crate::manifest::PackageWish;
use crate::source::codes::VALUE_INVALID;

crate::diagnostic::codes! {
    NO_PACKAGE_MANAGER = Fatal "no-package-manager", "Flatcar and Fedora CoreOS install no packages at boot.";
    ARCHIVE_FORMAT = Error "archive-format", "`unpack` reads tar.gz only, and the URL ends like another kind of archive.";
    ARCHIVE_AS_PROGRAM = Warning "archive-as-program",
        "An archive is downloaded to a program's path. Packed, it cannot run; unpacked, that path becomes a folder.";
}

const OTHER_ARCHIVES: [&str; 8] = [".zip", ".xz", ".txz", ".bz2", ".zst", ".tar", ".deb", ".rpm"];

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    packages(compiled, report);
    archives(compiled, report);
}

fn packages(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    let os = compiled.node.system();
    match os.package_manager() {
        None => {
            let wanted = settings.packages.iter().filter(|(_, wish)| wish.value != PackageWish::LeftOut);
            for span in wanted.map(|(name, _)| name.span).chain(settings.repositories.keys().map(|name| name.span)) {
                let help = "use `downloads` or a container, and set this to `null` for these nodes";
                let diagnostic =
                    report.add(NO_PACKAGE_MANAGER, span, format!("{} has no package manager", os.name), help);
                diagnostic.also(settings.os.map_or(span, |os| os.span), "chosen here");
            }
        }
        Some(PackageManager::Apt) => {
            for repository in settings.repositories.values() {
                let is_flat = repository.suite.as_ref().is_none_or(|suite| suite.ends_with('/'));
                if let Some(component) = repository.components.first().filter(|_| is_flat) {
                    let help = "name its `suite`, such as `stable`, or remove `components`";
                    report.add(VALUE_INVALID, component.span, "a flat repository has no components", help);
                }
            }
        }
        Some(PackageManager::Dnf) => {
            for suite in settings.repositories.values().filter_map(|repository| repository.suite.as_ref()) {
                let help = "give these nodes a dnf repository: only `url` and its key";
                report.add(VALUE_INVALID, suite.span, format!("`suite` is for apt, and {} uses dnf", os.name), help);
            }
        }
    }
}

fn archives(compiled: &Compiled<'_>, report: &mut Report) {
    for step in compiled.blueprint.steps() {
        let Action::Fetch(fetch) = &step.action else { continue };
        let ends_in = |endings: &[&str]| {
            let mut paths = fetch.pins.iter().filter_map(|pin| pin.url.split(['?', '#']).next());
            paths.any(|path| endings.iter().any(|ending| path.ends_with(ending)))
        };
        let is_in_bin = fetch.path.is_in_program_folder();
        if fetch.unpack.is_some() && ends_in(&OTHER_ARCHIVES) {
            let help = "name a tar.gz, or download it as it is and unpack it with a `run` command";
            report.add(ARCHIVE_FORMAT, step.span, "only a tar.gz can be unpacked", help);
        } else if is_in_bin && (fetch.unpack.is_some() || ends_in(&OTHER_ARCHIVES) || ends_in(&[".gz", ".tgz"])) {
            let message = format!("{} would be an archive or a folder, not a program", fetch.path);
            let help = "`unpack` it into a folder under /opt, and add a link to the program in it";
            report.add(ARCHIVE_AS_PROGRAM, step.span, message, help);
        }
    }
}
