//! What features use to add to a node's blueprint.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::holes::Definition;
use super::kubelet::ApiAccess;
use super::{Blueprint, CHOICE_UNCLEAR, File, Inputs, PATH_CONFLICT, Phase, TaskId};
use crate::bundle::{
    AbsPath, Action, Directory, Exec, HoleName, Link, Mode, Owner, Repeat, Step, UnitName, VersionCheck,
};
use crate::diagnostic::{Report, Span, Spanned};
use crate::resolve::Node;
use crate::source::Sources;
use crate::syntax::Text;

pub struct Builder<'a> {
    pub node: &'a Node<'a>,
    pub sources: &'a Sources,
    pub inputs: &'a Inputs,
    pub report: &'a mut Report,
    pub out: Blueprint,
    /// Set by the distribution: succeeds once this node is Ready. `run` commands of stage `cluster-ready` follow it.
    pub ready_probe: Option<Exec>,
    /// Set by the distribution, where the bundle upgrades it.
    pub version_check: Option<VersionCheck>,
    /// Set by the distribution, on a control plane.
    pub api: Option<ApiAccess>,
    /// Set by the distribution: the units that start pods, any of which may use any disk.
    pub pod_units: Vec<UnitName>,
    /// Set by the distribution: the units that ask registries.
    pub image_pullers: Vec<UnitName>,
    pub shortcuts: Vec<super::Shortcut>,
    pub(super) holes: BTreeMap<HoleName, Definition>,
    pub(super) tasks: BTreeSet<TaskId>,
    pub(super) steps: Vec<AddedStep>,
    /// What features need. The manifest's own entries replace these.
    pub sysctls: BTreeMap<String, Spanned<String>>,
    pub kernel_modules: BTreeMap<String, Span>,
    pub packages: BTreeMap<String, Spanned<Option<String>>>,
}

pub(super) struct AddedStep {
    pub task: TaskId,
    pub phase: Phase,
    pub step: Spanned<Step>,
}

/// A step that runs again only when an update changes it, and not in an image.
pub fn step(name: impl Into<String>, action: Action) -> Step {
    Step { name: name.into(), repeat: Repeat::OnChange, watch: Vec::new(), image: false, action }
}

/// A command whose words may hold holes.
pub fn exec<T: Into<Text>>(words: impl IntoIterator<Item = T>) -> Exec {
    Exec { command: words.into_iter().map(|word| word.into().raw()).collect(), ..Exec::default() }
}

impl<'a> Builder<'a> {
    pub fn new(node: &'a Node<'a>, sources: &'a Sources, inputs: &'a Inputs, report: &'a mut Report) -> Self {
        let mut builder = Self {
            node,
            sources,
            inputs,
            report,
            out: Blueprint::default(),
            ready_probe: None,
            version_check: None,
            api: None,
            pod_units: Vec::new(),
            image_pullers: Vec::new(),
            shortcuts: Vec::new(),
            holes: BTreeMap::new(),
            tasks: BTreeSet::from([TaskId::MAIN]),
            steps: Vec::new(),
            sysctls: BTreeMap::new(),
            kernel_modules: BTreeMap::new(),
            packages: BTreeMap::new(),
        };
        super::holes::define(&mut builder);
        builder
    }

    pub fn file(&mut self, path: AbsPath, file: File) {
        match self.out.files.entry(path) {
            Entry::Vacant(free) => drop(free.insert(file)),
            Entry::Occupied(taken) => {
                // Whichever of the two the manifest names outright is the one to change.
                let own = self.node.settings.files.get_key_value(taken.key()).map(|(path, _)| path.span);
                let other = if own == Some(file.origin) { taken.get().origin } else { file.origin };
                let message = format!("{} is also written by another setting", taken.key());
                let help = "choose another path, or change the file through the setting that makes it";
                self.report
                    .add(PATH_CONFLICT, own.unwrap_or(taken.get().origin), message, help)
                    .also(other, "this one");
            }
        }
    }

    pub fn step(&mut self, task: TaskId, phase: Phase, step: Step, origin: Span) {
        self.steps.push(AddedStep { task, phase, step: Spanned::new(step, origin) });
    }

    /// Runs `add`. If `is_once`, no update repeats the steps that it adds.
    pub fn once_if(&mut self, is_once: bool, add: impl FnOnce(&mut Self)) {
        let first = self.steps.len();
        add(self);
        for added in self.steps.iter_mut().skip(first).filter(|_| is_once) {
            added.step.value.repeat = Repeat::Never;
        }
    }

    /// A file that has been added, as a review shows it.
    pub fn text_of(&self, path: &str) -> Option<String> {
        self.out.files.get(path).map(|file| String::from_utf8_lossy(&file.content.shown()).into_owned())
    }

    /// A folder of root's.
    pub fn directory(&mut self, path: AbsPath, mode: Mode, origin: Span) {
        let name = format!("directory {path}");
        let action = Action::Directory(Directory { path, mode, owner: Owner::default() });
        self.step(TaskId::MAIN, Phase::Directories, step(name, action), origin);
    }

    pub fn link(&mut self, task: TaskId, path: AbsPath, target: &str, origin: Span) {
        let name = format!("link {path}");
        self.step(task, Phase::Links, step(name, Action::Link(Link { path, target: target.to_owned() })), origin);
    }

    pub fn sysctl(&mut self, name: &str, value: &str, origin: Span) {
        self.sysctls.insert(name.to_owned(), Spanned::new(value.to_owned(), origin));
    }

    pub fn kernel_module(&mut self, name: &str, origin: Span) {
        self.kernel_modules.insert(name.to_owned(), origin);
    }

    /// Asks for a package, where the system has a package manager. A version is held.
    pub fn package(&mut self, name: &str, version: Option<String>, origin: Span) {
        self.packages.insert(name.to_owned(), Spanned::new(version, origin));
    }

    /// Whether exactly one of `keys` is given; if not, says so. `written` is the map that should hold it.
    pub fn exactly_one(&mut self, keys: &[(&str, bool)], written: Span) -> bool {
        let given = keys.iter().filter(|(_, given)| *given).count();
        if given != 1 {
            let names = keys.iter().map(|(name, _)| *name).collect::<Vec<_>>().join("`, `");
            let (message, help) = match given {
                0 => (format!("this has none of `{names}`"), "add one of them"),
                _ => (format!("this has more than one of `{names}`"), "keep one of them"),
            };
            let diagnostic = self.report.add(CHOICE_UNCLEAR, written, message, help);
            if given == 0 {
                diagnostic.missing_from(written);
            }
        }
        given == 1
    }
}
