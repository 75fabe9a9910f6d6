//! The flags and feature gates of Kubernetes's own programs, however a distribution passes them on.

use super::releases::{self, ADMISSION, GATES, Presence};
use crate::diagnostic::{Report, Span, closest, slip};
use crate::distribution::flags::is_duration;
use crate::profile::Version;
use crate::source::shape::shown_key;
use crate::source::{Tree, Value};
use crate::syntax::MARK;

crate::diagnostic::codes! {
    COMPONENT_FLAG = Error "component-flag",
        "In this version, the kubelet or a program of the control plane has no such flag or cannot read its value, \
         and exits.";
    FEATURE_GATE = Error "feature-gate",
        "This version of Kubernetes has no such feature gate, or has locked it to the other value. Each of its programs \
         exits on that.";
    NAME_UNMEASURED = Warning "kubernetes-name-unknown",
        "The releases near this one have no such flag or feature gate. This very release was not measured, and may have it.";
}

pub const KUBELET: &str = "kubelet";
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub const SCHEDULER: &str = "kube-scheduler";
pub const PROXY: &str = "kube-proxy";

/// No program has so many, and each unknown one costs a search for the likely name.
const MOST_ARGUMENTS: usize = 500;

pub struct Argument<'a> {
    pub program: &'static str,
    pub name: &'a str,
    pub value: Option<&'a str>,
    pub span: Span,
}

impl<'a> Argument<'a> {
    /// `name=value`, with or without dashes. k3s also takes `name+=value` and `name-=value`.
    fn of_word(program: &'static str, word: &'a str, span: Span) -> Self {
        let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        Self { program, name: name.trim_matches(['-', '+']), value, span }
    }

    /// A map of name to value, a list of `{name, value}`, or a list of words.
    pub fn all_in(program: &'static str, tree: &'a Tree) -> Vec<Self> {
        let pair = |name: &'a Tree, value: Option<&'a Tree>| {
            Some(Self { program, name: name.as_str()?, value: value.and_then(Tree::as_str), span: name.span })
        };
        if let Value::Map(entries) = &tree.value {
            let set = entries.iter().filter(|entry| !entry.value.is_null());
            return set.filter_map(|entry| pair(&entry.key, Some(&entry.value))).collect();
        }
        let of_item = |item: &'a Tree| match item.get("name") {
            Some(name) => pair(name, item.get("value")),
            None => Some(Self::of_word(program, item.as_str()?, item.span)),
        };
        tree.items().iter().filter_map(of_item).collect()
    }

    /// A command line, in one text or as a list. A word with no dash and no `=` is the value of the one before.
    pub fn on_line(program: &'static str, tree: &'a Tree) -> Vec<Self> {
        let words =
            |item: &'a Tree| item.as_str().unwrap_or_default().split_ascii_whitespace().map(|word| (word, item.span));
        let mut arguments: Vec<Self> = Vec::new();
        for (word, span) in tree.items().iter().flat_map(words) {
            let word = word.trim_matches(['"', '\'']);
            match arguments.last_mut() {
                Some(last) if last.value.is_none() && !word.starts_with('-') => last.value = Some(word),
                _ if word.starts_with('-') || word.contains('=') => arguments.push(Self::of_word(program, word, span)),
                _ => {}
            }
        }
        arguments
    }

    /// Its value, if all of that is known now.
    pub fn literal(&self) -> Option<&'a str> {
        self.value.filter(|value| !value.contains([MARK, '$'])).map(|value| value.trim_matches(['"', '\'']))
    }
}

