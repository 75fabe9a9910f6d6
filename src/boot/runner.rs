//! Running a task: what is due, in order, with each step journalled.

use std::fs;
use std::time::{Duration, Instant};

use super::console::say;
use super::drift::Journals;
use super::fault::{BootError, Result};
use super::fingerprint::Inputs;
use super::journal_file::JournalFile;
use super::machine::Machine;
use super::paths::RUN_DIR;
use super::receive::{self, Accepted};
use super::retry::LONGEST_PAUSE;
use super::root::Root;
use super::state::{Done, Journal, Lock, Received};
use super::steps::{StepResult, Worker, fetch, systemd};
use super::{drift, mend, replaced, sweep, write};
use crate::bundle::{Action, DONE_PATH, MAIN_TASK, Mode, Repeat, Step, USER_COMMAND};

/// The name under which work that follows the last step is reported.
const FINISH: &str = "finish";
/// Likewise, for putting back the bundle's files.
const COMPARE: &str = "compare";

/// Whether a step has yet to be done for the bundle in force.
pub fn is_due(root: &Root, inputs: &Inputs, journal: &Journal, step: &Step) -> bool {
    let Some(done) = journal.done(&step.name) else {
        // Under --root, an earlier bundle may have installed the programs and journalled nothing.
        return !(inputs.received.generation > 1 && step.installs_once() && fetch::has_any_version(root, &step.action));
    };
    done.generation != inputs.received.generation
        && step.can_repeat()
        && (done.fingerprint != inputs.fingerprint(step)
            || journal.steps[&step.name].attempt.is_some()
            || drift::has_drifted(root, inputs.plan, journal, step))
}

/// The user's commands that have changed since they ran, and do not run again, with their tasks.
pub fn skipped_commands<'a>(root: &Root, inputs: &Inputs<'a>) -> Result<Vec<(&'a str, &'a str)>> {
    let mut skipped = Vec::new();
    for (task, journal) in drift::journals(root, inputs.plan)? {
        for step in inputs.plan.tasks[task].steps.iter().filter(|step| step.name.starts_with(USER_COMMAND)) {
            let has_changed = journal.done(&step.name).is_some_and(|done| done.fingerprint != inputs.fingerprint(step));
            if has_changed && !step.can_repeat() {
                skipped.push((task, step.name.as_str()));
            }
        }
    }
    Ok(skipped)
}

/// Runs `task`, and starts over whenever an update replaces the bundle while it waits.
pub fn run(machine: &Machine, accepted: Accepted, task: &str) -> Result<()> {
    if !machine.is_unattended {
        return run_locked(machine, accepted, task);
    }
    // systemd starts a failed unit again whenever one that wants it restarts, which may be twice a second.
    let mark = format!("{RUN_DIR}/failed-{task}-{}", accepted.received.generation);
    if let Some(age) = fs::metadata(&mark).ok().and_then(|found| found.modified().ok()?.elapsed().ok()) {
        std::thread::sleep(LONGEST_PAUSE.saturating_sub(age));
    }
    run_locked(machine, accepted, task).inspect_err(|_| {
        let _ = fs::create_dir_all(RUN_DIR).and_then(|()| fs::write(&mark, "\n"));
    })
}

fn run_locked(machine: &Machine, mut accepted: Accepted, task: &str) -> Result<()> {
    let _lock = machine.wait_limit.persist(task, || Lock::take(&machine.root, &Lock::of_task(task)))?;
    loop {
        if !is_superseded(&machine.root, &accepted.received) && run_once(machine, &accepted, task)? {
            return Ok(());
        }
        accepted = receive::current(machine)?;
    }
}

fn is_superseded(root: &Root, received: &Received) -> bool {
    Received::load(root).is_ok_and(|now| now.as_ref() != Some(received))
}

