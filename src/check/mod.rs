//! Rules over the resolved cluster and over each node, grouped by subject.

mod delivery;
mod distributions;
mod host;
mod kubernetes;
mod machine;
mod network;
mod units;

use crate::compile::Compiled;
use crate::diagnostic::{Code, Report};
use crate::resolve::Cluster;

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

pub const SUBJECTS: [Subject; 8] = [
    READING,
    host::SUBJECT,
    units::SUBJECT,
    machine::SUBJECT,
    network::SUBJECT,
    kubernetes::SUBJECT,
    distributions::SUBJECT,
    delivery::SUBJECT,
];

pub fn all_codes() -> impl Iterator<Item = &'static Code> {
    SUBJECTS.iter().flat_map(|subject| subject.codes).flat_map(|codes| codes.iter().copied())
}

pub fn cluster(cluster: &Cluster, report: &mut Report) {
    SUBJECTS.iter().for_each(|subject| (subject.cluster)(cluster, report));
    waive(cluster, report);
}

pub fn node(compiled: &Compiled<'_>, report: &mut Report) {
    SUBJECTS.iter().for_each(|subject| (subject.node)(compiled, report));
    waive(compiled.node.cluster, report);
}

/// Drops the diagnostics that the manifest waives.
pub fn waive(cluster: &Cluster, report: &mut Report) {
    report.retain(|diagnostic| !cluster.manifest.waive.keys().any(|code| code.value == diagnostic.code.name));
}
