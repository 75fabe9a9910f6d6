//! A text while it is being read.

use super::{Reading, Setting};
use crate::check::files::table::Reader;
use crate::check::files::{FILE_INVALID, FILE_PART_IGNORED};
use crate::diagnostic::{Code, Span};
use crate::source::shape::{MOST_FAULTS, Shape, Strictness};
use crate::source::{Tree, Value};

pub struct Parse<'a> {
    pub text: &'a str,
    pub program: &'static str,
    /// For what the program cannot read.
    pub code: &'static Code,
    pub out: Reading,
    line_starts: Vec<usize>,
    is_ascii: bool,
    faults: usize,
}

impl<'a> Parse<'a> {
    pub fn new(reader: &Reader, text: &'a str) -> Self {
        Self {
            text,
            program: reader.program,
            code: if reader.stops { FILE_INVALID } else { FILE_PART_IGNORED },
            out: Reading::default(),
            line_starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect(),
            is_ascii: text.is_ascii(),
            faults: 0,
        }
    }

    /// The place of `piece`, which is a slice of the text, as far as its first line goes.
    pub fn span(&self, piece: &str) -> Span {
        let offset = piece.as_ptr().addr().saturating_sub(self.text.as_ptr().addr()).min(self.text.len());
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let width = |text: &str| if self.is_ascii { text.len() } else { text.chars().count() } as u32;
        let column = width(self.text.get(self.line_starts[line]..offset).unwrap_or_default());
        let rest_of_line = self.line_starts.get(line + 1).map_or(self.text.len(), |next| next - 1) - offset;
        let end_column = column + width(piece.get(..rest_of_line).unwrap_or(piece));
        Span { line: line as u32, column, end_line: line as u32, end_column, ..Span::default() }
    }

    /// Whether enough has been found to stop looking.
    pub fn is_full(&self) -> bool {
        self.faults >= MOST_FAULTS
    }

    pub fn add(&mut self, code: &'static Code, span: Span, message: impl Into<String>, help: impl Into<String>) {
        if !self.is_full() {
            self.faults += 1;
            self.out.findings.add(code, span, message, help);
        }
    }

    /// The program cannot read `piece`.
    pub fn fault(&mut self, piece: &str, message: impl Into<String>, help: impl Into<String>) {
        self.add(self.code, self.span(piece), message, help);
    }

    /// The program reads `piece`, but not as it was meant.
    pub fn warn(&mut self, piece: &str, message: impl Into<String>, help: impl Into<String>) {
        self.add(FILE_PART_IGNORED, self.span(piece), message, help);
    }

    pub fn set(&mut self, piece: &str, key: impl Into<String>, value: impl Into<String>) {
        self.out.settings.push(Setting { key: key.into(), value: value.into(), span: self.span(piece) });
    }

    /// Gives `read` each trimmed line that is not empty and starts with none of `comments`.
    pub fn each_line(&mut self, comments: &[char], read: impl FnMut(&mut Self, &'a str)) {
        self.each(self.text.lines(), comments, read);
    }

    /// Likewise, where a line that ends in a backslash goes on in the next.
    pub fn each_joined_line(&mut self, comments: &[char], read: impl FnMut(&mut Self, &'a str)) {
        let text = self.text;
        let mut start = 0;
        let ends = text.match_indices('\n').map(|(at, _)| at).chain([text.len()]);
        let lines = ends.filter_map(|end| {
            let line = &text[start.min(end)..end];
            let goes_on = line.trim_end_matches([' ', '\t']).ends_with('\\') && !line.trim_start().starts_with('#');
            (!goes_on || end == text.len()).then(|| {
                start = end + 1;
                line
            })
        });
        self.each(lines, comments, read);
    }

    fn each(
        &mut self,
        lines: impl Iterator<Item = &'a str>,
        comments: &[char],
        mut read: impl FnMut(&mut Self, &'a str),
    ) {
        for line in lines.map(str::trim_ascii).filter(|line| !line.is_empty() && !line.starts_with(comments)) {
            if self.is_full() {
                break;
            }
            read(self, line);
        }
    }

    /// Holds a document to a shape. `unknown_key` is what the program makes of a key that it lacks.
    pub fn compare(&mut self, tree: &Tree, shape: &Shape, unknown_key: &'static Code, is_typed: bool) {
        let strictness =
            Strictness { program: self.program, unknown_key, slips_only: false, wrong_value: self.code, is_typed };
        if matches!(tree.value, Value::List(_) | Value::Scalar { .. }) {
            let message = format!("{} wants a map, and this is {}", self.program, tree.kind());
            return self.add(self.code, tree.span, message, "write keys and values, with a space after each colon");
        }
        shape.check("", tree, &strictness, &mut self.out.findings);
    }
}
