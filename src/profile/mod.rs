//! Constant tables: one row for each system, platform and distribution.
//!
//! Everything else asks a row, so that a new one cannot be added without answering every question.

mod accounts;
mod distribution;
pub mod layout;
mod platform;
pub mod stock;
pub mod sysctls;
mod system;
mod version;

pub use accounts::is_group_of_administrators;
pub use distribution::{BootstrapToken, DistributionProfile, JoinSecrets, Pinning, SelinuxPolicy};
pub use platform::{Gzip, PlatformProfile, UserDataLimit};
pub use system::{BootLoader, FirstBoot, IGNITION_VERSION, NetworkForm, System, Updater, cni_plugin_dirs};
pub use version::Version;

/// The kernel turns IPv6 off on a link with a smaller MTU.
pub const IPV6_MTU: u16 = 1280;

/// For clients, and for peers.
pub const ETCD_PORTS: [u16; 2] = [2379, 2380];
