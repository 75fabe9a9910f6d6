//! From one node to its `Blueprint`: every feature becomes files, units and a few general steps.

mod blueprint;
mod builder;
pub mod executor;
mod finish;
mod holes;
pub mod host;
pub mod kubernetes;
pub mod network;
pub mod openbao;
mod pack;
pub mod pins;
mod units;

pub use blueprint::{Blueprint, Content, File, Phase, PlannedTask, Published, Unit};
pub use builder::{Builder, exec, step};
pub use executor::Executors;

use crate::diagnostic::Report;
use crate::resolve::Node;
use crate::secrets::Material;
use crate::source::Sources;

/// What a compile uses besides the manifest's own files.
pub struct Inputs {
    pub material: Material,
    pub executors: Executors,
}

crate::diagnostic::codes! {
    PATH_CONFLICT = Error "path-conflict",
        "Two things claim one path, or something lies under a file. A generated file is changed through its own \
         settings, and a unit through `units`.";
    CHOICE_UNCLEAR = Error "choice-unclear", "A setting takes exactly one of several keys, and has none or more than one.";
    SECRET_EXPOSED = Error "secret-exposed",
        "A secret would land where any user of the node can read it: on a command line or in `/etc/environment`.";
    HOLE_CYCLE = Error "boot-value-cycle", "A boot-time value is needed in order to find that same value.";
}

pub fn lower(node: &Node<'_>, sources: &Sources, inputs: &Inputs, report: &mut Report) -> Blueprint {
    let mut builder = Builder::new(node, sources, inputs, report);
    holes::define(&mut builder);
    openbao::lower(&mut builder);
    kubernetes::lower(&mut builder);
    network::lower(&mut builder);
    // The manifest's own settings come last, since they lie over what is generated.
    host::lower(&mut builder);
    builder.finish()
}
