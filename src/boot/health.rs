//! Whether the node works: its tasks are done, the bundle's units are up, and Kubernetes finds it Ready.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::console::say;
use super::fault::{BootError, Result};
use super::process;
use super::receive::Accepted;
use super::root::Root;
use super::state::Lock;
use super::status::{State, Status};
use super::steps::systemd::{self, UnitState};
use crate::bundle::{HEALTH_PATH, HealthChecks, MAIN_TASK, Plan, ReleaseNumber, VersionCheck};

/// A program with a bad setting ends this soon after its start.
const SETTLED: Duration = Duration::from_secs(3);
/// One that has been restarted again and again is out of its loop after this long.
const STEADY: Duration = Duration::from_secs(10);
/// This many restarts during one wait are a loop that will not end by itself.
const LOOP_RESTARTS: u64 = 4;
/// A hopeless state must last this long, since one job may end just before the next is made.
const GRACE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// How long the console waits for good news.
const VERDICT_LIMIT: Duration = Duration::from_secs(3600);

#[derive(Default, Serialize)]
pub struct Health {
    pub healthy: bool,
    problems: Vec<String>,
    /// Waiting will not help.
    #[serde(skip)]
    is_hopeless: bool,
}

impl std::fmt::Display for Health {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.healthy { f.write_str("healthy") } else { write!(f, "not healthy: {}", self.problems.join("; ")) }
    }
}

/// The status with its health, once that is good or hopeless, or `limit` has passed.
pub fn wait(root: &Root, limit: Duration) -> Result<(Status, Health)> {
    let started = Instant::now();
    let mut watch = Watch { root, first_restarts: BTreeMap::new() };
    let mut hopeless_since = None;
    loop {
        let status = Status::read(root)?;
        let may_wait = started.elapsed() < limit;
        let health = watch.judge(&status, may_wait)?;
        hopeless_since = health.is_hopeless.then(|| hopeless_since.unwrap_or_else(Instant::now));
        if health.healthy || !may_wait || hopeless_since.is_some_and(|since: Instant| since.elapsed() >= GRACE) {
            return Ok((status, health));
        }
        let pause = (started.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        std::thread::sleep(pause.min(limit.saturating_sub(started.elapsed())));
    }
}

/// Prints the console's last line.
pub fn say_verdict(root: &Root) -> Result<()> {
    wait(root, VERDICT_LIMIT).map(|(_, health)| say(format_args!("verdict: {health}")))
}

/// Ends a run of the bootstrap unit. A process of its own waits for the verdict, so that the unit is not held up.
pub fn leave_verdict(fault: Option<&BootError>) {
    if !is_bootstrap_unit() {
        return;
    }
    match fault {
        // systemd starts the unit again.
        Some(fault) if !fault.is_final => {}
        Some(_) => say("verdict: not healthy: the bundle is not applied; see `swc-boot status`"),
        None => {
            if let Err(error) = std::env::current_exe().and_then(|own| process::command(own).arg("conclude").spawn()) {
                say(format_args!("verdict: unknown, since `swc-boot conclude` cannot start: {error}"));
            }
        }
    }
}

/// Before a bundle is accepted its unit has no name, and any that runs `apply` is taken for it.
fn is_bootstrap_unit() -> bool {
    if std::env::var_os("INVOCATION_ID").is_none() {
        return false;
    }
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let accepted = Root::open(Path::new("/")).and_then(|root| Accepted::load(&root)).ok().flatten();
    let ending = accepted.map_or(".service".into(), |accepted| format!("/{}", accepted.plan.tasks[MAIN_TASK].unit));
    groups.lines().any(|line| line.ends_with(&ending))
}

struct Watch<'a> {
    root: &'a Root,
    /// Each unit's count of restarts when the wait began.
    first_restarts: BTreeMap<String, u64>,
}

/// What may come of a unit that is not well.
enum Outlook {
    MayPass,
    /// Only a task could still help it.
    Down,
    Failed,
}

