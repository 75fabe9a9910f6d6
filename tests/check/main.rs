//! `swc-gen check` as a whole: what it finds, how it says so, and what input it survives.

mod codes;
mod faults;
mod formats;
mod generated;
mod help;
mod limits;
mod mistakes;
mod mutants;
mod readers;
mod saved;
mod tools;
mod waivers;

use swc_lab::{HEAD, Project, project};

/// A manifest with one plain host, whose settings start on line 5.
fn host(settings: &str) -> Project {
    let indented: String = settings.lines().map(|line| format!("    {line}\n")).collect();
    project!(format!("{HEAD}nodes:\n  host-1:\n{indented}"))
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
