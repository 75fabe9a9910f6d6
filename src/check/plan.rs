//! The executor's own validation and limits, held against each node before it boots.

use std::io::{self, Read};

use crate::blueprint::executor::{EXECUTOR_LIMIT, NEWER_EXECUTOR};
use crate::blueprint::{Blueprint, Compiled, Content};
use crate::bundle::{
    Excess, FIRST_FORMAT, Flaw, LARGEST_ARCHIVE, LARGEST_CONTENT, LONGEST_PATH, MOST_MEMBERS, Outline, StepFlaw,
    TEMPLATE_DIR, path_below,
};
use crate::diagnostic::{Report, Severity, Span};
use crate::emit;
use crate::manifest::ExecutorDelivery;
use crate::secrets::Material;

crate::diagnostic::codes! {
    PLAN_REFUSED = Fatal "plan-refused",
        "`swc-boot` would refuse the node's bundle, so the node would stop before its first step. This is the \
         executor's own validation, and it cannot be waived.";
}

/// More than tar's headers and the plan's entries take for one file, besides its path.
const BYTES_PER_MEMBER: u64 = 4096;
/// Room for the rest of the plan, and for secrets.
const SPARE_BYTES: u64 = 4 << 20;

/// Runs after the other rules and the waivers, since it adds only what they have not said.
pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let outline = compiled.blueprint.outline();
    let is_incomplete = report.has_errors();
    for flaw in outline.flaws() {
        let span = origin(&compiled.blueprint, &flaw).unwrap_or(compiled.node.span());
        let (message, help) = match &flaw {
            Flaw::File(path) if path.len() > LONGEST_PATH => {
                let room = LONGEST_PATH - TEMPLATE_DIR.len();
                ("the path leaves no room for its template's".to_owned(), format!("keep it within {room} bytes"))
            }
            Flaw::Step { flaw: StepFlaw::Name(name), .. } => {
                (format!("it takes no name {name:?}"), "use a name that starts with a letter or a digit".to_owned())
            }
            // Other rules look for the rest, and an error may have left out what these miss.
            _ if is_incomplete => continue,
            _ => (flaw.to_string(), "change this setting, and remove any waiver that hides a fault in it".to_owned()),
        };
        refuse(span, &message, &help, report);
    }
    if !is_incomplete {
        check_templates(&compiled.blueprint, &outline, report);
    }
    check_size(compiled, &outline, report);
    // A delivered executor is as new as this program.
    if compiled.node.cluster.executor_delivery() == ExecutorDelivery::Image {
        check_format(&compiled.blueprint, FIRST_FORMAT, report);
    }
}

/// Names each setting that an executor which reads formats up to `readable` would refuse.
fn check_format(blueprint: &Blueprint, readable: u32, report: &mut Report) {
    for (format, span) in blueprint.formats().filter(|(format, _)| *format > readable) {
        let message = format!("this needs plan format {format}, and the image's swc-boot may read only {readable}");
        report.add(EXECUTOR_LIMIT, span, message, NEWER_EXECUTOR);
    }
}

fn refuse(span: Span, cause: &str, help: &str, report: &mut Report) {
    if !report.sorted().iter().any(|each| each.span == span && each.code.severity == Severity::Error) {
        report.add(PLAN_REFUSED, span, format!("swc-boot would refuse this: {cause}"), help);
    }
}

fn origin(blueprint: &Blueprint, flaw: &Flaw<'_>) -> Option<Span> {
    match flaw {
        Flaw::File(path) => {
            let real = if path_below(path, TEMPLATE_DIR).is_some() { &path[TEMPLATE_DIR.len()..] } else { path };
            blueprint.files.get(*path).or(blueprint.files.get(real)).map(|file| file.origin)
        }
        Flaw::Hole(name, _) => blueprint.hole_origins.get(*name).copied(),
        Flaw::Step { task, index, .. } => {
            let (_, task) = blueprint.tasks.iter().find(|(id, _)| id.to_string() == *task)?;
            Some(task.steps[*index].span)
        }
        Flaw::NoMainTask | Flaw::TaskName(_) | Flaw::Environment(_) => None,
    }
}

fn check_templates(blueprint: &Blueprint, outline: &Outline<'_>, report: &mut Report) {
    for file in blueprint.files.values() {
        if let Content::Holed(template) = &file.content
            && let Some(name) = outline.holes.undefined([template])
        {
            refuse(
                file.origin,
                &StepFlaw::Undefined(name).to_string(),
                "declare it under `secrets` or `facts`",
                report,
            );
        }
    }
}

fn check_size(compiled: &Compiled<'_>, outline: &Outline<'_>, report: &mut Report) {
    let Compiled { node, blueprint, .. } = compiled;
    let Some(excess) = excess(compiled, outline, report) else { return };
    let largest = blueprint.files.values().max_by_key(|file| file.content.size());
    let span = largest.filter(|_| excess != Excess::Members).map_or(node.span(), |file| file.origin);
    // Only a stub hands the executor an archive at first boot.
    if node.platform().user_data.is_some() && node.cluster.manifest.delivery.base_url.is_some() {
        refuse(span, &excess.to_string(), Excess::FIX, report);
    } else {
        report.add(EXECUTOR_LIMIT, span, format!("`swc-boot apply BUNDLE` would refuse this: {excess}"), Excess::FIX);
    }
}

/// Packs only a bundle that may be over a limit.
fn excess(Compiled { node, blueprint, .. }: &Compiled<'_>, outline: &Outline<'_>, report: &Report) -> Option<Excess> {
    // The plan is a member too.
    if outline.files.len() + 1 > MOST_MEMBERS {
        return Some(Excess::Members);
    }
    let sizes =
        blueprint.files.iter().map(|(path, file)| (4 * path.len() + file.content.size()) as u64 + BYTES_PER_MEMBER);
    if sizes.sum::<u64>() + SPARE_BYTES <= LARGEST_ARCHIVE || report.has_errors() {
        return None;
    }
    let packed = emit::tarball(&blueprint.pack(node, &Material::Named, &mut Report::default()).into());
    if packed.len() as u64 > LARGEST_ARCHIVE {
        return Some(Excess::Packed);
    }
    let mut content = flate2::bufread::GzDecoder::new(&*packed).take(LARGEST_CONTENT + 1);
    let unpacked = io::copy(&mut content, &mut io::sink()).expect("the archive was just made");
    (unpacked > LARGEST_CONTENT).then_some(Excess::Unpacked)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bundle::{Hole, HoleName, Source};

    #[test]
    fn a_setting_is_named_only_when_it_needs_a_newer_format_than_the_executor_reads() {
        let origin = Span { line: 7, ..Span::default() };
        let mut blueprint = Blueprint::default();
        blueprint.holes.insert(HoleName::known("node.name"), Hole::new(Source::HostName));
        blueprint.hole_origins.insert(HoleName::known("node.name"), origin);
        for (readable, named) in [(FIRST_FORMAT, vec![]), (FIRST_FORMAT - 1, vec![origin])] {
            let mut report = Report::default();
            check_format(&blueprint, readable, &mut report);
            assert_eq!(report.sorted().iter().map(|each| each.span).collect::<Vec<_>>(), named);
        }
    }
}
