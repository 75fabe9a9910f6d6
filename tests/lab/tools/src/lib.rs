//! Installs, caches and runs outside programs, for the test harness and for `cargo xtask`.
//!
//! It is a crate of its own so that `cargo xtask` starts without building the harness.

pub mod cache;
pub mod mode;
pub mod namespace;
pub mod need;
pub mod process;
pub mod skips;

/// The commit that programs and stored files must stay compatible with, and that the benchmark compares with.
pub const LAST_RELEASE: &str = "c55197eb1065c1f29e3d566ff14dab0e5379561a";
