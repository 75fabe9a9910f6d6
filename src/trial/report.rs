//! A trial's limits and results, for people and for tools.

use serde_json::{Value, json};

use super::verdict::{Failure, Verdict};
use super::{Results, clock, console};
use crate::diagnostic::{Code, Diagnostic, Format, Report, Severity, SourceLines, Span, human, render};

/// No manifest raises it, so `check` does not list it.
const NODE_FAILED: &Code = &Code {
    name: "node-failed",
    severity: Severity::Error,
    is_waivable: false,
    explanation: "A node of the trial did not become healthy, or a command failed in it.",
};

const NAMED_NODES: usize = 3;

fn place(span: Span, sources: &dyn SourceLines) -> String {
    format!("{}:{}", sources.name(span.file), span.line + 1)
}

/// One line for each.
pub fn limits(limits: &Report, sources: &dyn SourceLines) -> String {
    let line = |limit: &Diagnostic| {
        let nodes = match limit.nodes.len() {
            0 => String::new(),
            1..=NAMED_NODES => format!(" (on {})", limit.nodes.join(", ")),
            count => format!(" (on {count} nodes)"),
        };
        console::plain(&format!("note: {}: {}; {}{nodes}\n", place(limit.span, sources), limit.message, limit.help))
    };
    limits.sorted().into_iter().map(line).collect()
}

fn failures(results: &Results) -> impl Iterator<Item = (&str, &Failure)> {
    results.verdicts.iter().filter_map(|verdict| Some((verdict.node.as_str(), verdict.failure.as_ref()?)))
}

fn add<'r>(report: &'r mut Report, node: &str, failure: &Failure, help: String) -> &'r Diagnostic {
    let diagnostic = report.add(NODE_FAILED, failure.span, format!("{node}: {}", failure.cause), help);
    if let Some(value) = failure.value {
        diagnostic.also(value, "the value that it needs");
    }
    diagnostic
}

/// The bar keeps a node's text from being taken for ours, or for a command to the CI system.
fn quoted<'a>(title: &str, lines: impl IntoIterator<Item = &'a str>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("  | {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("{title}\n{lines}") }
}

fn logs(node: &str, failure: &Failure) -> String {
    let unit = failure.unit.as_deref().unwrap_or_default();
    quoted(&format!("The end of the journal of {unit}:"), failure.journal.iter().map(String::as_str))
        + &quoted(&format!("The end of the console of {node}:"), failure.console.iter().map(String::as_str))
}

/// Each failure at its line, with its logs. `diagnostics` are the manifest's, which know the lines that hold secrets.
pub fn details(results: &Results, diagnostics: &Report, sources: &dyn SourceLines) -> String {
    let hidden: Vec<Span> = diagnostics.sorted().iter().filter(|it| it.confidential).map(|it| it.span).collect();
    let one = |(node, failure): (&str, &Failure)| {
        let shown = human(add(&mut Report::default(), node, failure, failure.help.clone()), sources, &hidden);
        format!("\n{shown}\n{}", logs(node, failure))
    };
    failures(results).map(one).collect()
}

/// What the commands printed, then a line for each node.
pub fn summary(results: &Results, sources: &dyn SourceLines) -> String {
    let mut text = String::new();
    for Verdict { node, commands, .. } in &results.verdicts {
        for ran in commands {
            let again = if ran.boot > 1 { ", after the reboot" } else { "" };
            text += &quoted(&format!("{node}{again}: {}", ran.command.replace('\n', " ")), ran.output.lines());
        }
    }
    let width = results.verdicts.iter().map(|verdict| verdict.node.len() + 1).max().unwrap_or(0);
    for verdict in &results.verdicts {
        let outcome = match &verdict.failure {
            Some(Failure { cause, span, .. }) => {
                let when = if verdict.has_rebooted { " after the reboot" } else { "" };
                format!("failed{when}: {} ({})", cause.lines().next().unwrap_or_default(), place(*span, sources))
            }
            None if verdict.has_rebooted => format!("healthy, also after a reboot, in {}", clock::shown(verdict.took)),
            None => format!("healthy in {}", clock::shown(verdict.took)),
        };
        let remark = verdict.remark.map(|remark| format!("; {remark}")).unwrap_or_default();
        text += &format!("{:width$} {outcome}{remark}\n", format!("{}:", verdict.node));
    }
    text
}

/// An annotation for each failure.
pub fn github(results: &Results, sources: &dyn SourceLines) -> String {
    let mut report = Report::default();
    for (node, failure) in failures(results) {
        add(&mut report, node, failure, format!("{}\n{}", failure.help, logs(node, failure)).trim_end().to_owned());
    }
    render(&report, sources, Format::Github)
}

pub fn json(results: &Results, diagnostics: &Report, limits: &Report, sources: &dyn SourceLines) -> String {
    let listed = |report: &Report| {
        let mut whole: Value = serde_json::from_str(&render(report, sources, Format::Json)).unwrap_or_default();
        whole["diagnostics"].take()
    };
    let failure = |node: &str, failure: &Failure| {
        let mut report = Report::default();
        add(&mut report, node, failure, String::new());
        let at = &listed(&report)[0];
        json!({
            "step": failure.step,
            "unit": failure.unit,
            "cause": failure.cause,
            "help": failure.help,
            "file": at["file"],
            "line": at["line"],
            "column": at["column"],
            "related": at["related"],
            "journal": failure.journal,
            "console": failure.console,
        })
    };
    let node = |verdict: &Verdict| {
        json!({
            "name": verdict.node,
            "passed": verdict.failure.is_none(),
            "healthyBoots": verdict.healthy_boots,
            "seconds": verdict.took.as_secs(),
            "remark": verdict.remark,
            "commands": verdict.commands,
            "failure": verdict.failure.as_ref().map(|it| failure(&verdict.node, it)),
        })
    };
    let whole = json!({
        "passed": results.passed(),
        "kvm": results.used_kvm,
        "diagnostics": listed(diagnostics),
        "limits": listed(limits),
        "nodes": results.verdicts.iter().map(node).collect::<Value>(),
    });
    format!("{whole:#}\n")
}
