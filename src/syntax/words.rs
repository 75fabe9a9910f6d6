//! Splitting a value at white space, with systemd's quotes and escapes.

use std::ops::Range;

const USUAL_LENGTH: usize = 40;

/// Bytes of the value.
type Place = Range<usize>;

/// What a backslash means, which differs between directives.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// Quotes and backslashes are ordinary characters, as in unit names.
    None,
    /// Quotes group, and a backslash protects the next character.
    Plain,
    /// Quotes group, and a backslash starts a C escape.
    C,
}

#[derive(Debug)]
pub struct Word {
    pub text: String,
    pub place: Place,
    /// The characters outside quotes and escapes, which a shell would act on.
    pub bare: String,
    /// The first backslash that starts no escape.
    pub unknown_escape: Option<Place>,
}

/// The words of `value`, or the place of a quote that is never closed.
pub fn split(value: &str, quoting: Quoting) -> Result<Vec<Word>, Place> {
    let mut words = Vec::new();
    let mut current: Option<Word> = None;
    let mut quote: Option<(char, usize)> = None;
    let mut at = 0;
    while let Some(c) = value[at..].chars().next() {
        let start = at;
        at += c.len_utf8();
        if quote.is_none() && c.is_ascii_whitespace() {
            words.extend(current.take());
            continue;
        }
        let word = current.get_or_insert_with(|| {
            // Growing both a character at a time costs more than all the rest.
            let [text, bare] = [(); 2].map(|()| String::with_capacity(USUAL_LENGTH));
            Word { text, place: start..start, bare, unknown_escape: None }
        });
        match (c, quote) {
            ('\\', _) if quoting != Quoting::None => at += unescape(&value[at..], quoting, start, word),
            ('"' | '\'', None) if quoting != Quoting::None => quote = Some((c, start)),
            (_, Some((opening, _))) if c == opening => quote = None,
            (_, Some(_)) => word.text.push(c),
            (_, None) => {
                word.text.push(c);
                word.bare.push(c);
            }
        }
        word.place.end = at;
    }
    words.extend(current);
    quote.map_or(Ok(words), |(_, start)| Err(start..start + 1))
}

/// Adds what the escape before `rest` stands for to `word`, and gives the bytes that it takes of `rest`.
fn unescape(rest: &str, quoting: Quoting, backslash: usize, word: &mut Word) -> usize {
    let next = rest.chars().next();
    let meant = if quoting == Quoting::C { c_escape(rest) } else { next.map(|c| (c, c.len_utf8())) };
    if let Some((c, length)) = meant {
        word.text.push(c);
        return length;
    }
    let length = next.map_or(0, char::len_utf8);
    word.unknown_escape.get_or_insert(backslash..backslash + 1 + length);
    word.text.extend(['\\'].into_iter().chain(next));
    length
}

fn c_escape(rest: &str) -> Option<(char, usize)> {
    let number = |digits: Place, radix: u32| {
        let text = rest.get(digits.clone()).filter(|text| !text.starts_with('+'))?;
        let code = u32::from_str_radix(text, radix).ok().filter(|&code| code > 0 && (radix == 16 || code < 256))?;
        Some((char::from_u32(code)?, digits.end))
    };
    match rest.chars().next()? {
        'x' => number(1..3, 16),
        'u' => number(1..5, 16),
        'U' => number(1..9, 16),
        '0'..='7' => number(0..3, 8),
        c => "abfnrtvs\\\"'".find(c).map(|at| (char::from(b"\x07\x08\x0c\n\r\t\x0b \\\"'"[at]), 1)),
    }
}

/// Whether every backslash of `text` starts a C escape.
pub fn has_only_known_escapes(mut text: &str) -> bool {
    while let Some((_, rest)) = text.split_once('\\') {
        let Some((_, length)) = c_escape(rest) else { return false };
        text = &rest[length..];
    }
    true
}
