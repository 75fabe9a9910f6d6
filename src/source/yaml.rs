//! YAML events to a `Tree`, with aliases shared and merge keys applied.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};

use saphyr_parser::{Event, Parser, ScalarStyle, ScanError};

use super::codes::{KEY_DUPLICATE, LIMIT_EXCEEDED, NUL_CHARACTER, YAML_SYNTAX};
use super::expression::EvalError;
use super::interpolation::{parsed_size, scalar};
use super::{Entry, Tree, Value, limits};
use crate::diagnostic::{Code, FileId, Report, Span};
use crate::syntax::MARK;

const DOCUMENT_START: &str = "--- ";
const LIBYAML_TAKES: [&str; 3] = ["invalid indentation", "tabs disallowed in this", "':' must be followed"];
const SHARE: &str = "share settings through `defaults` or a pool";

/// A list or map whose end has not come yet. A map's children are its keys and values in turn.
struct Open {
    span: Span,
    anchor: usize,
    children: Vec<Tree>,
}

struct Builder<'a> {
    text: &'a str,
    lines: OnceCell<Vec<&'a str>>,
    /// Characters that the parser was given before the first line's own.
    shift: usize,
    file: FileId,
    report: &'a mut Report,
    open: Vec<Open>,
    anchors: HashMap<usize, Tree>,
    /// The keys and values that all files have brought so far.
    written: &'a AtomicU64,
    /// The text is another program's: it has no expressions, and may have tags and several documents.
    is_foreign: bool,
    documents: Vec<Tree>,
}

pub fn parse(text: &str, file: FileId, written: &AtomicU64, report: &mut Report) -> Option<Tree> {
    let root = documents(text, file, written, false, report)?.pop();
    Some(root.unwrap_or_else(|| Tree::new(Value::Blank, Span { file, ..Span::default() })))
}

/// The documents of another program's YAML that are not empty. Their places are those in `text`.
pub fn foreign_documents(text: &str, report: &mut Report) -> Option<Vec<Tree>> {
    documents(text, FileId::default(), &AtomicU64::new(0), true, report)
}

fn documents(
    text: &str,
    file: FileId,
    written: &AtomicU64,
    is_foreign: bool,
    report: &mut Report,
) -> Option<Vec<Tree>> {
    let mut builder = Builder {
        text,
        lines: OnceCell::new(),
        shift: 0,
        file,
        report,
        open: Vec::new(),
        anchors: HashMap::new(),
        written,
        is_foreign,
        documents: Vec::new(),
    };
    let text = with_whole_characters(text);
    let is_flow = |c: char| matches!(c, ',' | ':' | '[' | ']' | '{' | '}');
    if text.len() < limits::READ_AHEAD || text.matches(is_flow).nth(limits::READ_AHEAD).is_none() {
        builder.take_all(Parser::new_from_str(&text), || true)?;
    } else {
        // The parser holds every token of a `[ ]` or `{ }` that might turn out to be a key. After `---` none can.
        builder.shift = if text.starts_with('{') { DOCUMENT_START.len() } else { 0 };
        let ahead = Cell::new(0);
        let counted =
            text.chars().take_while(|&c| ahead.replace(ahead.get() + usize::from(is_flow(c))) < limits::READ_AHEAD);
        let parser = Parser::new_from_iter(DOCUMENT_START[..builder.shift].chars().chain(counted));
        builder.take_all(parser, || ahead.replace(0) < limits::READ_AHEAD)?;
    }
    Some(builder.documents)
}

pub fn count_written(written: &AtomicU64, more: usize) -> Result<(), EvalError> {
    let limit = limits::WRITTEN_VALUES;
    if written.fetch_add(more as u64, Ordering::Relaxed) + more as u64 > limit {
        return Err(EvalError::limit(format!("the manifest is past the size limit of {limit} keys and values")));
    }
    Ok(())
}

/// JSON spells a character beyond U+FFFF as two escapes, which YAML refuses.
fn with_whole_characters(text: &str) -> Cow<'_, str> {
    let may_have_pairs = text.trim_start().starts_with('{') && (text.contains("\\ud") || text.contains("\\uD"));
    if !may_have_pairs || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return text.into();
    }
    let mut out = String::new();
    let mut rest = text;
    while let Some(at) = rest.find('\\') {
        let pair = rest.get(at..at + 12).and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok());
        out += &rest[..at];
        if let Some(character) = pair {
            out += &format!("\\U{:08x}", u32::from(character));
            rest = &rest[at + 12..];
        } else {
            out += &rest[at..at + 2];
            rest = &rest[at + 2..];
        }
    }
    (out + rest).into()
}

