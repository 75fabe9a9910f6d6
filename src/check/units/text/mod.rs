//! One unit file or drop-in, read as systemd reads it. Nothing here depends on the node or on the unit's name.

mod calendar;
mod compound;
mod directives;
mod exec;
mod names;
mod numbers;
mod specifiers;
#[rustfmt::skip]
mod table;
mod values;

use std::ops::Range;

use super::codes::*;
use crate::bundle::{LogicalLine, logical_lines};
use crate::diagnostic::{Code, closest};
use directives::Directive;
pub use directives::Section;
pub use numbers::{boolean, seconds};
pub use specifiers::{expand_name, find as specifiers_in};

const LONGEST_LINE: usize = 1 << 20;

/// Bytes of a text.
pub type Place = Range<usize>;

#[derive(Clone, Debug)]
pub struct Problem {
    pub code: &'static Code,
    pub place: Place,
    pub message: String,
    pub help: String,
}

/// A part of a value that names something on the node: a unit, a program, a file or an account.
#[derive(Clone, Debug)]
pub struct Item {
    pub text: String,
    pub place: Place,
    /// It has a `-` prefix, so it may be absent.
    pub optional: bool,
}

/// A known directive in its own section.
#[derive(Clone, Debug)]
pub struct Setting {
    pub key: &'static str,
    pub value: String,
    /// From the key to the value's end.
    pub place: Place,
    pub items: Vec<Item>,
    /// Specifiers are replaced in its value.
    pub expands: bool,
    /// The value is not taken, and a problem says so.
    pub rejected: bool,
}

#[derive(Clone, Debug, Default)]
pub struct UnitFile {
    pub settings: Vec<Setting>,
    pub problems: Vec<Problem>,
}

/// Where the lines being read belong.
#[derive(Clone, Copy)]
enum Within {
    Nothing,
    Skipped,
    Section(Section),
}

impl UnitFile {
    /// `own` is the section of the unit's type, which targets and devices lack.
    pub fn read(text: &str, own: Option<Section>) -> Self {
        let mut file = Self::default();
        if let Some(at) = text.find('\r') {
            let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
            let help = "save it with LF line ends, or run `dos2unix` on it";
            file.problem(UNIT_CRLF, start..at, "the unit has CRLF line ends", help);
        }
        let mut within = Within::Nothing;
        for line in logical_lines(text) {
            if line.text.len() >= LONGEST_LINE {
                let help = "move the text into a file of its own";
                file.problem(UNIT_SYNTAX, line.start..line.start + 1, "systemd reads no line of 1 MiB or more", help);
            } else if line.text.starts_with('[') {
                within = file.header(&line, own);
            } else {
                file.assignment(&line, within, own);
            }
        }
        file
    }

    fn problem(&mut self, code: &'static Code, place: Place, message: impl Into<String>, help: impl Into<String>) {
        self.problems.push(Problem { code, place, message: message.into(), help: help.into() });
    }

    fn header(&mut self, line: &LogicalLine, own: Option<Section>) -> Within {
        let allowed = || [Section::Unit].into_iter().chain(own).chain([Section::Install]);
        let name = line.text[1..].strip_suffix(']');
        let Some(name) = name.filter(|name| !name.contains(|c: char| c.is_ascii_control() || "\"'\\".contains(c)))
        else {
            let help = "write the section's name in brackets, alone on its line, as in `[Unit]`";
            self.problem(UNIT_SYNTAX, line.place(), "this is not a section header", help);
            let meant = allowed().find(|section| line.text[1..].starts_with(section.name()));
            return meant.map_or(Within::Skipped, Within::Section);
        };
        if let Some(section) = allowed().find(|section| section.name() == name) {
            return Within::Section(section);
        }
        if !name.starts_with("X-") {
            let names: Vec<&str> = allowed().map(Section::name).collect();
            let help = match closest(name, names.iter().copied()) {
                Some(likely) => format!("did you mean `[{likely}]`?"),
                None => format!("this type of unit has the sections [{}]", names.join("], [")),
            };
            let message = format!("systemd ignores the section [{name}] here, and everything in it");
            self.problem(UNIT_SECTION, line.place(), message, help);
        }
        Within::Skipped
    }

