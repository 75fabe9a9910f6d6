//! The lines that differ between two versions of a file.

use anstyle::{AnsiColor, Style};
use similar::TextDiff;

use crate::bundle::Sha256;

/// A file that is not text is shown by its size and hash.
fn text(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => printable(text),
        _ => format!("(binary, {} bytes, SHA-256 {})\n", bytes.len(), Sha256::of(bytes)),
    }
}

/// The hunks of a unified diff.
pub fn hunks(old: &[u8], new: &[u8], context: usize) -> String {
    let old = text(old);
    let new = text(new);
    TextDiff::from_lines(&old, &new).unified_diff().context_radius(context).to_string()
}

/// Each hunk's lines, without its line numbers.
pub fn hunk_list(old: &[u8], new: &[u8], context: usize) -> Vec<Vec<String>> {
    let mut list: Vec<Vec<String>> = Vec::new();
    for line in hunks(old, new, context).lines() {
        match list.last_mut().filter(|_| !line.starts_with("@@")) {
            Some(hunk) => hunk.push(line.to_owned()),
            None => list.push(Vec::new()),
        }
    }
    list
}

/// Shows the characters that would move a terminal's cursor or reorder a line, and so hide a change.
pub fn printable(text: &str) -> String {
    let hides = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if hides(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

/// Colours each line of a diff by its first character.
pub fn coloured(diff: &str) -> String {
    let line = |line: &str| {
        let style = match line.bytes().next() {
            _ if line.starts_with("--- ") || line.starts_with("+++ ") => Style::new().bold(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            Some(b'!') => AnsiColor::Yellow.on_default(),
            Some(b' ' | b'\\') | None => Style::new(),
            Some(_) => Style::new().bold(),
        };
        format!("{style}{line}{style:#}\n")
    };
    diff.lines().map(line).collect()
}
