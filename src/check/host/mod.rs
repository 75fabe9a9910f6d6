//! Rules over any host: paths, contents, accounts and system settings.

mod contents;
mod paths;
mod surprises;
mod system;

use super::Subject;
use crate::lower;

pub const SUBJECT: Subject = Subject {
    title: "Hosts",
    codes: &[
        lower::CODES,
        lower::host::CODES,
        lower::pins::CODES,
        paths::CODES,
        contents::CODES,
        system::CODES,
        surprises::CODES,
    ],
    cluster: |_, _| {},
    node: |compiled, report| {
        paths::check(compiled, report);
        contents::check(compiled, report);
        system::check(compiled, report);
        surprises::check(compiled, report);
    },
};
