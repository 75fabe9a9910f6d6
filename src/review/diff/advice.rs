//! What to do on a node whose bundle has changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::restarts::Restarts;
use super::warnings::asks_for_command;
use super::{Change, Kind, Sides};
use crate::bundle::{UNIT_DIR, file_name, is_within, path_below};
use crate::feature::host::kernel_arguments;
use crate::review::index::Entry;
use crate::syntax::shell;

/// Stands for each node's name in a command.
pub const NODE: &str = "NODE";
/// The system reads these as it boots, and at no other time unless a step tells it to.
const READ_AT_BOOT: &str = "/boot /etc/NetworkManager /etc/crypttab /etc/default/grub /etc/default/grub.d /etc/fstab \
    /etc/kernel /etc/modprobe.d /etc/modules /etc/modules-load.d /etc/netplan /etc/network /etc/selinux/config \
    /etc/sysctl.conf /etc/sysctl.d /etc/systemd/network /etc/systemd/system.conf /etc/systemd/system.conf.d /etc/udev";
/// The kernel keeps what a dropped line of these has set.
const KEPT_BY_KERNEL: [&str; 2] = ["/etc/sysctl.d", "/etc/modules-load.d"];
/// The lines that come and go with a node's first and last label or taint.
const AROUND_LABELS: [&str; 6] = ["taints:", "node-taint:", "node-label", "kubeletExtraArgs:", "--labels", "--taints"];

/// The later ones ask more of the operator.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Nothing,
    Update,
    Kubectl,
    UpdateAndReboot,
    Replace,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Advice {
    pub actions: BTreeSet<Action>,
    pub kubectl: Vec<String>,
    pub restarts: Restarts,
}

impl Advice {
    pub fn action(&self) -> Action {
        self.actions.last().copied().unwrap_or(Action::Nothing)
    }

    pub fn needs_update(&self) -> bool {
        self.action() != Action::Replace
            && self.actions.iter().any(|it| [Action::Update, Action::UpdateAndReboot].contains(it))
    }

    pub(super) fn for_node(sides: &Sides<'_>, changes: &[Arc<Change>]) -> Self {
        let (kubectl, marks) = registration(sides);
        let files = changes.chunk_by(|one, other| one.path == other.path).filter(|file| file[0].is_of_file());
        let mut actions: BTreeSet<Action> = files.flat_map(|file| for_file(sides, file, &marks)).collect();
        for change in changes {
            actions.extend((!change.is_of_file() && change.obstacle.is_some()).then_some(Action::Replace));
            actions.extend(change.warning.iter().filter(|it| asks_for_command(it)).map(|_| Action::Kubectl));
        }
        actions.extend(sides.changed_entries.iter().map(|(before, after)| for_entry(sides, *before, *after)));
        let mut advice = Self { actions, kubectl, restarts: Restarts::default() };
        if advice.action() == Action::Replace {
            return Self { actions: [Action::Replace].into(), ..Self::default() };
        }
        advice.actions.remove(&Action::Nothing);
        if advice.needs_update() {
            advice.restarts = sides.restarts();
        }
        advice
    }
}

