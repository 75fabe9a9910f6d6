//! Builds one manifest of many nodes, so that a table of cases costs one run of `check`.

use std::ops::Range;

use swc_lab::{Diagnostic, HEAD, project};

pub struct Manifest {
    lines: Vec<String>,
}

impl Manifest {
    pub fn new() -> Self {
        Self { lines: HEAD.lines().chain(["nodes:"]).map(str::to_owned).collect() }
    }

    /// The number of the line that comes next.
    pub fn next_line(&self) -> usize {
        self.lines.len() + 1
    }

    pub fn node(&mut self) {
        self.lines.push(format!("  host-{}:", self.lines.len()));
    }

    /// Adds text, and gives the numbers of its lines.
    pub fn add(&mut self, indent: usize, text: &str) -> Range<usize> {
        let first = self.next_line();
        self.lines.extend(text.lines().map(|line| format!("{:indent$}{line}", "")));
        first..self.next_line()
    }

    /// Adds a unit's text under `units`, and gives the numbers of its lines.
    pub fn unit(&mut self, name: &str, text: &str) -> Range<usize> {
        self.add(6, &format!("'{name}':\n  content: |2"));
        self.add(10, text)
    }

    pub fn line(&self, number: usize) -> &str {
        &self.lines[number - 1]
    }

    pub fn check(&self) -> Vec<Diagnostic> {
        project!(self.lines.join("\n") + "\n").diagnostics()
    }
}

/// Splits a table at its `=== ` lines, into each heading and what follows it.
pub fn blocks<'a>(table: &'a str, mark: &str) -> Vec<(&'a str, String)> {
    let mut blocks: Vec<(&str, String)> = Vec::new();
    for line in table.lines() {
        match (line.strip_prefix(mark), blocks.last_mut()) {
            (Some(heading), _) => blocks.push((heading, String::new())),
            (None, Some((_, body))) => body.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    blocks
}

/// Compares what was found with a heading such as `unit-cycle unit-unknown: words of the message`, or `ok: why`.
pub fn mismatch(heading: &str, found: &[&Diagnostic]) -> Option<String> {
    let (codes, words) = heading.split_once(": ").unwrap_or((heading, ""));
    let mut expected: Vec<&str> = codes.split(' ').filter(|code| *code != "ok").collect();
    let mut reported: Vec<&str> = found.iter().map(|each| each.code.as_str()).collect();
    expected.sort_unstable();
    reported.sort_unstable();
    let says_it = found.is_empty() || found.iter().any(|each| each.text().contains(words));
    (expected != reported || !says_it).then(|| format!("expected {heading}\n   found {found:?}"))
}
