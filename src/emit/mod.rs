//! Carriers: a bundle as a tarball, cloud-init user-data, an Ignition config, a NoCloud ISO or a startup script.

mod archive;
mod cloud_config;
mod fit;
mod ignition;
mod iso;
mod payload;
mod startup_script;
mod stub;
mod target;
pub mod unpack;

use std::collections::BTreeMap;

pub use archive::tarball;
pub use fit::{Fitted, Form};
pub use ignition::Resource;
pub use iso::{NETWORK_CONFIG, seed_of};
pub use payload::{Payload, is_secret};
pub use target::{Bootstrap, Target};

use crate::bundle::{Bundle, Template};
use crate::profile::{FirstBoot, System};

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
    /// startup-script, for Google's Debian and RHEL images
    StartupScript,
}

impl Carrier {
    /// The one that a system reads as it first boots.
    pub fn native(system: &System) -> Self {
        match system.first_boot {
            FirstBoot::CloudInit => Self::CloudInit,
            FirstBoot::Ignition => Self::Ignition,
        }
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Tar => "bundle.tar.gz",
            Self::CloudInit => "user-data",
            Self::Ignition => "config.ign",
            Self::Iso => "seed.iso",
            Self::StartupScript => "startup-script",
        }
    }
}

/// One node's bundle, ready for any carrier.
pub struct Shipment {
    pub target: Target,
    payload: Payload,
    /// The plan's, which a stub needs before there is a plan.
    environment: BTreeMap<String, Template>,
}

impl Shipment {
    pub fn new(bundle: Bundle, target: Target) -> Self {
        Self { target, environment: bundle.plan.environment.clone(), payload: bundle.into() }
    }

    pub fn carry(&self, carrier: Carrier) -> Fitted {
        match carrier {
            Carrier::Tar => Fitted::new(tarball(&self.payload), Form::Plain),
            Carrier::CloudInit | Carrier::Ignition | Carrier::StartupScript => fit::fit(self, carrier),
            Carrier::Iso => Fitted::new(iso::seed(&self.target, &self.payload), Form::Plain),
        }
    }
}
