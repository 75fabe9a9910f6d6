//! Constant tables: one row for each system, platform and distribution.
//!
//! Everything else asks a row, so that a new one cannot be added without answering every question.

mod distribution;
mod platform;
pub mod stock;
mod system;
mod version;

pub use distribution::{BootstrapToken, DistributionProfile, JoinSecrets, Pinning};
pub use platform::{Gzip, PlatformProfile, UserDataLimit};
pub use system::{FirstBoot, IGNITION_VERSION, NetworkForm, System};
pub use version::Version;
