//! Raw k3s and k0s settings, read against the flags that the program takes.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde_json::Value;

use crate::bundle::{AbsPath, Invalid, Mode, is_label_value};
use crate::diagnostic::{Report, Spanned, suggest};
use crate::manifest::{LabelKey, RawMap, Role, Taint};
use crate::secrets::inline::{DECLARE_IT, url_holds_password};
use crate::source::codes::{BOOT_VALUE_MISPLACED, VALUE_INVALID};
use crate::source::{self, Tree};
use crate::syntax::Text;

crate::diagnostic::codes! {
    FLAG_UNKNOWN = Fatal "flag-unknown",
        "k3s or k0s has no such setting. A k3s server would ignore it; a k3s agent, and k0s in any role, would exit.";
    FLAG_OTHER_ROLE = Fatal "flag-other-role", "Only the other role takes this setting, so this node would exit or ignore it.";
    FLAG_REFUSED = Fatal "flag-refused", "The setting is for a single run by hand, or would hide the generated configuration.";
    FLAG_OVERRIDES = Warning "flag-overrides",
        "A raw setting replaces what the manifest decides elsewhere. Other nodes, the network and the firewall still \
         follow the manifest.";
    FLAG_SECRET_INLINE = Fatal "flag-secret-inline", "A token, key or password is written out in raw settings.";
}

pub const ONE_OFF: &str = "run the program by hand for this: in a unit it would act on every start";
pub const OWN_FILE: &str = "write the settings here: they are merged into the generated configuration";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Switch,
    Number,
    Port,
    Duration,
    Mode,
    Path,
    Address,
    Text,
    Secret,
    Choice(&'static [&'static str]),
    List,
    Addresses,
    Labels,
    Taints,
    /// With what to do instead.
    Refused(&'static str),
}

/// Flag names, with spaces between them, by kind.
type Group = &'static [(Kind, &'static str)];

pub struct Flags {
    pub program: &'static str,
    /// What the program calls a control plane and a worker.
    pub roles: [&'static str; 2],
    pub both: Group,
    pub control_plane: Group,
    pub worker: Group,
    /// Flags, and the manifest's own setting for them.
    pub decided_by: &'static [(&'static str, &'static str)],
}

/// Values by flag, each at its key. `null` removes a generated one.
pub type RawFlags = BTreeMap<&'static str, Spanned<Value>>;

fn rows(group: Group) -> impl Iterator<Item = (&'static str, Kind)> + Clone {
    group.iter().flat_map(|(kind, names)| names.split_whitespace().map(|name| (name, *kind)))
}

impl Flags {
    pub fn command(&self, role: Role) -> &'static str {
        self.roles[usize::from(role == Role::Worker)]
    }

