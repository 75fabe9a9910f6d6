//! `swc-gen` compiles one cluster manifest into a first-boot bundle for each node, and `swc-boot` applies it.
//!
//! The product is the two programs. This library only exports their entry points; `docs/architecture.md`
//! describes the modules behind them.

mod boot;
mod bundle;

pub use boot::main as run_executor;
