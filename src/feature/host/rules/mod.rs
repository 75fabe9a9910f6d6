//! Rules over any host: contents, accounts, system settings, interfaces and disks.

mod contents;
mod interfaces;
mod mounts;
mod surprises;
mod system;

use crate::blueprint::{self, Subject};

pub const SUBJECT: Subject = Subject {
    title: "Hosts",
    codes: &[blueprint::CODES, super::CODES, blueprint::pins::CODES, contents::CODES, system::CODES, surprises::CODES],
    cluster: |_, _| {},
    node: |compiled, report| {
        contents::check(compiled, report);
        system::check(compiled, report);
        surprises::check(compiled, report);
    },
};

pub const MACHINE: Subject = Subject {
    title: "Interfaces and disks",
    codes: &[interfaces::CODES, mounts::CODES],
    cluster: interfaces::check_cluster,
    node: |compiled, report| {
        interfaces::check_node(&compiled.node, report);
        mounts::check(compiled, report);
    },
};
