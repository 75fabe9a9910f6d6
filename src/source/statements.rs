//! Loops and conditions, in a `template` file that asks for them.

use std::ops::Range;
use std::sync::Arc;

use super::expression::{EvalError, Expression};
use super::interpolation::{self, Interpolation, Slot};
use super::scope::append;
use super::{Evaluator, Tree, Value, limits};
use crate::diagnostic::Span;

/// On a template's first line, or on its second after a `#!` or `<?xml` line. That line is left out of the result.
const REQUEST: &str = "swc-gen: statements";
const OPEN: &str = "${%";
const CLOSE: &str = "%}";
const TAKEN_NAMES: [&str; 7] = ["vars", "options", "node", "cluster", "secrets", "facts", "loop"];
const FORMS: &str = "the statements are `for NAME in LIST`, `for KEY, VALUE in MAP`, `endfor`, `if TEST`, \
    `elif TEST`, `else` and `endif`";

#[derive(Debug)]
pub(super) enum Part {
    Text(Range<usize>),
    Value(Slot),
    Loop {
        names: Vec<Arc<str>>,
        items: Slot,
        body: Vec<Part>,
    },
    /// The first whose test holds. That of `else` always does.
    Choice(Vec<(Slot, Vec<Part>)>),
}

fn request(text: &str) -> Option<Range<usize>> {
    let mut start = 0;
    for line in text.split_inclusive('\n').take(2) {
        if line.contains(REQUEST) {
            return Some(start..start + line.len());
        }
        start += line.len();
    }
    None
}

/// What parsing the statements will cost, counted as written values.
pub(super) fn parsed_size(text: &str) -> usize {
    let size = |rest: &str| rest.find(CLOSE).unwrap_or(0).min(limits::EXPRESSION_BYTES) / 2 + 8;
    request(text).map_or(0, |_| text.split(OPEN).skip(1).map(size).sum())
}

/// `None` for a template that does not ask. One with a mistake is a single slot that fails.
pub(super) fn parse(text: &str) -> Option<Vec<Part>> {
    let request = request(text)?;
    let mut parser = Parser { text, at: request.end };
    let parts = match parser.block(0) {
        Ok((parts, None)) => parts,
        Ok((_, Some(stray))) => vec![Part::Value(*stray.refuse("nothing is open that this could end"))],
        Err(fault) => vec![Part::Value(*fault)],
    };
    Some([Part::Text(0..request.start)].into_iter().chain(parts).collect())
}

struct Statement<'a> {
    range: Range<usize>,
    word: &'a str,
    rest: &'a str,
}