/// Tells whether the task came to its end under this bundle.
fn run_once(machine: &Machine, accepted: &Accepted, task: &str) -> Result<bool> {
    let root = &machine.root;
    let plan = &accepted.plan;
    let steps = &plan
        .tasks
        .get(task)
        .ok_or_else(|| {
            let known = plan.task_names().collect::<Vec<_>>().join(", ");
            BootError::lasting(format!("the plan has no task {task:?}"), format!("its tasks are: {known}"))
        })?
        .steps;
    let journal_file = machine.wait_limit.persist(task, || JournalFile::open(root, task))?;
    let inputs = Inputs { plan, received: &accepted.received, read: &|path| root.read(path).ok()? };
    let mut run = Run { worker: Worker::new(machine, plan, task, journal_file), inputs: &inputs };
    if task == MAIN_TASK
        && plan.selinux
        && run.worker.journal_file.journal.complete != Some(accepted.received.generation)
    {
        plan.files.keys().try_for_each(|path| root.locate(path).map(|place| root.note_unlabelled(&place)))?;
        // Labels can only be restored on the node, so every step is looked at again there.
        run.worker.has_left = !machine.is_live;
    }
    let is_compared = task == MAIN_TASK
        && machine.is_live
        && run.worker.journal_file.journal.complete != Some(accepted.received.generation);
    let first_start = mend::first_start(plan).filter(|_| is_compared);
    for (place, step) in steps.iter().enumerate() {
        // An update has fetched what it needs already.
        if accepted.received.generation == 1 && run.worker.journal_file.journal.done(&step.name).is_none() {
            run.worker.fetch_ahead(&steps[place..]);
        }
        let journal = &run.worker.journal_file.journal;
        let has_begun = journal.done(&step.name).is_some() || journal.current.as_ref() == Some(&step.name);
        let is_last_chance = first_start.is_some_and(|first| first.name == step.name) && !has_begun;
        if is_last_chance && accepted.received.generation == 1 && !run.mend(&|_| true)? || !run.step(step)? {
            return Ok(false);
        }
    }
    if is_compared && !run.compare(first_start.is_some() || accepted.received.generation > 1)? {
        return Ok(false);
    }
    run.persist(FINISH, Run::finish).map(|finished| finished.is_some())
}

struct Run<'a> {
    worker: Worker<'a>,
    inputs: &'a Inputs<'a>,
}

