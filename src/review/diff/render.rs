//! A difference for a terminal, a pull-request comment or a program.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::advice::{Action, Advice, NODE};
use super::{Change, Diff, Kind, Order, Upgrade};
use crate::bundle::{ProgramsFrom, Refusal};
use crate::review::hunks::printable;
use crate::review::{count, listed};

/// GitHub refuses a comment of more than 65,536 characters.
const COMMENT_BYTES: usize = 60_000;

fn names(members: &[String]) -> String {
    listed(&members.iter().map(|member| member.replace("nodes/", "").replace("pools/", "pool ")).collect::<Vec<_>>())
}

/// As words for people.
fn told(advice: &Advice) -> String {
    let has = |action| advice.actions.contains(&action);
    let steps = [
        (advice.action() == Action::Nothing, "nothing"),
        (has(Action::Replace), "replace"),
        (advice.needs_update() && !has(Action::UpdateAndReboot), "update"),
        (has(Action::UpdateAndReboot), "update and reboot"),
        (has(Action::Kubectl), "kubectl"),
    ];
    let steps: Vec<&str> = steps.iter().filter(|(is_due, _)| *is_due).map(|(_, words)| *words).collect();
    let lists = [("restarts", &advice.restarts.sure), ("may restart", &advice.restarts.possible)];
    let lists = lists.iter().filter(|(_, units)| !units.is_empty());
    let restarts = lists.map(|(verb, units)| format!("; {verb} {}", Vec::from_iter(units.iter().cloned()).join(", ")));
    printable(&(steps.join(", then ") + &restarts.collect::<String>()))
}

impl Diff {
    fn heading(&self, members: &[String]) -> String {
        match members.len() {
            1 => format!("On {}", names(members)),
            all if all == self.compared => format!("On all {all} nodes"),
            some => format!("On {some} nodes: {}", names(members)),
        }
    }

    /// Each heading with its changes: those of old nodes, then how new ones differ from their siblings.
    fn sections(&self) -> impl Iterator<Item = (String, &[Change])> {
        let changed = self.groups.iter().map(|(members, changes)| (self.heading(members), &changes[..]));
        let new = self.siblings.iter().map(|((sibling, changes), members)| {
            let how = if changes.is_empty() { "the same as" } else { "compared with" };
            (format!("New {}, {how} {}", names(members), names(std::slice::from_ref(sibling))), &changes[..])
        });
        changed.chain(new)
    }

    /// A line for each group of changed nodes, and one for each command.
    fn actions(&self) -> Vec<String> {
        let changed: BTreeSet<&String> = self.groups.iter().flat_map(|(members, _)| members).collect();
        let mut alike = BTreeMap::<_, Vec<String>>::new();
        for (member, advice) in self.advice.iter().filter(|(member, _)| changed.contains(member)) {
            alike.entry((std::cmp::Reverse(advice.action()), advice)).or_default().push(member.clone());
        }
        let mut lines = Vec::new();
        for ((_, advice), members) in alike {
            lines.push(format!("{}: {}", names(&members), told(advice)));
            let only = members.first().filter(|_| members.len() == 1).and_then(|member| member.strip_prefix("nodes/"));
            lines.extend(commands(advice, only).iter().map(|command| format!("  {}", printable(command))));
        }
        lines
    }

    fn comings_and_goings(&self) -> impl Iterator<Item = String> {
        let lists = [("New", &self.added), ("Removed", &self.removed)].into_iter().filter(|(_, list)| !list.is_empty());
        lists.map(|(verb, list)| format!("{verb}: {}", names(list)))
    }

    /// For each upgrade, a heading and what follows from it.
    fn upgrade_notes(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.upgrades.iter().map(|(upgrade, order)| {
            let Upgrade { from, to, is_downgrade, programs, refusal } = upgrade;
            let heading =
                format!("Kubernetes {} from {from} to {to}", if *is_downgrade { "downgrade" } else { "upgrade" });
            let lines = match (refusal, programs) {
                (Some(refusal), _) => vec![format!("! --update refuses this: {}; {}", refusal.cause(), refusal.fix())],
                (None, ProgramsFrom::External) => {
                    vec!["Only new machines get it: another tool upgrades the others.".into()]
                }
                (None, ProgramsFrom::Image) => self.steps("Give each node an image with the new programs", order),
                (None, ProgramsFrom::Bundle) => self.steps("Update each node", order),
            };
            (heading, lines)
        })
    }

    fn steps(&self, job: &str, Order { control_planes, workers }: &Order) -> Vec<String> {
        let mut turns: Vec<String> = control_planes.chunks(1).map(names).collect();
        turns.extend((!workers.is_empty()).then(|| format!("the workers, in any order: {}", names(workers))));
        turns.extend((!self.added.is_empty()).then(|| format!("the new machines: {}", names(&self.added))));
        let turns = turns.iter().zip(1..).map(|(turn, number)| format!("{number}. {turn}"));
        [format!("{job}, and wait until it is healthy, in this order:")].into_iter().chain(turns).collect()
    }

