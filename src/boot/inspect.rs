//! Reading a plan, and questions about it that need no machine.

use std::collections::{BTreeMap, BTreeSet};

use super::fault::{Fault, Result};
use super::root::climbs_out;
use super::state::read_versioned;
use crate::bundle::{
    AbsPath, Action, Edit, EditLines, Hole, HoleName, MAIN_TASK, PLAN_FORMAT, PLAN_PATH, Plan, STATE_DIR, Source, Step,
    Template, Transform, UnitName, Units, template_path,
};

pub fn damaged(cause: impl Into<String>) -> Fault {
    Fault::lasting(cause, "compile the bundle again, and copy it without changing it")
}

impl Plan {
    /// Reads a plan, and refuses one that would fail halfway for a reason that is plain now.
    pub(super) fn read(bytes: &[u8]) -> Result<Self> {
        let plan: Self = read_versioned(bytes, "the plan", PLAN_FORMAT, "compile the bundle again")?;
        plan.flaw().map_or(Ok(plan), |flaw| Err(damaged(format!("the plan is damaged: {flaw}"))))
    }

    fn flaw(&self) -> Option<String> {
        let is_reserved = |path: &&AbsPath| &***path == PLAN_PATH || path.is_under(STATE_DIR);
        let is_below_file = |path: &&AbsPath| {
            let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
            folders.any(|folder| folder == PLAN_PATH || self.files.contains_key(folder))
        };
        if let Some(path) = self.files.keys().find(|path| is_reserved(path) || is_below_file(path)) {
            return Some(format!("there can be no file {path}"));
        }
        for (name, hole) in &self.holes {
            let inputs = self.inputs_of(hole);
            if let Some(flaw) = self.unknown_hole(inputs.iter().copied()) {
                return Some(flaw);
            } else if self.holes_behind(inputs).contains_key(name) {
                return Some(format!("the hole {name} is made from itself"));
            } else if matches!(&hole.source, Source::Command(words) if self.has_secret(words)) {
                return Some(format!("the hole {name} puts a secret on a command line"));
            }
        }
        if !self.tasks.contains_key(MAIN_TASK) {
            return Some(format!("it has no task {MAIN_TASK}"));
        }
        for (task, steps) in self.tasks.iter().map(|(name, task)| (name, &task.steps)) {
            if !is_name(task) {
                return Some(format!("{task:?} cannot name a task"));
            }
            let mut names = BTreeSet::new();
            for step in steps {
                let flaw =
                    if names.insert(&step.name) { self.flaw_in(&step.action) } else { Some("it comes twice".into()) };
                if let Some(flaw) = flaw {
                    return Some(format!("step {:?} of {task}: {flaw}", step.name));
                }
            }
        }
        self.unknown_hole(self.environment.values())
    }

    fn flaw_in(&self, action: &Action) -> Option<String> {
        let flaw = match action {
            Action::Link(link) if climbs_out(&link.path, &link.target) => "its link leads outside the root",
            Action::Link(link) if link.target.is_empty() || link.target.contains('\0') => "its link has no target",
            Action::Render(render) if !self.files.contains_key(&*template_path(&render.path)) => "it has no template",
            Action::Exec(exec) if exec.command.is_empty() => "it has no command",
            Action::Exec(exec)
                if [&exec.command, &exec.unless, &exec.recover].iter().any(|words| self.has_secret(words)) =>
            {
                "it puts a secret on a command line"
            }
            Action::User(user) if !user.groups.iter().chain([&user.name]).all(|name| is_name(name)) => {
                "a name is invalid"
            }
            Action::User(user) if user.ssh_keys.iter().any(|key| key.trim().contains('\n')) => "a key has two lines",
            Action::Packages(packages) if packages.install.keys().any(|name| name.starts_with('-')) => {
                "a name is invalid"
            }
            _ => return self.unknown_hole(templates_of(action)),
        };
        Some(flaw.into())
    }