pub fn check(arguments: &[Argument<'_>], version: &Version, report: &mut Report) {
    for argument in arguments.iter().filter(|it| !it.name.contains([MARK, '$'])).take(MOST_ARGUMENTS) {
        let Argument { program, span, .. } = *argument;
        let name = &argument.name.replace('_', "-");
        if name.starts_with('-') {
            let message = format!("two more dashes are put before this name, and {program} exits on that");
            report.add(COMPONENT_FLAG, span, message, "write the name without dashes");
        } else if has_name(program, name, span, version, report) {
            check_value(argument, name, version, report);
        }
    }
}

fn check_value(argument: &Argument<'_>, name: &str, version: &Version, report: &mut Report) {
    let Argument { program, span, .. } = *argument;
    let Some(value) = argument.literal() else { return };
    let items = value.split(',').map(str::trim).filter(|item| !item.is_empty()).take(MOST_ARGUMENTS);
    let wanted = match (name, releases::detail(program, name, version.minor)) {
        ("feature-gates", _) => {
            for (gate, value) in items.map(|item| item.split_once('=').unwrap_or((item, ""))) {
                check_gate(gate.trim().trim_start_matches("kube:"), value.trim(), span, version, report);
            }
            return;
        }
        ("enable-admission-plugins", _) => {
            for plugin in
                items.filter(|it| matches!(releases::presence(ADMISSION, it, version.minor), Presence::Gone(_)))
            {
                let message = format!("{program} {version} no longer has the admission plugin {plugin}");
                report.add(COMPONENT_FLAG, span, message, "remove it");
            }
            return;
        }
        (_, Some("switch")) if go_boolean(value).is_none() => "`true` or `false`",
        (_, Some("number")) if value.parse::<i64>().is_err() && !value.starts_with("0x") => {
            "a whole number, with no unit"
        }
        (_, Some("duration")) if !is_duration(value.trim_start_matches('-')) => {
            "a time with its unit, such as `90s` or `48h`"
        }
        _ => return,
    };
    report.add(
        COMPONENT_FLAG,
        span,
        format!("{program} cannot read this value of `{name}`"),
        format!("write {wanted}"),
    );
}

pub fn go_boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// A map of gate to value, as configuration files have it. Other rules judge the kind of each value.
pub fn check_gates(gates: &Tree, version: &Version, report: &mut Report) {
    for entry in gates.entries().iter().take(MOST_ARGUMENTS) {
        if let Some((name, value)) = entry.key.as_str().zip(entry.value.as_str().filter(|it| go_boolean(it).is_some()))
        {
            check_gate(name, value, entry.key.span, version, report);
        }
    }
}

pub fn check_gate(name: &str, value: &str, span: Span, version: &Version, report: &mut Report) {
    if name.contains(MARK) || !has_name(GATES, name, span, version, report) {
        return;
    }
    match (go_boolean(value), releases::detail("locked", name, version.minor).and_then(go_boolean)) {
        (None, _) => drop(report.add(
            FEATURE_GATE,
            span,
            format!("the gate {name} has no value"),
            format!("write `{name}=true`"),
        )),
        (Some(wanted), Some(locked)) if wanted != locked => {
            report.add(FEATURE_GATE, span, format!("in {version}, the gate {name} is locked to {locked}"), "remove it");
        }
        _ => {}
    }
}

/// Whether the release may have the flag or gate; if not, says so.
fn has_name(section: &'static str, name: &str, span: Span, version: &Version, report: &mut Report) -> bool {
    let known = releases::names(section, version.minor);
    // A patch may bring a gate, but no flag.
    let is_measured = releases::measured_patch(section, version.minor)
        .is_some_and(|patch| section != GATES || version.patch <= patch);
    let (is_certain, help) = match releases::presence(section, name, version.minor) {
        Presence::Possible => return true,
        Presence::Gone(minor) => (true, format!("remove it: it is gone from 1.{minor} on")),
        Presence::Later(minor) => (section != GATES || is_measured, format!("remove it, or use 1.{minor} or later")),
        Presence::Unlisted => {
            let is_slip = slip(name, known.clone()).is_some();
            if !is_slip && releases::measured_patch(section, version.minor).is_none() {
                return true;
            }
            let likely = closest(name, known).map(|likely| format!("did you mean `{likely}`?"));
            (is_measured, likely.unwrap_or_else(|| "see what the program's `--help` lists".to_owned()))
        }
    };
    let (code, message) = match section {
        GATES => (FEATURE_GATE, format!("Kubernetes {version} has no feature gate {}", shown_key(name))),
        program => (COMPONENT_FLAG, format!("{program} {version} has no flag {}", shown_key(name))),
    };
    report.add(if is_certain { code } else { NAME_UNMEASURED }, span, message, help);
    false
}