    fn assignment(&mut self, line: &LogicalLine, within: Within, own: Option<Section>) {
        let section = match within {
            Within::Section(section) => section,
            Within::Skipped => return,
            Within::Nothing => {
                let key = line.text.split('=').next().unwrap_or_default().trim_end();
                let home = directives::home(key, own).unwrap_or(Section::Unit).name();
                let message = "systemd ignores a line before the first section";
                return self.problem(UNIT_LINE_IGNORED, line.place(), message, format!("put `[{home}]` above it"));
            }
        };
        let Some((key, value)) = line.text.split_once('=').filter(|(key, _)| !key.is_empty()) else {
            let help = "write `Key=value`; to continue the line above, end that one with a backslash and no space";
            return self.problem(UNIT_LINE_IGNORED, line.place(), "systemd ignores a line that is not Key=value", help);
        };
        let key = key.trim_ascii_end();
        let value = value.trim_ascii_start();
        match directives::find(key, section) {
            Some(directive) => self.setting(directive, line, value),
            None if key.starts_with("X-") => {}
            None => self.stray(key, line.start..line.start + key.len(), section, own),
        }
        for continued in &line.continued {
            let swallowed = line.text.get(continued - line.start..).unwrap_or_default();
            let word = swallowed.split(['=', ' ']).next().unwrap_or_default();
            let is_directive = swallowed[word.len()..].starts_with('=') && directives::find(word, section).is_some();
            if is_directive || word == "[Install]" || own.is_some_and(|own| word == format!("[{}]", own.name())) {
                let message = format!("{word} is read as a part of {key}=, since the line above ends in a backslash");
                self.problem(UNIT_LINE_IGNORED, *continued..continued + word.len(), message, "remove the backslash");
            }
        }
    }

    fn setting(&mut self, directive: &'static Directive, line: &LogicalLine, value: &str) {
        let start = line.place().end - value.len();
        let checked = values::check(directive, value);
        let in_file = |place: Place| match value {
            "" => line.place(),
            _ => start + place.start..start + place.end,
        };
        self.problems.extend(checked.problems.into_iter().map(|each| Problem { place: in_file(each.place), ..each }));
        self.settings.push(Setting {
            key: directive.name,
            value: value.to_owned(),
            place: line.place(),
            items: checked.items.into_iter().map(|each| Item { place: in_file(each.place), ..each }).collect(),
            expands: directive.expands,
            rejected: checked.rejected,
        });
    }

    /// Reports a key that `section` does not have.
    fn stray(&mut self, key: &str, place: Place, section: Section, own: Option<Section>) {
        let here = section.name();
        if let Some(home) = directives::home(key, own) {
            let message = format!("{key}= belongs in [{}], and systemd ignores it in [{here}]", home.name());
            return self.problem(UNIT_SECTION, place, message, format!("move it to [{}]", home.name()));
        }
        if let Some(home) = Section::ALL.into_iter().find(|&other| directives::find(key, other).is_some()) {
            let help = format!("move it to the [{}] section of a .{} unit", home.name(), home.name().to_lowercase());
            return self.problem(UNIT_SECTION, place, format!("systemd ignores {key}= in this type of unit"), help);
        }
        let mut sections = [section, Section::Unit, Section::Install].into_iter().chain(own);
        // Searching is slow beside all else, and a text with this many mistakes is not a unit.
        let likely = sections.find_map(|each| {
            Some((closest(key, directives::names(each).take_while(|_| self.problems.len() < 100))?, each))
        });
        let help = match likely {
            Some((likely, home)) if home == section => format!("did you mean `{likely}`?"),
            Some((likely, home)) => format!("did you mean `{likely}`, in [{}]?", home.name()),
            None => "see `man systemd.directives`; a key of your own starts with `X-`".to_owned(),
        };
        self.problem(UNIT_DIRECTIVE, place, format!("[{here}] has no directive {key}=, so systemd ignores it"), help);
    }
}
