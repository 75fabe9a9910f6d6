//! Rules over any host: contents, accounts, system settings, interfaces and disks.

mod accounts;
mod commands;
mod contents;
mod interfaces;
mod links;
mod masks;
mod mounts;
mod site;
mod software;
pub mod sysctls;
mod system;
mod variables;

use crate::blueprint::{self, Subject};

pub const SUBJECT: Subject = Subject {
    title: "Hosts",
    codes: &[
        blueprint::CODES,
        super::CODES,
        super::updates::rules::CODES,
        blueprint::pins::CODES,
        blueprint::order::CODES,
        contents::CODES,
        system::CODES,
        accounts::CODES,
        commands::CODES,
        software::CODES,
        sysctls::CODES,
        variables::CODES,
        masks::CODES,
        site::CODES,
    ],
    cluster: |_, _| {},
    node: |compiled, report| {
        contents::check(compiled, report);
        system::check(compiled, report);
        accounts::check(compiled, report);
        software::check(compiled, report);
        commands::check(compiled, report);
        sysctls::check(&compiled.node.settings, report);
        variables::check(&compiled.node.settings, report);
        masks::check(compiled, report);
        site::check(&compiled.node, report);
    },
};

pub const MACHINE: Subject = Subject {
    title: "Interfaces and disks",
    codes: &[interfaces::CODES, links::CODES, mounts::CODES],
    cluster: interfaces::check_cluster,
    node: |compiled, report| {
        links::check(&compiled.node.settings.interfaces, report);
        interfaces::check_node(&compiled.node, report);
        mounts::check(compiled, report);
    },
};
