//! Builds one manifest of many nodes, so that a table of cases costs one run of `check`.

use std::ops::Range;

use serde_json::Value;

#[derive(Debug)]
pub struct Found {
    pub code: String,
    pub is_error: bool,
    pub line: usize,
    pub column: usize,
    /// The message and the help.
    pub text: String,
}

pub struct Manifest {
    lines: Vec<String>,
}

impl Manifest {
    pub fn new() -> Self {
        Self { lines: ["apiVersion: swc/v1", "name: demo", "nodes:"].map(str::to_owned).into() }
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

    pub fn check(&self) -> Vec<Found> {
        let project = swc_lab::project!();
        let ran = project.write("cluster.yaml", self.lines.join("\n") + "\n").swc_gen(&[
            "check",
            "cluster.yaml",
            "--format",
            "json",
        ]);
        let output: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
        let found = |each: &Value| {
            let text = |key: &str| each[key].as_str().unwrap().to_owned();
            let number = |key: &str| each[key].as_u64().unwrap() as usize;
            let (is_error, text, code) =
                (text("severity") == "error", text("message") + "; " + &text("help"), text("code"));
            Found { code, is_error, line: number("line"), column: number("column"), text }
        };
        output["diagnostics"].as_array().unwrap().iter().map(found).collect()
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
pub fn mismatch(heading: &str, found: &[&Found]) -> Option<String> {
    let (codes, words) = heading.split_once(": ").unwrap_or((heading, ""));
    let mut expected: Vec<&str> = codes.split(' ').filter(|code| *code != "ok").collect();
    let mut reported: Vec<&str> = found.iter().map(|each| each.code.as_str()).collect();
    expected.sort_unstable();
    reported.sort_unstable();
    let says_it = found.is_empty() || found.iter().any(|each| each.text.contains(words));
    (expected != reported || !says_it).then(|| format!("expected {heading}\n   found {found:?}"))
}

#[track_caller]
pub fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}
