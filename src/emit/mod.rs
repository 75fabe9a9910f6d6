//! Carriers: a bundle as a tarball, as cloud-init user-data, as an Ignition config or as a NoCloud ISO.

mod archive;
mod cloud_config;
mod fit;
pub mod folder;
mod ignition;
pub mod image;
pub mod index;
mod iso;

mod payload;
pub mod raw;
mod stub;
pub mod unpack;

pub use archive::tarball;
pub use fit::{Fitted, Form};

use crate::blueprint::{Compiled, Inputs};
use crate::diagnostic::Report;
use crate::profile::{FirstBoot, System};
use payload::Payload;

/// A way to hand a bundle to a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Carrier {
    /// bundle.tar.gz, which is always written
    Tar,
    /// user-data
    CloudInit,
    /// config.ign
    Ignition,
    /// seed.iso, a NoCloud seed
    Iso,
}

impl Carrier {
    /// The one that a system reads as it first boots.
    pub fn native(system: &System) -> Self {
        match system.first_boot {
            FirstBoot::CloudInit => Self::CloudInit,
            FirstBoot::Ignition => Self::Ignition,
        }
    }

    /// User-data cannot configure the network, so a node with `interfaces` also gets a seed.
    pub fn defaults(compiled: &Compiled<'_>) -> Vec<Self> {
        let seed = compiled.blueprint.network_config.is_some().then_some(Self::Iso);
        [Self::native(compiled.node.system())].into_iter().chain(seed).collect()
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Tar => "bundle.tar.gz",
            Self::CloudInit => "user-data",
            Self::Ignition => "config.ign",
            Self::Iso => "seed.iso",
        }
    }
}

/// One node's bundle, ready for any carrier.
pub struct Shipment<'a> {
    compiled: &'a Compiled<'a>,
    payload: Payload,
}

impl<'a> Shipment<'a> {
    pub fn new(compiled: &'a Compiled<'a>, inputs: &Inputs, report: &mut Report) -> Self {
        Self { compiled, payload: Payload::from(compiled.blueprint.pack(&compiled.node, &inputs.material, report)) }
    }

    /// Whether it holds a secret, a file that others on the node may not read, or raw settings, which often have passwords.
    fn is_private(&self) -> bool {
        let Compiled { node, blueprint } = self.compiled;
        !blueprint.secrets.is_empty()
            || blueprint.files.values().any(|file| file.mode().bits() & 0o004 == 0)
            || node.settings.cloud_init.is_some()
            || node.settings.ignition.is_some()
    }

    /// Reports user-data that no form makes small enough.
    pub fn carry(&self, carrier: Carrier, report: &mut Report) -> Fitted {
        match carrier {
            Carrier::Tar => Fitted::plain(tarball(&self.payload)),
            Carrier::CloudInit | Carrier::Ignition => fit::fit(self.compiled, &self.payload, carrier, report),
            Carrier::Iso => Fitted::plain(iso::seed(self.compiled, &self.payload)),
        }
    }
}

/// Finds what only the node's carrier can show, such as its size, and writes nothing.
pub fn check(compiled: &Compiled<'_>, inputs: &Inputs, report: &mut Report) {
    let carrier = Carrier::native(compiled.node.system());
    raw::warn_unused(compiled, &[carrier], report);
    if compiled.node.platform().user_data.is_some() {
        Shipment::new(compiled, inputs, report).carry(carrier, report);
    }
}

pub const CODE_LISTS: [&[&crate::diagnostic::Code]; 2] = [fit::CODES, raw::CODES];
