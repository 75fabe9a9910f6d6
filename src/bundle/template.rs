//! Text with holes that the executor fills.
//!
//! A hole is written `${{ NAME }}` or `${{ NAME | ENCODING }}`. A literal `${{` is written `${{}}`.

use std::fmt;
use std::str::FromStr;

use super::{HoleName, Invalid, string_form};

const OPEN: &[u8] = b"${{";
const CLOSE: &[u8] = b"}}";

/// How a value is escaped for the place where it lands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The bytes as they are.
    Raw,
    /// The inside of a double-quoted string that JSON, YAML and TOML all read alike.
    Json,
    /// The inside of a double-quoted value in a systemd environment file.
    Env,
}

impl Encoding {
    const ALL: [Self; 3] = [Self::Raw, Self::Json, Self::Env];

    fn suffix(self) -> &'static str {
        match self {
            Self::Raw => "",
            Self::Json => " | json",
            Self::Env => " | env",
        }
    }

    /// Appends `text`, escaped, to `out`.
    pub fn escape(self, text: &str, out: &mut String) {
        // With no early exit, this looks at many bytes at once.
        let is_plain =
            |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\') & (byte != b'`') & (byte != b'$');
        if text.bytes().fold(true, |so_far, byte| so_far & is_plain(byte)) {
            return out.push_str(text);
        }
        for c in text.chars() {
            match (self, c) {
                (Self::Json | Self::Env, '"' | '\\') | (Self::Env, '`' | '$') => out.extend(['\\', c]),
                (Self::Json, '\n') => out.push_str("\\n"),
                // YAML also breaks lines at, or refuses, the characters beyond ASCII here.
                (Self::Json, '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}')
                | (Self::Json, '\u{feff}' | '\u{fffe}' | '\u{ffff}') => {
                    out.push_str(&format!("\\u{:04x}", u32::from(c)));
                }
                _ => out.push(c),
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Literal(Vec<u8>),
    Hole(HoleName, Encoding),
}

/// Literal bytes and holes. No two literals are adjacent, and none is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template(Vec<Part>);

impl Template {
    pub fn literal(bytes: impl AsRef<[u8]>) -> Self {
        let mut template = Self::default();
        template.push_literal(bytes);
        template
    }

    pub fn push_literal(&mut self, bytes: impl AsRef<[u8]>) {
        match (self.0.last_mut(), bytes.as_ref()) {
            (_, []) => {}
            (Some(Part::Literal(last)), bytes) => last.extend_from_slice(bytes),
            (_, bytes) => self.0.push(Part::Literal(bytes.to_vec())),
        }
    }

    pub fn push_hole(&mut self, name: HoleName, encoding: Encoding) {
        self.0.push(Part::Hole(name, encoding));
    }

    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    pub fn holes(&self) -> impl Iterator<Item = &HoleName> {
        self.0.iter().filter_map(|part| match part {
            Part::Hole(name, _) => Some(name),
            Part::Literal(_) => None,
        })
    }

    /// Reads the written form.
    pub fn parse(mut rest: &[u8]) -> Result<Self, Invalid> {
        let damaged = || Invalid::new("a hole in a template is damaged", "compile the bundle again");
        let mut template = Self::default();
        while let Some((before, after)) = split_at(rest, OPEN) {
            template.push_literal(before);
            let (inside, after) = split_at(after, CLOSE).ok_or_else(damaged)?;
            rest = after;
            if inside.is_empty() {
                template.push_literal(OPEN);
                continue;
            }
            let inside = std::str::from_utf8(inside).map_err(|_| damaged())?.trim();
            let (name, suffix) = inside.split_at(inside.find(' ').unwrap_or(inside.len()));
            let encoding = Encoding::ALL.into_iter().find(|known| known.suffix() == suffix).ok_or_else(damaged)?;
            template.push_hole(name.parse()?, encoding);
        }
        template.push_literal(rest);
        Ok(template)
    }

    /// The written form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for part in &self.0 {
            match part {
                Part::Hole(name, encoding) => out.extend(format!("${{{{ {name}{} }}}}", encoding.suffix()).bytes()),
                Part::Literal(bytes) => {
                    let mut rest = bytes.as_slice();
                    while let Some((before, after)) = split_at(rest, OPEN) {
                        out.extend([before, OPEN, CLOSE].concat());
                        rest = after;
                    }
                    out.extend_from_slice(rest);
                }
            }
        }
        out
    }
}

fn split_at<'a>(bytes: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(mark.len()).position(|window| window == mark)?;
    Some((&bytes[..at], &bytes[at + mark.len()..]))
}

impl From<&str> for Template {
    fn from(text: &str) -> Self {
        Self::literal(text)
    }
}

impl FromStr for Template {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::parse(text.as_bytes())
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.to_bytes()))
    }
}

string_form!(Template);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_looks_like_a_hole_stays_text() {
        let mut template = Template::literal("${{ secrets.a }} ${{}} $");
        template.push_literal("{{{ ${");
        template.push_hole("secrets.b".parse().unwrap(), Encoding::Env);
        template.push_literal("}}");
        assert_eq!(Template::parse(&template.to_bytes()), Ok(template.clone()));
        assert_eq!(template.holes().count(), 1);
    }
}
