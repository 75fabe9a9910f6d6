//! What ends the waiting of every node: the time limits, a signal, and a KVM that fails.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::bundle::Invalid;

/// Holds back the signals that end a program, so that it can tidy up first.
pub struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub fn catch() -> Result<Self, Invalid> {
        let caught = Arc::new(AtomicUsize::new(0));
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)
                .map_err(|error| Invalid::new(format!("cannot catch signals: {error}"), "use another machine"))?;
        }
        Ok(Self(caught))
    }

    pub fn have_come(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }

    /// Ends this process as the signal would have, if one has come.
    pub fn obey(&self) {
        if let Ok(signal @ 1..) = i32::try_from(self.0.load(Ordering::Relaxed)) {
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    }
}

pub struct Clock<'a> {
    pub timeout: Duration,
    pub patience: Duration,
    started: Instant,
    /// When a node last did anything but wait.
    last_activity: Mutex<Instant>,
    kvm_has_failed: AtomicBool,
    signals: &'a Signals,
}

impl<'a> Clock<'a> {
    pub fn start(timeout: Duration, patience: Duration, signals: &'a Signals) -> Self {
        let started = Instant::now();
        Self { timeout, patience, started, last_activity: started.into(), kvm_has_failed: false.into(), signals }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn note_activity(&self) {
        *self.last_activity.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    /// One node's wait may be for another, so patience runs out only while all of them wait.
    pub fn is_out_of_patience(&self) -> bool {
        self.last_activity.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > self.patience
    }

    pub fn note_kvm_failure(&self) {
        self.kvm_has_failed.store(true, Ordering::Relaxed);
    }

    pub fn kvm_has_failed(&self) -> bool {
        self.kvm_has_failed.load(Ordering::Relaxed)
    }

    /// Whether no verdict is wanted any more.
    pub fn is_abandoned(&self) -> bool {
        self.signals.have_come() || self.kvm_has_failed()
    }
}

/// Such as `1m 30s`.
pub fn shown(duration: Duration) -> String {
    humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string()
}
