//! Diagnostics as text, for people and for tools.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Report, Severity, SourceLines, Span, formats};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Quoted lines with a fix, on standard error
    #[default]
    Human,
    /// One object with a list of diagnostics
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// The human form is coloured; print it through `anstream`, which knows when to drop that.
pub fn render(report: &Report, sources: &dyn SourceLines, format: Format) -> String {
    let diagnostics = report.sorted();
    match format {
        Format::Human => {
            let hidden: Vec<Span> = diagnostics.iter().filter(|each| each.confidential).map(|each| each.span).collect();
            let shown = diagnostics.iter().map(|each| human(each, sources, &hidden) + "\n\n");
            shown.chain(tally(&diagnostics)).collect()
        }
        Format::Json => formats::json(&diagnostics, sources),
        Format::Github => formats::github(&diagnostics, sources),
        Format::Sarif => formats::sarif(&diagnostics, sources),
    }
}

fn tally(diagnostics: &[&Diagnostic]) -> Option<String> {
    let counted = [Severity::Error, Severity::Warning].into_iter().filter_map(|severity| {
        let count = diagnostics.iter().filter(|each| each.code.severity == severity).count();
        (count > 0).then(|| format!("{count} {}{}", severity.name(), if count > 1 { "s" } else { "" }))
    });
    let counted = counted.collect::<Vec<_>>().join(" and ");
    let code = diagnostics.first()?.code.name;
    Some(format!("{counted}; for more on a code, run `swc-gen explain {code}`\n"))
}

/// Text from a manifest must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

pub fn human(diagnostic: &Diagnostic, sources: &dyn SourceLines, hidden: &[Span]) -> String {
    let level = if diagnostic.code.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.code.name));
    let related = diagnostic.related.iter().map(|(span, label)| (*span, Some(label.as_str())));
    for (span, label) in std::iter::once((diagnostic.span, None)).chain(related) {
        let name = sources.name(span.file);
        let number = span.line as usize + 1;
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
    group = group.element(Level::HELP.message(printable(&diagnostic.help)));
    if !diagnostic.nodes.is_empty() {
        let (named, more) = diagnostic.nodes.split_at(diagnostic.nodes.len().min(3));
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        group = group.element(Level::NOTE.message(format!("on {}{more}", named.join(", "))));
    }
    Renderer::styled().render(&[group])
}
