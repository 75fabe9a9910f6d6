//! `swc-gen` compiles one cluster manifest into a first-boot bundle for each node, and `swc-boot` applies it.
//!
//! The product is the two programs. This library only exports their entry points; `docs/architecture.md`
//! describes the modules behind them.

#[cfg(feature = "compiler")]
mod blueprint;
mod boot;
mod bundle;
#[cfg(feature = "compiler")]
mod check;
#[cfg(feature = "compiler")]
mod cli;
#[cfg(feature = "compiler")]
mod diagnostic;
#[cfg(feature = "compiler")]
mod distribution;
#[cfg(feature = "compiler")]
mod emit;
#[cfg(feature = "compiler")]
mod feature;
#[cfg(feature = "compiler")]
mod manifest;
#[cfg(feature = "compiler")]
mod pipeline;
#[cfg(feature = "compiler")]
mod profile;
#[cfg(feature = "compiler")]
mod resolve;
#[cfg(feature = "compiler")]
mod review;
#[cfg(feature = "compiler")]
mod secrets;
#[cfg(feature = "compiler")]
mod source;
#[cfg(feature = "compiler")]
mod syntax;
#[cfg(feature = "compiler")]
mod trial;

pub use boot::main as run_executor;
#[cfg(feature = "compiler")]
pub use {cli::main as run_compiler, pipeline::release::declare as declare_release};
