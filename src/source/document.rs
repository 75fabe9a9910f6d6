//! Finds a manifest's files: itself, what it includes, and modules.

use std::path::{Path, PathBuf};

use super::codes::{API_VERSION, INCLUDE_CYCLE, LIMIT_EXCEEDED, VALUE_INVALID};
use super::{Evaluator, MergeLevel, Scope, Sources, Stack, Tree, Value, limits, read};
use crate::diagnostic::{Report, Span, Spanned};

const API: &str = "swc/v1";

/// The manifest on top of everything that it includes, or `None` if a file could not be parsed.
pub fn load_documents(sources: &Sources, manifest: &Path, overrides: &Stack, report: &mut Report) -> Option<Stack> {
    let evaluator = Evaluator { sources, scope: Scope::default(), report };
    let mut loader =
        Loader { evaluator, overrides, chain: Vec::new(), loaded: Vec::new(), documents: Stack::default() };
    loader.load(manifest.to_owned(), Span::default())?;
    Some(loader.documents)
}

/// A module's document.
pub fn load_module(sources: &Sources, name: Spanned<&str>, report: &mut Report) -> Option<Tree> {
    let document = sources.document(sources.path(name), name.span, report)?;
    if document.get("kind").and_then(Tree::as_str) != Some("Module") {
        let help = "start the file with `apiVersion: swc/v1` and `kind: Module`, or name it under `include`";
        report.add(VALUE_INVALID, name.span, format!("{name} is not a module"), help);
        return None;
    }
    check_header(&document, true, report)?;
    Some(document)
}

fn check_header(document: &Tree, required: bool, report: &mut Report) -> Option<()> {
    let help = format!("start the file with `apiVersion: {API}`");
    if !matches!(document.value, Value::Map(_)) && (required || !matches!(document.value, Value::Blank)) {
        report.add(VALUE_INVALID, document.span, format!("the file holds {}, not a map", document.kind()), help);
        return None;
    }
    match document.get("apiVersion") {
        Some(version) if version.as_str() != Some(API) => {
            report.add(API_VERSION, version.span, format!("this release reads only `{API}`"), help);
            return None;
        }
        None if required => {
            report.add(API_VERSION, document.span, "`apiVersion` is missing", help);
        }
        _ => {}
    }
    Some(())
}

struct Loader<'a> {
    evaluator: Evaluator<'a>,
    overrides: &'a Stack,
    /// The files now being loaded, outermost first: real path, path as given, and `vars`.
    chain: Vec<(PathBuf, PathBuf, Option<Tree>)>,
    loaded: Vec<PathBuf>,
    documents: Stack,
}

impl Loader<'_> {
    fn load(&mut self, path: PathBuf, from: Span) -> Option<()> {
        let sources = self.evaluator.sources;
        let report = &mut *self.evaluator.report;
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        if let Some(start) = self.chain.iter().position(|(known, ..)| *known == real) {
            let cycle = self.chain[start..].iter().map(|(_, given, _)| given).chain([&path]);
            let cycle: Vec<String> = cycle.map(|path| path.display().to_string()).collect();
            let message = format!("the includes form a cycle: {}", cycle.join(" -> "));
            report.add(INCLUDE_CYCLE, from, message, "remove one of them, and move what both need to a third file");
            return Some(());
        }
        // A file that is included twice lies where it came first, below both includers.
        if self.loaded.contains(&real) {
            return Some(());
        }
        if self.chain.len() > limits::INCLUDE_DEPTH || self.loaded.len() > limits::INCLUDED_FILES {
            let depth = limits::INCLUDE_DEPTH;
            let files = limits::INCLUDED_FILES;
            let message = format!("this is past the include limit of {depth} levels in depth and {files} files");
            report.add(LIMIT_EXCEEDED, from, message, "include fewer files, from the manifest itself");
            return None;
        }
        let document = sources.document(path.clone(), from, report)?;
        check_header(&document, self.chain.is_empty(), report)?;
        self.loaded.push(real.clone());
        self.chain.push((real, path, document.get("vars").cloned()));
        for name in self.includes(&document) {
            self.load(sources.path(Spanned::new(&name, name.span)), name.span)?;
        }
        self.chain.pop();
        if matches!(document.value, Value::Map(_)) {
            self.documents.push(document);
        }
        Some(())
    }

    /// A path may use `--var`, and the `vars` of its own file and of those that include it.
    fn includes(&mut self, document: &Tree) -> Vec<Spanned<String>> {
        let Some(include) = document.get("include") else { return Vec::new() };
        let mut vars = Stack::default();
        for tree in self.chain.iter().rev().filter_map(|(.., vars)| vars.clone()) {
            vars.push(tree);
        }
        vars.extend(self.overrides);
        let vars = self.evaluator.entries(&vars);
        self.evaluator.scope.set_vars(vars);
        let mut stack = Stack::default();
        stack.push(include.clone());
        let names = self.evaluator.merge(&stack, MergeLevel::Anywhere);
        read(&names, self.evaluator.report).unwrap_or_default()
    }
}
