//! Reads a manifest as far as the cluster: includes, variables, cluster settings and each node's identity.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::lock::Lock;
use super::modules::Validators;
use super::{Cluster, kubernetes, members, network, node};
use crate::diagnostic::{Report, Span, closest};
use crate::manifest::Manifest;
use crate::source::{
    Entry, Evaluator, Key, MergeLevel, Request, Scope, Sight, Sources, Stack, Tree, Value, Variable, load_documents,
    read,
};

/// A manifest, read as far as all nodes share it.
pub struct Project {
    pub path: PathBuf,
    pub sources: Arc<Sources>,
    pub cluster: Cluster,
    /// The top-level `vars`, then `--var`.
    pub(super) vars: Stack,
    pub(super) per_node: Sections,
    /// What expressions see as `cluster`.
    pub(super) cluster_view: Tree,
    pub(super) validators: Validators,
    /// For `Sight::NoPrivateDocuments` and `Sight::NothingPrivate`.
    partial: [OnceLock<Option<Box<Project>>>; 2],
}

/// The keys of a map, each with the layers that speak of it.
#[derive(Default)]
pub(super) struct Sections(pub Vec<(Key, Stack)>);

impl Sections {
    pub fn get(&self, name: &str) -> &Stack {
        static EMPTY: Stack = Stack(Vec::new());
        self.0.iter().find(|(key, _)| &*key.value == name).map_or(&EMPTY, |(_, stack)| stack)
    }

    pub fn take(&mut self, name: &str) -> Stack {
        let at = self.0.iter().position(|(key, _)| &*key.value == name);
        at.map(|at| self.0.remove(at).1).unwrap_or_default()
    }
}

/// Cluster settings that are evaluated for each node, by the map that holds them.
const PER_NODE: [(&str, &[&str]); 3] =
    [("", &["secrets", "facts", "openbao"]), ("kubernetes", &["join", "manifests"]), ("network", &["cniPlugins"])];

impl Project {
    /// `None` when too little could be read to go on.
    pub fn load(sources: Arc<Sources>, report: &mut Report) -> Option<Self> {
        let path = &sources.request.manifest.clone();
        let overrides = overrides(&sources, &sources.request.variables);
        let documents = load_documents(&sources, path, &overrides, report)?;
        if documents.0.last().and_then(|top| top.tree.get("kind")).and_then(Tree::as_str) == Some("Module") {
            let help = "name a manifest that uses it under `modules`";
            report.add(super::NO_NODES, documents.span(), "this is a module, not a manifest", help);
            return None;
        }
        let mut evaluator = Evaluator { sources: &sources, scope: Scope::default(), report };
        let mut top = Sections(evaluator.entries(&documents));
        top.take("include");
        let mut vars = Stack::default();
        vars.extend(&top.take("vars"));
        warn_of_slips(&vars, &overrides, evaluator.report);
        vars.extend(&overrides);
        let entries = evaluator.entries(&vars);
        evaluator.scope.set_vars(entries);
        let name = evaluator.merge(top.get("name"), MergeLevel::Anywhere);
        evaluator.scope.set("cluster", Tree::map([("name", name.clone())], name.span));

        let layers = ["defaults", "pools", "nodes"].map(|key| top.take(key));
        let mut per_node = Sections::default();
        let settings = cluster_settings(&mut evaluator, top.0, "", documents.span(), &mut per_node);
        let manifest: Option<Manifest> = read(&settings, evaluator.report);
        let mut members = members::resolve(&mut evaluator, layers, &vars, documents.span());
        // A bad name must not hide every other mistake.
        let manifest = manifest.or_else(|| read(&with_any_name(&settings), &mut Report::default()))?;

        let mut lock = Lock::load(&sources, &manifest.name, report);
        let kubernetes = kubernetes::resolve(&manifest, &members, report);
        let network =
            kubernetes.as_ref().map(|it| network::resolve(&manifest, &documents, it, &mut members, &mut lock, report));
        let cluster = Cluster {
            manifest,
            kubernetes,
            network,
            members,
            lock,
            hosts_edits: Default::default(),
            hosts_line: Default::default(),
        };
        let cluster_view = node::cluster_view(&cluster);
        Some(Self {
            path: path.into(),
            sources,
            cluster,
            vars,
            per_node,
            cluster_view,
            validators: Validators::default(),
            partial: Default::default(),
        })
    }

    /// The same manifest, as far as it can be read with this sight. Its faults are not reported.
    pub fn seen_with(&self, sight: Sight) -> Option<&Self> {
        if !self.sources.has_more_than(sight) {
            return Some(self);
        }
        let load = || {
            let sources = Sources::new(Request { sight, ..self.sources.request.clone() });
            Self::load(sources.into(), &mut Report::default()).map(Box::new)
        };
        self.partial[usize::from(sight == Sight::NothingPrivate)].get_or_init(load).as_deref()
    }
}

fn overrides(sources: &Sources, variables: &[Variable]) -> Stack {
    let mut stack = Stack::default();
    for Variable { name, value } in variables {
        let span = sources.add_text(&format!("--var {name}"), value);
        let value = Tree::plain(value, span);
        stack.push(Tree::map([(name.as_str(), value)], span));
    }
    stack
}

fn warn_of_slips(declared: &Stack, overrides: &Stack, report: &mut Report) {
    fn keys(stack: &Stack) -> impl Iterator<Item = (&str, Span)> {
        let entries = stack.0.iter().flat_map(|layer| layer.tree.entries());
        entries.filter_map(|entry| Some((entry.key.as_str()?, entry.key.span)))
    }
    for (name, span) in keys(overrides).filter(|(name, _)| keys(declared).all(|(known, _)| known != *name)) {
        if let Some(likely) = closest(name, keys(declared).map(|(known, _)| known)) {
            let help = format!("did you mean `{likely}`? If not, give `{name}` a default under `vars`");
            report.add(super::VAR_UNDECLARED, span, format!("`vars` has no `{name}`"), help);
        }
    }
}

/// Merges the map called `within`, and moves what belongs to each node into `per_node`.
fn cluster_settings(
    evaluator: &mut Evaluator<'_>,
    entries: Vec<(Key, Stack)>,
    within: &str,
    span: Span,
    per_node: &mut Sections,
) -> Tree {
    let deferred = |holder: &str| PER_NODE.iter().find(|(name, _)| *name == holder).map(|(_, keys)| *keys);
    let mut merged = Vec::new();
    for (key, stack) in entries.into_iter().filter(|(_, stack)| !stack.is_removed()) {
        let value = if deferred(within).is_some_and(|keys| keys.contains(&&*key.value)) {
            let written = stack.0.iter().flat_map(|layer| layer.tree.entries()).rev().cloned().collect();
            per_node.0.push((key.clone(), stack));
            Tree::new(Value::Map(written), key.span)
        } else if within.is_empty() && !key.is_empty() && deferred(&key).is_some() {
            let entries = evaluator.entries(&stack);
            cluster_settings(evaluator, entries, &key, key.span, per_node)
        } else {
            evaluator.merge(&stack, MergeLevel::Anywhere)
        };
        merged.push(Entry::new(&key, value));
    }
    Tree::new(Value::Map(merged.into()), span)
}

fn with_any_name(settings: &Tree) -> Tree {
    let others = settings.entries().iter().filter_map(|entry| Some((entry.key.as_str()?, entry.value.clone())));
    let name = ("name", Tree::text("unnamed", settings.span));
    Tree::map(others.filter(|(key, _)| *key != "name").chain([name]), settings.span)
}
