//! Rules over units.

use super::Subject;
use crate::diagnostic::Code;

pub const SUBJECT: Subject = Subject { title: "Units", codes: CODE_LISTS, cluster: |_, _| {}, node: |_, _| {} };
const CODE_LISTS: &[&[&Code]] = &[];