impl<'a> Run<'a> {
    /// Repeats `attempt` while its fault may pass. `None` when the bundle was replaced meanwhile.
    fn persist<T>(&mut self, name: &str, mut attempt: impl FnMut(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let machine = self.worker.machine;
        let subject = format!("{}: {name}", self.worker.task);
        let mut waiter = machine.wait_limit.waiter(&subject);
        loop {
            let fault = match attempt(self) {
                Ok(value) => return Ok(Some(value)),
                Err(fault) => fault,
            };
            let journal_file = &mut self.worker.journal_file;
            if let Err(fault) = waiter.wait(fault, |fault| journal_file.report(name, fault, false)) {
                journal_file.report(name, &fault, true);
                return Err(fault.about(subject));
            } else if is_superseded(&machine.root, self.inputs.received) {
                return Ok(None);
            }
        }
    }

    fn step(&mut self, step: &Step) -> Result<bool> {
        let machine = self.worker.machine;
        let generation = self.inputs.received.generation;
        let root = &machine.root;
        let is_update = self.worker.journal_file.journal.done(&step.name).is_some_and(|it| it.generation != generation);
        let has_units_to_mend = is_update && self.worker.has_units_to_mend(step);
        let journal = &mut self.worker.journal_file.journal;
        let is_due = has_units_to_mend || is_due(root, self.inputs, journal, step);
        if !is_due {
            if let Some(done) = journal.steps.get_mut(&step.name).and_then(|record| record.done.as_mut()) {
                done.generation = generation;
            }
            if step.repeat != Repeat::Always || !machine.is_live {
                return Ok(true);
            }
        }
        self.perform(step, is_due)
    }

    fn perform(&mut self, step: &Step, is_due: bool) -> Result<bool> {
        let machine = self.worker.machine;
        let task = self.worker.task;
        let generation = self.inputs.received.generation;
        let root = &machine.root;
        let journal = &mut self.worker.journal_file.journal;
        // A quick step that is harmless to repeat shares the next write of the journal.
        let is_quick = step.action.is_quick();
        if is_due && !is_quick && machine.is_live {
            journal.current = Some(step.name.clone());
            journal.fault = None;
            journal.stopped = false;
            say(format_args!("{task}: {}", step.name));
            if self.persist(&step.name, |run| run.worker.journal_file.save())?.is_none() {
                return Ok(false);
            }
        }
        let started = Instant::now();
        let began = super::calendar::now();
        let Some(outcome) = self.persist(&step.name, |run| run.worker.perform(step))? else { return Ok(false) };
        let StepResult::Done(mut left) = outcome else {
            say(format_args!("{task}: {}: left for first boot", step.name));
            self.worker.has_left = true;
            return Ok(true);
        };
        // What follows a step that was left is looked at again on the node, in its turn.
        if self.worker.has_left {
            return Ok(true);
        }
        let attempt = self.worker.journal_file.record(&step.name).attempt.as_ref();
        let has_installed = attempt.is_some() && matches!(step.action, Action::Packages(_));
        let since = attempt.map_or(began, |attempt| Duration::from_millis(attempt.since));
        if has_installed && !self.lie_over_packages(step, since)? {
            return Ok(false);
        }
        let journal_file = &mut self.worker.journal_file;
        journal_file.record(&step.name).attempt = None;
        if step.action.is_opaque() {
            left = std::mem::take(&mut journal_file.record(&step.name).left);
            left.extend(drift::changed_since(root, self.inputs, task, &journal_file.journal, since));
        }
        let record = journal_file.record(&step.name);
        record.left = left;
        record.is_once = !step.can_repeat();
        if is_due {
            let fingerprint = self.inputs.fingerprint(step);
            let milliseconds = started.elapsed().as_millis() as u64;
            record.done = Some(Done { generation, fingerprint, milliseconds });
        }
        let had_fault = journal_file.journal.fault.take().is_some();
        journal_file.journal.current = None;
        journal_file.journal.stopped = false;
        if is_quick && !had_fault {
            return Ok(true);
        }
        self.persist(&step.name, |run| run.worker.journal_file.save()).map(|saved| saved.is_some())
    }

    /// Keeps what packages put at the plan's own paths, and puts the plan's back.
    fn lie_over_packages(&mut self, step: &Step, since: Duration) -> Result<bool> {
        let Worker { machine, plan, task, .. } = self.worker;
        let root = &machine.root;
        let journal = &self.worker.journal_file.journal;
        let changed = drift::changed_since(root, self.inputs, task, journal, since);
        let is_unwritten = |path: &str| {
            !plan.files.contains_key(path) && journal.steps.values().all(|record| !record.left.contains_key(path))
        };
        let is_new = |path: &str| root.stat(path).ok().flatten().is_some_and(|found| drift::is_since(&found, since));
        let is_packaged = |path: &&str| is_new(path) && (changed.contains_key(*path) || is_unwritten(path));
        let packaged: Vec<&str> = plan.own_files().into_iter().filter(is_packaged).collect();
        Ok(self.persist(&step.name, |_| replaced::save(root, &packaged))?.is_some()
            && self.mend(&|path| changed.contains_key(path))?)
    }

    /// Puts back the chosen paths that are not as the plan left them.
    fn mend(&mut self, is_chosen: &dyn Fn(&str) -> bool) -> Result<bool> {
        let Worker { machine, plan, task, .. } = self.worker;
        let root = &machine.root;
        let inputs = self.inputs;
        let journals = self.journals()?;
        let broken = drift::broken_claims(root, inputs, &journals, is_chosen);
        let Some(spared) = self.persist(COMPARE, |_| mend::files(root, inputs, &broken))? else { return Ok(false) };
        if !spared.is_empty() {
            let record = self.worker.journal_file.record(mend::SPARED);
            record.is_once = true;
            record.left.extend(spared);
        }
        for step in plan.tasks[task].steps.iter().filter(|step| step.can_repeat()) {
            let done = self.worker.journal_file.journal.done(&step.name);
            if done.is_some_and(|done| done.generation == inputs.received.generation)
                && drift::would_mend(root, plan, &journals, step, &broken, is_chosen)?
            {
                say(format_args!("{task}: {}: something else has undone it", step.name));
                if !self.perform(step, true)? {
                    return Ok(false);
                }
            }
        }
        if plan.selinux && self.persist(COMPARE, |_| machine.restore_labels())?.is_none() {
            return Ok(false);
        }
        Ok(true)
    }

    /// Ends a first boot or an update by comparing the node with its plan.
    fn compare(&mut self, may_run_services: bool) -> Result<bool> {
        if !may_run_services {
            return self.mend(&|_| true);
        }
        if !self.mend(&mend::is_written_by_system)? {
            return Ok(false);
        }
        for path in drift::broken_claims(&self.worker.machine.root, self.inputs, &self.journals()?, &|_| true) {
            say(format_args!("{MAIN_TASK}: {path} has changed, and stays so: one of the node's services may own it"));
        }
        Ok(true)
    }

    /// Every task's journal, with what this run has not saved yet.
    fn journals(&self) -> Result<Journals<'a>> {
        let mut journals = drift::journals(&self.worker.machine.root, self.worker.plan)?;
        for (_, journal) in journals.iter_mut().filter(|(task, _)| *task == self.worker.task) {
            journal.clone_from(&self.worker.journal_file.journal);
        }
        Ok(journals)
    }

