//! Text that may hold boot-time values.

use std::fmt;
use std::sync::Arc;

use crate::bundle::{Encoding, HoleName, Part, Template};

/// No input can hold a NUL, so a pair of them marks a hole's name, and such text survives `format!` and `json!`.
pub const MARK: char = '\0';

/// Text with holes. `Display` and `Serialize` keep the holes, so that `Text::from(format!(..))` composes it;
/// messages use `shown`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Text(Arc<str>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    Literal(&'a str),
    Hole(&'a str),
}

impl<'a> Piece<'a> {
    /// The pieces of a string that came from a `Text`.
    pub fn split(marked: &'a str) -> impl Iterator<Item = Self> {
        let piece = |(at, text)| if at % 2 == 0 { Self::Literal(text) } else { Self::Hole(text) };
        marked.split(MARK).enumerate().map(piece)
    }
}

impl Text {
    pub fn hole(name: &str) -> Self {
        format!("{MARK}{name}{MARK}").into()
    }

    /// The text that `raw` made this template from.
    pub fn of_template(template: &Template) -> Self {
        let text = |part: &Part| match part {
            Part::Literal(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            Part::Hole(name, _) => Self::hole(name).to_string(),
        };
        template.parts().iter().map(text).collect::<String>().into()
    }

    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        Piece::split(&self.0)
    }

    pub fn holes(&self) -> impl Iterator<Item = &str> {
        self.0.split(MARK).skip(1).step_by(2)
    }

    /// Whether each mark that opens a hole is closed.
    pub fn is_whole(&self) -> bool {
        self.0.matches(MARK).count().is_multiple_of(2)
    }

    /// The text, if all of it is known now.
    pub fn as_literal(&self) -> Option<&str> {
        (!self.0.contains(MARK)).then_some(&self.0)
    }

    /// The text with its holes still marked, as `Display` gives it.
    pub fn as_marked(&self) -> &str {
        &self.0
    }

    /// The text as it stands, with each hole filled in `encoding`.
    pub fn template(&self, encoding: Encoding) -> Template {
        let mut template = Template::default();
        for piece in self.pieces() {
            match piece {
                Piece::Literal(text) => template.push_literal(text),
                Piece::Hole(name) => template.push_hole(HoleName::known(name), encoding),
            }
        }
        template
    }

    /// The text as it stands, with each hole filled as it is.
    pub fn raw(&self) -> Template {
        self.template(Encoding::Raw)
    }

    /// The text for a message, with holes by name.
    pub fn shown(&self) -> String {
        self.raw().to_string()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<Arc<str>> for Text {
    fn from(text: Arc<str>) -> Self {
        Self(text)
    }
}

impl From<Text> for Arc<str> {
    fn from(text: Text) -> Self {
        text.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
