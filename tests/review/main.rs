//! What reviewers read: golden trees, diffs, explanations, graphs, and the inside of any output.

mod actions;
mod base;
mod changes;
mod diff;
mod explain;
mod golden;
mod graph;
mod guides;
mod inspect;
mod private;
mod sharing;
mod terminal;
mod upgrades;

use swc_lab::{Project, Ran};

const HEAD: &str = "apiVersion: swc/v1\nname: demo\n";

/// A project whose `cluster.yaml` is [`HEAD`] and then `rest`.
fn manifest(rest: &str) -> Project {
    let project = swc_lab::project!();
    project.write("cluster.yaml", [HEAD, rest].concat());
    project
}

fn run(project: &Project, line: &str) -> Ran {
    project.swc_gen(&line.split(' ').collect::<Vec<_>>())
}