impl Builder<'_> {
    /// `is_whole` says whether the parser was given all the text that it wanted for the next event.
    fn take_all<'e>(
        &mut self,
        events: impl Iterator<Item = Result<(Event<'e>, saphyr_parser::Span), ScanError>>,
        is_whole: impl Fn() -> bool,
    ) -> Option<()> {
        for event in events {
            if !is_whole() {
                let span = self.open.last().map_or(Span { file: self.file, ..Span::default() }, |open| open.span);
                let message =
                    format!("one value is past the size limit of {} commas, colons and brackets", limits::READ_AHEAD);
                return self.fail(
                    LIMIT_EXCEEDED,
                    span,
                    message,
                    "put it in a file of its own, and copy that with `source`",
                );
            }
            match event {
                Ok((event, span)) => self.take(event, span)?,
                Err(error) => return self.syntax_error(&error),
            }
        }
        Some(())
    }

    fn span(&self, span: saphyr_parser::Span) -> Span {
        let line = |marker: saphyr_parser::Marker| marker.line().saturating_sub(1) as u32;
        let column = |marker: saphyr_parser::Marker| {
            marker.col().saturating_sub(if line(marker) == 0 { self.shift } else { 0 }) as u32
        };
        let (column, end_column) = (column(span.start), column(span.end));
        Span { file: self.file, line: line(span.start), column, end_line: line(span.end), end_column, verbatim: false }
    }

    fn fail<T>(&mut self, code: &'static Code, span: Span, message: impl Into<String>, help: &str) -> Option<T> {
        self.report.add(code, span, message, help);
        None
    }

    fn syntax_error(&mut self, error: &ScanError) -> Option<()> {
        let span = self.span(saphyr_parser::Span::empty(*error.marker()));
        if error.info().contains("recursion limit") {
            self.within_nesting(limits::NESTING + 1, span)?;
        }
        if let Some(line) = self.text.lines().position(|line| line.starts_with("<<<<<<< ")) {
            let span =
                Span { file: self.file, line: line as u32, end_line: line as u32, end_column: 7, ..Span::default() };
            return self.fail(YAML_SYNTAX, span, "the file holds a merge conflict", "resolve it, and remove its marks");
        }
        let line = self.text.lines().nth(span.line as usize).unwrap_or_default();
        if line.trim_start_matches(' ').starts_with('\t') {
            return self.fail(YAML_SYNTAX, span, "YAML forbids tabs in indentation", "indent with spaces");
        }
        let before = self.text.lines().nth((span.line as usize).saturating_sub(1)).unwrap_or_default();
        if [before, line]
            .iter()
            .any(|line| line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}'))
        {
            return self.fail(
                YAML_SYNTAX,
                span,
                "YAML takes a no-break space here for a letter",
                "replace it with a plain space",
            );
        }
        if line.starts_with("```") {
            return self.fail(YAML_SYNTAX, span, "this is a Markdown fence, not YAML", "remove the lines of backticks");
        }
        // libyaml, from which most programs have their reader, takes more indentation and tabs than the standard does.
        if self.is_foreign && LIBYAML_TAKES.iter().any(|start| error.info().starts_with(start)) {
            return None;
        }
        let help = if line.contains("${{") {
            "put quotes around a value whose `${{ }}` stands inside `[ ]` or `{ }`, or holds `: ` or ` #`"
        } else {
            "check the indentation and the quotes; a value with `: `, ` #` or a leading symbol needs quotes"
        };
        self.fail(YAML_SYNTAX, span, format!("this is not valid YAML: {}", error.info()), help)
    }

    fn take(&mut self, event: Event<'_>, at: saphyr_parser::Span) -> Option<()> {
        let span = self.span(at);
        if let Event::Scalar(.., Some(tag)) | Event::SequenceStart(_, Some(tag)) | Event::MappingStart(_, Some(tag)) =
            &event
            && !self.is_foreign
            && !(tag.is_yaml_core_schema() && tag.suffix != "binary")
        {
            let help = "put quotes around a value that starts with `!`";
            return self.fail(YAML_SYNTAX, span, format!("the YAML tag {tag} has no meaning here"), help);
        }
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.count_written(if self.is_foreign { 0 } else { parsed_size(&text) }, span)?;
                let plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                let tree = self.scalar(
                    &text,
                    plain,
                    if style == ScalarStyle::Literal { self.block(&text, span) } else { span },
                );
                self.finish(tree, anchor)
            }
            Event::Alias(anchor) => match self.anchors.get(&anchor).cloned() {
                Some(value) => self.finish(value, 0),
                None => self.fail(YAML_SYNTAX, span, "this alias lies inside its own anchor", "move it outside"),
            },
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.open.push(Open { span, anchor, children: Vec::new() });
                self.within_nesting(0, span)
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Open { span: start, anchor, children } = self.open.pop()?;
                let span = Span { end_line: span.end_line, end_column: span.end_column, ..start };
                let tree =
                    if event == Event::MappingEnd { self.map(children, span)? } else { Tree::list(children, span) };
                self.finish(tree, anchor)
            }
            _ => Some(()),
        }
    }

    /// The lines of a `|` block, whose `header` is where the parser places it.
    fn block(&self, text: &str, header: Span) -> Span {
        let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let written = |number: usize| {
            self.lines.get_or_init(|| self.text.lines().collect()).get(header.line as usize + 1 + number)
        };
        let filled = || text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
        let first = filled().next().and_then(|(number, line)| indent(written(number)?).checked_sub(indent(line)));
        let Some((column, (last, ending))) = first.zip(filled().last()) else { return header };
        let line = header.line + 1;
        let end_column = (column + ending.chars().count()) as u32;
        Span { file: self.file, line, column: column as u32, end_line: line + last as u32, end_column, verbatim: true }
    }

    fn scalar(&mut self, text: &str, plain: bool, span: Span) -> Tree {
        let is_empty = (span.line, span.column) == (span.end_line, span.end_column);
        let value = match text {
            "" if plain => Value::Blank,
            "~" if plain && is_empty => Value::Blank,
            "~" | "null" | "Null" | "NULL" if plain => Value::Null,
            _ if self.is_foreign => Value::Scalar { text: text.into(), plain },
            _ if text.contains(MARK) => {
                self.report.add(NUL_CHARACTER, span, "this value holds a NUL character", "remove it");
                Value::Failed
            }
            _ => return scalar(text, plain, span),
        };
        Tree::new(value, span)
    }

    fn within_nesting(&mut self, depth: usize, span: Span) -> Option<()> {
        if self.open.len() + depth > limits::NESTING {
            let message = format!("values are nested past the nesting limit of {} levels", limits::NESTING);
            return self.fail(LIMIT_EXCEEDED, span, message, "flatten them");
        }
        Some(())
    }

    fn count_written(&mut self, values: usize, span: Span) -> Option<()> {
        let Err(fault) = count_written(self.written, values) else { return Some(()) };
        self.fail(fault.code, span, fault.cause, SHARE)
    }

    fn finish(&mut self, tree: Tree, anchor: usize) -> Option<()> {
        let span = tree.span;
        self.within_nesting(tree.depth(), span)?;
        self.count_written(1, span)?;
        // Only the document and its sections, such as `nodes`, are never evaluated as a whole.
        let limit = if self.open.len() < 2 && anchor == 0 { limits::FILE_WEIGHT } else { limits::VALUE_WEIGHT };
        if tree.weight() > limit {
            return self.fail(
                LIMIT_EXCEEDED,
                span,
                format!("this is past the alias expansion limit of {limit} values"),
                SHARE,
            );
        }
        if anchor != 0 {
            self.anchors.insert(anchor, tree.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents.extend(Some(tree).filter(|tree| !matches!(tree.value, Value::Blank)));
            if self.is_foreign || self.documents.len() <= 1 {
                return Some(());
            }
            let help = "move it to a file of its own, and name that under `include`";
            return self.fail(YAML_SYNTAX, span, "the file holds a second YAML document", help);
        };
        parent.children.push(tree);
        Some(())
    }

    fn map(&mut self, children: Vec<Tree>, span: Span) -> Option<Tree> {
        let mut entries: Vec<Entry> = Vec::with_capacity(children.len() / 2);
        let mut merged = Vec::new();
        let mut seen: HashMap<&str, Span> = HashMap::new();
        for [key, value] in children.as_chunks::<2>().0 {
            let Some(name) = key_text(key) else {
                let help = "write a name here; if the value starts with `{{` or is `null`, put quotes around it";
                self.report.add(YAML_SYNTAX, key.span, format!("a key must be text, not {}", key.kind()), help);
                continue;
            };
            if name == "<<" && matches!(key.value, Value::Scalar { plain: true, .. }) {
                merged.extend(value.items());
            } else if let Some(first) = seen.insert(name, key.span) {
                report_duplicate(name, key.span, first, self.report);
            } else {
                // A fault in a whole block is best shown at the key that opens it.
                let is_block =
                    matches!(value.value, Value::Map(_) | Value::List(_)) && value.span.line != key.span.line;
                let span = if is_block || matches!(value.value, Value::Blank) { key.span } else { value.span };
                entries.push(Entry { key: key.clone(), value: value.clone().at(span) });
            }
        }
        let mut taken: HashSet<&str> = seen.into_keys().collect();
        let mut inherited = Vec::new();
        for source in merged {
            if !matches!(source.value, Value::Map(_)) {
                self.report.add(YAML_SYNTAX, source.span, "`<<` merges only maps", "name the anchor of a map");
            }
            self.count_written(2 * source.entries().len(), span)?;
            let new = source.entries().iter().filter(|entry| taken.insert(key_text(&entry.key).unwrap_or_default()));
            inherited.extend(new.cloned());
        }
        let mut tree = Tree::new(Value::Map(inherited.into_iter().chain(entries).collect()), span);
        // A template is rendered where expressions are evaluated.
        tree.pending |= tree.get("template").is_some();
        Some(tree)
    }
}

fn key_text(key: &Tree) -> Option<&str> {
    match &key.value {
        Value::Expression(interpolation) => Some(interpolation.source()),
        _ => key.as_str(),
    }
}

pub(super) fn report_duplicate(name: &str, span: Span, first: Span, report: &mut Report) {
    let message = format!("the key `{name}` is given twice");
    report.add(KEY_DUPLICATE, span, message, "keep one, or join the two").also(first, "first given here");
}
