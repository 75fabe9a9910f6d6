//! One running node: following it to its verdict, running commands in it, and rebooting it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::agent::{Answer, Heard};
use super::clock::{self, Clock};
use super::prepare::Machine;
use super::qemu::{self, Running};
use super::status::{Progress, Status};
use super::verdict::{CommandResult, Failure, LOOK_INSIDE, NO_BUNDLE, Verdict};
use super::{Say, console};

const CONSOLE_LINES: usize = 20;
const JOURNAL_LINES: usize = 12;
const HEALTH_CHECK_PAUSE: Duration = Duration::from_secs(1);
/// How long a node gets to say what is wrong, once it has failed.
const GRACE: Duration = Duration::from_secs(60);
/// Asking costs the node time, so the pause is this many times what the last question took.
const PAUSE_FACTOR: u32 = 4;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const OLD_EXECUTOR: &str = "its executor has no `status --healthy`, so only its tasks and units were judged";

/// Why an exchange with a node ended early.
pub enum Stop {
    TimedOut,
    OutOfPatience,
    /// It has started anew, and knows of no earlier request.
    Restarted,
    Dead(String),
    Abandoned,
}

pub struct Guest<'a> {
    pub verdict: Verdict,
    pub running: Running,
    machine: &'a Machine<'a>,
    place: PathBuf,
    clock: &'a Clock<'a>,
    say: Say<'a>,
    /// By the trial's clock.
    deadline: Duration,
    progress: Progress,
    last_status: Option<Status>,
    last_checked: Instant,
}

impl<'a> Guest<'a> {
    pub fn new(machine: &'a Machine<'a>, running: Running, place: PathBuf, clock: &'a Clock<'a>, say: Say<'a>) -> Self {
        Self {
            verdict: Verdict { node: machine.name().to_owned(), ..Verdict::default() },
            running,
            machine,
            place,
            clock,
            say,
            deadline: clock.timeout,
            progress: Progress::working(""),
            last_status: None,
            last_checked: Instant::now(),
        }
    }

    /// Follows the first boot until the node is healthy or has failed.
    pub fn boot(&mut self) {
        self.show(Progress::working("booting"), None);
        self.settle("");
    }

    pub fn reboot(&mut self) {
        self.show(Progress::working("rebooting"), None);
        self.verdict.has_rebooted = true;
        self.last_status = None;
        let boot_id = self.running.agent.boot_id().to_owned();
        self.running.agent.request(&["restart"]);
        self.settle(&boot_id);
    }

    pub fn run(&mut self, command: &str) {
        self.show(Progress::working(format!("running `{command}`")), None);
        let cause = match self.ask(&["run", &BASE64_STANDARD.encode(command)]) {
            Ok(Answer { status, output }) => {
                let boot = self.verdict.healthy_boots;
                let output = console::plain(&output);
                self.verdict.commands.push(CommandResult { command: console::plain(command), boot, status, output });
                self.verdict.took = self.clock.elapsed();
                if status == 0 {
                    return;
                }
                format!("`{command}` ended with status {status}")
            }
            Err(Stop::Dead(cause)) => cause,
            Err(Stop::Restarted) => format!("the node restarted while it ran `{command}`"),
            Err(_) => format!("timed out after {}: `{command}` is still running", clock::shown(self.clock.timeout)),
        };
        self.fail(Failure::of_node(&self.machine.compiled, cause, LOOK_INSIDE));
    }

    /// Waits for a boot other than `earlier_boot` to reach its verdict.
    fn settle(&mut self, earlier_boot: &str) {
        let outcome = loop {
            match self.follow(earlier_boot) {
                Err(Stop::Restarted) => {}
                outcome => break outcome,
            }
        };
        // Others may be waiting for this node, which is no longer at work.
        self.progress.is_waiting = true;
        match outcome {
            Ok(None) => {
                self.verdict.healthy_boots += 1;
                self.verdict.took = self.clock.elapsed();
                self.show(Progress::waiting("healthy"), None);
            }
            Ok(Some(failure)) => self.explain(failure),
            Err(Stop::Dead(cause)) => self.fail(Failure::of_machine(&self.machine.compiled, cause)),
            Err(stop) => self.give_up(&stop, earlier_boot),
        }
    }

