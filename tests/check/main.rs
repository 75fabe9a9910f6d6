//! `swc-gen check` as a whole: what it finds, how it says so, and what input it survives.

mod faults;
mod formats;
mod limits;
mod mutants;
mod saved;
mod tools;
mod waivers;

use serde_json::Value;
use swc_lab::{Project, Ran, project};

/// A manifest with one plain host, whose settings start on line 5.
fn host(settings: &str) -> Project {
    let indented: String = settings.lines().map(|line| format!("    {line}\n")).collect();
    saved_as(format!("apiVersion: swc/v1\nname: demo\nnodes:\n  host-1:\n{indented}"))
}

fn saved_as(manifest: impl AsRef<[u8]>) -> Project {
    let project = project!();
    project.write("cluster.yaml", manifest);
    project
}

fn check(project: &Project, more: &[&str]) -> Ran {
    project.swc_gen(&[&["check", "cluster.yaml"], more].concat())
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
struct Diagnostic {
    code: String,
    severity: String,
    message: String,
    help: String,
    file: String,
    line: usize,
    column: usize,
    nodes: Vec<String>,
}

/// The diagnostics of a run with `--format json`, whose exit status must agree with them.
#[track_caller]
fn parse(ran: Ran) -> Vec<Diagnostic> {
    let mut output: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
    let found: Vec<Diagnostic> = serde_json::from_value(output["diagnostics"].take()).unwrap();
    assert!(found.iter().all(|each| !each.help.is_empty() && each.line > 0 && each.column > 0), "{ran}");
    ran.exits(found.iter().any(|each| each.severity == "error").into());
    found
}

#[track_caller]
fn diagnostics(project: &Project) -> Vec<Diagnostic> {
    parse(check(project, &["--format", "json"]))
}

fn codes(found: &[Diagnostic]) -> Vec<&str> {
    found.iter().map(|each| each.code.as_str()).collect()
}

/// The names in a folder of the repository, in order.
fn names_in(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(swc_lab::workspace().join(folder)).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn example(name: &str) -> Project {
    let project = project!();
    project.copy_from(&format!("examples/{name}"));
    project
}

fn examples() -> Vec<String> {
    let is_example = |name: &String| swc_lab::workspace().join(format!("examples/{name}/cluster.yaml")).exists();
    names_in("examples").into_iter().filter(is_example).collect()
}

#[track_caller]
fn assert_none(failures: impl IntoIterator<Item = String>) {
    let failures: Vec<String> = failures.into_iter().collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}
