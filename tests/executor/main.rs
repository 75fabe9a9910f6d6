//! `swc-boot`, as a black box.

mod boots;
mod bundles;
mod downloads;
mod holes;
mod images;
mod interruptions;
mod manifests;
mod packages;
mod steps;
mod support;
mod updates;
