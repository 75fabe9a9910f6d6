//! Diagnostics for tools: JSON, GitHub Actions' annotations and SARIF 2.1.0.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Diagnostic, SourceLines, Span};

pub fn json(diagnostics: &[&Diagnostic], sources: &dyn SourceLines) -> String {
    let related = |(span, label): &(Span, String)| json!({"message": label, "file": sources.name(span.file), "line": span.line + 1, "column": span.column + 1});
    let one = |diagnostic: &&Diagnostic| {
        let span = diagnostic.span;
        json!({
            "code": diagnostic.code.name,
            "severity": diagnostic.code.severity.name(),
            "message": diagnostic.message,
            "help": diagnostic.help,
            "file": sources.name(span.file),
            "line": span.line + 1,
            "column": span.column + 1,
            "related": diagnostic.related.iter().map(related).collect::<Value>(),
            "nodes": diagnostic.nodes,
        })
    };
    format!("{:#}\n", json!({"diagnostics": diagnostics.iter().map(one).collect::<Value>()}))
}

/// The path from the folder that the command runs in, which in CI is the repository.
fn path(span: Span, sources: &dyn SourceLines) -> String {
    sources.name(span.file).trim_start_matches("./").replace(std::path::MAIN_SEPARATOR, "/")
}

/// The column after the span's last, from 1, if it ends on its first line.
fn end_column(span: Span) -> Option<u32> {
    (span.end_line == span.line && span.end_column > span.column).then(|| span.end_column.saturating_add(1))
}

/// One workflow command for each diagnostic.
pub fn github(diagnostics: &[&Diagnostic], sources: &dyn SourceLines) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let one = |diagnostic: &&Diagnostic| {
        let Diagnostic { span, code, .. } = **diagnostic;
        let file = data(&path(span, sources)).replace(':', "%3A").replace(',', "%2C");
        let end = end_column(span).map(|column| format!(",endColumn={column}")).unwrap_or_default();
        let mut text = format!("{}\nhelp: {}", diagnostic.message, diagnostic.help);
        for (span, label) in &diagnostic.related {
            text += &format!("\n{}:{}: {label}", path(*span, sources), span.line + 1);
        }
        let level = code.severity.name();
        let line = span.line + 1;
        let column = span.column + 1;
        format!("::{level} file={file},line={line},col={column}{end},title={}::{}\n", code.name, data(&text))
    };
    diagnostics.iter().map(one).collect()
}

pub fn sarif(diagnostics: &[&Diagnostic], sources: &dyn SourceLines) -> String {
    let codes: BTreeMap<_, _> = diagnostics.iter().map(|each| (each.code.name, each.code)).collect();
    let rules = codes.values().map(|code| {
        json!({
            "id": code.name,
            "shortDescription": message(code.summary()),
            "fullDescription": message(code.explanation),
            "help": message(code.explanation),
            "defaultConfiguration": {"level": code.severity.name()},
        })
    });
    let results = diagnostics.iter().map(|diagnostic| {
        let related = diagnostic.related.iter().enumerate().map(|(id, (span, label))| {
            json!({"id": id, "physicalLocation": location(*span, sources), "message": message(label)})
        });
        json!({
            "ruleId": diagnostic.code.name,
            "ruleIndex": codes.range(..diagnostic.code.name).count(),
            "level": diagnostic.code.severity.name(),
            "message": message(&format!("{}\nhelp: {}", diagnostic.message, diagnostic.help)),
            "locations": [{"physicalLocation": location(diagnostic.span, sources)}],
            "relatedLocations": related.collect::<Value>(),
        })
    });
    let driver = json!({"name": "swc-gen", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()});
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results.collect::<Value>()}],
    });
    format!("{log:#}\n")
}

/// In SARIF a single brace starts a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn location(span: Span, sources: &dyn SourceLines) -> Value {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    let path: String = path(span, sources).bytes().map(encode).collect();
    let mut region = json!({"startLine": span.line + 1, "startColumn": span.column + 1});
    if let Some(column) = end_column(span) {
        region["endColumn"] = column.into();
    }
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    json!({"artifactLocation": {"uri": format!("{scheme}{path}")}, "region": region})
}
