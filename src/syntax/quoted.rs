//! Holes in the manifest's own files, whose syntax only the name tells.

use crate::bundle::{Encoding, HoleName, Template};
use crate::syntax::{Piece, Text};

/// A hole between double quotes on its line is escaped as the kind of file needs. Any other is filled as it is.
pub fn template(path: &str, text: &Text) -> Template {
    let escaped = encoding_for(path);
    let mut template = Template::default();
    let mut quote = None;
    for piece in text.pieces() {
        match piece {
            Piece::Literal(literal) => {
                quote = open_quote(quote, literal);
                template.push_literal(literal);
            }
            Piece::Hole(name) => {
                template.push_hole(HoleName::known(name), if quote == Some('"') { escaped } else { Encoding::Raw });
            }
        }
    }
    template
}

/// How a hole between double quotes is escaped in this file.
pub fn encoding_for(path: &str) -> Encoding {
    match path.rsplit_once('.').map(|(_, ending)| ending) {
        Some("json" | "conflist" | "yaml" | "yml" | "toml") => Encoding::Json,
        Some("env" | "sh") => Encoding::Env,
        _ if path.starts_with("/etc/default/") || path.starts_with("/etc/sysconfig/") => Encoding::Env,
        _ => Encoding::Raw,
    }
}

/// The quote that is still open after `text`.
pub fn open_quote(mut quote: Option<char>, text: &str) -> Option<char> {
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (_, '\n') => quote = None,
            (Some('"'), '\\') => drop(characters.next()),
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            _ => {}
        }
    }
    quote
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hole_in_double_quotes_is_escaped() {
        for (path, text, expected) in [
            ("/a.json", r#"{"a\"": "x@", "b": @}"#, r#"{"a\"": "x${{ k | json }}", "b": ${{ k }}}"#),
            ("/a.yaml", "# 5\" disks\na: '\"@'", "# 5\" disks\na: '\"${{ k }}'"),
            ("/etc/default/a", "A=\"@\"", "A=\"${{ k | env }}\""),
            ("/a.conf", "a \"@\"", "a \"${{ k }}\""),
        ] {
            let text = Text::from(text.replace('@', Text::hole("k").as_marked()));
            assert_eq!(template(path, &text).to_string(), expected);
        }
    }
}
