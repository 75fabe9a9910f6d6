//! Rules over systemd units, generated and user-written alike.
//!
//! `text` checks one file, once for all nodes. `whole` checks a unit's merged settings, `references` what they name
//! on the node, `access` whether its user can reach that, and `order` the boot as a graph. `mounts` and `sockets`
//! find units that take what something else needs.

mod access;
mod codes;
mod deadlocks;
mod graph;
mod mounts;
mod node;
mod order;
mod references;
mod selinux;
mod sockets;
mod stock;
mod text;
mod unit;
mod whole;

use std::collections::BTreeSet;

use crate::blueprint::{Compiled, Subject};
use crate::bundle::template_of;
use crate::diagnostic::Report;
use crate::feature::carrier;
use crate::manifest::Service;
use graph::{Cause, Graph};
use node::Node;
use unit::{NEEDS, Unit};

pub const SUBJECT: Subject = Subject {
    title: "Units",
    codes: &[codes::CODES, selinux::CODES, deadlocks::CODES],
    cluster: |_, _| {},
    node: check,
};

/// Templates that want ever longer instances of each other would never end.
const MOST_INSTANCES: usize = 1000;

fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let carried = carrier::files(&compiled.node);
    let node = Node::new(compiled).with_carried(&carried);
    for service in compiled.node.settings.services.values() {
        shell_words(service, report);
    }
    let declared = node.units.values().filter(|declared| !declared.masked);
    for text in declared.flat_map(|declared| declared.content.iter().chain(declared.drop_ins.values())) {
        for problem in &text.file.problems {
            report.add(problem.code, text.span_of(&problem.place), &problem.message, &problem.help);
        }
    }
    let units: Vec<Unit> = node.units.keys().map(|name| node.merged(name)).collect();
    let others = references::Others::of(&units);
    // A carrier's own units may use what only its other settings bring.
    for unit in units.iter().filter(|unit| !node.units[unit.name].is_carried) {
        references::check(&node, unit, &others, report);
        // An instance that adds nothing has the faults of its template.
        if !unit.masked && node.units[unit.name].has_text() {
            whole::check(unit, report);
            access::check(compiled, unit, report);
            selinux::check(compiled, unit, report);
        }
        whole::check_install(unit, report);
    }
    let instances = wanted_instances(&node, &units);
    let units: Vec<Unit> = units.into_iter().chain(instances.iter().map(|name| node.merged(name))).collect();
    mounts::check(&node, &units, report);
    sockets::check(&node, &units, report);
    order::check(&node, &units, report);
}

/// Pairs of units of which the first is ordered before the second, leaving out default dependencies.
pub fn ordering(compiled: &Compiled<'_>) -> BTreeSet<(String, String)> {
    let node = Node::new(compiled);
    let mut graph = Graph::default();
    for name in node.units.keys() {
        graph.add(&node.merged(name));
    }
    let name = |id: usize| graph.vertices[id].name.to_string();
    let stated = graph.waits.iter().filter(|edge| !matches!(edge.cause, Cause::Default));
    stated.map(|edge| (name(edge.to), name(edge.from))).collect()
}

/// The generated line quotes every word, so its text does not show this mistake.
fn shell_words(service: &Service, report: &mut Report) {
    if let Some(word) = service.command.shell_operator() {
        let message = format!("no shell reads this command, so `{word}` is only an argument");
        report.add(codes::UNIT_SHELL_SYNTAX, word.span, message, "ask for a shell: `[sh, -c, \"...\"]`");
    }
}

/// The instances of the manifest's templates that are started without being listed.
fn wanted_instances(node: &Node, units: &[Unit]) -> BTreeSet<String> {
    let wanted_by = |unit: &Unit| -> Vec<String> {
        let wanted = unit.mentions(NEEDS).chain(unit.mentions(&["Wants", "Upholds"]));
        wanted.filter_map(|mention| unit.resolve(mention)).filter(|name| name.contains('@')).map(Into::into).collect()
    };
    let mut found = BTreeSet::new();
    let mut open: Vec<String> = units.iter().flat_map(wanted_by).collect();
    while let Some(name) = open.pop().filter(|_| found.len() < MOST_INSTANCES) {
        let has_template = template_of(&name).is_some_and(|template| node.units.contains_key(template.as_str()));
        if has_template && name.len() < 256 && !node.units.contains_key(name.as_str()) && !found.contains(&name) {
            open.extend(wanted_by(&node.merged(&name)));
            found.insert(name);
        }
    }
    found
}
