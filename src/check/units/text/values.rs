//! Whether a directive takes a value.

use std::borrow::Cow;

use super::directives::Directive;
use super::{Item, Place, Problem, calendar, exec, names, numbers, specifiers};
use crate::bundle::UnitName;
use crate::check::units::codes::*;
use crate::diagnostic::{Code, closest, suggest};
use crate::syntax::words::{self, Quoting, Word};

/// A test of a text, and what passes it, in words that follow "write".
#[derive(Clone, Copy)]
pub struct Form(pub fn(&str) -> bool, pub &'static str);

/// What a directive, or each word of one, takes.
#[derive(Clone, Copy)]
pub enum Kind {
    Any,
    /// One of these words. `BOOLEAN` among them stands for yes, no and their kin.
    Choice(&'static str),
    /// A name from a list that is too long to show, or whatever else passes the test.
    Named(&'static str, Form),
    Integer(i128, i128),
    Form(Form),
    /// An absolute path, after any of these prefixes.
    Path(&'static str),
    /// The name of a unit whose name ends like this.
    Unit(&'static str),
    Account,
    Command,
    Calendar,
    /// Words of one kind.
    List(Quoting, &'static Kind),
    /// The same after `~`, `!` or `|`, as far as these prefixes allow.
    After(&'static str, &'static Kind),
}

/// What was found in one value. Places count from its start.
pub struct Checked {
    directive: &'static Directive,
    pub problems: Vec<Problem>,
    pub items: Vec<Item>,
    pub rejected: bool,
}

pub fn check(directive: &'static Directive, value: &str) -> Checked {
    let mut checked = Checked { directive, problems: Vec::new(), items: Vec::new(), rejected: false };
    let whole = 0..value.len();
    if directive.expands {
        checked.specifiers(value);
    }
    let is_reset = value.is_empty() && directive.resets;
    if !checked.rejected && !is_reset {
        match directive.kind {
            Kind::Command => exec::check(&mut checked, value),
            kind => checked.value(kind, value, whole.clone()),
        }
    }
    if let Some(comment) = value.find(" #").filter(|_| !matches!(directive.kind, Kind::Command)) {
        // Each word of a comment may have been refused.
        checked.problems.truncate(1);
        for problem in checked.problems.iter_mut().filter(|problem| problem.place.end > comment) {
            problem.help = "put the comment on a line of its own".to_owned();
        }
        checked.items.retain(|item| item.place.start < comment);
    }
    if let Some((cause, fix)) = super::directives::deprecation(directive.name, value) {
        checked.problem(UNIT_DEPRECATED, whole, format!("{}= {cause}", directive.name), fix);
    }
    checked
}

impl Checked {
    pub fn problem(&mut self, code: &'static Code, place: Place, message: impl Into<String>, help: impl Into<String>) {
        self.problems.push(Problem { code, place, message: message.into(), help: help.into() });
    }

    /// `cause` follows the directive's name.
    pub fn reject(&mut self, place: Place, cause: &str, fix: impl Into<String>) {
        self.rejected = true;
        let Directive { name, vital, .. } = *self.directive;
        if vital {
            self.problem(UNIT_VALUE, place, format!("{name}= {cause}"), fix)
        } else {
            self.problem(UNIT_VALUE_IGNORED, place, format!("{name}= {cause}, so systemd ignores it"), fix)
        }
    }

    pub fn words(&mut self, value: &str, quoting: Quoting) -> Vec<Word> {
        words::split(value, quoting).unwrap_or_else(|quote| {
            self.reject(quote, "has a quote that is never closed", "close it, or put a backslash before it");
            Vec::new()
        })
    }

    fn specifiers(&mut self, value: &str) {
        let names_units = matches!(self.directive.kind, Kind::Unit(_) | Kind::List(_, Kind::Unit(_)));
        let known = if names_units { specifiers::IN_UNIT_NAMES } else { specifiers::ALL };
        let Some((at, letter)) = specifiers::find(value).find(|&(_, letter)| !known.contains(letter)) else { return };
        let percent = format!("write %%{letter} for a percent sign");
        if specifiers::DEPRECATED.contains(letter) && !names_units {
            return self.problem(UNIT_DEPRECATED, at..at + 2, format!("the specifier %{letter} is obsolete"), percent);
        }
        self.rejected = true;
        if specifiers::ALL.contains(letter) {
            let help = "use %i, %j, %p or %N, whose values are escaped";
            self.problem(UNIT_SPECIFIER, at..at + 2, format!("%{letter} cannot stand in a unit's name"), help);
        } else {
            self.problem(UNIT_SPECIFIER, at..at + 2, format!("%{letter} is no specifier"), percent);
        }
    }

    fn value(&mut self, kind: Kind, text: &str, place: Place) {
        let depends_on_the_unit = self.directive.expands && specifiers::is_open(text);
        let expanded = if self.directive.expands { specifiers::with_stand_ins(text) } else { text.into() };
        let fix = match kind {
            Kind::List(quoting, each) => return self.list(quoting, *each, text, place.start),
            Kind::After(prefixes, rest) => {
                let strip = |text, prefix| str::strip_prefix(text, prefix).map_or(text, str::trim_ascii_start);
                let after = prefixes.chars().fold(text, strip);
                return self.value(*rest, after, place.end - after.len()..place.end);
            }
            Kind::Path(_) if self.directive.name == "WorkingDirectory" && matches!(text, "~" | "-~") => None,
            Kind::Path(prefixes) => self.path(prefixes, text, &place),
            Kind::Unit(ending) => self.unit(ending, text, &place),
            Kind::Account => self.account(text, &place),
            _ if depends_on_the_unit => None,
            Kind::Any | Kind::Command => None,
            Kind::Choice(choices) => choice(choices, text),
            Kind::Named(list, Form(test, form)) => (!names::has(list, text) && !test(&expanded))
                .then(|| suggest(text, list.split_ascii_whitespace(), &format!("write {form}"))),
            Kind::Integer(least, most) => (!numbers::is_between(text, least, most))
                .then(|| format!("write a whole number from {least} to {most}")),
            Kind::Form(Form(test, form)) => (!test(&expanded)).then(|| format!("write {form}")),
            Kind::Calendar => (!calendar::is_event(text)).then(|| {
                let likely = closest(text, calendar::shorthands()).unwrap_or("daily");
                format!("write `{likely}`, or an event such as `Mon..Fri *-*-* 03:30` or `*:0/15`")
            }),
        };
        match (fix, text) {
            (None, _) => {}
            (Some(fix), "") => self.reject(place, "cannot be empty", fix),
            // These may hold a password.
            (Some(fix), _)
                if self.directive.name.starts_with("SetCredential") || self.directive.name == "Environment" =>
            {
                self.reject(place, "does not take this", fix);
            }
            (Some(fix), _) => self.reject(place, &format!("does not take `{text}`"), fix),
        }
    }

    fn list(&mut self, quoting: Quoting, each: Kind, text: &str, start: usize) {
        for word in self.words(text, quoting) {
            let place = start + word.place.start..start + word.place.end;
            match word.unknown_escape {
                Some(_) => self.reject(place, "has an unknown escape", "write `\\\\` for a backslash"),
                None if self.problems.len() < 20 => self.value(each, &word.text, place),
                None => {}
            }
        }
    }

    fn item(&mut self, text: &str, place: &Place, optional: bool) -> Option<String> {
        self.items.push(Item { text: text.to_owned(), place: place.clone(), optional });
        None
    }

    fn path(&mut self, prefixes: &str, text: &str, place: &Place) -> Option<String> {
        let written = prefixes.chars().fold(text, |text, prefix| text.strip_prefix(prefix).unwrap_or(text));
        let path = specifiers::with_stand_ins(written);
        if path.starts_with(['"', '\'']) {
            return Some("remove the quotes: this directive takes its value as it stands".to_owned());
        }
        if !super::compound::is_absolute(&path) {
            return Some("write a path from /, without `..`".to_owned());
        }
        self.item(written, place, text.starts_with('-'))
    }

    fn unit(&mut self, ending: &str, text: &str, place: &Place) -> Option<String> {
        let name = if text.ends_with("%n") { format!("{text}.service").into() } else { Cow::from(text) };
        let name = specifiers::with_stand_ins(&name);
        if name.contains(',') {
            return Some("separate names with spaces, not commas".to_owned());
        }
        match name.parse::<UnitName>() {
            Err(_) if names::has("network network-online multi-user basic default timers", text) => {
                Some(format!("did you mean `{text}.target`?"))
            }
            Err(invalid) => Some(invalid.fix),
            Ok(_) if !name.ends_with(ending) => Some(format!("name a {ending} unit")),
            Ok(_) => self.item(text, place, false),
        }
    }

    fn account(&mut self, text: &str, place: &Place) -> Option<String> {
        let name = specifiers::with_stand_ins(text).replace("/x", "x");
        let is_id = name.parse::<u32>().is_ok_and(|id| id != 65535 && id != u32::MAX && id.to_string() == name);
        let is_plain = |b: u8| b.is_ascii_alphanumeric() || b"_-".contains(&b);
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if is_id || starts_well && name.len() <= 31 && name.bytes().all(is_plain) {
            return self.item(text, place, false);
        }
        let is_number = name.strip_prefix('-').unwrap_or(&name).bytes().all(|b| b.is_ascii_digit());
        if is_number || !names::is_file_name(&name) || name.contains(|c: char| c.is_control() || " :\"'$".contains(c)) {
            return Some("write one name or number, without quotes or variables".to_owned());
        }
        let message = format!("systemd complains about the account name `{text}`");
        self.problem(
            UNIT_DEPRECATED,
            place.clone(),
            message,
            "use up to 31 letters, digits, `_` and `-`, a letter first",
        );
        None
    }
}

fn choice(choices: &str, text: &str) -> Option<String> {
    let fits = |choice: &str| if choice == "BOOLEAN" { numbers::boolean(text).is_some() } else { choice == text };
    if choices.split(' ').any(fits) {
        return None;
    }
    let shown = choices.replace("BOOLEAN", "yes no");
    Some(suggest(text, shown.split(' '), &format!("use one of `{}`", shown.replace(' ', "`, `"))))
}
