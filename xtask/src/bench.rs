//! `cargo xtask bench`.

use crate::Outcome;

pub fn run(_arguments: &[&str]) -> Outcome {
    Err("there is no benchmark yet".to_owned())
}
