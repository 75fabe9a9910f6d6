//! Boot-time values in files: what stands in for them, and whether they are escaped.

use std::sync::Arc;

use super::HOLE_UNQUOTED;
use crate::blueprint::{Compiled, Content};
use crate::bundle::{Encoding, Part};
use crate::diagnostic::Report;
use crate::source::encoded_text;
use crate::syntax::{Piece, quoted};

/// Digits, since they are a value in every format, in quotes or not.
pub const STAND_IN: &str = "7070707";
/// For what `b64encode` gives, which needs no quotes and is base64 whatever it encodes.
pub const ENCODED_STAND_IN: &str = "70707070";

pub fn with_stand_ins(content: &Content) -> Arc<[u8]> {
    match content {
        Content::Bytes(bytes) => bytes.clone(),
        Content::Holed(template) => {
            let parts = template.parts().iter().flat_map(|part| match part {
                Part::Literal(bytes) => bytes.as_slice(),
                Part::Hole(name, _) if encoded_text(name).is_some() => ENCODED_STAND_IN.as_bytes(),
                Part::Hole(..) => STAND_IN.as_bytes(),
            });
            parts.copied().collect()
        }
    }
}

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    for (path, file) in &compiled.node.settings.files {
        let Some(text) = file.content.as_ref().or(file.template.as_ref()) else { continue };
        let encoding = quoted::encoding_for(path);
        // Docker takes the quotes in an environment file for a part of the value.
        let is_dockers = || compiled.node.tree.any(&mut |it| it.as_str().is_some_and(|it| it.contains("env-file")));
        if text.as_literal().is_some() || encoding == Encoding::Raw || path.ends_with(".env") && is_dockers() {
            continue;
        }
        for (number, line) in text.as_marked().lines().enumerate() {
            let Some((before, name)) = bare_value(line, encoding) else { continue };
            let message =
                format!("`{name}` is not escaped in {path}, so a space or symbol in it would change the line");
            let span = text.span.within(number, before.chars().count(), "${{".len());
            report.add(HOLE_UNQUOTED, span, message, format!("put it in double quotes: `\"${{{{ {name} }}}}\"`"));
        }
    }
}

/// What precedes the line's first hole, and the hole's name, if that is a setting's value and outside quotes.
fn bare_value(line: &str, encoding: Encoding) -> Option<(&str, &str)> {
    let mut pieces = Piece::split(line);
    let (Piece::Literal(before), Piece::Hole(name)) = (pieces.next()?, pieces.next()?) else { return None };
    let start = before.trim_start();
    let is_value = if encoding == Encoding::Env {
        let (variable, value) = start.trim_start_matches("export ").split_once('=')?;
        let is_name = variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name && !value.contains([' ', '(']) && (name.starts_with("secrets.") || name.starts_with("facts."))
    } else {
        // A fact may well be a number, or a piece of the document.
        name.starts_with("secrets.") && start.trim_end().ends_with([':', '=']) && start.ends_with(' ')
    };
    let is_bare = !start.starts_with('#') && quoted::open_quote(None, before).is_none();
    (is_value && is_bare && encoded_text(name).is_none()).then_some((before, name))
}
