//! Rules over interfaces and mounts.

use super::Subject;
use crate::diagnostic::Code;

pub const SUBJECT: Subject =
    Subject { title: "Interfaces and disks", codes: CODE_LISTS, cluster: |_, _| {}, node: |_, _| {} };
const CODE_LISTS: &[&[&Code]] = &[];
