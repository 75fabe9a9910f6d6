//! Talking to the running systemd.

use std::time::Duration;

use crate::boot::calendar;
use crate::boot::fault::{Fault, Result};
use crate::boot::process::{self, Finished, Output};

const UNREACHABLE: [&str; 6] = [
    "Failed to connect to",
    "Connection timed out",
    "Connection reset",
    "Transport endpoint",
    "is destructive",
    "canceled",
];

pub struct Running {
    pub is_starting: bool,
    pub since: Duration,
}

fn systemctl(options: &[&str], units: &[&str], output: Output) -> Result<Finished> {
    let mut command = process::command("systemctl");
    let finished = process::tool(command.env("TZ", "UTC").args(options).arg("--").args(units), output)?;
    if finished.succeeded() {
        return Ok(finished);
    }
    let cause = finished.account(&["systemctl", options[0]].iter().chain(units).copied().collect::<Vec<_>>().join(" "));
    Err(match finished.mention(&UNREACHABLE) {
        Some(_) => Fault::passing(cause, "check that systemd is running; without it, use --root"),
        None => Fault::lasting(cause, "see `systemctl --failed` and `journalctl -b -u UNIT`"),
    })
}

pub fn reload() -> Result<()> {
    systemctl(&["daemon-reload"], &[], Output::Quiet).map(drop)
}

/// Does `verb` to each of `units`.
pub fn order(verb: &str, units: &[&str], wait: bool) -> Result<()> {
    match units {
        [] => Ok(()),
        _ => systemctl(&[verb, "--no-block"][..if wait { 1 } else { 2 }], units, Output::Quiet).map(drop),
    }
}

/// The units that are active or on their way to it.
pub fn running<'a>(units: &[&'a str]) -> Result<Vec<(&'a str, Running)>> {
    let units: Vec<&str> = units.iter().copied().filter(|unit| !unit.contains("@.")).collect();
    if units.is_empty() {
        return Ok(Vec::new());
    }
    // Older systemd gives whole seconds only, which at worst restarts a unit that need not.
    let show = ["show", "--property=ActiveState,InactiveExitTimestamp", "--timestamp=us+utc"];
    let shown =
        systemctl(&show, &units, Output::Answer).or_else(|_| systemctl(&show[..2], &units, Output::Answer))?.text();
    let read = |block: &str| {
        let field = |name: &str| block.lines().find_map(|line| line.strip_prefix(name));
        let state = field("ActiveState=").filter(|state| !["inactive", "failed", "deactivating"].contains(state))?;
        let since = field("InactiveExitTimestamp=").and_then(calendar::parse_systemd);
        // A start in the future means that the clock has been set back, and times tell nothing.
        let since = since.filter(|since| *since <= calendar::now()).unwrap_or_default();
        Some(Running { is_starting: state == "activating", since })
    };
    Ok(units.into_iter().zip(shown.split("\n\n")).filter_map(|(unit, block)| Some((unit, read(block)?))).collect())
}

/// Stops those of `units` that run.
pub fn stop(units: &[&str]) -> Result<()> {
    order("stop", &running(units)?.into_iter().map(|(unit, _)| unit).collect::<Vec<_>>(), true)
}
