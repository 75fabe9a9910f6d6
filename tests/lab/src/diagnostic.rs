//! What `swc-gen check --format json` reports.

use serde::Deserialize;
use swc_tools::process::Ran;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Diagnostic {
    pub code: String,
    pub severity: String,
    pub message: String,
    pub help: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub nodes: Vec<String>,
}

#[derive(Deserialize)]
struct Report {
    diagnostics: Vec<Diagnostic>,
}

impl Diagnostic {
    /// The diagnostics of a run. Asserts that each has a place and a help, and that the exit status agrees with them.
    #[track_caller]
    pub fn parse(ran: Ran) -> Vec<Self> {
        let found = match serde_json::from_str::<Report>(&ran.stdout) {
            Ok(report) => report.diagnostics,
            Err(error) => panic!("{error}\n{ran}"),
        };
        assert!(found.iter().all(|each| !each.help.is_empty() && each.line > 0 && each.column > 0), "{ran}");
        ran.exits(found.iter().any(Self::is_error).into());
        found
    }

    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }

    /// As `MESSAGE; HELP`.
    pub fn text(&self) -> String {
        format!("{}; {}", self.message, self.help)
    }
}

pub fn codes(found: &[Diagnostic]) -> Vec<&str> {
    found.iter().map(|each| each.code.as_str()).collect()
}
