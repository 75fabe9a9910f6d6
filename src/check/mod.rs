//! Rules over the resolved cluster and over each node, grouped by subject.

mod delivery;
mod distributions;
mod host;
mod kubernetes;
mod machine;
mod network;
mod tools;
mod units;
mod waive;

pub use tools::Tools;
pub use units::ordering;

use crate::compile::Compiled;
use crate::diagnostic::{Code, Report};
use crate::resolve::{Cluster, Project};

/// The rules of one subject.
pub struct Subject {
    pub title: &'static str,
    /// Its codes, wherever in the compiler they are raised.
    pub codes: &'static [&'static [&'static Code]],
    pub cluster: fn(&Cluster, &mut Report),
    pub node: fn(&Compiled<'_>, &mut Report),
}

const READING: Subject = Subject {
    title: "Reading the manifest",
    codes: &[crate::source::codes::CODES, crate::resolve::CODES],
    cluster: |_, _| {},
    node: |_, _| {},
};

const CHECKING: Subject = Subject {
    title: "Waivers and outside validators",
    codes: &[waive::CODES, tools::CODES],
    cluster: waive::check_entries,
    node: |_, _| {},
};

pub const SUBJECTS: [Subject; 9] = [
    READING,
    host::SUBJECT,
    units::SUBJECT,
    machine::SUBJECT,
    network::SUBJECT,
    kubernetes::SUBJECT,
    distributions::SUBJECT,
    delivery::SUBJECT,
    CHECKING,
];

pub fn all_codes() -> impl Iterator<Item = &'static Code> {
    SUBJECTS.iter().flat_map(|subject| subject.codes).flat_map(|codes| codes.iter().copied())
}

/// The rules over the whole cluster.
pub fn project(project: &Project, report: &mut Report) {
    let by_rules = report.len();
    SUBJECTS.iter().for_each(|subject| (subject.cluster)(&project.cluster, report));
    distributions::control_planes_agree(project, report);
    waive::apply(&project.cluster, report, by_rules);
}

pub fn node(compiled: &Compiled<'_>, report: &mut Report) {
    let by_rules = report.len();
    SUBJECTS.iter().for_each(|subject| (subject.node)(compiled, report));
    waive::apply(compiled.node.cluster, report, by_rules);
}

/// Drops the waived diagnostics among those that came after the rules.
pub fn waive(cluster: &Cluster, report: &mut Report) {
    waive::apply(cluster, report, usize::MAX);
}
