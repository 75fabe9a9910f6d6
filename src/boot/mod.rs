//! The executor: applies a bundle, and finishes after any interruption.
//!
//! It knows nothing of manifests or distributions. `receive` accepts a bundle, `runner` takes a task through its
//! `steps`, and every change to the tree goes through `root` and `write`.

mod accounts;
mod archive;
mod calendar;
mod candidate;
mod carried;
mod cli;
pub mod console;
mod drift;
mod fault;
mod file_state;
mod fingerprint;
mod health;
mod holes;
pub mod http;
mod image;
mod journal_file;
mod kept;
mod machine;
mod mend;
mod paths;
mod prefetch;
mod preview;
mod process;
mod receive;
mod replaced;
mod retry;
mod root;
mod runner;
mod skew;
mod state;
mod status;
mod steps;
mod sweep;
mod write;

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{CommandFactory, Parser};

use self::archive::Archive;
use self::cli::{Cli, Job, Limits, RootOption};
use self::console::{answer, say};
use self::fault::{BootError, Result};
use self::fingerprint::Inputs;
use self::machine::Machine;
use self::receive::{Accepted, Offer};
use self::retry::WaitLimit;
use self::root::Root;
use self::status::{State, Status};
use crate::bundle::{FINAL_FAULT_STATUS, MAIN_TASK, Sha256};

const USUAL_WAIT_LIMIT: Duration = Duration::from_secs(120);
const USUAL_MAX_DOWNLOAD_MIB: u32 = 16 << 10;
const STATUS_POLL: Duration = Duration::from_millis(250);

/// The command line, for man pages and completions.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs `swc-boot` with this process's arguments.
pub fn main() -> ExitCode {
    // Folders that are made on the way to a file get 0755 from their first moment.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    let job = Cli::parse().job;
    let is_boot = matches!(&job, Job::Apply { place, dry_run: false, update: false, .. } if place.root.is_none());
    let outcome = run(job).inspect_err(|fault| {
        say(format_args!("{}: {fault}", if fault.is_final { "failed" } else { "gave up" }));
    });
    if is_boot {
        health::leave_verdict(outcome.as_ref().err());
    }
    outcome.unwrap_or_else(|fault| exit_code(fault.is_final))
}

fn exit_code(is_final: bool) -> ExitCode {
    if is_final { FINAL_FAULT_STATUS.into() } else { ExitCode::FAILURE }
}

fn run(job: Job) -> Result<ExitCode> {
    match job {
        Job::Apply { bundle, sha256, place, dry_run, update, any_version, limits } => {
            if let Some(bundle) = &bundle {
                require_pin(bundle, sha256);
            }
            let offer = Offer { location: bundle.as_deref(), sha256, update, rollback: false, any_version };
            apply(&offer, &place, dry_run, &limits)?;
        }
        Job::Rollback { place, dry_run, any_version, limits } => {
            apply(&Offer { update: true, rollback: true, any_version, ..Offer::default() }, &place, dry_run, &limits)?;
        }
        Job::Task { name, limits } => {
            let machine = open(&RootOption::default(), &limits, true)?;
            let offer = Offer::default();
            let accepted = match Accepted::load(&machine.root)? {
                Some(_) => receive::current(&machine),
                None => receive::receive(&machine, &offer, wait_limit_for(&offer, &machine, &limits)),
            };
            runner::run(&machine, accepted?, &name)?;
        }
        Job::Status { json, healthy, wait, patience, place } => {
            let wait_limit = if wait { patience.map_or(Duration::MAX, seconds) } else { Duration::ZERO };
            return status(&open(&place, &Limits::default(), false)?, json, healthy, wait_limit);
        }
        Job::Conclude => health::say_verdict(&Root::open(Path::new("/"))?)?,
        Job::Verify { place } => return verify(&open(&place, &Limits::default(), false)?),
        Job::Bake { bundle, sha256, place, limits } => {
            require_pin(&bundle, sha256);
            let machine = open(&place, &limits, false)?;
            let archive =
                machine.wait_limit.persist("bundle", || Archive::obtain(&bundle, sha256, machine.wait_limit))?;
            image::bake(&machine, &archive)?;
        }
        Job::Seal { place } => image::seal(&open(&place, &Limits::default(), false)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn apply(offer: &Offer, place: &RootOption, dry_run: bool, limits: &Limits) -> Result<()> {
    // No generated unit rolls back, so a refusal is the caller's to hear and not the node's state.
    let machine = open(place, limits, !dry_run && !offer.rollback)?;
    if dry_run {
        return preview::preview(&machine, offer);
    }
    let accepted = receive::receive(&machine, offer, wait_limit_for(offer, &machine, limits))?;
    runner::run(&machine, accepted, MAIN_TASK)
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

fn require_pin(bundle: &str, sha256: Option<Sha256>) {
    if sha256.is_none() && bundle.contains("://") && !bundle.starts_with("file://") {
        let message = "a bundle from a URL needs --sha256; the hash is in the SHA256SUMS that swc-gen wrote";
        command().error(clap::error::ErrorKind::MissingRequiredArgument, message).exit();
    }
}

/// `suits_units` is for the commands that generated units run.
fn open(place: &RootOption, limits: &Limits, suits_units: bool) -> Result<Machine> {
    let is_live = place.root.is_none();
    let is_unattended = suits_units && is_live && std::env::var_os("INVOCATION_ID").is_some();
    Ok(Machine {
        root: Root::open(place.root.as_deref().unwrap_or(Path::new("/")))?,
        is_live,
        is_unattended,
        wait_limit: WaitLimit(limits.patience.map(seconds).or((!is_unattended).then_some(USUAL_WAIT_LIMIT))),
        largest_download: u64::from(limits.max_download.unwrap_or(USUAL_MAX_DOWNLOAD_MIB)) << 20,
    })
}

/// Only during a boot may a carrier still be writing the bundle.
fn wait_limit_for(offer: &Offer, machine: &Machine, limits: &Limits) -> WaitLimit {
    let may_wait = machine.is_unattended || offer.location.is_some() || limits.patience.is_some();
    if may_wait { machine.wait_limit } else { WaitLimit::NONE }
}

fn status(machine: &Machine, json: bool, healthy: bool, wait_limit: Duration) -> Result<ExitCode> {
    let root = &machine.root;
    let status = if healthy {
        let (status, health) = health::wait(root, wait_limit)?;
        status.with_units(Some(health))
    } else {
        let started = Instant::now();
        let mut status = Status::read(root)?;
        while !matches!(status.state, State::Done | State::Failed) && started.elapsed() < wait_limit {
            std::thread::sleep(STATUS_POLL);
            status = Status::read(root)?;
        }
        if machine.is_live { status.with_units(None) } else { status }
    };
    if json {
        answer(format_args!("{:#}", serde_json::json!(status)))
    } else {
        status.print()
    }
    Ok(if status.is_good() {
        ExitCode::SUCCESS
    } else {
        exit_code(status.state == State::Failed && status.has_final_fault())
    })
}

fn verify(machine: &Machine) -> Result<ExitCode> {
    let root = &machine.root;
    let Accepted { plan, received, .. } = Accepted::load(root)?
        .ok_or_else(|| BootError::passing("no bundle has been accepted here", "`swc-boot status` may say why"))?;
    let drifted = drift::report(machine, &Inputs { plan: &plan, received: &received, read: &|_| None })?;
    drifted.iter().for_each(answer);
    Ok(if drifted.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
