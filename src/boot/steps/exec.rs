//! Commands.

use std::ffi::OsString;

use super::{StepResult, Worker};
use crate::boot::console::say;
use crate::boot::fault::{BootError, Result};
use crate::boot::process::{self, Environment, Output};
use crate::boot::retry::pause_after;
use crate::bundle::{Exec, Repeat, Step};

impl Worker<'_> {
    pub(super) fn exec(&mut self, step: &Step, exec: &Exec) -> Result<StepResult> {
        if !step.action.templates().into_iter().all(|template| self.holes.can_fill(template)) {
            return Ok(StepResult::Left);
        }
        let mut environment = self.holes.environment()?;
        environment.extend(self.holes.variables(&exec.environment)?);
        self.holes.conceal_files();
        let mut failures = 0;
        loop {
            let attempted = self.attempt(step, exec, &environment);
            if step.repeat != Repeat::Always {
                self.root.note_foreign_writes();
            }
            let Some(cause) = attempted? else { return Ok(StepResult::done()) };
            self.failing = Some(step.name.clone());
            failures += 1;
            if exec.forever {
                return Err(BootError::passing(cause, "check what the command needs from outside the node"));
            } else if failures <= exec.retries {
                let ending = cause.lines().next().unwrap_or_default();
                say(format_args!("{}: {}: {ending}; retry {failures} of {}", self.task, step.name, exec.retries));
                pause_after(failures);
            } else if exec.optional {
                say(format_args!("{}: {}: going on without it: {cause}", self.task, step.name));
                return Ok(StepResult::done());
            } else {
                return Err(BootError::lasting(cause, "correct the command, or what it complains of"));
            }
        }
    }

    /// Gives the account of a failure.
    fn attempt(&mut self, step: &Step, exec: &Exec, environment: &Environment) -> Result<Option<String>> {
        let unless = self.holes.words(&exec.unless)?;
        if !unless.is_empty() && self.failure_of(&unless, environment, Output::Quiet)?.is_none() {
            return Ok(None);
        }
        let command = self.holes.words(&exec.command)?;
        let recover = self.holes.words(&exec.recover)?;
        let has_failed = self.failing.as_ref() == Some(&step.name);
        // A command that waits would otherwise fill the console with the same lines.
        let output = if has_failed && exec.forever { Output::Quiet } else { Output::Shown };
        if (has_failed || self.unfinished(step).is_some())
            && let Some(cause) = self.failure_of(&recover, environment, output)?.filter(|_| output == Output::Shown)
        {
            say(format_args!("{}: {}: could not recover, and will try all the same: {cause}", self.task, step.name));
        }
        self.begin(step)?;
        self.failure_of(&command, environment, output)
    }

    fn failure_of(&self, words: &[OsString], environment: &Environment, output: Output) -> Result<Option<String>> {
        let Some((program, arguments)) = words.split_first() else { return Ok(None) };
        let name = program.to_string_lossy();
        Ok(match process::run(self.machine.command(program)?.args(arguments).envs(environment), output, None) {
            Ok(finished) if finished.succeeded() => None,
            Ok(finished) => Some(finished.account(&name)),
            Err(error) => Some(format!("cannot run `{name}`: {error}")),
        })
    }
}
