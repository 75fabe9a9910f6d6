//! `swc-boot apply --dry-run`: what would change.

use super::console::answer;
use super::fault::Result;
use super::fingerprint::Inputs;
use super::machine::Machine;
use super::receive::{Offer, Verdict, judge, obtain};
use super::runner::{is_due, skipped_commands};
use super::skew;
use super::state::Journal;
use super::sweep::{Dropped, Fate};
use crate::bundle::{MAIN_TASK, Repeat};

pub fn preview(machine: &Machine, offer: &Offer) -> Result<()> {
    let root = &machine.root;
    let archive = machine.wait_limit.persist("bundle", || obtain(machine, offer))?;
    let mut lines = Vec::new();
    let verdict = judge(root, archive, offer.update)?;
    let (plan, received, archive) = match &verdict {
        Verdict::InForce(accepted) => (&accepted.plan, &accepted.received, None),
        Verdict::New(new) => {
            skew::check(machine, new, offer)?;
            for old in &new.earlier {
                for (path, fate) in Dropped::between(old, &new.archive.plan).fates(root)? {
                    lines.push(match fate {
                        Fate::Removed => format!("remove {path}"),
                        Fate::Restored(_) => format!("return {path} to what it replaced"),
                        Fate::Spared(reason) => format!("leave  {path}: {reason}"),
                    });
                }
            }
            lines.extend(new.changed_files(root)?.iter().map(|(path, _, mode)| format!("write  {path} ({mode})")));
            (&new.archive.plan, &new.received, Some(&new.archive))
        }
    };
    let read = |path: &str| archive.map_or_else(|| root.read(path).ok()?, |archive| archive.files.get(path).cloned());
    let inputs = Inputs { plan, received, read: &read };
    for task in plan.task_names() {
        let journal = Journal::load(root, task)?;
        let repeats = |repeat| repeat == Repeat::Always && task == MAIN_TASK && machine.is_live;
        let due =
            plan.tasks[task].steps.iter().filter(|step| repeats(step.repeat) || is_due(root, &inputs, &journal, step));
        lines.extend(due.map(|step| format!("run    {task}: {}", step.name)));
    }
    if matches!(verdict, Verdict::New(_)) {
        let skipped = skipped_commands(root, &inputs)?;
        lines.extend(skipped.iter().map(|(task, step)| format!("skip   {task}: {step} (changed, but runs only once)")));
    }
    answer(if lines.is_empty() { "nothing to do".into() } else { lines.join("\n") });
    Ok(())
}