    pub(super) fn unknown_hole<'a>(&self, templates: impl IntoIterator<Item = &'a Template>) -> Option<String> {
        let unknown = templates.into_iter().flat_map(Template::holes).find(|name| !self.holes.contains_key(*name));
        unknown.map(|name| format!("the hole {name} is not defined"))
    }

    fn has_secret(&self, words: &[Template]) -> bool {
        words.iter().flat_map(Template::holes).any(|name| self.is_secret(name))
    }

    /// Whether a hole is secret, or holds the value of one that is.
    pub(super) fn is_secret(&self, name: &HoleName) -> bool {
        let mut whole = Template::default();
        whole.push_hole(name.clone(), crate::bundle::Encoding::Raw);
        self.closure([&whole], parts_of).values().any(|hole| hole.secret)
    }

    /// Every hole that filling `templates` may resolve.
    pub(super) fn holes_behind<'a>(
        &self,
        templates: impl IntoIterator<Item = &'a Template>,
    ) -> BTreeMap<&HoleName, &Hole> {
        self.closure(templates, |hole| self.inputs_of(hole))
    }

    fn closure<'plan, 'a>(
        &'plan self,
        templates: impl IntoIterator<Item = &'a Template>,
        inputs: impl Fn(&'plan Hole) -> Vec<&'plan Template>,
    ) -> BTreeMap<&'plan HoleName, &'plan Hole> {
        let mut pending: Vec<HoleName> = templates.into_iter().flat_map(Template::holes).cloned().collect();
        let mut found = BTreeMap::new();
        while let Some(name) = pending.pop() {
            if let Some((name, hole)) = self.holes.get_key_value(&name)
                && found.insert(name, hole).is_none()
            {
                pending.extend(inputs(hole).into_iter().flat_map(Template::holes).cloned());
            }
        }
        found
    }

    fn inputs_of<'plan>(&'plan self, hole: &'plan Hole) -> Vec<&'plan Template> {
        let mut inputs = parts_of(hole);
        inputs.extend(locators_of(&hole.source));
        if let (Source::Openbao { .. }, Some(server)) = (&hole.source, &self.openbao) {
            inputs.extend([&server.address, &server.mount, &server.role].into_iter().chain(&server.namespace));
            inputs.extend(locators_of(&server.jwt));
        }
        inputs
    }

    /// The steps of every task.
    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.tasks.values().flat_map(|task| &task.steps)
    }

    pub(super) fn unit_steps(&self) -> impl Iterator<Item = &Units> {
        self.steps().filter_map(|step| if let Action::Units(units) = &step.action { Some(units) } else { None })
    }

    pub(super) fn masks(&self, unit: &UnitName) -> bool {
        self.unit_steps().any(|units| units.mask.contains(unit))
    }

    /// The tasks' names, with the main one first.
    pub(super) fn task_names(&self) -> impl Iterator<Item = &str> {
        [MAIN_TASK].into_iter().chain(self.tasks.keys().map(String::as_str).filter(|name| *name != MAIN_TASK))
    }
}

/// The templates whose text becomes part of a hole's value.
fn parts_of(hole: &Hole) -> Vec<&Template> {
    let prefixes = hole.transforms.iter().filter_map(|transform| match transform {
        Transform::UnlessPrefixed { prepend, .. } => Some(prepend),
        _ => None,
    });
    prefixes.chain(if let Source::Text(text) = &hole.source { Some(text) } else { None }).collect()
}

/// The templates that a source needs to find its value.
fn locators_of(source: &Source) -> Vec<&Template> {
    match source {
        Source::Command(words) => words.iter().collect(),
        Source::Openbao { mount, path, .. } => vec![mount, path],
        Source::Text(text) => vec![text],
        _ => Vec::new(),
    }
}

/// The templates that are written in a step itself.
pub fn templates_of(action: &Action) -> Vec<&Template> {
    match action {
        Action::Exec(exec) => {
            exec.command.iter().chain(&exec.unless).chain(&exec.recover).chain(exec.environment.values()).collect()
        }
        Action::EditLines(lines) => lines_of(lines).collect(),
        _ => Vec::new(),
    }
}

pub fn lines_of(step: &EditLines) -> impl Iterator<Item = &Template> {
    step.edits.iter().filter_map(|edit| if let Edit::Set { line, .. } = edit { Some(line) } else { None })
}

/// The one path that a step writes, if there is one.
pub fn path_of(action: &Action) -> Option<&AbsPath> {
    match action {
        Action::Directory(directory) => Some(&directory.path),
        Action::Link(link) => Some(&link.path),
        Action::Fetch(fetch) => Some(&fetch.path),
        Action::Render(render) => Some(&render.path),
        Action::EditLines(lines) => Some(&lines.path),
        _ => None,
    }
}

/// Whether `name` is safe as a file's name and as a tool's argument.
fn is_name(name: &str) -> bool {
    (1..=150).contains(&name.len())
        && !name.starts_with(['-', '.'])
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@$".contains(c))
}
