//! Which changes `swc-boot apply --update` cannot make, told from review trees alone.

use super::Kind;
use crate::review::tree::{ReviewTree, real_path};

const RUNS_ONCE: &str = "the step runs only once";
const READ_ONCE: &str = "the file is for a step that runs only once";
const NOT_UNDONE: &str = "what a step has done is not undone";
const FIRST_BOOT: &str = "the carrier acts only on the first boot";
const NEW_MACHINE: &str = "it takes a new machine";

pub struct Indexes<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

/// A line `step TASK "NAME" DETAILS`, split before its details.
fn split_step(line: &str) -> Option<(&str, &str)> {
    let start = line.starts_with("step ").then(|| line.find('"'))??;
    let mut is_escaped = false;
    let is_end = |c: char| {
        let is_end = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    };
    let (name, details) = line.split_at(start + 2 + line[start + 1..].find(is_end)?);
    Some((name, details.trim_start()))
}

/// The kind of a step's action, such as `exec`.
fn action(details: &str) -> &str {
    details.split_once(": ").and_then(|(before, _)| before.rsplit(' ').next()).unwrap_or_default()
}

/// What a line of an index is about. It stays the same when the line is edited.
pub fn subject(line: &str) -> String {
    let mut words = line.splitn(4, ' ');
    match words.next().unwrap_or_default() {
        "step" => split_step(line).map_or(line, |(name, _)| name).to_owned(),
        "file" => format!("file {}", words.last().unwrap_or_default()),
        kind @ ("hole" | "secret" | "task" | "environment") => format!("{kind} {}", words.next().unwrap_or_default()),
        kind => kind.to_owned(),
    }
}

fn names(text: &str, path: &str) -> bool {
    let is_in_path = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    let stands_alone =
        |at: usize| !text[..at].ends_with(is_in_path) && !text[at + path.len()..].starts_with(is_in_path);
    text.match_indices(path).any(|(at, _)| stands_alone(at))
}

impl Indexes<'_> {
    /// A step is taken to read the files that it names, and those that they name, as a script does.
    pub fn for_file(&self, path: &str, kind: Kind, old: &ReviewTree) -> Option<&'static str> {
        let steps = self.old.lines().filter_map(split_step).map(|(_, details)| details);
        let reads_it = |step: &str| {
            let mut named = old.0.iter().filter(|(name, _)| action(step) == "exec" && names(step, &real_path(name)));
            names(step, path) || named.any(|(_, script)| names(&String::from_utf8_lossy(script), path))
        };
        (kind == Kind::Changed && steps.filter(|step| step.starts_with("once ")).any(reads_it)).then_some(READ_ONCE)
    }

    /// `lines` are about one subject, and each starts with `-` or `+`.
    pub fn for_entry(&self, lines: &[String]) -> Option<&'static str> {
        let side = |sign: char| lines.iter().find_map(|line| line.strip_prefix(sign));
        let (old, new) = (side('-'), side('+'));
        match old.or(new)?.split(' ').next()? {
            "cloud-init" | "ignition" | "network-config" => Some(FIRST_BOOT),
            "os" | "role" | "pod-range" => Some(NEW_MACHINE),
            "step" if old != new => for_step(split_step(old?)?.1, new.and_then(split_step).map(|(_, details)| details)),
            _ => None,
        }
    }
}

fn for_step(old: &str, new: Option<&str>) -> Option<&'static str> {
    let lost_a_name = |new: &str| {
        let keys = |details| str::split(details, [' ', '{']).filter(|word| word.ends_with(':'));
        keys(old).any(|name| !keys(new).any(|kept| kept == name))
    };
    match (action(old), new) {
        ("render" | "units" | "link" | "fetch" | "edit-lines", None) => None,
        (_, None) => Some(NOT_UNDONE),
        (_, Some(new)) if new.starts_with("once ") => Some(RUNS_ONCE),
        ("packages", Some(new)) if lost_a_name(new) => Some("a package is not removed"),
        ("filesystem", _) => Some("a device that holds data is never formatted"),
        _ => None,
    }
}
