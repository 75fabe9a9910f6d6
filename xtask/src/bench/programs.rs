//! The programs that are measured, and what it costs to install them.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;

use swc_tools::LAST_RELEASE;
use swc_tools::process::workspace;

use super::measure::Cost;
use super::table;
use crate::{Outcome, cargo, dist, step};

/// A folder that holds `swc-gen` and `swc-boot`.
pub struct Programs(pub PathBuf);

impl Programs {
    pub fn compiler(&self) -> PathBuf {
        self.0.join("swc-gen")
    }

    pub fn executor(&self) -> PathBuf {
        self.0.join("swc-boot")
    }

    /// This checkout's, as they are released.
    pub fn today(folder: &Path) -> Outcome<Self> {
        let programs = Self(folder.join("today"));
        dist::empty_folder(&programs.0)?;
        dist::copy(&dist::compiler()?, &programs.compiler())?;
        dist::copy(&dist::executor(ARCH)?, &programs.executor())?;
        Ok(programs)
    }

    /// As `cargo install` makes them. They are kept for the next run.
    pub fn last_release() -> Outcome<Self> {
        let programs = Self(last_release_folder().join("bin"));
        if !programs.compiler().exists() {
            install_last_release()?;
        }
        Ok(programs)
    }
}

fn last_release_folder() -> PathBuf {
    dist::target_folder().join(format!("release-{LAST_RELEASE}"))
}

fn install_last_release() -> Outcome<Cost> {
    let folder = last_release_folder();
    let source = folder.join("source");
    dist::empty_folder(&folder)?;
    dist::empty_folder(&source)?;
    let unpack = format!("git archive {LAST_RELEASE} | tar -xC \"$0\"");
    step(Command::new("sh").args(["-c", &unpack]).arg(&source).current_dir(workspace()))?;
    install(&source, &folder)
}

/// Builds from nothing but the downloaded crates, into `prefix/bin`.
fn install(source: &Path, prefix: &Path) -> Outcome<Cost> {
    step(cargo("fetch --locked").current_dir(source))?;
    let build = prefix.join("build");
    let mut command = cargo("install --locked --path .");
    command.current_dir(source).env_remove("CARGO_INCREMENTAL").env_remove("RUSTC_WRAPPER");
    let cost = Cost::of_command(command.arg("--root").arg(prefix).arg("--target-dir").arg(&build), &[0])?;
    dist::empty_folder(&build).map(|()| cost)
}

/// Gives this checkout's programs as `cargo install` makes them.
pub fn installs(folder: &Path) -> Outcome<Programs> {
    let prefix = folder.join("installed");
    let (last, today) = (install_last_release()?, install(workspace(), &prefix)?);
    table("`cargo install` from nothing", &[&["Of"][..], &Cost::COLUMNS].concat());
    println!("| The last release | {last} |\n| Today | {today} |");
    println!("\nToday takes {:.0}% of the last release's CPU.", 100.0 * today.cpu / last.cpu);
    Ok(Programs(prefix.join("bin")))
}
