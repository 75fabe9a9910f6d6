//! Finds the `${{ }}` expressions in a text.

use std::ops::Range;
use std::sync::Arc;

use super::expression::{EvalError, Expression};
use super::statements::{self, Part};
use super::{Tree, Value, limits};
use crate::diagnostic::Span;

/// A text and its expressions, parsed once for all nodes.
#[derive(Debug)]
pub struct Interpolation {
    source: Box<str>,
    pub(super) slots: Vec<Slot>,
    /// For a template with loops and conditions, which holds its slots here.
    pub(super) statements: Option<Vec<Part>>,
}

#[derive(Debug)]
pub(super) struct Slot {
    /// From `${{` to after `}}`.
    pub range: Range<usize>,
    pub expression: Result<Expression, EvalError>,
}

/// A value for text as it was written.
pub(super) fn scalar(text: &str, plain: bool, span: Span) -> Tree {
    let value = if text.contains("${{") {
        Value::Expression(Arc::new(Interpolation::parse(text)))
    } else {
        Value::Scalar { text: text.into(), plain }
    };
    Tree::new(value, span)
}

/// A value for the text of a `template` file.
pub(super) fn template(text: &str, span: Span) -> Tree {
    let Some(parts) = statements::parse(text) else { return scalar(text, false, span) };
    let parsed = Interpolation { source: text.into(), slots: Vec::new(), statements: Some(parts) };
    Tree::new(Value::Expression(Arc::new(parsed)), span)
}

impl Slot {
    /// Takes what `find` gives.
    pub(super) fn new((range, inside): (Range<usize>, Option<&str>)) -> Self {
        let unclosed = || EvalError::invalid("`${{` is never closed", "end it with `}}`, or write `${{ '${{' }}`");
        Self { range, expression: inside.ok_or_else(unclosed).and_then(|inside| Expression::parse(inside.trim())) }
    }
}

impl Interpolation {
    fn parse(source: &str) -> Self {
        Self { source: source.into(), slots: find(source).map(Slot::new).collect(), statements: None }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The one expression that makes up the whole text, whose result keeps its type.
    pub(super) fn whole(&self) -> Option<&Slot> {
        self.slots.first().filter(|slot| slot.range == (0..self.source.len()))
    }
}

/// What parsing a text's expressions will cost, counted as written values.
pub(super) fn parsed_size(text: &str) -> usize {
    find(text).map(|(range, _)| range.len().min(limits::EXPRESSION_BYTES) / 2).sum()
}

/// Each expression's place and what it holds, which is nothing for a last one that is never closed.
pub(super) fn find(source: &str) -> impl Iterator<Item = (Range<usize>, Option<&str>)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + source[from..].find("${{")?;
        let rest = &source[start + 3..];
        let inside = length_inside(rest).map(|length| &rest[..length]);
        let end = start + 3 + inside.map_or(0, |inside| inside.len() + 2);
        from = if inside.is_some() { end } else { source.len() };
        Some((start..end, inside))
    })
}

/// How far it is to the `}}` that lies in no string and no map.
fn length_inside(text: &str) -> Option<usize> {
    let mut quote = None;
    let mut depth = 0_usize;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'{') => depth += 1,
            (None, b'}') if depth > 0 => depth -= 1,
            (None, b'}') if text[at..].starts_with("}}") => return Some(at),
            _ => {}
        }
    }
    None
}
