//! Installs, caches and runs outside programs, for the test harness and for `cargo xtask`.
//!
//! It is a crate of its own so that `cargo xtask` starts without building the harness.

pub mod cache;
pub mod mode;
pub mod namespace;
pub mod need;
pub mod process;
pub mod skips;
