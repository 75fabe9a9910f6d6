//! What apt and dnf have in common: which packages are missing, and which failures pass.

use std::process::Command;

use super::{StepResult, Worker, apt, dnf};
use crate::boot::console::say;
use crate::boot::fault::{BootError, Result};
use crate::boot::machine::Machine;
use crate::boot::process::{self, Environment, Finished, Output};
use crate::boot::retry::pause_after;
use crate::bundle::{PackageManager, Packages, Step};

/// For a failure of no known kind, such as a package's own script.
const ATTEMPTS: u32 = 3;
const LOCKED: [&str; 6] = [
    "Could not get lock",
    "Unable to acquire the dpkg",
    "Unable to lock",
    "locked by another process",
    "can't create transaction lock",
    "Failed to obtain rpm transaction lock",
];
const WRONG_TIME: [&str; 4] = ["not valid yet", "Not live until", "is not alive", "in the future"];
const UNREACHABLE: [&str; 8] = [
    "Failed to fetch",
    "Unable to fetch",
    "does not have a Release file",
    "No space left",
    "enough free space",
    "Failed to download",
    "Error downloading packages",
    "Curl error",
];
const UNSIGNED: [&str; 11] = [
    "do not have any GPG public keys",
    "NO_PUBKEY",
    "BADSIG",
    "is not signed",
    "signatures couldn't be verified",
    "signatures were invalid",
    "signature verification failed",
    "signature verification error",
    "GPG check FAILED",
    "Signature verification failed",
    "OpenPGP check for package",
];

/// A package's name, and the version that it is held at.
pub type Wanted<'a> = (&'a str, Option<&'a str>);

pub struct Tools<'a> {
    pub machine: &'a Machine,
    pub environment: Environment,
}

impl Tools<'_> {
    pub fn command(&self, program: &str) -> Result<Command> {
        let mut command = self.machine.command(program)?;
        command.envs(&self.environment).envs([("DEBIAN_FRONTEND", "noninteractive"), ("NEEDRESTART_SUSPEND", "1")]);
        Ok(command)
    }

    /// Runs a command that changes packages, a few times if need be.
    pub fn change(&self, command: &mut Command, program: &str) -> Result<()> {
        let mut failures = 0;
        loop {
            let finished = process::tool(command, Output::Quiet)?;
            failures += 1;
            match known_fault(&finished, program) {
                _ if finished.succeeded() => return Ok(()),
                Some(fault) => return Err(fault),
                None if failures < ATTEMPTS => pause_after(failures),
                None => {
                    return Err(BootError::lasting(
                        finished.account(program),
                        "check the packages' names and versions",
                    ));
                }
            }
        }
    }
}

pub fn known_fault(finished: &Finished, program: &str) -> Option<BootError> {
    let told =
        |marks: &[&str], meaning: &str| finished.mention(marks).map(|line| format!("{program}: {meaning}\n{line}"));
    if let Some(cause) = told(&LOCKED, "another process holds the package lock") {
        Some(BootError::not_yet(cause, "let it finish"))
    } else if let Some(cause) = told(&WRONG_TIME, "a repository is dated after the node's clock") {
        Some(BootError::passing(cause, "check the node's clock with `timedatectl`"))
    } else if let Some(cause) = told(&UNSIGNED, "a repository's signature does not match its key") {
        Some(BootError::lasting(cause, "check the key under `repositories` against the one that its publisher gives"))
    } else {
        let cause = told(&UNREACHABLE, "packages cannot be fetched")?;
        Some(BootError::passing(cause, "check the network, the proxy, the repository's URL and the room on the disk"))
    }
}

pub fn fits(wanted: Option<&str>, version: &str) -> bool {
    let Some(wanted) = wanted else { return true };
    let version =
        if wanted.contains(':') { version } else { version.split_once(':').map_or(version, |(_, rest)| rest) };
    match wanted.strip_suffix('*') {
        Some(start) => version.starts_with(start),
        None => version.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('-')),
    }
}

/// The packages that are not installed in a version that fits.
pub fn missing<'a>(tools: &Tools, packages: &'a Packages) -> Result<Vec<Wanted<'a>>> {
    let wanted = packages.install.iter().map(|(name, version)| (name.as_str(), version.as_deref()));
    match packages.manager {
        PackageManager::Apt => apt::missing(tools, wanted.collect()),
        PackageManager::Dnf => dnf::missing(tools, wanted.collect()),
    }
}

/// The packages that `step` has to install. One that installs only once takes any version that it finds.
fn lacking<'a>(tools: &Tools, step: &Step, packages: &'a Packages) -> Result<Vec<Wanted<'a>>> {
    let mut lacking = missing(tools, packages)?;
    if step.installs_once() {
        let install = packages.install.keys().map(|name| (name.clone(), None)).collect();
        let any_version = Packages { install, ..*packages };
        let absent = missing(tools, &any_version)?;
        lacking.retain(|(name, _)| absent.contains(&(name, None)));
    }
    Ok(lacking)
}

impl Worker<'_> {
    /// Downloads the packages that are missing into the package manager's cache.
    pub fn prefetch_packages(&mut self, step: &Step, packages: &Packages) -> Result<()> {
        let mut tools = Tools { machine: self.machine, environment: Environment::new() };
        let lacking = lacking(&tools, step, packages)?;
        if lacking.is_empty() {
            return Ok(());
        }
        tools.environment = self.holes.environment()?;
        match packages.manager {
            PackageManager::Apt => apt::fetch(&tools, &lacking, &["--download-only"]),
            PackageManager::Dnf => dnf::fetch(&tools, &lacking, &["--downloadonly"]),
        }
    }

    pub(super) fn packages(&mut self, step: &Step, packages: &Packages) -> Result<StepResult> {
        let mut tools = Tools { machine: self.machine, environment: Environment::new() };
        let lacking = lacking(&tools, step, packages)?;
        let was_interrupted = self.unfinished(step).is_some();
        if !lacking.is_empty() || was_interrupted {
            tools.environment = self.holes.environment()?;
            self.begin(step)?;
            match packages.manager {
                PackageManager::Apt => apt::install(&tools, &lacking)?,
                PackageManager::Dnf => dnf::install(&tools, &lacking, self.plan)?,
            }
            if let Some((name, _)) = self::lacking(&tools, step, packages)?.first() {
                let cause = format!("{name} is still not installed as the plan wants it");
                return Err(BootError::lasting(
                    cause,
                    "check its name and version, and that no other package replaces it",
                ));
            }
            for (name, _) in &lacking {
                say(format_args!("{}: installed {name}", self.task));
            }
        }
        let held: Vec<&str> =
            packages.install.iter().filter(|(_, version)| version.is_some()).map(|(name, _)| &**name).collect();
        match packages.manager {
            _ if held.is_empty() => {}
            PackageManager::Apt => apt::hold(&tools, &held)?,
            PackageManager::Dnf => dnf::hold(self.root, &held)?,
        }
        self.root.note_foreign_writes();
        Ok(StepResult::done())
    }
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_version_fits_its_revisions_and_not_its_neighbours() {
        for (wanted, version, expected) in [
            ("1.34.3", "1.34.3-1.1", true),
            ("1.34.3", "2:1.34.3", true),
            ("1.34.3", "1.34.30-1", false),
            ("1.34", "1.34.3-1", false),
            ("1.34.*", "1.34.3-1", true),
            ("1:1.0", "2:1.0-1", false),
        ] {
            assert_eq!(fits(Some(wanted), version), expected, "{wanted} {version}");
        }
    }
}
