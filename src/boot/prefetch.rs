//! Fetching and checking what an update needs, before it changes anything.

use super::console::say;
use super::fault::{BootError, Result};
use super::fingerprint::Inputs;
use super::journal_file::JournalFile;
use super::machine::Machine;
use super::runner::is_due;
use super::state::Journal;
use super::steps::Worker;
use crate::bundle::{Action, Plan, Step, TEMPLATE_DIR, USER_COMMAND};

/// The starts of the paths that decide whether a server is reached and trusted.
const NETWORK: [&str; 11] = [
    "/etc/NetworkManager/",
    "/etc/hosts",
    "/etc/netplan/",
    "/etc/nsswitch.conf",
    "/etc/pki/",
    "/etc/resolv.conf",
    "/etc/ssl/",
    "/etc/systemd/network/",
    "/etc/systemd/resolved.conf",
    "/etc/wireguard/",
    "/usr/local/share/ca-certificates/",
];
/// Likewise, for the packages that are on offer.
const REPOSITORIES: [&str; 5] = ["/etc/apt/", "/etc/dnf/", "/etc/pki/", "/etc/yum.repos.d/", "/usr/share/keyrings/"];

/// What only the update itself brings within reach is left for its step.
pub fn prefetch(machine: &Machine, old: &Plan, inputs: &Inputs) -> Result<()> {
    let new = inputs.plan;
    // The values behind a new proxy are not on the node yet.
    let has_holes = new.environment.values().any(|template| template.holes().next().is_some());
    let mut worker =
        Worker::new(machine, if has_holes { old } else { new }, "update", JournalFile::in_memory(&machine.root));
    let changed = changed_paths(old, new);
    let changes = |starts: &[&str]| changed.iter().any(|path| starts.iter().any(|start| path.starts_with(start)));
    let mut may_open_way =
        changes(&NETWORK) || has_holes && (old.environment != new.environment || old.holes != new.holes);
    let mut may_add_packages = changes(&REPOSITORIES);
    for task in new.task_names() {
        let journal = Journal::load(&machine.root, task)?;
        for step in &new.tasks[task].steps {
            // What the bundle in force is still waiting for must not keep its correction out.
            let is_awaited = journal.done(&step.name).is_none() && old.steps().any(|same| same == step);
            if is_awaited || !is_due(&machine.root, inputs, &journal, step) {
                continue;
            }
            let was_begun = journal.steps.get(&step.name).is_some_and(|record| record.attempt.is_some());
            let fetched = match &step.action {
                Action::Fetch(fetch) => worker.prefetch(fetch, new),
                Action::Packages(packages) if machine.is_live && !may_add_packages && !was_begun => {
                    worker.prefetch_packages(step, packages)
                }
                _ => Ok(()),
            };
            match fetched {
                Err(fault) if may_open_way && is_unreached(&fault) => {
                    say(format_args!("update: {}: out of reach for now, and left for its turn", step.name));
                }
                other => other.map_err(|fault| refused(step, fault))?,
            }
            let is_command = step.name.starts_with(USER_COMMAND);
            may_open_way |= is_command;
            // The only commands that an image runs prepare for packages, as by fetching a repository's key.
            may_add_packages |= is_command || step.image && matches!(step.action, Action::Exec(_));
        }
    }
    Ok(())
}

/// A server that answers is within reach, whatever it says.
fn is_unreached(fault: &BootError) -> bool {
    !fault.is_final && !fault.cause.contains(" answered HTTP ")
}

fn refused(step: &Step, fault: BootError) -> BootError {
    fault.about(format_args!("the update has not begun: {}", step.name))
}

/// The paths that one plan writes and the other does not, or does otherwise.
fn changed_paths<'a>(old: &'a Plan, new: &'a Plan) -> Vec<&'a str> {
    let mut paths = Vec::new();
    for (one, other) in [(old, new), (new, old)] {
        let files = one.files.iter().filter(|(path, member)| other.files.get(*path) != Some(member));
        paths.extend(files.map(|(path, _)| path.strip_prefix(TEMPLATE_DIR).unwrap_or(path)));
        let steps = one.steps().filter(|step| !other.steps().any(|same| same == *step));
        paths.extend(steps.filter_map(|step| step.action.path()).map(|path| &**path));
    }
    paths
}
