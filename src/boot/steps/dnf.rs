//! RPM packages.

use super::lines;
use super::packages::{Tools, Wanted, fits};
use crate::boot::fault::{Doing, Result};
use crate::boot::file_state::FileState;
use crate::boot::process::{self, Output};
use crate::boot::root::Root;
use crate::bundle::Plan;

const CONFIGURATION: &str = "/etc/dnf/dnf.conf";
const EXCLUDE: &str = "excludepkgs";

pub fn missing<'a>(tools: &Tools, wanted: Vec<Wanted<'a>>) -> Result<Vec<Wanted<'a>>> {
    let mut lacking = Vec::new();
    for (name, held) in wanted {
        let query = ["--query", "--queryformat=%{EPOCHNUM}:%{VERSION}-%{RELEASE}\\n", "--whatprovides", name];
        let found = process::tool(tools.command("rpm")?.args(query), Output::Answer)?;
        if !found.succeeded() || !found.text().lines().any(|version| fits(held, version)) {
            lacking.push((name, held));
        }
    }
    Ok(lacking)
}

pub fn install(tools: &Tools, lacking: &[Wanted], plan: &Plan) -> Result<()> {
    if !lacking.is_empty() {
        fetch(tools, lacking, &[])?;
    }
    restore_files(&tools.machine.root, plan)
}

/// Fetches the packages, and installs them unless `options` say otherwise.
pub fn fetch(tools: &Tools, lacking: &[Wanted], options: &[&str]) -> Result<()> {
    let mut command = tools.command("dnf")?;
    // Excluding is how a package is held, both here and in the repository files that Kubernetes publishes.
    // dnf 4 calls every exclusion `all`, and dnf5 `*`. dnf5 knows `options` only after their command.
    command.args(["--assumeyes", "--refresh", "--setopt=disable_excludes=all,*", "install"]).args(options);
    command.args(lacking.iter().map(|(name, held)| held.map_or(name.to_string(), |held| format!("{name}-{held}"))));
    tools.change(&mut command, "dnf install")
}

/// rpm moves a file aside when its package does not mark it `noreplace`.
fn restore_files(root: &Root, plan: &Plan) -> Result<()> {
    for (path, member) in &plan.files {
        for aside in [format!("{path}.rpmorig"), format!("{path}.rpmsave")] {
            if matches!(FileState::at(root, &aside)?, FileState::File { sha256, .. } if Some(sha256) == member.sha256) {
                std::fs::rename(root.locate(&aside)?, root.locate(path)?).doing("put back", path)?;
            }
        }
    }
    Ok(())
}

/// Holds by exclusion, since the `versionlock` plugin is not in every image.
pub fn hold(root: &Root, names: &[&str]) -> Result<()> {
    lines::rewrite(root, CONFIGURATION, None, |lines| {
        let main = lines.iter().position(|line| line.trim_ascii() == b"[main]").unwrap_or_else(|| {
            lines.insert(0, b"[main]".to_vec());
            0
        });
        let section = lines.iter().enumerate().skip(main + 1).take_while(|(_, line)| !line.starts_with(b"["));
        let found = section.filter(|(_, line)| line.starts_with(EXCLUDE.as_bytes())).map(|(at, _)| at).last();
        let at = found.unwrap_or_else(|| {
            lines.insert(main + 1, format!("{EXCLUDE}=").into_bytes());
            main + 1
        });
        for name in names {
            let line = &mut lines[at];
            if !line.split(|byte| b"=, \t".contains(byte)).any(|word| word == name.as_bytes()) {
                line.extend(if line.trim_ascii_end().ends_with(b"=") { "" } else { "," }.bytes().chain(name.bytes()));
            }
        }
    })
}
