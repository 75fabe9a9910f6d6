//! Rules over the network and the firewall.

use super::Subject;
use crate::diagnostic::Code;

pub const SUBJECT: Subject = Subject { title: "Network", codes: CODE_LISTS, cluster: |_, _| {}, node: |_, _| {} };
const CODE_LISTS: &[&[&Code]] = &[];
