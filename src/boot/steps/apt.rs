//! Debian's packages.

use super::packages::{Tools, Wanted, fits, known_fault};
use crate::boot::fault::{BootError, Result};
use crate::boot::process::{self, Output};

/// Both keep a configuration file that the bundle has already written.
const KEEP_FILES: [&str; 2] = ["--force-confdef", "--force-confold"];

pub fn missing<'a>(tools: &Tools, mut wanted: Vec<Wanted<'a>>) -> Result<Vec<Wanted<'a>>> {
    let format = "--showformat=${db:Status-Status}\\t${Package}\\t${Architecture}\\t${Version}\\t${Provides}\\n";
    let listed = process::tool(tools.command("dpkg-query")?.args(["--show", format]), Output::Answer)?;
    if !listed.succeeded() {
        return Err(BootError::passing(listed.account("dpkg-query"), "check the package database with `dpkg --audit`"));
    }
    for line in listed.text().lines() {
        let ["installed", package, arch, version, provides] = line.split('\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        wanted.retain(|(name, held)| {
            let is_named = *name == package || name.split_once(':') == Some((package, arch));
            let is_provided = provides.split(", ").any(|provided| provided.split(' ').next() == Some(name));
            !(is_named && fits(*held, version) || is_provided && held.is_none())
        });
    }
    Ok(wanted)
}

pub fn install(tools: &Tools, lacking: &[Wanted]) -> Result<()> {
    // This finishes an interrupted dpkg. What it cannot mend, apt unpacks again below.
    let resumed =
        process::tool(tools.command("dpkg")?.args(KEEP_FILES).args(["--configure", "--pending"]), Output::Quiet)?;
    if let Some(fault) = known_fault(&resumed, "dpkg").filter(|_| !resumed.succeeded()) {
        return Err(fault);
    } else if lacking.is_empty() && resumed.succeeded() {
        return Ok(());
    }
    fetch(tools, lacking, &[])
}

/// Fetches the packages, and installs them unless `options` say otherwise.
pub fn fetch(tools: &Tools, lacking: &[Wanted], options: &[&str]) -> Result<()> {
    let updated = process::tool(tools.command("apt-get")?.args(["--quiet", "update"]), Output::Quiet)?;
    // A repository that is out of reach matters only if the packages then cannot be had.
    let unreached = match known_fault(&updated, "apt-get update") {
        Some(fault) if fault.is_final || fault.is_local => return Err(fault),
        None if !updated.succeeded() => {
            return Err(BootError::lasting(
                updated.account("apt-get update"),
                "check the entries under `repositories`",
            ));
        }
        other => other,
    };
    let installed = install_listed(tools, lacking, options);
    installed.map_err(|fault| unreached.filter(|_| is_about_availability(&fault)).unwrap_or(fault))
}

fn is_about_availability(fault: &BootError) -> bool {
    let marks = [
        "no repository offers",
        "Unable to locate",
        "no installation candidate",
        "not installable",
        "Unable to correct",
    ];
    marks.iter().any(|mark| fault.cause.contains(mark))
}

fn install_listed(tools: &Tools, lacking: &[Wanted], options: &[&str]) -> Result<()> {
    let mut command = tools.command("apt-get")?;
    command.args(["--quiet", "--yes", "--fix-broken", "--allow-downgrades", "--allow-change-held-packages"]);
    command.args(options).args(KEEP_FILES.map(|option| format!("-oDpkg::Options::={option}")));
    // Without this, a name that apt does not know is tried as a regular expression.
    command.args(["-oAPT::Cmd::Pattern-Only=true", "-oDpkg::Use-Pty=false", "install"]);
    for (name, held) in lacking {
        command.arg(held.map_or(Ok(name.to_string()), |held| exact_version(tools, name, held))?);
    }
    tools.change(&mut command, "apt-get install")
}

/// `name=version`, for the newest version that fits.
fn exact_version(tools: &Tools, name: &str, held: &str) -> Result<String> {
    let listed = process::tool(tools.command("apt-cache")?.args(["madison", name]), Output::Answer)?.text();
    let offered: Vec<&str> = listed.lines().filter_map(|line| Some(line.split('|').nth(1)?.trim())).collect();
    offered.iter().find(|version| fits(Some(held), version)).map(|version| format!("{name}={version}")).ok_or_else(
        || {
            let others = if offered.is_empty() { "none".into() } else { offered[..offered.len().min(8)].join(", ") };
            let cause = format!("no repository offers {name} {held}; versions on offer: {others}");
            BootError::lasting(cause, "correct the version, or add the repository that has it")
        },
    )
}

pub fn hold(tools: &Tools, names: &[&str]) -> Result<()> {
    let held = process::tool(tools.command("apt-mark")?.arg("showhold"), Output::Answer)?.text();
    let loose: Vec<_> = names.iter().filter(|name| !held.lines().any(|line| line == **name)).collect();
    if loose.is_empty() { Ok(()) } else { tools.change(tools.command("apt-mark")?.arg("hold").args(loose), "apt-mark") }
}