impl Statement<'_> {
    fn slot(&self, expression: Result<Expression, EvalError>) -> Slot {
        Slot { range: self.range.clone(), expression }
    }

    fn refuse(&self, cause: impl Into<String>) -> Box<Slot> {
        Box::new(self.slot(Err(EvalError::invalid(cause, FORMS))))
    }

    /// As an expression's own `if` judges it.
    fn test(&self) -> Slot {
        let test = if self.word == "else" { "true" } else { self.rest };
        self.slot(Expression::parse(test).and_then(|_| Expression::parse(&format!("true if ({test}) else false"))))
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    /// The parts up to the end, or up to a statement that ends a block.
    fn block(&mut self, depth: usize) -> Result<(Vec<Part>, Option<Statement<'a>>), Box<Slot>> {
        let mut parts = Vec::new();
        while let Some(statement) = self.next_statement(&mut parts)? {
            if depth >= limits::NESTING {
                let cause = format!("statements nest past the nesting limit of {}", limits::NESTING);
                return Err(Box::new(statement.slot(Err(EvalError::limit(cause)))));
            }
            parts.push(match (statement.word, statement.rest) {
                ("for", _) => self.a_loop(&statement, depth)?,
                ("if", _) => self.choice(statement, depth)?,
                ("elif", _) | ("else" | "endif" | "endfor", "") => return Ok((parts, Some(statement))),
                _ => return Err(statement.refuse("this is no statement")),
            });
        }
        Ok((parts, None))
    }

    fn a_loop(&mut self, head: &Statement<'_>, depth: usize) -> Result<Part, Box<Slot>> {
        let (names, items) = head.rest.split_once(" in ").ok_or_else(|| head.refuse("this loop has no `in`"))?;
        let names: Vec<Arc<str>> = names.split(',').map(|name| name.trim().into()).collect();
        let is_free = |name: &Arc<str>| {
            name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !TAKEN_NAMES.contains(&&**name)
        };
        if names.len() > 2 || !names.iter().all(is_free) {
            let cause = format!("a loop takes one or two names, and none of `{}`", TAKEN_NAMES.join("`, `"));
            return Err(head.refuse(cause));
        }
        match self.block(depth + 1)? {
            (body, Some(Statement { word: "endfor", .. })) => {
                Ok(Part::Loop { names, items: head.slot(Expression::parse(items.trim())), body })
            }
            _ => Err(head.refuse("this loop has no `endfor`")),
        }
    }

    fn choice(&mut self, mut head: Statement<'a>, depth: usize) -> Result<Part, Box<Slot>> {
        let mut branches = Vec::new();
        loop {
            let (body, end) = self.block(depth + 1)?;
            branches.push((head.test(), body));
            match end {
                Some(Statement { word: "endif", .. }) => return Ok(Part::Choice(branches)),
                Some(next @ Statement { word: "elif" | "else", .. }) if head.word != "else" => head = next,
                _ => return Err(head.refuse("this has no `endif`")),
            }
        }
    }

    /// Adds the text and the expressions that come before it to `parts`.
    fn next_statement(&mut self, parts: &mut Vec<Part>) -> Result<Option<Statement<'a>>, Box<Slot>> {
        let text = self.text;
        loop {
            let mut starts = text[self.at..].match_indices("${").map(|(at, _)| self.at + at);
            let Some(start) = starts.find(|&at| text[at + 2..].starts_with(['{', '%'])) else {
                parts.push(Part::Text(self.at..text.len()));
                self.at = text.len();
                return Ok(None);
            };
            if text[start..].starts_with(OPEN) {
                return self.statement(start, parts).map(Some);
            }
            for (range, inside) in interpolation::find(&text[start..]).take(1) {
                parts.extend([Part::Text(self.at..start), Part::Value(Slot::new((start..start + range.end, inside)))]);
                self.at = start + range.end;
            }
        }
    }

    /// A statement that is alone on its line takes the line with it.
    fn statement(&mut self, start: usize, parts: &mut Vec<Part>) -> Result<Statement<'a>, Box<Slot>> {
        let text = self.text;
        let Some((inside, after)) = text[start + OPEN.len()..].split_once(CLOSE) else {
            let fault = EvalError::invalid("`${%` is never closed", "end it with `%}`, or write `${{ '${%' }}`");
            return Err(Box::new(Slot { range: start..start + OPEN.len(), expression: Err(fault) }));
        };
        let end = text.len() - after.len();
        let before = text[..start].trim_end_matches([' ', '\t']);
        let rest = after.trim_start_matches([' ', '\t', '\r']);
        let is_alone = before.ends_with('\n') && (rest.is_empty() || rest.starts_with('\n'));
        parts.push(Part::Text(self.at..if is_alone { before.len() } else { start }));
        self.at = if is_alone { text.len() - rest.len().saturating_sub(1) } else { end };
        let (word, rest) = inside.trim().split_once(char::is_whitespace).unwrap_or((inside.trim(), ""));
        Ok(Statement { range: start..end, word, rest: rest.trim() })
    }
}

/// One template on its way to being text.
struct Expansion<'a> {
    text: &'a Interpolation,
    span: Span,
    options: Option<&'a Tree>,
    result: String,
}

