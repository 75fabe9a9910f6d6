//! The settings of any host.

pub mod interfaces;
pub mod mounts;
mod packages;

pub use packages::{Repository, SigningKey};

use super::Builder;

pub(super) fn lower(b: &mut Builder<'_>) {
    interfaces::lower(b);
    mounts::lower(b);
    packages::lower(b);
}
