//! `swc-gen try`: boots a manifest's bundles under QEMU, on overlays of the user's images, and judges each node.
//!
//! `prepare` makes machines of the nodes, `lan` joins them, and a `guest` follows each through its `agent`.

mod agent;
mod clock;
mod console;
mod disks;
mod first_boot;
mod folder;
mod guest;
pub mod images;
mod lan;
mod limits;
mod options;
pub mod prepare;
mod process;
pub mod qemu;
pub mod report;
mod served;
mod shell;
mod status;
pub mod values;
mod verdict;

use std::thread;
use std::time::Duration;

use self::clock::Clock;
pub use self::clock::Signals;
pub use self::folder::Folder;
use self::guest::Guest;
use self::lan::Lan;
pub use self::options::Options;
use self::prepare::{Machine, Trial};
use self::verdict::Verdict;
use crate::bundle::Invalid;

const USUAL_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const USUAL_PATIENCE: Duration = Duration::from_secs(5 * 60);
/// The usual limits are this many times as long under emulation.
const EMULATION_FACTOR: u32 = 3;
const EMULATION_COST: &str = "A boot then takes minutes rather than seconds, each node keeps a core busy, and units \
    with short time limits may fail";

/// Shows one line of progress.
pub type Say<'a> = &'a (dyn Fn(&str) + Sync);

pub struct Results {
    pub used_kvm: bool,
    pub verdicts: Vec<Verdict>,
}

impl Results {
    pub fn passed(&self) -> bool {
        self.verdicts.iter().all(|verdict| verdict.failure.is_none())
    }
}

/// What one run needs besides the machines.
pub struct Runner<'a> {
    pub options: &'a Options,
    pub folder: &'a Folder,
    pub signals: &'a Signals,
    pub say: Say<'a>,
    /// Is given the results while the nodes still run, before any shell.
    pub publish: &'a dyn Fn(&Results),
}

impl Runner<'_> {
    /// `None` after a signal. No machine runs when this returns.
    pub fn run(&self, trial: &Trial<'_>) -> Result<Option<Results>, Invalid> {
        let mut obstacle = self.obstacle_to_kvm(trial);
        loop {
            if let Some(obstacle) = &obstacle {
                (self.say)(&format!("note: the nodes are emulated, without KVM ({obstacle}). {EMULATION_COST}."));
            }
            let results = self.attempt(trial, obstacle.is_none());
            for machine in &trial.machines {
                console::clean(&self.folder.path().join(machine.name()).join(qemu::CONSOLE));
            }
            match results? {
                None if !self.signals.have_come() => obstacle = Some("it failed in a boot, so they start again".into()),
                results => return Ok(results),
            }
        }
    }

    fn obstacle_to_kvm(&self, trial: &Trial<'_>) -> Option<String> {
        if self.options.emulate {
            return Some("as `--emulate` asks".into());
        }
        match trial.machines.iter().find(|machine| is_native(machine)) {
            Some(machine) => qemu::probe_kvm(machine.hardware.arch, self.folder.path()).err(),
            None => Some("this machine has another architecture".into()),
        }
    }

    /// `None` if it is abandoned.
    fn attempt(&self, trial: &Trial<'_>, may_use_kvm: bool) -> Result<Option<Results>, Invalid> {
        let options = self.options;
        let used_kvm = may_use_kvm && trial.machines.iter().all(is_native);
        if may_use_kvm && !used_kvm {
            (self.say)(&format!("note: the nodes of another architecture are emulated. {EMULATION_COST}."));
        }
        let factor = if used_kvm { 1 } else { EMULATION_FACTOR };
        let timeout = options.timeout.unwrap_or(USUAL_TIMEOUT * factor);
        let clock = Clock::start(timeout, options.patience.unwrap_or(USUAL_PATIENCE * factor), self.signals);

        let wirings: Vec<_> = trial.machines.iter().map(|machine| &machine.wiring).collect();
        let mut lan = Lan::start(&trial.plan, &wirings, trial.names.clone(), trial.site.clone());
        let arch = trial.machines.first().map(|machine| machine.hardware.arch).filter(|_| options.online);
        let _uplink = arch.map(|arch| qemu::start_uplink(arch, &lan, self.folder.path())).transpose()?;
        let mut guests = Vec::new();
        for machine in &trial.machines {
            if clock.is_abandoned() {
                return Ok(None);
            }
            let place = self.folder.path().join(machine.name());
            let running = machine.hardware.start(&place, may_use_kvm && is_native(machine), &mut lan)?;
            guests.push(Guest::new(machine, running, place, &clock, self.say));
        }

        for stage in stages(options) {
            perform(&stage, &mut guests, &clock);
        }
        if options.keep.is_some() {
            guests.iter_mut().for_each(Guest::save_logs);
        }
        if clock.is_abandoned() {
            return Ok(None);
        }

        let results = Results { used_kvm, verdicts: guests.iter().map(|guest| guest.verdict.clone()).collect() };
        (self.publish)(&results);
        if let Some(wanted) = &options.shell {
            let is_wanted =
                |machine: &Machine<'_>| Some(&*machine.compiled.node.member.name.value) == wanted.as_deref();
            let failed = results.verdicts.iter().position(|verdict| verdict.failure.is_some());
            if let Some(guest) = guests.get_mut(trial.machines.iter().position(is_wanted).or(failed).unwrap_or(0)) {
                (self.say)(&format!("A root shell on {}. Leaving it ends the trial.", guest.verdict.node));
                shell::open(guest)?;
            }
        }
        Ok(Some(results))
    }
}

fn is_native(machine: &Machine<'_>) -> bool {
    Some(machine.hardware.arch) == images::own_arch()
}

enum Stage<'a> {
    Boot,
    Run(&'a str),
    Reboot,
}

fn stages(options: &Options) -> Vec<Stage<'_>> {
    let commands = || options.run.iter().map(|command| Stage::Run(command));
    let mut stages = vec![Stage::Boot];
    stages.extend(commands());
    if options.reboot {
        stages.push(Stage::Reboot);
        stages.extend(commands());
    }
    stages
}

/// Takes every node that has not failed through a stage. It waits for all, so that the next can count on them.
fn perform(stage: &Stage<'_>, guests: &mut [Guest<'_>], clock: &Clock<'_>) {
    if clock.is_abandoned() {
        return;
    }
    let another_took_the_time =
        clock.elapsed() > clock.timeout && guests.iter().any(|guest| guest.verdict.failure.is_some());
    thread::scope(|scope| {
        for guest in guests.iter_mut().filter(|guest| guest.verdict.failure.is_none()) {
            scope.spawn(move || match stage {
                _ if another_took_the_time => guest.verdict.remark = Some("no time was left for the rest of its trial"),
                Stage::Boot => guest.boot(),
                Stage::Run(command) => guest.run(command),
                Stage::Reboot => guest.reboot(),
            });
        }
    });
}
