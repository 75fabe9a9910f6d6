//! Waiting for a passing fault to pass.
//!
//! Only the monotonic clock is used: at first boot the wall clock may be years out, and may jump.

use std::time::{Duration, Instant};

use super::console::say;
use super::fault::{BootError, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const STEADY_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_LOCAL_PAUSE: Duration = Duration::from_secs(2);
pub const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
const REMINDER: Duration = Duration::from_secs(120);

/// How long one wait may last. `None` is without end.
#[derive(Clone, Copy, Debug)]
pub struct WaitLimit(pub Option<Duration>);

impl WaitLimit {
    pub const NONE: Self = Self(Some(Duration::ZERO));

    /// A time-out for one attempt: `usual`, or less when the limit is short, but no less than a busy machine needs.
    pub fn time_out(self, usual: Duration) -> Duration {
        self.0.map_or(usual, |limit| limit.max(Duration::from_secs(5)).min(usual))
    }

    pub fn waiter(self, subject: impl Into<String>) -> Waiter {
        Waiter { wait_limit: self, subject: subject.into(), since: None, pause: FIRST_PAUSE, told: None }
    }

    /// Repeats `attempt` until it succeeds, fails for good or outlasts this limit.
    pub fn persist<T>(self, subject: &str, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let mut waiter = self.waiter(subject);
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(fault) => waiter.wait(fault, |_| ())?,
            }
        }
    }
}

pub struct Waiter {
    wait_limit: WaitLimit,
    subject: String,
    since: Option<Instant>,
    pause: Duration,
    told: Option<(String, Instant)>,
}

impl Waiter {
    /// Sleeps until the next attempt is due, or gives the fault back. `record` hears what the console does.
    pub fn wait(&mut self, fault: BootError, record: impl FnOnce(&BootError)) -> Result<()> {
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        let left = self.wait_limit.0.map_or(Duration::MAX, |limit| limit.saturating_sub(waited));
        let asked = fault.retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        if fault.is_final || left.is_zero() || asked > left {
            return Err(fault);
        }
        // Counters and times make the same cause read differently at each attempt.
        let gist: String = fault.cause.chars().filter(|c| !c.is_ascii_digit()).collect();
        let is_new = self.told.as_ref().is_none_or(|(told, when)| *told != gist || when.elapsed() > REMINDER);
        if is_new {
            say(format_args!("{}: waiting: {fault}", self.subject));
            record(&fault);
            self.told = Some((gist, Instant::now()));
        }
        // So a node goes on soon after what it waits for is there, and a long outage still gets few requests.
        let longest = if fault.is_local { LONGEST_LOCAL_PAUSE } else { LONGEST_PAUSE };
        let pause = self.pause.min((waited / 8).clamp(STEADY_PAUSE, longest));
        std::thread::sleep(pause.max(asked).min(left));
        self.pause = pause * 2;
        Ok(())
    }
}

/// Sleeps after failure number `failures` of something whose attempts are counted rather than timed.
pub fn pause_after(failures: u32) {
    std::thread::sleep((FIRST_PAUSE * 2u32.pow(failures.min(8))).min(LONGEST_PAUSE));
}
