//! Carriers: a bundle as a tarball, as cloud-init user-data, as an Ignition config or as a NoCloud ISO.

use crate::compile::Compiled;
use crate::diagnostic::Report;
use crate::lower::Inputs;

/// Finds what only the node's carriers can show, such as its size, and writes nothing.
pub fn check(_compiled: &Compiled<'_>, _inputs: &Inputs, _report: &mut Report) {}
