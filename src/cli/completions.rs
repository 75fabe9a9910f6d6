//! `swc-gen completions`.

use super::session::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Outcome {
    Err(Failure::Found)
}

#[derive(clap::Args)]
pub struct ManArgs {}

pub fn man(_: ManArgs) -> Outcome {
    Err(Failure::Found)
}
