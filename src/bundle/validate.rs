//! What the executor refuses before it writes anything. `swc-gen check` runs the same code.

use std::collections::BTreeSet;
use std::fmt;

use super::{
    Action, HoleGraph, HoleName, LONGEST_PATH, MAIN_TASK, Outline, Reserved, Source, Template, folders_above, holes_in,
    past_the_root,
};

/// Bytes in a bundle's tar.gz.
pub const LARGEST_ARCHIVE: u64 = 64 << 20;
/// Bytes in the tar inside it.
pub const LARGEST_CONTENT: u64 = 128 << 20;
pub const MOST_MEMBERS: usize = 50_000;

/// A limit that an archive goes past.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Excess {
    Packed,
    Unpacked,
    Members,
}

impl Excess {
    pub const FIX: &str = "move large files to `downloads`";
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the bundle is too large: the limit is ")?;
        match self {
            Self::Packed => write!(f, "{} MiB", LARGEST_ARCHIVE >> 20),
            Self::Unpacked => write!(f, "{} MiB unpacked", LARGEST_CONTENT >> 20),
            Self::Members => write!(f, "{MOST_MEMBERS} files"),
        }
    }
}

/// A reason why a plan would fail halfway.
#[derive(Debug, PartialEq)]
pub enum Flaw<'a> {
    /// The path is reserved or too long, or lies below another file.
    File(&'a str),
    Hole(&'a HoleName, HoleFlaw<'a>),
    NoMainTask,
    TaskName(&'a str),
    Step {
        task: &'a str,
        index: usize,
        name: &'a str,
        flaw: StepFlaw<'a>,
    },
    /// The plan's environment has this hole, which is not defined.
    Environment(&'a HoleName),
}

#[derive(Debug, PartialEq)]
pub enum HoleFlaw<'a> {
    Undefined(&'a HoleName),
    Circular,
    SecretArgument,
}

#[derive(Debug, PartialEq)]
pub enum StepFlaw<'a> {
    Undefined(&'a HoleName),
    Twice,
    LinkClimbsOut,
    NoTarget,
    NoTemplate,
    NoCommand,
    SecretArgument,
    /// Of a user, a group or a package.
    Name(&'a str),
    KeyHasLines,
}

impl fmt::Display for Flaw<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "there can be no file {path}"),
            Self::Hole(_, HoleFlaw::Undefined(name)) | Self::Environment(name) => StepFlaw::Undefined(name).fmt(f),
            Self::Hole(name, HoleFlaw::Circular) => write!(f, "the hole {name} is made from itself"),
            Self::Hole(name, HoleFlaw::SecretArgument) => write!(f, "the hole {name} puts a secret on a command line"),
            Self::NoMainTask => write!(f, "it has no task {MAIN_TASK}"),
            Self::TaskName(task) => write!(f, "{task:?} cannot name a task"),
            Self::Step { task, name, flaw, .. } => write!(f, "step {name:?} of {task}: {flaw}"),
        }
    }
}

impl fmt::Display for StepFlaw<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Undefined(name) => return write!(f, "the hole {name} is not defined"),
            Self::Twice => "it comes twice",
            Self::LinkClimbsOut => "its link leads outside the root",
            Self::NoTarget => "its link has no target",
            Self::NoTemplate => "it has no template",
            Self::NoCommand => "it has no command",
            Self::SecretArgument => "it puts a secret on a command line",
            Self::Name(_) => "a name is invalid",
            Self::KeyHasLines => "a key has two lines",
        })
    }
}

impl Outline<'_> {
    /// Every flaw, with at most one for each file, hole and step.
    pub fn flaws(&self) -> Vec<Flaw<'_>> {
        let mut flaws: Vec<_> =
            self.files.iter().filter(|path| !self.has_room_for(path)).map(|path| Flaw::File(path)).collect();
        for (name, hole) in self.holes.holes {
            let undefined = self.holes.inputs(hole).into_iter().find(|input| !self.holes.holes.contains_key(*input));
            if let Some(input) = undefined {
                flaws.push(Flaw::Hole(name, HoleFlaw::Undefined(input)));
            } else if self.holes.is_circular(name) {
                flaws.push(Flaw::Hole(name, HoleFlaw::Circular));
            } else if let Source::Command(words) = &hole.source
                && self.holes.secret_among(holes_in(words)).is_some()
            {
                flaws.push(Flaw::Hole(name, HoleFlaw::SecretArgument));
            }
        }
        if !self.tasks.contains_key(MAIN_TASK) {
            flaws.push(Flaw::NoMainTask);
        }
        for (task, steps) in &self.tasks {
            if !is_name(task) {
                flaws.push(Flaw::TaskName(task));
            }
            let mut names = BTreeSet::new();
            for (index, step) in steps.iter().enumerate() {
                let flaw = if names.insert(&step.name) { self.flaw_in(&step.action) } else { Some(StepFlaw::Twice) };
                flaws.extend(flaw.map(|flaw| Flaw::Step { task, index, name: &step.name, flaw }));
            }
        }
        flaws.extend(self.holes.undefined(self.environment.iter().copied()).map(Flaw::Environment));
        flaws
    }

    fn has_room_for(&self, path: &str) -> bool {
        path.len() <= LONGEST_PATH
            && matches!(Reserved::of(path), None | Some(Reserved::Supplies))
            && !folders_above(path).any(|folder| self.files.contains(folder))
    }

    fn flaw_in<'s>(&self, action: &'s Action) -> Option<StepFlaw<'s>> {
        let own = match action {
            Action::Link(link) if past_the_root(&link.path, &link.target).is_some() => Some(StepFlaw::LinkClimbsOut),
            Action::Link(link) => (link.target.is_empty() || link.target.contains('\0')).then_some(StepFlaw::NoTarget),
            Action::Exec(exec) if exec.command.is_empty() => Some(StepFlaw::NoCommand),
            Action::Exec(exec) => self.holes.secret_among(holes_in(exec.words())).map(|_| StepFlaw::SecretArgument),
            Action::User(user) => match user.groups.iter().chain([&user.name]).find(|name| !is_name(name)) {
                Some(name) => Some(StepFlaw::Name(name)),
                None => user.ssh_keys.iter().any(|key| key.trim().contains('\n')).then_some(StepFlaw::KeyHasLines),
            },
            Action::Packages(packages) => {
                packages.install.keys().find(|name| name.starts_with('-')).map(|name| StepFlaw::Name(name))
            }
            Action::Directory(_)
            | Action::Fetch(_)
            | Action::Render(_)
            | Action::EditLines(_)
            | Action::Filesystem(_)
            | Action::Units(_) => None,
        };
        if action.template_file().is_some_and(|path| !self.files.contains(&*path)) {
            return Some(StepFlaw::NoTemplate);
        }
        own.or_else(|| self.holes.undefined(action.templates()).map(StepFlaw::Undefined))
    }
}

impl HoleGraph<'_> {
    /// A hole of these templates that is not defined.
    pub fn undefined<'t>(&self, templates: impl IntoIterator<Item = &'t Template>) -> Option<&'t HoleName> {
        templates.into_iter().flat_map(Template::holes).find(|name| !self.holes.contains_key(*name))
    }
}

/// Whether `name` is safe as a file's name and as a tool's argument.
fn is_name(name: &str) -> bool {
    (1..=150).contains(&name.len())
        && !name.starts_with(['-', '.'])
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@$".contains(c))
}
