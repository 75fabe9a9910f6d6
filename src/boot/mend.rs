//! The bundle has the last word: putting back what another writer changed while a task ran.
//!
//! What the plan's own commands change is journalled as theirs. What its services change cannot be told from the work
//! of others, so once they run, only the files that the system is known to write are mended.

use std::collections::{BTreeMap, BTreeSet};

use super::console::say;
use super::fault::Result;
use super::file_state::FileState;
use super::fingerprint::Inputs;
use super::kept;
use super::root::{Root, split};
use super::write::{self, Access, Ids};
use crate::bundle::{Action, MAIN_TASK, Plan, Step, UnitName, own_unit_paths, path_below};

/// The journal's name for what others added and must stay.
pub const SPARED: &str = "spared";
const SYSTEM_WRITES: [&str; 5] =
    ["/etc/apt/sources.list", "/etc/fstab", "/etc/hostname", "/etc/hosts", "/etc/resolv.conf"];
/// Putting one of these back would take away the accounts that cloud-init and packages have made.
const ACCOUNT_FILES: [&str; 6] =
    ["/etc/group", "/etc/gshadow", "/etc/passwd", "/etc/shadow", "/etc/subgid", "/etc/subuid"];

pub fn holds_accounts(root: &Root, path: &str) -> bool {
    ACCOUNT_FILES.contains(&path) && root.exists(path)
}

fn holds_keys(path: &str) -> bool {
    split(path).1.starts_with("authorized_keys")
}

/// Whether a change to `path` is taken for the system's, even while the plan's services run.
pub fn is_written_by_system(path: &str) -> bool {
    SYSTEM_WRITES.contains(&path) || holds_keys(path)
}

/// The first step of the main task after which the plan's own programs may be running.
pub fn first_start(plan: &Plan) -> Option<&Step> {
    let main = &plan.tasks[MAIN_TASK];
    let started = |step: &Step| -> Vec<UnitName> {
        let Action::Units(units) = &step.action else { return Vec::new() };
        let runs_program = |unit: &&UnitName| !["mount", "swap"].contains(&unit.kind()) && **unit != main.unit;
        units.start.iter().filter(runs_program).cloned().collect()
    };
    let files = plan.own_files();
    let is_written = |own: &String| files.iter().any(|path| path == own || path_below(path, own).is_some());
    let starts_own = |step: &&Step| started(step).iter().any(|unit| own_unit_paths(unit).iter().any(is_written));
    main.steps.iter().find(starts_own).or_else(|| main.steps.iter().rfind(|step| !started(step).is_empty()))
}

/// What to write at `path` for the bundle's `bytes`. SSH keys that the cloud has added follow the bundle's.
pub fn content(root: &Root, path: &str, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut content = bytes.to_vec();
    if !holds_keys(path) {
        return Ok(content);
    }
    let own = String::from_utf8_lossy(bytes);
    for line in root.read_text(path)?.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if !own.lines().any(|known| known.trim() == line) {
            if content.last().is_some_and(|last| *last != b'\n') {
                content.push(b'\n');
            }
            content.extend(line.bytes().chain([b'\n']));
        }
    }
    Ok(content)
}

/// Writes those of the bundle's files that are among `paths` again. Gives the ones that keep another's additions.
pub fn files(root: &Root, inputs: &Inputs, paths: &BTreeSet<String>) -> Result<BTreeMap<String, FileState>> {
    let mut spared = BTreeMap::new();
    let is_replaced = |path: &str| {
        inputs.plan.steps().any(|step| !step.action.amends() && step.action.path().is_some_and(|own| &**own == path))
    };
    let paths: Vec<_> =
        paths.iter().filter(|path| inputs.plan.files.contains_key(&***path) && !is_replaced(path)).collect();
    let archive = if paths.is_empty() { None } else { kept::load(root, inputs.received)? };
    for path in paths {
        let Some(bytes) = archive.as_ref().and_then(|archive| archive.files.get(&**path)) else {
            say(format_args!(
                "{path} was changed, and this node keeps no copy: mend it with `swc-boot apply BUNDLE --update`"
            ));
            continue;
        };
        if holds_accounts(root, path) {
            spared.insert(path.clone(), FileState::at(root, path)?);
            continue;
        }
        let content = content(root, path, bytes)?;
        let ids = rustix::process::geteuid().is_root().then_some(Ids { uid: 0, gid: 0 });
        write::ensure_file(root, path, Access { mode: inputs.plan.files[&**path].mode, ids }, &content)?;
        if content == *bytes {
            say(format_args!("put back {path}, which something else had changed"));
        } else {
            say(format_args!("{path} keeps the keys that were added to the bundle's"));
            spared.insert(path.clone(), FileState::at(root, path)?);
        }
    }
    Ok(spared)
}
