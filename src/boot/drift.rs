//! Comparing the machine with its bundle.
//!
//! A member or a step claims a path. A command, an account or an edit may then change it as the plan intends, and
//! what such a step left is as good as the claim.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::accounts::Accounts;
use super::calendar::changed_at;
use super::fault::Result;
use super::file_state::FileState;
use super::fingerprint::Inputs;
use super::machine::Machine;
use super::root::{Root, split};
use super::state::Journal;
use super::steps::packages::{self, Tools};
use super::steps::{fetch, lines, user};
use crate::bundle::{Action, PLAN_PATH, Plan, RECEIVED_PATH, Step, UNIT_DIR, Written};

/// What a reboot loses.
const VOLATILE: [&str; 6] = ["/run/", "/var/run/", "/tmp/", "/dev/", "/proc/", "/sys/"];
/// File times come from a clock that ticks this coarsely.
const TICK: Duration = Duration::from_millis(20);

type Claims = BTreeMap<String, Vec<FileState>>;
pub type Journals<'a> = Vec<(&'a str, Journal)>;

pub fn journals<'a>(root: &Root, plan: &'a Plan) -> Result<Journals<'a>> {
    plan.task_names().map(|task| Ok((task, Journal::load(root, task)?))).collect()
}

fn left_by(root: &Root, plan: &Plan, journal: &Journal, step: &Step) -> BTreeMap<String, FileState> {
    if step.installs_once() {
        return BTreeMap::new();
    }
    let mut left = journal.steps.get(&step.name).map(|record| record.left.clone()).unwrap_or_default();
    if let Action::Fetch(fetch) = &step.action
        && journal.done(&step.name).is_some()
    {
        left.extend(fetch::unpacked(root, fetch, plan).unwrap_or_default());
    }
    left.retain(|path, _| !VOLATILE.iter().any(|folder| path.starts_with(folder)));
    left
}

/// Within a task the last claim counts. Tasks have no order, so each one's does.
fn claims(root: &Root, inputs: &Inputs, journals: &Journals) -> Claims {
    let mut claims = Claims::new();
    for (task, journal) in journals {
        let steps = inputs.plan.tasks[*task].steps.iter().filter(|step| !step.action.amends());
        for (path, state) in
            steps.flat_map(|step| left_by(root, inputs.plan, journal, step)).collect::<BTreeMap<_, _>>()
        {
            claims.entry(path).or_default().push(state);
        }
    }
    // Under --root, the bundle's files belong to whoever applied it.
    let uid = root.stat(RECEIVED_PATH).ok().flatten().map_or(0, |found| found.uid());
    for (path, member) in &inputs.plan.files {
        if let Some(sha256) = member.sha256.or_else(|| inputs.received.secrets.get(path).copied()) {
            claims
                .entry(path.to_string())
                .or_insert_with(|| vec![FileState::File { sha256, mode: member.mode, uid, gid: None }]);
        }
    }
    claims
}

/// Whether `path` is as one of the plan's commands, accounts or edits left it.
pub fn is_amended(root: &Root, plan: &Plan, journals: &Journals, path: &str) -> bool {
    journals.iter().any(|(task, journal)| {
        // A package's copy never counts in place of a file, link or download of the bundle's.
        let may_amend = |action: &Action| match action {
            Action::Packages(_) => !plan.own_files().contains(path),
            other => other.amends(),
        };
        let is_claim =
            |name: &str| plan.tasks[*task].steps.iter().any(|step| step.name == name && !may_amend(&step.action));
        let mut records = journal.steps.iter().filter_map(|(name, record)| Some((name, record.left.get(path)?)));
        records.any(|(name, state)| !is_claim(name) && state.holds(root, path))
    })
}

/// What a step that began at `since` has done to the paths that the plan cares about.
pub fn changed_since(
    root: &Root,
    inputs: &Inputs,
    task: &str,
    own: &Journal,
    since: Duration,
) -> BTreeMap<String, FileState> {
    let load = |name| if name == task { own.clone() } else { Journal::load(root, name).unwrap_or_default() };
    let mut claims = claims(root, inputs, &inputs.plan.task_names().map(|name| (name, load(name))).collect());
    for step in inputs.plan.steps() {
        if let Some((path, Written::Lines)) = step.action.writes() {
            claims.entry(path.to_string()).or_default();
        }
    }
    claims.retain(|path, states| {
        may_have_changed(root, path, since) && !states.iter().any(|state| state.holds(root, path))
    });
    claims.into_keys().filter_map(|path| FileState::at(root, &path).ok().map(|state| (path, state))).collect()
}

/// A removal shows in the time of the nearest folder that is left, and a swap of folders in that of one further up.
fn may_have_changed(root: &Root, path: &str, since: Duration) -> bool {
    let Ok(place) = root.locate(path) else { return false };
    let mut found = place.ancestors().filter_map(|at| Some((at, at.symlink_metadata().ok()?)));
    let nearest = found.next();
    // Nothing swaps a folder such as /etc, and much changes in it.
    let further = found.take_while(|(at, _)| root.inside(at).matches('/').count() > 1);
    nearest.into_iter().chain(further).any(|(_, found)| is_since(&found, since))
}

pub fn is_since(found: &std::fs::Metadata, since: Duration) -> bool {
    changed_at(found) + TICK >= since
}

