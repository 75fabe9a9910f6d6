//! Which changes `swc-boot apply --update` cannot make.

use std::collections::BTreeSet;

use super::{Kind, Sides};
use crate::blueprint::mentions::named;
use crate::blueprint::removal;
use crate::bundle::{Action, Obstacle, Part, Repeat, Step, USER_COMMAND, Undo, is_within};
use crate::distribution::manifests::acts_on_cluster;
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
pub fn for_entry(sides: &Sides<'_>, entry: &Entry, is_old: bool) -> Option<&'static str> {
    match entry {
        Entry::Carrier(..) => Some(FIRST_BOOT),
        Entry::Cluster(_) | Entry::Os(_) | Entry::Role(_) | Entry::PodRange(_) => Some(NEW_MACHINE),
        Entry::Step(task, step) if is_old => {
            let new = sides.new_steps.get(task, &step.name);
            sides.update.obstacle(step, new).filter(|obstacle| !is_harmless(step, new, *obstacle)).map(reason)
        }
        Entry::Step(..)
        | Entry::Platform(_)
        | Entry::Address(_)
        | Entry::Label(_)
        | Entry::Taint(_)
        | Entry::BaseUrl(_)
        | Entry::Fingerprint(..)
        | Entry::Literal(_)
        | Entry::Private(_)
        | Entry::Detail(_)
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

/// Whether what stays of a step leaves the node as good as a new one.
fn is_harmless(old: &Step, new: Option<&Step>, obstacle: Obstacle) -> bool {
    match (&old.action, obstacle) {
        (_, Obstacle::RunsOnce | Obstacle::HoldsData) => false,
        (Action::Packages(packages), _) => {
            let new = new.map(|step| &step.action);
            let is_kept = |name| matches!(new, Some(Action::Packages(new)) if new.install.contains_key(name));
            packages.install.keys().all(|name| is_kept(name) || removal::is_idle_alone(name))
        }
        (Action::Filesystem(_), _) => false,
        _ => old.repeat == Repeat::Always || removal::leaves_nothing(&old.name) || acts_on_cluster(old),
    }
}

/// For a secret or public half that has a new value. A node that has joined needs no token.
pub fn for_value(sides: &Sides<'_>, name: &str) -> Option<&'static str> {
    let is_used_once = !name.ends_with("-token") && sides.users_of(name).any(|step| !step.can_repeat());
    (is_used_once || name.ends_with(".hash")).then_some("the node takes this value only once")
}

/// The files of the steps that run only once.
#[derive(Default)]
pub struct OnceOnly {
    /// Files and folders that they write or read.
    paths: BTreeSet<String>,
    /// What an update does not take away.
    lasting: BTreeSet<String>,
}

impl OnceOnly {
    pub fn of(sides: &Sides<'_>) -> Self {
        let mut found = Self::default();
        let paths = sides.old.0.keys().map(|name| real_path(name)).collect();
        for (task, steps) in &sides.update.old.tasks {
            for &step in steps.iter().filter(|step| !step.can_repeat()) {
                let own = step.action.path().map(ToString::to_string);
                found.lasting.extend(own.clone().filter(|_| matches!(step.undo(), Undo::Nothing)));
                found.paths.extend(own);
                // A stored tree may be from before its step watched the file.
                for form in [step].into_iter().chain(sides.new_steps.get(task, &step.name)) {
                    found.paths.extend(reads(form, sides.old, &paths));
                }
            }
        }
        found
    }

    pub fn obstacle(&self, path: &str, kind: Kind) -> Option<&'static str> {
        match kind {
            Kind::Changed if self.paths.contains(path) => Some(READ_ONCE),
            Kind::Removed if self.lasting.contains(path) => Some(reason(Obstacle::NotUndone)),
            _ => None,
        }
    }
}

/// A generated step says what it reads. A user's command is taken to read the files that it names, and those that
/// they name, as a script does.
fn reads(step: &Step, tree: &ReviewTree, paths: &BTreeSet<String>) -> Vec<String> {
    let mut texts = Vec::new();
    for part in step.action.templates().into_iter().flat_map(|template| template.parts()) {
        if let Part::Literal(bytes) = part {
            texts.push(String::from_utf8_lossy(bytes));
        }
    }
    let mut found = Vec::new();
    if step.name.starts_with(USER_COMMAND) {
        found.extend(texts.iter().flat_map(|text| named(text, paths)));
        let scripts: Vec<_> = found.iter().filter_map(|path| tree.file(path)).map(String::from_utf8_lossy).collect();
        found.extend(scripts.iter().flat_map(|text| named(text, paths)));
    } else {
        found.extend(texts.iter().filter_map(|text| paths.get(&**text)).map(String::as_str));
    }
    for read in step.reads() {
        let near = paths.range(read.clone()..).take_while(|path| path.starts_with(&read));
        found.extend(near.filter(|path| is_within(path, &read)).map(String::as_str));
    }
    found.into_iter().map(str::to_owned).collect()
}
