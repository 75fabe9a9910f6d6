//! What depends on private files, and so may not be shown.
//!
//! Expressions can move and change a value in any way, so nothing follows it through the compiler. The manifest is
//! compiled again without those files instead, and only what comes out the same is shown.

use std::collections::{BTreeSet, HashSet};

use crate::blueprint::{Compiled, Inputs, ciphertext, executor};
use crate::bundle::AbsPath;
use crate::check::delivery;
use crate::diagnostic::{Diagnostic, Report};
use crate::resolve::Project;
use crate::source::{Request, Sight, Sources};

const WITHHELD: &str = "the details may come from a private file, and are not shown. To see them, move the file into \
    the repository or, without one, into the manifest's folder";

impl Project {
    /// A node that has been compiled, as it is with this sight. `None` when it then does not exist.
    pub fn compile_with(&self, sight: Sight, compiled: &Compiled<'_>) -> Option<Compiled<'_>> {
        let seen = self.seen_with(sight)?;
        let member = seen.cluster.member_in(&compiled.node.member.folder())?;
        Some(seen.compile(member, &Inputs::NAMED, &mut Report::default()))
    }

    /// The files of a node, compiled with `Inputs::NAMED`, whose contents depend on a private file.
    pub fn private_files(&self, compiled: &Compiled<'_>) -> BTreeSet<AbsPath> {
        if !self.sources.has_more_than(Sight::NothingPrivate) {
            return BTreeSet::new();
        }
        let blind = self.compile_with(Sight::NothingPrivate, compiled).map(|it| it.blueprint.files).unwrap_or_default();
        let files = compiled.blueprint.files.iter();
        let differing = files.filter(|(path, file)| blind.get(*path).is_none_or(|it| it.content != file.content));
        differing.map(|(path, _)| path.clone()).collect()
    }
}

/// The report, with the code's own words in place of each message that depends on a private file.
pub fn withhold(report: &Report, sources: &Sources) -> Report {
    let mut report = report.clone();
    if !sources.has_more_than(Sight::NothingPrivate) || report.sorted().is_empty() {
        return report;
    }
    let mut blind = Report::default();
    let request = Request { sight: Sight::NothingPrivate, ..sources.request.clone() };
    if let Some(project) = super::load(Sources::new(request).into(), &mut blind) {
        super::check_nodes(&project, &Inputs::STAND_IN, None, &mut blind);
    }
    let words = |each: &Diagnostic| {
        let labels: Vec<String> = each.related.iter().map(|(_, label)| label.clone()).collect();
        (each.message.clone(), each.help.clone(), labels)
    };
    let harmless: HashSet<_> = blind.sorted().into_iter().map(words).collect();
    // These depend on the command's inputs, and quote no setting.
    let of_command = [executor::CODES, ciphertext::CODES, crate::secrets::CODES, &[delivery::RAW_UNUSED]].concat();
    report.retain_mut(|each| {
        if !harmless.contains(&words(each)) && of_command.iter().all(|code| code.name != each.code.name) {
            (each.message, each.help) = (each.code.summary().trim_end_matches('.').into(), WITHHELD.into());
            each.related.iter_mut().for_each(|(_, label)| *label = "also here".into());
        }
        true
    });
    report
}
