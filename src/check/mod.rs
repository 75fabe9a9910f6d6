//! Rules over the resolved cluster and over each node, grouped by subject.

pub mod delivery;
mod effective;
mod files;
mod paths;
mod plan;
mod tools;
mod units;
mod waive;

pub use tools::Tools;
pub use units::ordering;
pub use waive::{on_node as waive, unused as unused_waivers};

use crate::blueprint::{Compiled, Subject, ciphertext};
use crate::diagnostic::{Code, Report};
use crate::distribution;
use crate::feature::{host, network, openbao};
use crate::resolve::Project;
use crate::source::codes::KEY_MISSING;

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

const FILES: Subject = Subject {
    title: "Files of other programs",
    codes: &[files::CODES, effective::CODES],
    cluster: |_, _| {},
    node: |compiled, report| {
        let files = files::check(compiled, report);
        effective::check(compiled, &files, report);
    },
};

const ENCRYPTION: Subject = Subject {
    title: "Encryption",
    codes: &[ciphertext::CODES],
    cluster: |cluster, report| {
        if let Some(recipients) =
            cluster.manifest.encryption.as_ref().map(|it| &it.recipients).filter(|it| it.is_empty())
        {
            let help = "add the `age1...` that `age-keygen` prints";
            report
                .add(KEY_MISSING, recipients.span, "`encryption` needs a recipient", help)
                .missing_from(recipients.span);
        }
    },
    node: ciphertext::check_files,
};

pub const SUBJECTS: [Subject; 12] = [
    READING,
    PATHS,
    host::rules::SUBJECT,
    units::SUBJECT,
    host::rules::MACHINE,
    network::rules::SUBJECT,
    distribution::rules::SUBJECT,
    openbao::rules::SUBJECT,
    FILES,
    ENCRYPTION,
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
    waive::on_cluster(&project.cluster, report);
}

pub fn node(compiled: &Compiled<'_>, report: &mut Report) {
    for subject in SUBJECTS {
        (subject.node)(compiled, report);
    }
    waive::on_node(&compiled.node, report);
    plan::check(compiled, report);
}
