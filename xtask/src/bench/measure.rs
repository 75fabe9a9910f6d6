//! What one command costs.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use swc_tools::process::Run;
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

    /// Runs a program in `folder`, with arguments that are split at spaces. `diff` may find differences.
    pub fn of(program: impl AsRef<Path>, arguments: &str, folder: &Path) -> Outcome<Self> {
        let codes: &[i32] = if arguments.starts_with("diff ") { &[0, 1] } else { &[0] };
        Self::of_command(Command::new(program.as_ref()).args(arguments.split_whitespace()).current_dir(folder), codes)
    }

    pub fn of_command(command: &mut Command, good_codes: &[i32]) -> Outcome<Self> {
        let shown = format!("{command:?}");
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let start = Instant::now();
        let ended =
            command.spawn().and_then(|mut child| child.wait4()).map_err(|error| format!("`{shown}`: {error}"))?;
        let wall = start.elapsed().as_secs_f64() * 1e3;
        if !ended.status.code().is_some_and(|code| good_codes.contains(&code)) {
            return Err(format!("`{shown}` failed ({})", ended.status));
        }
        let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64() * 1e3;
        Ok(Self { wall, cpu, peak_mib: ended.rusage.maxrss as f64 / f64::from(1 << 20) })
    }

    /// This, and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self { wall: self.wall + next.wall, cpu: self.cpu + next.cpu, peak_mib: self.peak_mib.max(next.peak_mib) }
    }

    /// The least times and the highest peak of `runs` runs, each of which is told its number.
    pub fn least(runs: usize, run: impl Fn(usize) -> Outcome<Self>) -> Outcome<Self> {
        Self::least_of_each(runs, &[&run]).map(|costs| costs[0])
    }

    /// Likewise for rivals. They take turns, so that a slow minute of the machine falls on all of them.
    pub fn least_of_each(runs: usize, rivals: &[impl Fn(usize) -> Outcome<Self>]) -> Outcome<Vec<Self>> {
        let mut least = vec![Self { wall: f64::MAX, cpu: f64::MAX, peak_mib: 0.0 }; rivals.len()];
        for number in 0..runs {
            for (run, least) in rivals.iter().zip(&mut least) {
                // What an earlier command left unwritten must not be charged to this one.
                Self::of("sync", "", Path::new("."))?;
                let Self { wall, cpu, peak_mib } = run(number)?;
                *least = Self {
                    wall: wall.min(least.wall),
                    cpu: cpu.min(least.cpu),
                    peak_mib: peak_mib.max(least.peak_mib),
                };
            }
        }
        Ok(least)
    }
}

pub fn bytes_in(folder: &Path) -> Outcome<f64> {
    let usage = Command::new("du").arg("-sb").arg(folder).run().stdout;
    let bytes = usage.split_whitespace().next().and_then(|bytes| bytes.parse().ok());
    bytes.ok_or_else(|| format!("cannot measure {} with du", folder.display()))
}

impl fmt::Display for Cost {
    /// Three cells of a Markdown table.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} | {:.1} | {:.0}", self.wall, self.cpu, self.peak_mib)
    }
}
