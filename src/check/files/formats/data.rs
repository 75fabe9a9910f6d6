//! JSON, TOML and YAML, and the container runtimes' files in them.

use std::sync::LazyLock;

use toml::de::{DeTable, DeValue};

use super::Parse;
use crate::check::files::FILE_PART_IGNORED;
use crate::diagnostic::Report;
use crate::distribution::rules::containerd;
use crate::source::codes::{KEY_DUPLICATE, YAML_SYNTAX};
use crate::source::shape::Shape;
use crate::source::{Entry, Tree, Value, foreign_documents};

static ANYTHING: Shape = Shape::Any;
static DOCKER: LazyLock<Shape> = LazyLock::new(|| Shape::known(include_str!("shapes/docker.yaml")));
static REGISTRIES: LazyLock<Shape> = LazyLock::new(|| Shape::known(include_str!("shapes/registries.yaml")));
static HOSTS: LazyLock<Shape> = LazyLock::new(|| Shape::known(include_str!("shapes/hosts.yaml")));

/// `None` if the text is not YAML, or is past a limit.
pub fn yaml(parse: &mut Parse<'_>) -> Option<Vec<Tree>> {
    // cloud-init renders such a file before it parses it.
    if parse.text.starts_with("## template:") {
        return None;
    }
    let mut found = Report::default();
    let documents = foreign_documents(parse.text, &mut found);
    for fault in found.sorted() {
        if fault.code.name == KEY_DUPLICATE.name {
            parse.add(FILE_PART_IGNORED, fault.span, &*fault.message, &*fault.help);
        } else if fault.code.name == YAML_SYNTAX.name && documents.is_none() {
            parse.add(parse.code, fault.span, &*fault.message, &*fault.help);
        }
    }
    documents
}

pub fn yaml_map(parse: &mut Parse<'_>) {
    if let Some(document) = yaml(parse).into_iter().flatten().next() {
        parse.compare(&document, &ANYTHING, parse.code, false);
        parse.out.documents.push(document);
    }
}

pub fn is_json(parse: &mut Parse<'_>) -> bool {
    let text = parse.text;
    // Unlike a value that is skipped, one that is built has a limit on its depth.
    let Err(error) = serde_json::from_str::<serde_json::Value>(text) else { return true };
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or(&text[text.len()..]);
    let at = line.floor_char_boundary(error.column().saturating_sub(1));
    let cause = error.to_string();
    let cause = cause.split(" at line ").next().unwrap_or_default();
    let help = match cause {
        "trailing comma" => "remove the comma before this bracket",
        _ if line[at..].starts_with(['#', '/']) => "remove the comment, since JSON has none",
        _ => "check the commas, the brackets and the double quotes",
    };
    if !text.trim().is_empty() {
        parse.fault(&line[at..line.ceil_char_boundary(at + 1)], format!("this is not JSON: {cause}"), help);
    }
    false
}

fn toml(parse: &mut Parse<'_>) -> Option<Tree> {
    match DeTable::parse(parse.text) {
        Ok(table) => Some(tree_of_table(parse, table.get_ref(), &parse.text[..0])),
        Err(error) => {
            let piece = error.span().and_then(|range| parse.text.get(range)).unwrap_or(&parse.text[..0]);
            let help = "give each table and key once, and put text in quotes";
            parse.fault(piece, format!("this is not TOML: {}", error.message()), help);
            None
        }
    }
}

fn tree_of_table(parse: &Parse<'_>, table: &DeTable<'_>, piece: &str) -> Tree {
    let entries = table.iter().map(|(key, value)| {
        let written = parse.text.get(key.span()).unwrap_or(piece);
        Entry { key: Tree::text(&**key.get_ref(), parse.span(written)), value: tree_of(parse, value, written) }
    });
    Tree::new(Value::Map(entries.collect()), parse.span(piece))
}

fn tree_of(parse: &Parse<'_>, value: &toml::Spanned<DeValue<'_>>, key: &str) -> Tree {
    let span = parse.span(parse.text.get(value.span()).unwrap_or(key));
    let plain = |text: &str| Tree::plain(text, span);
    match value.get_ref() {
        DeValue::String(text) => Tree::text(&**text, span),
        DeValue::Boolean(is_on) => plain(&is_on.to_string()),
        DeValue::Integer(number) => {
            plain(&i64::from_str_radix(number.as_str(), number.radix()).unwrap_or(0).to_string())
        }
        DeValue::Float(_) | DeValue::Datetime(_) => Tree::new(Value::Failed, span),
        DeValue::Array(items) => Tree::list(items.iter().map(|item| tree_of(parse, item, key)), span),
        DeValue::Table(table) => tree_of_table(parse, table, key),
    }
}

pub fn containerd(parse: &mut Parse<'_>) {
    let Some(document) = toml(parse) else { return };
    containerd::check(&document, &mut parse.out.findings);
    parse.out.documents.push(document);
}

pub fn registry_hosts(parse: &mut Parse<'_>) {
    if let Some(document) = toml(parse) {
        parse.compare(&document, &HOSTS, FILE_PART_IGNORED, true);
    }
}

pub fn docker(parse: &mut Parse<'_>) {
    if !is_json(parse) {
        return;
    }
    let documents = foreign_documents(parse.text, &mut Report::default());
    let Some(document) = documents.into_iter().flatten().next() else { return };
    parse.compare(&document, &DOCKER, parse.code, true);
    for mirror in document.get("registry-mirrors").into_iter().flat_map(Tree::items) {
        if mirror.as_str().is_some_and(|url| !url.starts_with("http://") && !url.starts_with("https://")) {
            parse.add(parse.code, mirror.span, "dockerd takes only a URL as a mirror", "start it with `https://`");
        }
    }
}

pub fn registries(parse: &mut Parse<'_>) {
    if let Some(document) = yaml(parse).into_iter().flatten().next() {
        parse.compare(&document, &REGISTRIES, FILE_PART_IGNORED, false);
    }
}
