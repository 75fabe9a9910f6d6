//! Rules over k3s, k0s and OpenBao.

use super::Subject;
use crate::diagnostic::Code;

pub const SUBJECT: Subject =
    Subject { title: "k3s, k0s and OpenBao", codes: CODE_LISTS, cluster: |_, _| {}, node: |_, _| {} };
const CODE_LISTS: &[&[&Code]] = &[];
