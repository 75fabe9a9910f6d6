//! Rules over Kubernetes settings.

use super::Subject;
use crate::diagnostic::Code;

pub const SUBJECT: Subject = Subject { title: "Kubernetes", codes: CODE_LISTS, cluster: |_, _| {}, node: |_, _| {} };
const CODE_LISTS: &[&[&Code]] = &[crate::resolve::lock::CODES, crate::secrets::CODES];
