//! What can be wrong with a boot that seems to have worked.

use std::collections::BTreeSet;

use swc_tools::process::Ran;

use super::Node;

/// The ID of systemd's message that a unit failed. A unit in a restart loop is seldom in the failed state.
const UNIT_FAILED: &str = "d9b373ed55a64feb8242e02dbe79a49c";

/// systemd boots past a misspelt key, so any output counts.
const VERIFY: &str = "find /etc/systemd/system -maxdepth 1 -type f -size +0 ! -name '*@.*' -print0 |
    xargs -0r systemd-analyze verify --man=no --recursive-errors=yes";

impl Node {
    /// Lets `unit` fail without that being a fault, as long as it has recovered.
    pub fn may_retry(&mut self, unit: &str) {
        self.may_retry.push(unit.to_owned());
    }

    /// This boot's failed units, ordering cycles, cloud-init errors and warnings, and `systemd-analyze verify` findings.
    pub fn faults(&self) -> Vec<String> {
        find(&|script| self.run(script), &self.console(), self.uses_cloud_init(), &self.may_retry)
    }

    #[track_caller]
    pub fn assert_no_faults(&self) {
        let faults = self.faults();
        assert!(faults.is_empty(), "{} has faults:\n{}", self.name, faults.join("\n"));
    }
}

/// The faults of any machine on which `run` runs a script.
pub(crate) fn find(
    run: &dyn Fn(&str) -> Ran,
    console: &str,
    uses_cloud_init: bool,
    may_retry: &[String],
) -> Vec<String> {
    let sh = |script: &str| run(script).ok();
    let journal = |filter: &str| sh(&format!("journalctl -b -q --no-pager {filter}"));
    run("journalctl --sync").ok();
    let failed = sh("systemctl list-units --state=failed,auto-restart --plain --no-legend | cut -d' ' -f1");
    let once_failed = journal(&format!("-o cat --output-fields=UNIT MESSAGE_ID={UNIT_FAILED}"));
    let once_failed = once_failed.lines().filter(|unit| !may_retry.iter().any(|allowed| allowed == unit));
    let units: BTreeSet<&str> = failed.lines().chain(once_failed).collect();
    let describe = |unit| format!("{unit} failed:\n{}", journal(&format!("-n 15 -o cat -u '{unit}'")));
    let mut faults: Vec<String> = units.into_iter().map(describe).collect();

    // A cycle that is found before journald starts reaches only the console.
    let log = format!("{}\n{}", console, journal("-o cat _PID=1"));
    let cycles: BTreeSet<&str> = log.lines().filter(|line| line.to_lowercase().contains("ordering cycle")).collect();
    faults.extend(cycles.into_iter().map(str::to_owned));

    if uses_cloud_init {
        // Status 2 means warnings, such as user-data that breaks the schema.
        let status = run("cloud-init status --long");
        faults.extend((!status.success()).then(|| format!("cloud-init: {}", status.output())));
    }
    faults.extend(run(VERIFY).output().lines().map(|line| format!("systemd-analyze verify: {line}")));
    faults
}