    fn follow(&mut self, earlier_boot: &str) -> Result<Option<Failure>, Stop> {
        while self.running.agent.boot_id() == earlier_boot {
            self.listen()?;
        }
        self.deliver_values()?;
        loop {
            let asked = Instant::now();
            let answer = self.ask(&["look"])?.output;
            let pause = (asked.elapsed() * PAUSE_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            let status = Status::parse(&answer);
            let progress = match (answer.lines().next(), &status) {
                (Some("verdict"), _) => return self.conclude(status),
                (_, Some(status)) => status.progress(),
                (Some("receiving"), None) => Progress::working("getting its executor and its bundle"),
                (_, None) => Progress::working("the system is starting"),
            };
            let is_new_wait = progress.is_waiting && progress != self.progress;
            self.show(progress, status.as_ref().and_then(Status::reason_to_wait));
            self.last_status = status;
            // A mount may have hidden the files since.
            if is_new_wait {
                self.deliver_values()?;
            }
            if self.clock.is_out_of_patience() {
                return Err(Stop::OutOfPatience);
            }
            let paused = Instant::now();
            while paused.elapsed() < pause {
                self.listen()?;
            }
        }
    }

    fn deliver_values(&mut self) -> Result<(), Stop> {
        for delivery in &self.machine.deliveries {
            self.ask(&["put", &delivery.path, &BASE64_STANDARD.encode(&delivery.value)])?;
        }
        Ok(())
    }

    fn conclude(&mut self, status: Option<Status>) -> Result<Option<Failure>, Stop> {
        let compiled = &self.machine.compiled;
        let Some(status) = status else { return Ok(Some(Failure::of_bootstrap(compiled))) };
        match &status.health {
            Some(health) if health.healthy => Ok(None),
            None if status.is_done() => {
                self.verdict.remark = Some(OLD_EXECUTOR);
                let listed = self.ask(&["unwell_units"])?.output;
                let mut names = listed.lines().filter_map(|line| line.split_whitespace().next());
                let own = names.find(|name| compiled.blueprint.units.contains_key(*name));
                Ok(own.and_then(|name| Failure::of_unit(compiled, &format!("{name} has failed or keeps restarting"))))
            }
            _ => Ok(Some(Failure::of_status(compiled, &status))),
        }
    }

    fn give_up(&mut self, stop: &Stop, earlier_boot: &str) {
        let compiled = &self.machine.compiled;
        let lead = match stop {
            Stop::OutOfPatience => format!("nothing has changed for {}", clock::shown(self.clock.patience)),
            _ => format!("timed out after {}", clock::shown(self.clock.timeout)),
        };
        if self.running.agent.boot_id() == earlier_boot {
            let help = "give it longer with `--timeout`; if the console stands still, check that the image is for this \
                        `os` and `arch`, and reads a NoCloud seed or QEMU's Ignition config";
            return self.fail(Failure::of_node(compiled, format!("{lead}: the node has not answered"), help));
        }
        self.deadline = self.clock.elapsed() + GRACE;
        let fresh = self.ask(&["snapshot"]).ok().and_then(|answer| Status::parse(&answer.output));
        let failure = Failure::of_status(compiled, &fresh.or(self.last_status.take()).unwrap_or_default());
        self.explain(Failure { cause: format!("{lead}: {}", failure.cause), ..failure });
    }

    /// Fails the node, with the end of the unit's journal.
    fn explain(&mut self, mut failure: Failure) {
        self.deadline = self.deadline.min(self.clock.elapsed() + GRACE).max(self.clock.elapsed() + GRACE / 4);
        if let Some(unit) = &failure.unit
            && let Ok(answer) = self.ask(&["unit_log", unit, &JOURNAL_LINES.to_string()])
        {
            failure.journal = console::last_lines(&answer.output, JOURNAL_LINES);
        }
        // Where there is no executor to ask, the bootstrap unit's own words are the cause.
        if failure.cause.ends_with(NO_BUNDLE)
            && let Some(line) = failure.journal.iter().rfind(|line| line.contains("swc-boot"))
        {
            failure.cause += &format!(": {line}");
        }
        self.fail(failure);
    }

    fn fail(&mut self, failure: Failure) {
        if self.clock.is_abandoned() {
            return;
        }
        let console = console::last_lines(&console::tail(&self.place.join(qemu::CONSOLE)), CONSOLE_LINES);
        let failure =
            Failure { cause: console::plain(&failure.cause), help: console::plain(&failure.help), console, ..failure };
        self.show(Progress::waiting("failed"), None);
        self.verdict.took = self.clock.elapsed();
        self.verdict.failure = Some(failure);
    }

    /// Writes the node's journal and status beside its disks, if it can be asked.
    pub fn save_logs(&mut self) {
        self.deadline = self.clock.elapsed() + GRACE;
        for (call, name) in [("whole_log", "journal.log"), ("snapshot", "status.json")] {
            if !self.running.agent.boot_id().is_empty()
                && let Ok(answer) = self.ask(&[call])
            {
                std::fs::write(self.place.join(name), console::plain(&answer.output) + "\n").ok();
            }
        }
    }

    pub fn lift_deadline(&mut self) {
        self.deadline = Duration::MAX;
    }

    pub fn ask(&mut self, words: &[&str]) -> Result<Answer, Stop> {
        self.running.agent.request(words);
        loop {
            if let Some(answer) = self.listen()? {
                return Ok(answer);
            }
        }
    }

    /// Waits a moment for the agent.
    pub fn listen(&mut self) -> Result<Option<Answer>, Stop> {
        if !self.progress.is_waiting {
            self.clock.note_activity();
        }
        if self.clock.is_abandoned() {
            return Err(Stop::Abandoned);
        }
        if self.last_checked.elapsed() > HEALTH_CHECK_PAUSE {
            self.check_alive()?;
            self.last_checked = Instant::now();
        }
        if self.clock.elapsed() > self.deadline {
            return Err(Stop::TimedOut);
        }
        match self.running.agent.listen() {
            Some(Heard::Greeting) => Err(Stop::Restarted),
            Some(Heard::Answer(answer)) => Ok(Some(answer)),
            None => Ok(None),
        }
    }

    fn check_alive(&mut self) -> Result<(), Stop> {
        let exit_status = self.running.qemu.exit_status();
        let log = console::tail(&self.place.join(qemu::LOG));
        if self.running.uses_kvm && qemu::shows_kvm_fault(&log) {
            self.clock.note_kvm_failure();
            return Err(Stop::Abandoned);
        }
        match exit_status {
            Some(status) if status.success() => Err(Stop::Dead("the machine has powered off".into())),
            Some(status) => {
                Err(Stop::Dead(format!("QEMU has ended ({status}): {}", console::last_lines(&log, 3).join("; "))))
            }
            None => match console::dead_end(&console::tail(&self.place.join(qemu::CONSOLE))) {
                Some(cause) => Err(Stop::Dead(cause.into())),
                None => Ok(()),
            },
        }
    }

    /// A reason may change at each attempt, so it alone is no progress.
    fn show(&mut self, progress: Progress, reason: Option<&str>) {
        if progress == self.progress {
            return;
        }
        let seconds = self.clock.elapsed().as_secs();
        let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        let text = console::plain(&format!("{}: {}{reason}", self.verdict.node, progress.text));
        (self.say)(&format!("[{:2}:{:02}] {text}", seconds / 60, seconds % 60));
        self.progress = progress;
        self.clock.note_activity();
    }
}
