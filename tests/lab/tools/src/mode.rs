//! What a run may do about the things that its tests need.

use std::env;

/// The variable that holds the mode's name.
pub const VARIABLE: &str = "SWC_LAB_MODE";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Every test that needs anything is left out, even where it could run, so the tier is the same on every machine.
    Quick,
    /// The host's packages stay as they are, and a test that lacks one is skipped.
    Plain,
    /// Missing packages are installed on the host.
    Install,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Quick => "quick",
            Self::Plain => "plain",
            Self::Install => "install",
        }
    }

    pub fn current() -> Self {
        let name = env::var(VARIABLE).unwrap_or_default();
        if name.is_empty() {
            return Self::Plain;
        }
        let known = [Self::Quick, Self::Plain, Self::Install].into_iter().find(|mode| mode.name() == name);
        known.unwrap_or_else(|| panic!("{VARIABLE} is quick, plain or install, not {name:?}"))
    }
}
