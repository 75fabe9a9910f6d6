//! Talking to the running systemd.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use crate::boot::calendar;
use crate::boot::fault::{BootError, Doing, Result};
use crate::boot::paths::{RELOADS_PATH, RUN_DIR};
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
        Some(_) => BootError::passing(cause, "check that systemd is running; without it, use --root"),
        None => BootError::lasting(cause, "see `systemctl --failed` and `journalctl -b -u UNIT`"),
    })
}

pub fn is_booted() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

pub fn reload() -> Result<()> {
    systemctl(&["daemon-reload"], &[], Output::Quiet)?;
    let line = format!("{}\n", calendar::now().as_micros());
    fs::create_dir_all(RUN_DIR)
        .and_then(|()| OpenOptions::new().append(true).create(true).open(RELOADS_PATH)?.write_all(line.as_bytes()))
        .doing("write", RELOADS_PATH)
}

/// When systemd has read unit files in this boot, as far as the executor knows.
pub struct Loads(Vec<Duration>);

impl Loads {
    pub fn read() -> Result<Self> {
        let boot = show("UserspaceTimestamp", &[])?;
        let boot = boot.trim().split_once('=').and_then(|(_, time)| calendar::parse_systemd(time));
        let reloads = fs::read_to_string(RELOADS_PATH).unwrap_or_default();
        let reloads = reloads.lines().filter_map(|line| line.parse().ok().map(Duration::from_micros));
        Ok(Self(boot.into_iter().chain(reloads).collect()))
    }

    /// From when a unit file that was written at `written` is in force. Until then, a unit starts with the old one.
    pub fn in_force(&self, written: Duration) -> Duration {
        self.0.iter().copied().find(|load| *load >= written).unwrap_or(written)
    }
}

/// Older systemd gives times in whole seconds only, which at worst restarts a unit that need not.
fn show(properties: &str, units: &[&str]) -> Result<String> {
    let options = ["show", &format!("--property={properties}"), "--timestamp=us+utc"];
    let shown = systemctl(&options, units, Output::Answer).or_else(|_| systemctl(&options[..2], units, Output::Answer));
    Ok(shown?.text())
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
    let shown = show("ActiveState,InactiveExitTimestamp", &units)?;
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
