//! Rules over interfaces and mounts.

mod interfaces;
mod mounts;

use super::Subject;

pub const SUBJECT: Subject = Subject {
    title: "Interfaces and disks",
    codes: &[interfaces::CODES, mounts::CODES],
    cluster: interfaces::check_cluster,
    node: |compiled, report| {
        interfaces::check_node(&compiled.node, report);
        mounts::check(compiled, report);
    },
};