impl Evaluator<'_> {
    pub(super) fn run_statements(
        &mut self,
        text: &Interpolation,
        parts: &[Part],
        span: Span,
        options: Option<&Tree>,
    ) -> Tree {
        let mut expansion = Expansion { text, span, options, result: String::new() };
        let outcome = self.expand(parts, &mut expansion);
        self.scope.locals.clear();
        match outcome {
            Some(()) => Tree::text(expansion.result, Span { verbatim: false, ..span }),
            None => Tree::new(Value::Failed, span),
        }
    }

    /// `None` after a fault, which has been reported.
    fn expand(&mut self, parts: &[Part], out: &mut Expansion<'_>) -> Option<()> {
        for part in parts {
            match part {
                Part::Text(range) => out.result.push_str(&out.text.source()[range.clone()]),
                Part::Value(slot) => {
                    let appended = append(&self.value_of(slot, out)?, &mut out.result);
                    self.require(appended, slot, out)?;
                }
                Part::Loop { names, items, body } => self.repeat(names, items, body, out)?,
                Part::Choice(branches) => {
                    for (test, body) in branches {
                        if self.value_of(test, out)?.as_str() == Some("true") {
                            self.expand(body, out)?;
                            break;
                        }
                    }
                }
            }
        }
        Some(())
    }

    fn repeat(&mut self, names: &[Arc<str>], slot: &Slot, body: &[Part], out: &mut Expansion<'_>) -> Option<()> {
        let items = self.value_of(slot, out)?;
        let rows = self.require(rows(&items, names.len()), slot, out)?;
        let outer = self.scope.locals.len();
        let count = rows.len();
        for (index, row) in rows.into_iter().enumerate() {
            let state = [
                ("index", Tree::plain(index + 1, out.span)),
                ("first", Tree::plain(index == 0, out.span)),
                ("last", Tree::plain(index + 1 == count, out.span)),
            ];
            self.scope
                .locals
                .extend(names.iter().cloned().zip(row).chain([("loop".into(), Tree::map(state, out.span))]));
            let before = out.result.len();
            self.expand(body, out)?;
            self.scope.locals.truncate(outer);
            let paid = self.scope.budget.keep(limits::text_weight(out.result.len() - before) + body.len() as u64);
            let fits = if out.result.len() > limits::RESULT_BYTES { Err(EvalError::too_long()) } else { paid };
            self.require(fits, slot, out)?;
        }
        Some(())
    }

    fn value_of(&mut self, slot: &Slot, out: &Expansion<'_>) -> Option<Tree> {
        let paid = self.scope.budget.spend(1);
        self.require(paid, slot, out)?;
        Some(self.evaluate_slot(out.text, slot, out.span, out.options)).filter(|it| !matches!(it.value, Value::Failed))
    }

    fn require<T>(&mut self, outcome: Result<T, EvalError>, slot: &Slot, out: &Expansion<'_>) -> Option<T> {
        outcome.map_err(|fault| self.fail(fault, out.text, slot, out.span)).ok()
    }
}

/// What a loop's names stand for in each round.
fn rows(items: &Tree, width: usize) -> Result<Vec<Vec<Tree>>, EvalError> {
    match &items.value {
        Value::Map(entries) => {
            let kept = entries.iter().filter(|entry| !entry.value.is_null());
            Ok(kept.map(|entry| vec![entry.key.clone(), entry.value.clone()]).collect())
        }
        Value::List(items) if width == 1 => Ok(items.iter().map(|item| vec![item.clone()]).collect()),
        Value::List(items) if items.iter().all(|item| item.items().len() == width) => {
            Ok(items.iter().map(|item| item.items().to_vec()).collect())
        }
        Value::List(_) => Err(EvalError::invalid("two names need a map, or a list of pairs", "give the loop one name")),
        _ => Err(EvalError::invalid(format!("a loop cannot run over {}", items.kind()), "give it a list or a map")),
    }
}