/// The commands that give a registered node its new labels and taints, and the words in which those differ.
fn registration(sides: &Sides<'_>) -> (Vec<String>, Vec<String>) {
    let marks = |entries: &'_ [Entry]| -> BTreeSet<(&'static str, String)> {
        let mark = |entry: &Entry| match entry {
            Entry::Label(label) => Some(("label", label.clone())),
            Entry::Taint(taint) => Some(("taint", taint.clone())),
            _ => None,
        };
        entries.iter().filter_map(mark).collect()
    };
    let (before, after) = (marks(sides.old_entries), marks(sides.new_entries));
    // A taint is known by its key and effect.
    let name = |text: &str| {
        let (rest, effect) = text.rsplit_once(':').map_or((text, String::new()), |(rest, it)| (rest, format!(":{it}")));
        rest.split('=').next().unwrap_or(rest).to_owned() + &effect
    };
    let is_gone =
        |(kind, text): &&(&str, String)| after.iter().all(|other| other.0 != *kind || name(&other.1) != name(text));
    let removed = before.iter().filter(is_gone).map(|(kind, text)| (kind, name(text) + "-", ""));
    let added = after.difference(&before).map(|(kind, text)| (kind, text.clone(), " --overwrite"));
    let commands = removed
        .chain(added)
        .map(|(kind, word, flag)| format!("kubectl {kind} node {NODE} {}{flag}", shell::quote(&word)));
    let words = before
        .symmetric_difference(&after)
        .flat_map(|(_, text)| text.split(['=', ':']))
        .filter(|word| !word.is_empty());
    (commands.collect(), words.map(str::to_owned).collect())
}

/// An action for each of the changes of one file.
fn for_file(sides: &Sides<'_>, changes: &[Arc<Change>], marks: &[String]) -> Vec<Action> {
    let (path, kind) = (&*changes[0].path, changes[0].kind);
    let texts = || [sides.old, sides.new].map(|tree| String::from_utf8_lossy(tree.file(path).unwrap_or_default()));
    let names_labels = !marks.is_empty() && texts().iter().any(|text| AROUND_LABELS.iter().any(|it| text.contains(it)));
    let is_of_labels =
        |line: &String| marks.iter().map(|it| &**it).chain(AROUND_LABELS).any(|word| line.contains(word));

    let name = |line: &str| line.split('=').next().unwrap_or_default().trim().to_owned();
    let is_kept_by_kernel = KEPT_BY_KERNEL.iter().any(|folder| is_within(path, folder));
    let staying: Option<BTreeSet<String>> = is_kept_by_kernel.then(|| texts()[1].lines().map(name).collect());
    let is_dropped = |line: &String| {
        let removed = line.strip_prefix('-').filter(|line| !line.starts_with('#'));
        removed.zip(staying.as_ref()).is_some_and(|(line, staying)| !staying.contains(&name(line)))
    };
    let is_applied =
        || sides.update.new.steps().any(|step| step.can_repeat() && step.reads().iter().any(|it| is_within(path, it)));
    let is_of_mount =
        path_below(path, UNIT_DIR).is_some_and(|it| it.split('/').next().is_some_and(|it| it.ends_with(".mount")));
    let needs_reboot = READ_AT_BOOT.split_whitespace().any(|place| is_within(path, place)) && !is_applied()
        || is_of_mount && kind != Kind::Added
        || file_name(path) == kernel_arguments::SCRIPT;

    let action = |change: &Arc<Change>| {
        let edited = || change.lines.iter().filter(|line| line.starts_with(['+', '-']));
        match change.obstacle {
            _ if names_labels && edited().all(is_of_labels) => Action::Kubectl,
            Some(_) => Action::Replace,
            None if needs_reboot || is_kept_by_kernel && edited().any(is_dropped) => Action::UpdateAndReboot,
            None => Action::Update,
        }
    };
    changes.iter().map(action).collect()
}

fn for_entry(sides: &Sides<'_>, before: Option<&Entry>, after: Option<&Entry>) -> Action {
    match before.or(after) {
        Some(Entry::Label(_) | Entry::Taint(_)) => Action::Kubectl,
        // A fingerprint that is recorded for the first time is no new value.
        Some(Entry::Fingerprint(..)) if before.is_none() || after.is_none() => Action::Nothing,
        Some(Entry::Fingerprint(name, _))
            if !name.starts_with('/') && sides.users_of(name).all(|it| !it.can_repeat()) =>
        {
            Action::Nothing
        }
        // They decide only how a new machine gets its bundle.
        Some(Entry::BaseUrl(_) | Entry::Platform(_) | Entry::Published(_) | Entry::Detail(_)) => Action::Nothing,
        _ => Action::Update,
    }
}
