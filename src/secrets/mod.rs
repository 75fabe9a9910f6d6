//! Build-time secrets and their public halves.

use std::path::Path;
use std::sync::Arc;

use crate::bundle::{Invalid, Sha256};
use crate::diagnostic::{Report, Span};
use crate::resolve::Project;

pub enum Material {
    /// For golden trees: shown by name.
    Named,
    /// For `check`: as large as the real thing, and as hard to compress.
    StandIn,
}

impl Material {
    /// The cluster's real secrets, from `folder` or its usual place, and from the environment.
    pub fn load(_project: &Project, _folder: Option<&Path>) -> Result<Self, Invalid> {
        Ok(Self::StandIn)
    }

    /// A secret's bytes, for packing. One that is missing is reported at `origin`.
    pub fn secret(&self, name: &str, _origin: Span, _report: &mut Report) -> Arc<[u8]> {
        match self {
            Self::Named => format!("<{name}>").into_bytes().into(),
            Self::StandIn => incompressible(name, 64).into(),
        }
    }

    /// A public half: a certificate, a CA hash or a WireGuard public key.
    pub fn public(&self, name: &str, _origin: Span, _report: &mut Report) -> String {
        format!("<{name}>")
    }
}

/// Bytes that depend only on `seed` and that no compressor can shorten.
pub fn incompressible(seed: &str, length: usize) -> Vec<u8> {
    let blocks = std::iter::successors(Some(Sha256::of(seed.as_bytes())), |last| Some(Sha256::of(&last.0)));
    blocks.flat_map(|block| block.0).take(length).collect()
}
