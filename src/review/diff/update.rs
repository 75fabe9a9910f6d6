//! Which changes `swc-boot apply --update` cannot make, told from the two indexes alone.

use super::Kind;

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

impl Indexes<'_> {
    pub fn for_file(&self, path: &str, kind: Kind) -> Option<&'static str> {
        let names_it = |details: &str| {
            let ends_here = |(at, _): (usize, &str)| details[at + path.len()..].starts_with([',', ']', '}', '"', ' ']);
            details.match_indices(path).any(ends_here)
        };
        let mut steps = self.old.lines().filter_map(split_step);
        let is_for_once = steps.any(|(_, details)| details.starts_with("once ") && names_it(details));
        (is_for_once && kind == Kind::Changed).then_some(READ_ONCE)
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
        let names = |details| str::split(details, [' ', '{']).filter(|word| word.ends_with(':'));
        names(old).any(|name| !names(new).any(|kept| kept == name))
    };
    match (action(old), new) {
        ("render" | "units", None) => None,
        (_, None) => Some(NOT_UNDONE),
        (_, Some(new)) if new.starts_with("once ") => Some(RUNS_ONCE),
        ("packages", Some(new)) if lost_a_name(new) => Some("a package is not removed"),
        ("filesystem", _) => Some("a device that holds data is never formatted"),
        _ => None,
    }
}
