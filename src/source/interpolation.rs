//! Finds the `${{ }}` expressions in a text.

use std::ops::Range;
use std::sync::Arc;

use super::expression::{Expression, Fault};
use super::{Tree, Value};
use crate::diagnostic::Span;

/// A text and its expressions, parsed once for all nodes.
#[derive(Debug)]
pub struct Interpolation {
    source: Box<str>,
    pub(super) slots: Vec<Slot>,
}

#[derive(Debug)]
pub(super) struct Slot {
    /// From `${{` to after `}}`.
    pub range: Range<usize>,
    pub expression: Result<Expression, Fault>,
}

/// A value for text as it was written.
pub(super) fn scalar(text: &str, plain: bool, span: Span) -> Tree {
    let value = match text.contains("${{") {
        true => Value::Expression(Arc::new(Interpolation::parse(text))),
        false => Value::Scalar { text: text.into(), plain },
    };
    Tree::new(value, span)
}

impl Interpolation {
    fn parse(source: &str) -> Self {
        let mut slots = Vec::new();
        let mut from = 0;
        while let Some(start) = source[from..].find("${{").map(|at| at + from) {
            let inside = &source[start + 3..];
            let Some(length) = length_inside(inside) else {
                let fault = Fault::invalid("`${{` is never closed", "end it with `}}`, or write `${{ '${{' }}`");
                slots.push(Slot { range: start..start + 3, expression: Err(fault) });
                break;
            };
            from = start + 3 + length + 2;
            slots.push(Slot { range: start..from, expression: Expression::parse(inside[..length].trim()) });
        }
        Self { source: source.into(), slots }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The one expression that makes up the whole text, whose result keeps its type.
    pub(super) fn whole(&self) -> Option<&Slot> {
        self.slots.first().filter(|slot| slot.range == (0..self.source.len()))
    }
}

/// How far it is to the `}}` that lies in no string and no map.
fn length_inside(text: &str) -> Option<usize> {
    let (mut quote, mut depth) = (None, 0_usize);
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