    fn summary(&self) -> String {
        if self.is_empty() {
            return "No node changes.".to_owned();
        }
        let among = |is_meant: fn(&Change) -> bool| {
            let groups = self.groups.iter().filter(|(_, changes)| changes.iter().any(is_meant));
            groups.flat_map(|(members, _)| members).collect::<BTreeSet<_>>().len()
        };
        let mut parts = vec![format!("{} of {} changed", among(|_| true), count(self.compared, "node"))];
        let others = [
            (self.added.len(), "new"),
            (self.removed.len(), "removed"),
            (among(|change| change.obstacle.is_some()), "with a change that --update cannot apply"),
        ];
        parts.extend(others.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}")));
        parts.join(", ") + "."
    }
}

fn commands(advice: &Advice, node: Option<&str>) -> Vec<String> {
    advice.kubectl.iter().map(|command| command.replacen(NODE, node.unwrap_or(NODE), 1)).collect()
}

fn body(changes: &[Change]) -> String {
    let mut lines = Vec::new();
    for file in changes.chunk_by(|one, other| one.path == other.path) {
        let state = match file[0].kind {
            Kind::Added => " (new)",
            Kind::Changed => "",
            Kind::Removed => " (removed)",
        };
        lines.push(format!("@@ {}{state} @@", file[0].path));
        for (index, change) in file.iter().enumerate() {
            if index > 0 && change.path.starts_with('/') {
                lines.push(" ...".to_owned());
            }
            lines.extend(change.lines.iter().cloned());
            lines.extend(change.obstacle.map(|why| format!("! --update cannot apply this: {why}")));
            lines.extend(change.warning.iter().map(|warning| format!("! {warning}")));
        }
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

pub fn human(diff: &Diff) -> String {
    let groups = diff.sections().map(|(heading, changes)| format!("{heading}\n{}\n", body(changes)));
    let actions: String = diff.actions().iter().map(|line| format!("  {line}\n")).collect();
    let actions = (!actions.is_empty()).then(|| format!("To do\n{actions}\n"));
    let upgrades = diff.upgrade_notes().map(|(heading, lines)| format!("{heading}\n{}\n\n", lines.join("\n")));
    groups
        .chain(actions)
        .chain(upgrades)
        .chain(diff.comings_and_goings().chain([diff.summary()]).map(|line| line + "\n"))
        .collect()
}

pub fn markdown(diff: &Diff) -> String {
    // A pool's name may hold `_`.
    let text = |plain: &str| plain.replace('_', "\\_").replace("--update", "`--update`");
    let mut out = format!("**{}**\n", text(&diff.summary()));
    for line in diff.comings_and_goings() {
        out += &format!("\n{}\n", text(&line));
    }
    for (heading, lines) in diff.upgrade_notes() {
        out += &format!("\n#### {}\n\n{}\n", text(&heading), text(&lines.join("\n")));
    }
    let actions: String = diff.actions().iter().map(|line| format!("{line}\n")).collect();
    let actions = (!actions.is_empty()).then(|| ("To do".to_owned(), "text", actions));
    let sections = diff.sections().map(|(heading, changes)| (heading, "diff", body(changes)));
    for (heading, language, body) in actions.into_iter().chain(sections) {
        let heading = text(&heading);
        if body.is_empty() && out.len() < COMMENT_BYTES {
            out += &format!("\n#### {heading}\n");
        }
        // No line of a file may end the block.
        let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest_run.clamp(2, 254) + 1);
        let room = COMMENT_BYTES.saturating_sub(out.len());
        let kept = body[..body.floor_char_boundary(room)].rsplit_once('\n').map_or("", |(whole_lines, _)| whole_lines);
        if !kept.is_empty() {
            out += &format!("\n#### {heading}\n\n{fence}{language}\n{kept}\n{fence}\n");
        }
        if body.len() > room {
            return out + "\n**Cut short to fit a comment.** Run `swc-gen diff` to see the rest.\n";
        }
    }
    out
}

pub fn json(diff: &Diff) -> String {
    let changes = diff.groups.iter().flat_map(|(members, changes)| {
        changes.iter().map(move |Change { path, kind, lines, obstacle, warning }| {
            json!({
                "nodes": members, "path": path, "kind": kind, "lines": lines,
                "updatable": obstacle.is_none(), "reason": obstacle, "warning": warning,
            })
        })
    });
    let upgrades = diff.upgrades.iter().map(|(upgrade, order)| {
        json!({
            "from": upgrade.from, "to": upgrade.to, "programs": upgrade.programs,
            "refusal": upgrade.refusal.map(Refusal::cause),
            "controlPlanes": order.control_planes, "workers": order.workers,
        })
    });
    let actions = diff.advice.iter().map(|(member, advice)| {
        json!({
            "node": member, "action": advice.action(), "update": advice.needs_update(),
            "restarts": advice.restarts.sure, "mayRestart": advice.restarts.possible,
            "kubectl": commands(advice, member.strip_prefix("nodes/")),
        })
    });
    let siblings = diff.siblings.iter().map(|((sibling, changes), members)| {
        let changes = changes.iter().map(|it| json!({"path": it.path, "kind": it.kind, "lines": it.lines}));
        json!({"nodes": members, "sibling": sibling, "changes": changes.collect::<Value>()})
    });
    let whole = json!({
        "added": diff.added, "removed": diff.removed, "changes": changes.collect::<Value>(),
        "upgrades": upgrades.collect::<Value>(), "actions": actions.collect::<Value>(), "siblings": siblings.collect::<Value>(),
    });
    format!("{whole:#}\n")
}