impl Watch<'_> {
    fn judge(&mut self, status: &Status, may_wait: bool) -> Result<Health> {
        let mut health = Health { problems: status.unfinished(), ..Health::default() };
        let plan = Accepted::load(self.root)?.map(|accepted| accepted.plan);
        let is_done = status.state == State::Done;
        health.is_hopeless = status.state == State::Failed || !is_done && self.is_stalled(status, plan.as_ref())?;
        // Until the main task is done, the units are not meant to run.
        if let Some(plan) = plan.filter(|_| status.is_done(MAIN_TASK)) {
            let started = plan.unit_steps().flat_map(|units| &units.start);
            let started = started.filter(|unit| !plan.masks(unit) && !plan.tasks.values().any(|it| it.unit == **unit));
            let started: BTreeSet<&str> = started.map(|unit| &**unit).collect();
            for (unit, state) in systemd::inspect(&Vec::from_iter(started))? {
                let Some((problem, outlook)) = self.problem(unit, &state, may_wait) else { continue };
                health.problems.push(format!("{unit} {problem}"));
                health.is_hopeless |= matches!((outlook, is_done), (Outlook::Failed, _) | (Outlook::Down, true));
            }
        }
        if health.problems.is_empty() {
            health.problems.extend(self.unreadiness()?);
        }
        health.healthy = health.problems.is_empty();
        Ok(health)
    }

    /// Whether no task is under way, and nothing is about to start one.
    fn is_stalled(&self, status: &Status, plan: Option<&Plan>) -> Result<bool> {
        if matches!(status.state, State::Running | State::Waiting) || Lock::is_held(self.root, Lock::BUNDLE) {
            return Ok(false);
        }
        let units: Vec<&str> = plan.iter().flat_map(|plan| plan.tasks.values()).map(|task| &*task.unit).collect();
        Ok(!systemd::has_jobs()? && !systemd::inspect(&units)?.iter().any(|(_, state)| state.is_starting()))
    }

    fn problem(&mut self, unit: &str, state: &UnitState, may_wait: bool) -> Option<(String, Outlook)> {
        let restarts = state.restarts();
        let first = self.first_restarts.entry(unit.to_owned()).or_insert(restarts);
        // A restart by hand begins the count anew.
        *first = restarts.min(*first);
        let looping = if restarts - *first >= LOOP_RESTARTS { Outlook::Down } else { Outlook::MayPass };
        let is_younger = |least| state.running_for().is_some_and(|age| age < least);
        let is_looping = restarts > 1 && is_younger(STEADY) || restarts > 0 && is_younger(SETTLED);
        let (problem, outlook) = if state.is_between_restarts() || is_looping || restarts > 0 && state.is_starting() {
            (format!("keeps restarting (restarts so far: {restarts})"), looping)
        } else if state.is_changing() || may_wait && is_younger(SETTLED) {
            ("is starting".into(), Outlook::MayPass)
        } else if state.has_failed() {
            (format!("has failed ({})", state.result()), Outlook::Failed)
        } else if state.is_running()
            || state.has_finished()
            || state.was_skipped()
            || systemd::has_finished_and_left(unit, state)
        {
            return None;
        } else {
            ("is not running".into(), Outlook::Down)
        };
        Some((problem, outlook))
    }

    /// Why the node does not count as Ready.
    fn unreadiness(&self) -> Result<Option<String>> {
        let Some(bytes) = self.root.read(HEALTH_PATH)? else { return Ok(None) };
        let Ok(HealthChecks { ready, version }) = serde_json::from_slice(&bytes) else {
            return Ok(Some(format!("{HEALTH_PATH} is damaged")));
        };
        if let Err(cause) = process::probe(&ready) {
            return Ok(Some(format!("the node is not Ready{cause}")));
        }
        Ok(version.and_then(|VersionCheck { command, least }| {
            let found = ReleaseNumber::find(&process::probe(&command).ok()?)?;
            (Some(found) < ReleaseNumber::find(&least)).then(|| format!("the node still runs {found}, and not {least}"))
        }))
    }
}
