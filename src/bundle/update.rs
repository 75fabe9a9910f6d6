//! What `swc-boot apply --update` makes of the difference between two plans. The executor acts on it, and
//! `swc-gen diff` reports it.

use std::collections::BTreeSet;

use super::{Action, Edit, EditLines, Fetch, Outline, Repeat, Step, Undo, Units, User, Written};

pub struct Update<'a> {
    pub old: Outline<'a>,
    pub new: Outline<'a>,
}

impl Step {
    /// Whether an update runs it again once it has changed.
    pub fn can_repeat(&self) -> bool {
        self.repeat != Repeat::Never
    }

    /// Whether it installs programs once, and others may replace them from then on.
    pub fn installs_once(&self) -> bool {
        !self.can_repeat() && matches!(self.action, Action::Fetch(_) | Action::Link(_) | Action::Packages(_))
    }

    /// What an update that drops the step takes back. A file that is written only once is the node's identity.
    pub fn undo(&self) -> Undo<'_> {
        match self.action.undo() {
            Undo::File(_) | Undo::Members(_) if !self.can_repeat() => Undo::Nothing,
            undo => undo,
        }
    }
}

impl Update<'_> {
    /// The files and links that the old plan put on the node, and the new one does not.
    pub fn dropped_files(&self) -> BTreeSet<String> {
        let mut dropped: BTreeSet<&str> = self.old.files.iter().map(|path| &**path).collect();
        for step in self.old.steps() {
            if let Undo::File(path) = step.undo() {
                dropped.insert(path);
            }
        }
        for (path, written) in self.new.steps().filter_map(|step| step.action.writes()) {
            // Neither of these puts a file of its own in the old one's place.
            if !matches!(written, Written::Directory | Written::Lines) {
                dropped.remove(&**path);
            }
        }
        dropped.into_iter().filter(|path| !self.new.files.contains(*path)).map(str::to_owned).collect()
    }

    /// Whether the members of an old archive stay for good, since no new archive will take their place.
    pub fn keeps_members(&self, old: &Fetch) -> bool {
        self.new.steps().any(|step| step.installs_once() && step.action.path() == Some(&old.path))
    }

    /// The edits of an old step that no new one carries on: those that an update takes back, or else the others.
    pub fn dropped_edits<'e>(&self, old: &'e EditLines, undone: bool) -> Vec<&'e Edit> {
        let is_meant = |edit: &&Edit| edit.is_undone() == undone;
        let mut kept = BTreeSet::new();
        for step in self.new.steps() {
            if let Action::EditLines(new) = &step.action
                && new.path == old.path
            {
                kept.extend(new.edits.iter().filter(is_meant).map(Edit::subject));
            }
        }
        old.edits.iter().filter(is_meant).filter(|edit| !kept.contains(&edit.subject())).collect()
    }

    /// The account, with only those keys and groups that the new plan no longer gives it.
    pub fn dropped_access(&self, old: &User) -> User {
        let mut dropped = old.clone();
        for step in self.new.steps() {
            if let Action::User(new) = &step.action
                && new.name == old.name
            {
                dropped.ssh_keys.retain(|key| !new.ssh_keys.contains(key));
                dropped.groups.retain(|group| !new.groups.contains(group));
            }
        }
        dropped
    }
}

impl Edit {
    /// Whether an update that drops the edit takes it back.
    fn is_undone(&self) -> bool {
        match self {
            Self::Set { .. } => true,
            Self::CommentOut { .. } => false,
        }
    }

    /// The same for edits that concern the same lines.
    fn subject(&self) -> (Option<usize>, &str) {
        match self {
            Self::Set { prefix, .. } => (None, prefix),
            Self::CommentOut { field, equals } => (Some(*field), equals),
        }
    }
}

impl<'a> Outline<'a> {
    pub fn unit_steps(&self) -> impl Iterator<Item = &'a Units> {
        self.steps().filter_map(|step| if let Action::Units(units) = &step.action { Some(units) } else { None })
    }

    /// The units that list one of these files. What an update drops has no time of its own to make them stale.
    pub fn readers_of(&self, files: &BTreeSet<String>) -> impl Iterator<Item = &'a str> {
        let lists = self.unit_steps().flat_map(|units| &units.restart);
        lists.filter(|(_, paths)| paths.iter().any(|path| files.contains(&**path))).map(|(unit, _)| &**unit)
    }
}

/// Why an update cannot bring a node from one form of a step to the other.
#[cfg(feature = "compiler")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    RunsOnce,
    NotUndone,
    PackageStays,
    HoldsData,
}

#[cfg(feature = "compiler")]
impl Update<'_> {
    /// For a step of the old plan, and the one of its task and name in the new.
    pub fn obstacle(&self, old: &Step, new: Option<&Step>) -> Option<Obstacle> {
        if new == Some(old) {
            return None;
        }
        if new.is_some_and(|new| !new.can_repeat()) {
            return Some(Obstacle::RunsOnce);
        }
        let is_undone = match old.undo() {
            Undo::Lines(lines) => self.dropped_edits(lines, false).is_empty(),
            Undo::File(_) | Undo::Members(_) | Undo::Units(_) => true,
            Undo::Nothing | Undo::Access(_) => new.is_some(),
        };
        if is_undone { old.action.obstacle_to(&new?.action) } else { Some(Obstacle::NotUndone) }
    }
}

#[cfg(feature = "compiler")]
impl Action {
    /// Why running `new` would not take the place of this.
    fn obstacle_to(&self, new: &Self) -> Option<Obstacle> {
        match self {
            Self::Packages(old) => {
                let is_kept = |name| matches!(new, Self::Packages(new) if new.install.contains_key(name));
                (!old.install.keys().all(is_kept)).then_some(Obstacle::PackageStays)
            }
            Self::Filesystem(_) => Some(Obstacle::HoldsData),
            Self::User(_)
            | Self::Directory(_)
            | Self::Link(_)
            | Self::Fetch(_)
            | Self::Render(_)
            | Self::EditLines(_)
            | Self::Exec(_)
            | Self::Units(_) => None,
        }
    }
}