    fn finish(&mut self) -> Result<()> {
        let Worker { machine, plan, task, has_left, .. } = self.worker;
        let root = &machine.root;
        let generation = self.inputs.received.generation;
        let journal = &mut self.worker.journal_file.journal;
        journal.current = None;
        journal.fault = None;
        journal.stopped = false;
        if has_left {
            self.worker.journal_file.save()?;
            return root.sync();
        }
        let is_new = journal.complete != Some(generation);
        let is_unmarked = task == MAIN_TASK && root.stat(DONE_PATH)?.is_none();
        if is_new {
            // The record of a join or a user's command outlives its step, which a later bundle may bring back.
            let is_planned = |name: &String| plan.tasks[task].steps.iter().any(|step| step.name == *name);
            journal.steps.retain(|name, record| record.is_once || is_planned(name));
            fetch::forget_prefetched(root, plan, task)?;
            if task == MAIN_TASK && generation > 1 {
                sweep::dropped_archives(root, plan)?;
                for (task, step) in skipped_commands(root, self.inputs)? {
                    say(format_args!(
                        "{task}: {step}: skipped: it has changed, but runs only once without `repeat: on-change`"
                    ));
                }
                self.rerun_other_tasks()?;
            }
            if machine.is_live && systemd::is_booted() {
                // After an update by hand, the task's unit would still show the fault that it cured.
                systemd::clear_failed(&[&plan.tasks[task].unit])?;
                if task != MAIN_TASK {
                    self.worker.restart_readers()?;
                }
            }
            self.worker.journal_file.journal.complete = Some(generation);
        }
        self.worker.journal_file.save()?;
        if is_unmarked {
            write::write_record(root, DONE_PATH, Mode::FILE, format!("{}\n", self.inputs.received.plan).as_bytes())?;
        }
        if is_new || is_unmarked {
            say(format_args!("{task}: done"));
        }
        Ok(())
    }

    /// A task runs in its own unit, with that unit's credentials. One that is running notices the update itself.
    fn rerun_other_tasks(&self) -> Result<()> {
        let root = &self.worker.machine.root;
        let plan = self.worker.plan;
        let mut units = Vec::new();
        for name in plan.task_names().skip(1).filter(|_| self.worker.machine.is_live) {
            let _lock = match Lock::take(root, &Lock::of_task(name)) {
                Err(_) if Lock::is_held(root, &Lock::of_task(name)) => continue,
                lock => lock?,
            };
            let task = &plan.tasks[name];
            let mut journal_file = JournalFile::open(root, name)?;
            let journal = &mut journal_file.journal;
            let has_work = journal.stopped || task.steps.iter().any(|step| is_due(root, self.inputs, journal, step));
            if *journal != Journal::default() && has_work && !plan.masks(&task.unit) {
                say(format_args!("{MAIN_TASK}: running the task {name} again"));
                units.push(&*task.unit);
                // `status --wait` must not take the old bundle's failure for the new one's.
                journal.fault = None;
                journal.stopped = false;
                journal_file.save()?;
            }
        }
        systemd::order("restart", &units, false)
    }
}
