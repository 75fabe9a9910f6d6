//! Words for `sh`.

use std::borrow::Cow;

use super::{Piece, Text};
use crate::bundle::Encoding;

/// What an environment file escapes between double quotes is just what the shell does.
pub(super) const HOLE_ENCODING: Encoding = Encoding::Env;

/// One word that the shell takes exactly as it is.
pub fn quote(text: &str) -> Cow<'_, str> {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:,@%+".contains(c)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''")).into()
}

/// As [`quote`], with each hole between double quotes. It must be filled in [`HOLE_ENCODING`].
pub(super) fn word(text: &Text) -> Text {
    if let Some(literal) = text.as_literal() {
        return quote(literal).as_ref().into();
    }
    let mut word = String::new();
    for piece in text.pieces() {
        match piece {
            Piece::Literal("") => {}
            Piece::Literal(literal) => word.push_str(&quote(literal)),
            Piece::Hole(name) => word.push_str(&format!("\"{}\"", Text::hole(name))),
        }
    }
    word.into()
}
