//! Refusing an update that would take the node to a Kubernetes release which it or its cluster cannot follow.

use super::candidate::Candidate;
use super::console::say;
use super::fault::{BootError, Result};
use super::machine::Machine;
use super::process;
use super::receive::{Accepted, Offer};
use crate::bundle::{DONE_PATH, KubernetesRelease, ProgramsFrom, RELEASE_PATH, Refusal, ReleaseNumber, Sha256, Update};

/// Changes nothing.
pub fn check(machine: &Machine, candidate: &Candidate, offer: &Offer) -> Result<()> {
    let release = candidate.archive.files.get(RELEASE_PATH).and_then(|bytes| KubernetesRelease::read(bytes));
    let is_asked = !candidate.is_resumed && !offer.any_version;
    let Some((release, old)) = release.zip(candidate.in_force.as_ref()).filter(|_| is_asked) else { return Ok(()) };
    let Some(to) = release.number() else { return Ok(()) };
    let in_force = number_in_force(machine, old)?;
    let is_new = in_force != Some(to);
    let is_judged = match release.programs {
        ProgramsFrom::Bundle => true,
        // An image need not hold the very release that the manifest names.
        ProgramsFrom::Image => is_new && in_force.is_some(),
        ProgramsFrom::External => false,
    };
    if !is_judged {
        return Ok(());
    }
    // A bundle that was never complete may not have brought its programs.
    let presumed = in_force.filter(|_| !machine.is_live || machine.root.exists(DONE_PATH));
    let running = if machine.is_live { number_from(&release.running).ok() } else { None };
    let Some(from) = running.or(presumed).filter(|from| *from != to) else { return Ok(()) };

    let refused = |cause: &str, fix: &str| {
        let cause = format!("the update has not begun: Kubernetes cannot go from {from} to {to}: {cause}");
        BootError::lasting(cause, format!("{fix}; --any-version takes the bundle all the same"))
    };
    match release.refusal(from, &Update { old: old.plan.outline(), new: candidate.archive.plan.outline() }) {
        // Releases of one minor version store the same data.
        Some(Refusal::Downgrade) if offer.rollback && from.minor == to.minor => return Ok(()),
        Some(Refusal::Downgrade) if offer.rollback => {
            return Err(refused(Refusal::Downgrade.cause(), "restore a backup of etcd from before the upgrade"));
        }
        // What the node has accepted already is only being finished.
        _ if !is_new && from < to => return Ok(()),
        // The bundle in force may be for this very release.
        Some(Refusal::OldHash) if in_force.is_none() => {}
        Some(refusal) => return Err(refused(refusal.cause(), refusal.fix())),
        None => {}
    }
    if to.minor == from.minor || !machine.is_live || !machine.root.exists(&release.credentials) {
        return Ok(());
    }
    let oldest =
        oldest_api_server(&release).map_err(|cause| refused(&cause, "bring the API server back").final_if(false))?;
    // The first control plane to be upgraded is one minor version ahead of the others.
    if to.minor > oldest.minor + u32::from(release.control_plane) {
        return Err(refused(&format!("an API server still runs {oldest}"), "upgrade every control plane first"));
    }
    Ok(())
}

/// `None` for a bundle that does not say, or whose file is no longer its own.
fn number_in_force(machine: &Machine, old: &Accepted) -> Result<Option<ReleaseNumber>> {
    let pinned = old.plan.files.get(RELEASE_PATH).and_then(|member| member.sha256);
    let bytes = machine.root.read(RELEASE_PATH)?.filter(|bytes| Some(Sha256::of(bytes)) == pinned);
    Ok(bytes.and_then(|bytes| KubernetesRelease::read(&bytes)?.number()))
}

/// One that is down does not count, or a dead control plane would hold up the whole cluster.
fn oldest_api_server(release: &KubernetesRelease) -> std::result::Result<ReleaseNumber, String> {
    let mut oldest = number_from(&release.api).map_err(|cause| format!("the API server does not answer{cause}"))?;
    for server in &release.servers {
        match number_from(&[&release.api[..], std::slice::from_ref(server)].concat()) {
            Ok(number) => oldest = oldest.min(number),
            Err(cause) => say(format_args!("update: going on with no answer from {server}{cause}")),
        }
    }
    Ok(oldest)
}

fn number_from(command: &[String]) -> std::result::Result<ReleaseNumber, String> {
    ReleaseNumber::find(&process::probe(command)?).ok_or_else(String::new)
}
