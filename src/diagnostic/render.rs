//! Diagnostics as text, for people and for tools.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::json;

use super::{Diagnostic, Report, Severity, Span};
use crate::source::Sources;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
}

/// The human form is coloured; print it through `anstream`, which knows when to drop that.
pub fn render(report: &Report, sources: &Sources, format: Format) -> String {
    let diagnostics = report.sorted();
    match format {
        Format::Human => {
            let hidden: Vec<Span> = diagnostics.iter().filter(|each| each.confidential).map(|each| each.span).collect();
            diagnostics.iter().map(|each| human(each, sources, &hidden) + "\n\n").collect()
        }
        Format::Json => {
            let list: Vec<_> = diagnostics.iter().map(|each| as_json(each, sources)).collect();
            format!("{:#}\n", json!({"diagnostics": list}))
        }
    }
}

fn as_json(diagnostic: &Diagnostic, sources: &Sources) -> serde_json::Value {
    let span = diagnostic.span;
    json!({
        "code": diagnostic.code.name,
        "severity": if diagnostic.code.severity == Severity::Error { "error" } else { "warning" },
        "message": diagnostic.message,
        "help": diagnostic.help,
        "file": sources.name(span.file),
        "line": span.line + 1,
        "column": span.column + 1,
    })
}

fn human(diagnostic: &Diagnostic, sources: &Sources, hidden: &[Span]) -> String {
    let level = if diagnostic.code.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.code.name));
    let related = diagnostic.related.iter().map(|(span, label)| (*span, Some(label.as_str())));
    for (span, label) in std::iter::once((diagnostic.span, None)).chain(related) {
        let (name, number) = (sources.name(span.file), span.line as usize + 1);
        let is_hidden = hidden.iter().any(|at| at.file == span.file && (at.line..=at.end_line).contains(&span.line));
        let Some(line) = sources.line(span.file, span.line).filter(|_| !is_hidden) else {
            group = group.element(Origin::path(name).line(number).char_column(span.column as usize + 1));
            continue;
        };
        let offset = |column: u32| line.char_indices().nth(column as usize).map_or(line.len(), |(at, _)| at);
        let start = offset(span.column);
        let end = if span.end_line == span.line { offset(span.end_column).max(start) } else { line.len() };
        let kind = if label.is_none() { AnnotationKind::Primary } else { AnnotationKind::Context };
        let annotation = kind.span(start..end).label(label);
        group = group.element(Snippet::source(line).line_start(number).path(name).annotation(annotation));
    }
    group = group.element(Level::HELP.message(&diagnostic.help));
    if !diagnostic.nodes.is_empty() {
        let (named, more) = diagnostic.nodes.split_at(diagnostic.nodes.len().min(3));
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        group = group.element(Level::NOTE.message(format!("on {}{more}", named.join(", "))));
    }
    Renderer::styled().render(&[group])
}
