//! apt's sources, settings and preferences. One fault in any of them stops every `apt-get`.

use super::{Parse, STAND_IN};
use crate::diagnostic::suggest;

const TYPES: [&str; 2] = ["deb", "deb-src"];
const ONE_LINE: &str = "write `deb [OPTIONS] URL SUITE COMPONENT`";

pub fn list(parse: &mut Parse<'_>) {
    parse.each_line(&['#'], |parse, line| {
        let line = line.split('#').next().unwrap_or(line);
        let (kind, rest) = line.split_at(line.find([' ', '\t']).unwrap_or(line.len()));
        if kind.ends_with(':') {
            return parse.fault(kind, "a `.list` file has one source on each line", "name the file `.sources`");
        } else if !TYPES.contains(&kind) {
            return parse.fault(kind, "apt has no such type of source", suggest(kind, TYPES, ""));
        }
        let rest = match rest.trim_ascii().strip_prefix('[').map(|options| options.split_once(']')) {
            Some(Some((options, _))) if options.split_ascii_whitespace().any(|option| !option.contains('=')) => {
                return parse.fault(
                    options,
                    "each option is `NAME=VALUE`",
                    "put spaces between options, and none in one",
                );
            }
            Some(Some((_, rest))) => rest,
            Some(None) => return parse.fault(line, "this bracket is never closed", ONE_LINE),
            None => rest,
        };
        match rest.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            _ if uses_a_shell(parse, line) || rest.contains("cdrom:") => {}
            [url, ..] if !url.contains(':') => parse.fault(url, "apt wants a URL here", ONE_LINE),
            [_, suite, ref components @ ..] => check_suite(parse, suite, !components.is_empty()),
            _ => parse.fault(line, "this source lacks its URL or its suite", ONE_LINE),
        }
    });
}

/// Lines that are copied from a guide often hold `$(lsb_release -cs)`.
fn uses_a_shell(parse: &mut Parse<'_>, text: &str) -> bool {
    let found = text.match_indices("$(").find(|(at, _)| !text[*at..].starts_with("$(ARCH)"));
    if let Some((_, piece)) = found {
        parse.warn(piece, "no shell reads this file, so apt takes these words as they are", "write the value itself");
    }
    found.is_some()
}

fn check_suite(parse: &mut Parse<'_>, suite: &str, has_components: bool) {
    match (suite.ends_with('/'), has_components) {
        (true, true) => parse.fault(suite, "a suite that ends in `/` has no components", "remove them, or the slash"),
        (false, false) => parse.fault(suite, "this suite needs a component", "add one, such as `main`"),
        _ => {}
    }
}

/// The fields of one paragraph. A value goes on over the indented lines after it.
struct Paragraph<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Paragraph<'a> {
    fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
    }

    fn all(parse: &mut Parse<'a>) -> Vec<Self> {
        let mut paragraphs = vec![Self(Vec::new())];
        for line in parse.text.lines().filter(|line| !line.starts_with('#')) {
            let last = paragraphs.len() - 1;
            let fields = &mut paragraphs[last].0;
            match line.split_once(':') {
                _ if line.trim_ascii().is_empty() => paragraphs.push(Self(Vec::new())),
                _ if line.starts_with([' ', '\t']) && !fields.is_empty() => {
                    if let Some((_, value)) = fields.last_mut().filter(|(_, value)| value.is_empty()) {
                        *value = line.trim_ascii();
                    }
                }
                Some((key, value)) if !key.trim_ascii().contains(' ') => {
                    fields.push((key.trim_ascii(), value.trim_ascii()))
                }
                _ => parse.fault(
                    line,
                    "this is not `Field: value`",
                    "write it so; a line that starts with `deb` belongs in a `.list`",
                ),
            }
        }
        paragraphs.retain(|paragraph| !paragraph.0.is_empty());
        paragraphs
    }

    fn has(&self, parse: &mut Parse<'_>, names: &[&str]) -> bool {
        let missing = names.iter().find(|name| self.get(name).is_none());
        if let Some(name) = missing {
            parse.fault(self.0[0].0, format!("this paragraph has no `{name}`"), "add it, with no empty line before it");
        }
        missing.is_none()
    }
}

pub fn sources(parse: &mut Parse<'_>) {
    for source in Paragraph::all(parse) {
        let is_off = source.get("Enabled").is_some_and(|value| crate::source::shape::flag(value) == Some(false));
        if is_off || !source.has(parse, &["Types", "URIs", "Suites"]) {
            continue;
        }
        let words = |name| source.get(name).unwrap_or_default().split_ascii_whitespace();
        if let Some(kind) = words("Types").find(|kind| !TYPES.contains(kind)) {
            parse.fault(kind, "apt has no such type of source", suggest(kind, TYPES, ""));
        }
        if !uses_a_shell(parse, source.get("Suites").unwrap_or_default()) {
            for suite in words("Suites") {
                check_suite(parse, suite, words("Components").next().is_some());
            }
        }
    }
}

pub fn preferences(parse: &mut Parse<'_>) {
    for pin in Paragraph::all(parse) {
        if pin.has(parse, &["Package"]) && pin.get("Pin").is_some() {
            pin.has(parse, &["Pin-Priority"]);
        }
    }
}

/// Each setting is a name, a value and a semicolon.
pub fn conf(parse: &mut Parse<'_>) {
    const FORM: &str = "write `Name \"value\";`, with no `=`, and end each setting with `;`";
    let mut statement: Vec<&str> = Vec::new();
    let mut rest = parse.text;
    while let Some(first) = rest.chars().next() {
        let to = |end: &str, from: usize| rest[from..].find(end).map(|at| from + at + end.len());
        let length = match first {
            _ if first == '#' || rest.starts_with("//") => to("\n", 0).unwrap_or(rest.len()),
            _ if rest.starts_with("/*") => to("*/", 2).unwrap_or(rest.len()),
            _ if first.is_ascii_whitespace() => 1,
            ';' | '{' | '}' => {
                let is_text = |word: &&str| word.starts_with('"') || word.contains(STAND_IN);
                if statement.len() > 2 && !statement[1..].iter().all(is_text) {
                    parse.fault(statement[0], "apt cannot read this setting", FORM);
                }
                statement.clear();
                1
            }
            _ => {
                let mut is_quoted = false;
                let ends = |c: char| {
                    is_quoted ^= c == '"';
                    c == '\n' || !is_quoted && (c.is_ascii_whitespace() || ";{}".contains(c))
                };
                let word = &rest[..rest.find(ends).unwrap_or(rest.len())];
                if is_quoted {
                    return parse.fault(word, "this quote is not closed on its line", FORM);
                }
                statement.push(word);
                word.len()
            }
        };
        rest = &rest[length..];
    }
    if let Some(first) = statement.first() {
        parse.fault(first, "no `;` ends this setting", FORM);
    }
}
