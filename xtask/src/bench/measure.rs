//! What one command costs.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use crate::Outcome;

/// Times are in milliseconds, and CPU time is user and system time together.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
    pub peak_mib: f64,
}

impl Cost {
    pub const COLUMNS: [&str; 3] = ["Wall, ms", "CPU, ms", "Peak memory, MiB"];

    /// Runs a program in `folder`, with arguments that are split at spaces.
    pub fn of(program: impl AsRef<Path>, arguments: &str, folder: &Path) -> Outcome<Self> {
        let shown = format!("{} {arguments}", program.as_ref().display());
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
        let start = Instant::now();
        let ended =
            command.spawn().and_then(|mut child| child.wait4()).map_err(|error| format!("`{shown}`: {error}"))?;
        let wall = start.elapsed().as_secs_f64() * 1e3;
        if !ended.status.success() {
            return Err(format!("`{shown}` failed in {} ({})", folder.display(), ended.status));
        }
        let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64() * 1e3;
        Ok(Self { wall, cpu, peak_mib: ended.rusage.maxrss as f64 / f64::from(1 << 20) })
    }

    /// This, and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self { wall: self.wall + next.wall, cpu: self.cpu + next.cpu, peak_mib: self.peak_mib.max(next.peak_mib) }
    }

    /// The median times and the highest peak of `runs` runs, each of which is told its number.
    pub fn median(runs: usize, run: impl FnMut(usize) -> Outcome<Self>) -> Outcome<Self> {
        // What an earlier command left unwritten must not be charged to this one.
        Self::of("sync", "", Path::new("."))?;
        let costs = (0..runs).map(run).collect::<Outcome<Vec<_>>>()?;
        let sorted = |field: fn(&Self) -> f64| {
            let mut values: Vec<f64> = costs.iter().map(field).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let (wall, cpu) = (sorted(|cost| cost.wall)[runs / 2], sorted(|cost| cost.cpu)[runs / 2]);
        Ok(Self { wall, cpu, peak_mib: sorted(|cost| cost.peak_mib)[runs - 1] })
    }
}

impl fmt::Display for Cost {
    /// Three cells of a Markdown table.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} | {:.1} | {:.0}", self.wall, self.cpu, self.peak_mib)
    }
}
