//! Rules over the resolved cluster and over each node, grouped by subject.

pub mod delivery;
mod paths;
mod plan;
mod tools;
mod units;
mod waive;

pub use tools::Tools;
pub use units::ordering;
pub use waive::apply as waive;

use crate::blueprint::{Compiled, Subject};
use crate::diagnostic::{Code, Report};
use crate::distribution;
use crate::feature::{host, network, openbao};
use crate::resolve::Project;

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

const PATHS: Subject = Subject {
    title: "Paths and the plan",
    codes: &[paths::CODES, plan::CODES],
    cluster: |_, _| {},
    node: paths::check,
};

pub const SUBJECTS: [Subject; 10] = [
    READING,
    PATHS,
    host::rules::SUBJECT,
    units::SUBJECT,
    host::rules::MACHINE,
    network::rules::SUBJECT,
    distribution::rules::SUBJECT,
    openbao::rules::SUBJECT,
    delivery::SUBJECT,
    CHECKING,
];

pub fn all_codes() -> impl Iterator<Item = &'static Code> {
    SUBJECTS.iter().flat_map(|subject| subject.codes).flat_map(|codes| codes.iter().copied())
}

/// The rules over the whole cluster.
pub fn project(project: &Project, report: &mut Report) {
    for subject in SUBJECTS {
        (subject.cluster)(&project.cluster, report);
    }
    distribution::rules::agreement::control_planes_agree(project, report);
    host::updates::rules::control_planes_take_turns(project, report);
    waive::apply(&project.cluster, report);
}

pub fn node(compiled: &Compiled<'_>, report: &mut Report) {
    for subject in SUBJECTS {
        (subject.node)(compiled, report);
    }
    waive::apply(compiled.node.cluster, report);
    plan::check(compiled, report);
}