    /// The names of the flags that a role takes.
    pub fn names(&self, role: Role) -> impl Iterator<Item = &'static str> {
        let own = if role == Role::Worker { self.worker } else { self.control_plane };
        rows(self.both).chain(rows(own)).map(|(name, _)| name)
    }

    /// The names of the flags of this kind.
    pub fn of_kind(&self, wanted: Kind) -> impl Iterator<Item = &'static str> {
        let all = [self.both, self.control_plane, self.worker].into_iter().flat_map(rows);
        all.filter(move |(_, kind)| *kind == wanted).map(|(name, _)| name)
    }

    /// Reads every entry whose key is not in `others`, and leaves out those that it reports.
    pub fn read(&self, raw: Option<&RawMap>, role: Role, others: &[&'static str], report: &mut Report) -> RawFlags {
        let (own, foreign, other_role) = match role {
            Role::ControlPlane => (self.control_plane, self.worker, Role::Worker),
            Role::Worker => (self.worker, self.control_plane, Role::ControlPlane),
        };
        let known = rows(self.both).chain(rows(own));
        let program = self.program;
        let mut flags = RawFlags::new();
        for entry in raw.iter().flat_map(|raw| raw.0.entries()) {
            let Some(key) = entry.key.as_str().filter(|key| !others.contains(key)) else { continue };
            // As in k3s, a key that ends in a plus adds to the list. So a pool can add to what `defaults` gives.
            let adds = key.ends_with('+');
            let key = key.trim_end_matches('+');
            let span = entry.key.span;
            let Some((name, kind)) = known.clone().find(|(name, _)| *name == key) else {
                let key = Text::from(key).shown();
                if rows(foreign).any(|(name, _)| name == key) {
                    let message = format!("only a {program} {} takes `{key}`", self.command(other_role));
                    let help = format!("move it to the pool or the nodes of role `{}`", other_role.name());
                    report.add(FLAG_OTHER_ROLE, span, message, help);
                } else {
                    let names = known.clone().map(|(name, _)| name).chain(others.iter().copied());
                    let otherwise =
                        format!("use a name from `{program} {} --help`, without its dashes", self.command(role));
                    let help = suggest(&key, names, &otherwise);
                    report.add(FLAG_UNKNOWN, span, format!("{program} has no setting `{key}`"), help);
                }
                continue;
            };
            let Some(value) = kind.read(name, &entry.value, report) else { continue };
            if let Some((_, setting)) = self.decided_by.iter().find(|(names, _)| names.split(' ').any(|it| it == name))
            {
                let message = format!("`{name}` replaces what `{setting}` decides");
                report.add(FLAG_OVERRIDES, span, message, format!("remove it, and use `{setting}`"));
            }
            match (flags.get_mut(name).and_then(|earlier| earlier.value.as_array_mut()), value) {
                (Some(items), Value::Array(more)) if adds => items.extend(more),
                (Some(items), Value::Array(first)) => drop(items.splice(..0, first)),
                (_, value) => drop(flags.insert(name, Spanned::new(value, span))),
            }
        }
        flags
    }
}

impl Kind {
    fn read(self, name: &str, written: &Tree, report: &mut Report) -> Option<Value> {
        match (self, &written.value) {
            (_, source::Value::Failed) => None,
            (_, source::Value::Null) => Some(Value::Null),
            (Self::Refused(help), _) => {
                report.add(FLAG_REFUSED, written.span, format!("`{name}` cannot be set for a service"), help);
                None
            }
            (Self::List | Self::Addresses | Self::Labels | Self::Taints, _) => {
                let items: Vec<_> = written.items().iter().map(|item| self.read_one(name, item, report)).collect();
                items.into_iter().collect()
            }
            _ => self.read_one(name, written, report),
        }
    }

    fn read_one(self, name: &str, written: &Tree, report: &mut Report) -> Option<Value> {
        let Some(text) = written.as_str() else {
            if !matches!(written.value, source::Value::Failed) {
                let message = format!("`{name}` takes {}, not {}", self.described(), written.kind());
                let is_map = !written.entries().is_empty();
                let help = if is_map { "write each entry as one text: `name=value`" } else { "give it such a value" };
                report.add(VALUE_INVALID, written.span, message, help);
            }
            return None;
        };
        let is_literal = Text::from(text).as_literal().is_some();
        if (self == Self::Secret && is_literal) || url_holds_password(text) {
            report.add(FLAG_SECRET_INLINE, written.span, format!("`{name}` holds a secret"), DECLARE_IT).confidential();
            return None;
        }
        if self == Self::Path && !is_literal {
            let message = format!("files are written under `{name}`, so it cannot be a boot-time value");
            report.add(BOOT_VALUE_MISPLACED, written.span, message, "write the path itself");
            return None;
        }
        let value = if is_literal { self.parse(text) } else { Ok(text.into()) };
        if let Err(invalid) = &value {
            report.add(VALUE_INVALID, written.span, format!("`{name}`: {}", invalid.cause), &*invalid.fix);
        }
        value.ok()
    }

