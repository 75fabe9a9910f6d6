//! Which changes `swc-boot apply --update` cannot make.

use super::Kind;
use crate::blueprint::mentions::names;
use crate::bundle::{Obstacle, Part, Step, USER_COMMAND, Undo, Update, path_below};
use crate::review::index::Entry;
use crate::review::tree::{ReviewTree, real_path};

const READ_ONCE: &str = "the file is for a step that runs only once";
const FIRST_BOOT: &str = "the carrier acts only on the first boot";
const NEW_MACHINE: &str = "it takes a new machine";

fn reason(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::RunsOnce => "the step runs only once",
        Obstacle::NotUndone => "what a step has done is not undone",
        Obstacle::PackageStays => "a package is not removed",
        Obstacle::HoldsData => "a device that holds data is never formatted",
    }
}

/// `is_old` tells that the entry is the old side's.
pub fn for_entry(update: &Update<'_>, entry: &Entry, is_old: bool) -> Option<&'static str> {
    match entry {
        Entry::Carrier(..) => Some(FIRST_BOOT),
        Entry::Os(_) | Entry::Role(_) | Entry::PodRange(_) => Some(NEW_MACHINE),
        Entry::Step(task, step) if is_old => update.obstacle(task, step).map(reason),
        Entry::Step(..)
        | Entry::Platform(_)
        | Entry::Address(_)
        | Entry::File { .. }
        | Entry::Secret(_)
        | Entry::Published(_)
        | Entry::Environment(..)
        | Entry::Hole(..)
        | Entry::OpenBao(_)
        | Entry::Task(..)
        | Entry::Unknown(_) => None,
    }
}

pub fn for_file(update: &Update<'_>, path: &str, kind: Kind, old: &ReviewTree) -> Option<&'static str> {
    for (task, steps) in &update.old.tasks {
        for &step in steps.iter().filter(|step| !step.can_repeat()) {
            let writes_it = step.action.path().is_some_and(|own| **own == *path);
            // A stored tree may be from before its step watched the file.
            let mut forms = [step].into_iter().chain(update.new.step(task, &step.name));
            if kind == Kind::Changed && (writes_it || forms.any(|form| reads(form, path, old))) {
                return Some(READ_ONCE);
            }
            if kind == Kind::Removed && writes_it && matches!(step.undo(), Undo::Nothing) {
                return Some(reason(Obstacle::NotUndone));
            }
        }
    }
    None
}

/// A generated step says what it reads. A user's command is taken to read the files that it names, and those that
/// they name, as a script does.
fn reads(step: &Step, path: &str, tree: &ReviewTree) -> bool {
    if step.reads().iter().any(|read| read == path || path_below(path, read).is_some()) {
        return true;
    }
    let mut texts = Vec::new();
    for part in step.action.templates().into_iter().flat_map(|template| template.parts()) {
        if let Part::Literal(bytes) = part {
            texts.push(String::from_utf8_lossy(bytes));
        }
    }
    if !step.name.starts_with(USER_COMMAND) {
        return texts.iter().any(|argument| argument == path);
    }
    let is_named = |path: &str| texts.iter().any(|text| names(text, path));
    let mut scripts = tree.0.iter().filter(|(name, _)| is_named(&real_path(name)));
    is_named(path) || scripts.any(|(_, script)| names(&String::from_utf8_lossy(script), path))
}
