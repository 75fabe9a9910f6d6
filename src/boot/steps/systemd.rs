//! Talking to the running systemd.

use std::collections::BTreeMap;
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

const PROPERTIES: &str = "ActiveState,SubState,Result,Job,Type,RemainAfterExit,RemainAfterElapse,NRestarts,MainPID,\
    Triggers,ConditionResult,ConditionTimestampMonotonic,InactiveExitTimestamp,ActiveExitTimestampMonotonic,\
    ExecMainStartTimestamp,ExecMainStartTimestampMonotonic,ExecMainExitTimestampMonotonic";

/// What systemd says of one unit.
pub struct UnitState(BTreeMap<String, String>);

impl UnitState {
    fn get(&self, property: &str) -> &str {
        self.0.get(property).map_or("", String::as_str)
    }

    fn number(&self, property: &str) -> u64 {
        self.get(property).parse().unwrap_or(0)
    }

    /// A time in the future means that the clock has been set back, and tells nothing.
    fn time(&self, property: &str) -> Option<Duration> {
        calendar::parse_systemd(self.get(property)).filter(|time| *time <= calendar::now())
    }

    /// Whether it is active or on its way to it.
    pub fn is_running(&self) -> bool {
        !["", "inactive", "failed", "deactivating"].contains(&self.get("ActiveState"))
    }

    pub fn is_starting(&self) -> bool {
        self.get("ActiveState") == "activating"
    }

    pub fn is_changing(&self) -> bool {
        self.is_starting() || self.get("ActiveState") == "deactivating" || self.number("Job") != 0
    }

    pub fn is_between_restarts(&self) -> bool {
        self.get("SubState").contains("auto-restart")
    }

    pub fn has_failed(&self) -> bool {
        self.get("ActiveState") == "failed"
    }

    /// Whether it came to a good end by itself, and was not stopped.
    pub fn has_finished(&self) -> bool {
        let ended = self.number("ExecMainExitTimestampMonotonic");
        // A unit that is stopped ceases to be active before its program ends.
        let left = self.number("ActiveExitTimestampMonotonic");
        let is_own_end = ended != 0 && (left >= ended || self.get("Type") == "oneshot");
        let has_elapsed = self.get("RemainAfterElapse") == "no" && left != 0;
        self.get("ActiveState") == "inactive"
            && self.result() == "success"
            && (is_own_end && self.get("RemainAfterExit") != "yes" || has_elapsed)
    }

    /// Whether one of its own conditions kept it from starting.
    pub fn was_skipped(&self) -> bool {
        self.get("ConditionResult") == "no" && self.number("ConditionTimestampMonotonic") != 0
            || self.result() == "exec-condition"
    }

    pub fn result(&self) -> &str {
        self.get("Result")
    }

    pub fn restarts(&self) -> u64 {
        self.number("NRestarts")
    }

    /// The units that it starts.
    pub fn triggers(&self) -> impl Iterator<Item = &str> {
        self.get("Triggers").split_ascii_whitespace()
    }

    /// When it last began to start.
    pub fn since(&self) -> Duration {
        self.time("InactiveExitTimestamp").unwrap_or_default()
    }

    /// When the program that it runs now was started.
    pub fn program_since(&self) -> Option<Duration> {
        self.time("ExecMainStartTimestamp").filter(|_| self.number("MainPID") != 0)
    }

    /// How long that program has run, by the clock that does not jump.
    pub fn running_for(&self) -> Option<Duration> {
        let started = Duration::from_micros(self.number("ExecMainStartTimestampMonotonic"));
        (self.number("MainPID") != 0).then(|| calendar::since_boot().saturating_sub(started))
    }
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
    append(RELOADS_PATH, &format!("{}\n", calendar::now().as_micros()))
}

/// Adds to a list that lasts until the next boot.
pub fn append(path: &str, lines: &str) -> Result<()> {
    fs::create_dir_all(RUN_DIR)
        .and_then(|()| OpenOptions::new().append(true).create(true).open(path)?.write_all(lines.as_bytes()))
        .doing("write", path)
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

/// Leaves out templates, which have no state.
pub fn inspect<'a>(units: &[&'a str]) -> Result<Vec<(&'a str, UnitState)>> {
    let units: Vec<&str> = units.iter().copied().filter(|unit| !unit.contains("@.")).collect();
    if units.is_empty() {
        return Ok(Vec::new());
    }
    let read = |block: &str| {
        let properties = block.lines().filter_map(|line| line.split_once('='));
        UnitState(properties.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    };
    let shown = show(PROPERTIES, &units)?;
    Ok(units.into_iter().zip(shown.split("\n\n").map(read)).collect())
}

/// Whether a service that runs once has ended well and been unloaded. systemd keeps no record of a unit that no loaded
/// one wants, so only the journal can tell.
pub fn has_finished_and_left(unit: &str, state: &UnitState) -> bool {
    let is_once = state.get("Type") == "oneshot" && state.get("RemainAfterExit") != "yes";
    let last_job = || {
        let mut command = process::command("journalctl");
        command.args(["-b", "-q", "-n1", "-ocat", "--output-fields=JOB_RESULT", "_PID=1", "JOB_TYPE=start"]);
        process::tool(command.arg(format!("UNIT={unit}")), Output::Answer)
    };
    is_once && state.get("InactiveExitTimestamp").is_empty() && last_job().is_ok_and(|job| job.text().trim() == "done")
}

/// The names of the loaded units that these options of `list-units` choose.
pub fn list(options: &[&str]) -> Result<Vec<String>> {
    let options = [&["list-units", "--plain", "--no-legend", "--full"], options].concat();
    let listed = systemctl(&options, &[], Output::Answer)?.text();
    Ok(listed.lines().filter_map(|line| line.split_ascii_whitespace().next()).map(str::to_owned).collect())
}

pub fn has_jobs() -> Result<bool> {
    Ok(!systemctl(&["list-jobs", "--no-legend"], &[], Output::Answer)?.text().trim().is_empty())
}

/// A service's program, then the paths on its command line and its environment files.
pub fn command_words(unit: &str) -> Result<Vec<String>> {
    let shown = show("ExecStart,EnvironmentFiles", &[unit])?;
    let program = shown.split_once("{ path=").and_then(|(_, rest)| rest.split_once(" ; ")).map_or("", |(path, _)| path);
    let paths = shown.split([' ', '=', '\n']).filter(|word| word.starts_with('/'));
    Ok([program].into_iter().chain(paths).map(str::to_owned).collect())
}

/// Whether a socket started the service for one connection.
pub fn is_accepted(unit: &str) -> Result<bool> {
    Ok(show("TriggeredBy", &[unit])?.contains(".socket"))
}

/// Stops those of `units` that run, and leaves none of them failed.
pub fn stop(units: &[&str]) -> Result<()> {
    let states = inspect(units)?;
    let running: Vec<&str> = states.iter().filter(|(_, state)| state.is_running()).map(|(unit, _)| *unit).collect();
    order("stop", &running, true)?;
    if states.iter().any(|(_, state)| state.is_running() || state.has_failed()) { clear_failed(units) } else { Ok(()) }
}

/// Has systemd forget that these units have failed, and with that their start limits.
pub fn clear_failed(units: &[&str]) -> Result<()> {
    let failed = inspect(units)?.into_iter().filter(|(_, state)| state.has_failed());
    order("reset-failed", &failed.map(|(unit, _)| unit).collect::<Vec<_>>(), true)
}