    fn parse(self, text: &str) -> Result<Value, Invalid> {
        let as_text = |fits: bool| fits.then(|| text.into());
        let each = || text.split(',');
        let value: Option<Value> = match self {
            Self::Switch => text.to_lowercase().parse::<bool>().ok().map(Into::into),
            Self::Number => text.parse::<u32>().ok().map(Into::into),
            Self::Port => text.parse::<u16>().ok().map(Into::into),
            Self::Duration => as_text(is_duration(text)),
            Self::Mode => Some(text.parse::<Mode>()?.to_string().into()),
            Self::Path => Some(text.trim_end_matches('/').parse::<AbsPath>()?.to_string().into()),
            Self::Address => as_text(text.parse::<IpAddr>().is_ok()),
            Self::Addresses => as_text(each().all(|address| address.parse::<IpAddr>().is_ok())),
            Self::Choice(choices) if !choices.contains(&text) => {
                return Err(Invalid::new(
                    format!("{text:?} is not a choice"),
                    suggest(text, choices.iter().copied(), ""),
                ));
            }
            Self::Labels => each().try_for_each(check_label).map(|()| as_text(true))?,
            Self::Taints => each().try_for_each(check_taint).map(|()| as_text(true))?,
            Self::Choice(_) | Self::Text | Self::Secret | Self::List | Self::Refused(_) => as_text(true),
        };
        value.ok_or_else(|| {
            Invalid::new(format!("{text:?} is of the wrong kind"), format!("write {}", self.described()))
        })
    }

    fn described(self) -> &'static str {
        match self {
            Self::Switch => "`true` or `false`",
            Self::Number => "a whole number",
            Self::Port => "a port number",
            Self::Duration => "a time with its unit, such as `90s` or `1h30m`",
            Self::Address => "an IP address",
            Self::Addresses => "IP addresses, without prefix lengths",
            Self::List | Self::Labels | Self::Taints => "a list of texts",
            Self::Mode | Self::Path | Self::Text | Self::Secret | Self::Choice(_) | Self::Refused(_) => "one value",
        }
    }
}

fn check_label(word: &str) -> Result<(), Invalid> {
    let (key, value) = word.split_once('=').unwrap_or((word, ""));
    key.parse::<LabelKey>()?;
    let fits = is_label_value(value);
    fits.then_some(()).ok_or_else(|| Invalid::new(format!("{value:?} is not a label's value"), "set it under `labels`"))
}

fn check_taint(word: &str) -> Result<(), Invalid> {
    let (key, rest) = word.split_at(word.find(['=', ':']).unwrap_or(word.len()));
    key.parse::<LabelKey>()?;
    rest.trim_start_matches('=').parse::<Taint>().map(drop)
}

/// Go's form: numbers, each with a unit.
pub fn is_duration(text: &str) -> bool {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut units = text.split(is_numeric).filter(|unit| !unit.is_empty());
    let mut numbers = text.split(|c| !is_numeric(c)).filter(|number| !number.is_empty());
    text == "0"
        || (text.starts_with(is_numeric)
            && !text.ends_with(is_numeric)
            && units.all(|unit| ["ns", "us", "µs", "ms", "s", "m", "h"].contains(&unit))
            && numbers.all(|number| number.parse::<f64>().is_ok()))
}

/// Whether a raw switch is on, for those who ask before the settings are read.
pub fn is_on(raw: Option<&RawMap>, name: &str) -> Option<bool> {
    raw?.0.get(name)?.as_str()?.to_lowercase().parse().ok()
}

/// The folder that `data-dir` names, or else `default`.
pub fn data_dir(raw: Option<&RawMap>, default: &str) -> AbsPath {
    let written = raw.and_then(|raw| raw.0.get("data-dir")?.as_str()?.trim_end_matches('/').parse().ok());
    written.unwrap_or_else(|| AbsPath::known(default))
}

/// Lays raw flags over generated ones. A list for which `extends` holds keeps its generated items.
pub fn merge(generated: &mut serde_json::Map<String, Value>, raw: &RawFlags, extends: fn(&str) -> bool) {
    for (&name, value) in raw {
        match (generated.get_mut(name), &value.value) {
            (_, Value::Null) => drop(generated.remove(name)),
            (Some(Value::Array(items)), Value::Array(more)) if extends(name) => items.extend(more.iter().cloned()),
            (_, value) => drop(generated.insert(name.to_owned(), value.clone())),
        }
    }
    generated.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_units() {
        for (text, fits) in [("0", true), ("1h30m", true), ("1.5s", true), ("10", false), ("1d", false), ("", false)] {
            assert_eq!(is_duration(text), fits, "{text:?}");
        }
    }
}
