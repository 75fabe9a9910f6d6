//! The lines that differ between two versions of a file.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use similar::{Algorithm, ChangeTag, DiffOp};

use crate::bundle::Sha256;

/// A few odd bytes must not hide the rest of a script from its reviewer.
fn is_text(bytes: &[u8]) -> bool {
    let invalid: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let odd = invalid + bytes.iter().filter(|byte| **byte == 0).count();
    odd <= 1 || odd * 8 <= bytes.len()
}

/// The edits from `old` to `new`. Lines that one side lacks are set aside first, which keeps a rewritten file quick.
pub fn edits<T: Eq + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let numbers: HashMap<&T, usize> = old.iter().zip(0..).collect();
    let shared: HashSet<usize> = new.iter().filter_map(|line| numbers.get(line).copied()).collect();
    let kept = |side: &[T]| -> (Vec<usize>, Vec<usize>) {
        let numbered = side.iter().enumerate().filter_map(|(at, line)| Some((at, *numbers.get(line)?)));
        numbered.filter(|(_, number)| shared.contains(number)).unzip()
    };
    let ((old_places, old_kept), (new_places, new_kept)) = (kept(old), kept(new));
    let steps = similar::capture_diff_slices(Algorithm::Myers, &old_kept, &new_kept);
    let equal = steps.iter().filter(|step| matches!(step, DiffOp::Equal { .. }));
    let pairs =
        equal.flat_map(|step| step.old_range().zip(step.new_range())).map(|(a, b)| (old_places[a], new_places[b]));
    let (mut edits, mut old_index, mut new_index) = (Vec::new(), 0, 0);
    for (old_at, new_at) in pairs.chain([(old.len(), new.len())]) {
        if (old_at, new_at) != (old_index, new_index) {
            edits.push(DiffOp::Replace {
                old_index,
                old_len: old_at - old_index,
                new_index,
                new_len: new_at - new_index,
            });
        }
        match edits.last_mut() {
            _ if old_at == old.len() => {}
            Some(DiffOp::Equal { len, .. }) => *len += 1,
            _ => edits.push(DiffOp::Equal { old_index: old_at, new_index: new_at, len: 1 }),
        }
        (old_index, new_index) = (old_at + 1, new_at + 1);
    }
    edits
}

fn shown(line: &[u8]) -> String {
    line.utf8_chunks().map(|chunk| printable(chunk.valid()) + &chunk.invalid().escape_ascii().to_string()).collect()
}

/// The hunks of a unified diff. Bytes are compared before any is escaped, so no two files look the same.
pub fn hunks(old: &[u8], new: &[u8], context: usize) -> String {
    let summaries = [old, new].map(|bytes| {
        (!is_text(bytes)).then(|| format!("(binary, {} bytes, SHA-256 {})\n", bytes.len(), Sha256::of(bytes)))
    });
    let [old, new] = [(old, &summaries[0]), (new, &summaries[1])].map(|(bytes, summary)| {
        summary
            .iter()
            .map(String::as_bytes)
            .chain(bytes.split_inclusive(|byte| *byte == b'\n').filter(|_| summary.is_none()))
            .collect::<Vec<&[u8]>>()
    });
    let mut out = String::new();
    for group in similar::group_diff_ops(edits(&old, &new), context) {
        let _ = writeln!(out, "{}", similar::udiff::UnifiedHunkHeader::new(&group));
        let lines: Vec<_> = group.iter().flat_map(|edit| edit.iter_changes(&old, &new)).collect();
        let changed = lines.iter().filter(|line| line.tag() != ChangeTag::Equal);
        let changed: HashSet<&[u8]> = changed.map(|line| line.value()).collect();
        for line in &lines {
            let text = shown(line.value());
            let _ = writeln!(out, "{}{}", line.tag(), text.trim_end_matches('\n'));
            if !text.ends_with('\n') {
                out += "\\ No newline at end of file\n";
            }
            if text.as_bytes() != line.value() && changed.contains(text.as_bytes()) {
                out += "\\ The escapes in the line above stand for single bytes or characters\n";
            }
        }
    }
    out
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
    // With no early exit, this looks at many bytes at once.
    if text.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~' | b'\n')) {
        return text.to_owned();
    }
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