/// The paths that `is_chosen` and that are not as the plan left them.
pub fn broken_claims(
    root: &Root,
    inputs: &Inputs,
    journals: &Journals,
    is_chosen: &dyn Fn(&str) -> bool,
) -> BTreeSet<String> {
    let mut claims = claims(root, inputs, journals);
    claims.retain(|path, states| is_chosen(path) && !states.iter().any(|state| state.holds(root, path)));
    claims.into_keys().filter(|path| !is_amended(root, inputs.plan, journals, path)).collect()
}

/// Whether running `step` again would mend one of the `broken` paths, or its own lines and keys in a chosen one.
pub fn would_mend(
    root: &Root,
    plan: &Plan,
    journals: &Journals,
    step: &Step,
    broken: &BTreeSet<String>,
    is_chosen: &dyn Fn(&str) -> bool,
) -> Result<bool> {
    if step.action.amends() {
        let promises = broken_promises(root, step)?;
        return Ok(promises.iter().any(|(path, _)| is_chosen(path) && !is_amended(root, plan, journals, path)));
    }
    let wrote = |journal| left_by(root, plan, journal, step).keys().any(|path| broken.contains(path));
    Ok(!broken.is_empty() && step.action.writes().is_some() && journals.iter().any(|(_, journal)| wrote(journal)))
}

/// Whether something outside the plan has undone a step.
pub fn has_drifted(root: &Root, plan: &Plan, journal: &Journal, step: &Step) -> bool {
    let mut undone = broken_promises(root, step).unwrap_or_default();
    if !step.action.amends() {
        let changed = left_by(root, plan, journal, step).into_iter().filter(|(path, state)| !state.holds(root, path));
        undone.extend(changed.map(|(path, _)| (path, String::new())));
    }
    if undone.is_empty() {
        return false;
    }
    let journals = journals(root, plan).unwrap_or_default();
    undone.iter().any(|(path, _)| !is_amended(root, plan, &journals, path))
}

/// The lines and keys that a step put in a shared file and that are gone, by path.
fn broken_promises(root: &Root, step: &Step) -> Result<Vec<(String, String)>> {
    let mut broken = Vec::new();
    match &step.action {
        Action::EditLines(edit) => {
            let found = lines::Indexed::new(lines::read(root, &edit.path)?);
            if !edit.edits.iter().all(|edit| found.is_in_force(edit)) {
                broken.push((edit.path.to_string(), format!("a line that `{}` edited has changed", step.name)));
            }
        }
        Action::User(user) => {
            let accounts = Accounts::read(root)?;
            let Some(account) = accounts.user(&user.name) else {
                return Ok(vec![("/etc/passwd".into(), format!("the user {} is missing", user.name))]);
            };
            let groups = user.groups.iter().filter(|group| !accounts.is_member(&user.name, group));
            broken.extend(groups.map(|group| ("/etc/group".into(), format!("{} has left {group}", user.name))));
            let path = user::keys_path(&account);
            let keys = if user.ssh_keys.is_empty() { String::new() } else { root.read_text(&path)? };
            if !user.ssh_keys.iter().all(|key| keys.contains(key.trim())) {
                broken.push((path, "a key is missing".into()));
            }
        }
        // What these leave is in the journal, or is for `report` to ask of the package manager.
        Action::Directory(_)
        | Action::Link(_)
        | Action::Fetch(_)
        | Action::Render(_)
        | Action::Exec(_)
        | Action::Packages(_)
        | Action::Filesystem(_)
        | Action::Units(_) => {}
    }
    Ok(broken)
}

/// One line for each thing that is not as the bundle left it.
pub fn report(machine: &Machine, inputs: &Inputs) -> Result<Vec<String>> {
    let root = &machine.root;
    let plan = inputs.plan;
    let journals = journals(root, plan)?;
    let mut drifted = Vec::new();
    if root.read(PLAN_PATH)?.is_none_or(|bytes| crate::bundle::Sha256::of(&bytes) != inputs.received.plan) {
        drifted.push((PLAN_PATH.to_owned(), "content changed".to_owned()));
    }
    for (path, states) in claims(root, inputs, &journals) {
        let differences: Vec<_> = states.iter().map(|state| state.difference(root, &path)).collect::<Result<_>>()?;
        if let Some(difference) = differences.into_iter().collect::<Option<Vec<_>>>().and_then(|mut all| all.pop()) {
            let (folder, name) = split(&path);
            let is_unit_link = split(folder).0 == UNIT_DIR && !folder.ends_with(".d") && difference == "missing";
            drifted.push((
                path.clone(),
                if is_unit_link { format!("missing, so {name} is disabled") } else { difference },
            ));
        }
    }
    for (task, journal) in &journals {
        for step in plan.tasks[*task].steps.iter().filter(|step| journal.done(&step.name).is_some()) {
            drifted.extend(broken_promises(root, step)?);
            if let Action::Packages(wanted) = &step.action
                && machine.is_live
                && !step.installs_once()
            {
                let lacking = packages::missing(&Tools { machine, environment: BTreeMap::new() }, wanted)?;
                drifted.extend(
                    lacking
                        .iter()
                        .map(|(name, _)| (format!("package {name}"), "missing, or of another version".into())),
                );
            }
        }
    }
    drifted.retain(|(path, _)| !is_amended(root, plan, &journals, path));
    Ok(drifted.into_iter().map(|(subject, difference)| format!("{subject}: {difference}")).collect())
}
