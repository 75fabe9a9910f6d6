//! What a long run shows on standard error: a progress bar, and at the end each node's size against its limit.

use std::fmt::Write;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::emit::Carrier;
use crate::pipeline::index::{Entry, Index};
use crate::review::count;

/// Fewer nodes are done before a bar could be seen.
const LONG_RUN: usize = 200;
const ROWS: usize = 24;
const NEARLY_FULL_PERCENT: usize = 90;

/// Drawn only on a terminal, and cleared when dropped.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new(nodes: usize) -> Self {
        let style = || ProgressStyle::with_template("{wide_bar} {pos}/{len} nodes").expect("the template is valid");
        let bar = || ProgressBar::new(nodes as u64).with_style(style()).with_finish(ProgressFinish::AndClear);
        Self((nodes >= LONG_RUN).then(bar))
    }

    pub fn advance(&self) {
        if let Some(bar) = &self.0 {
            bar.inc(1);
        }
    }
}

/// How much of its limit the user-data takes, and the size of the file that matters.
fn fullness(entry: &Entry) -> (Option<usize>, usize) {
    match &entry.user_data {
        Some(data) => (data.limit.map(|limit| data.size * 100 / limit), data.size),
        None => (None, entry.files.values().next().map_or(0, |file| file.size)),
    }
}

pub fn sizes(index: &Index, folder: &Path) -> String {
    let mut entries: Vec<&Entry> = index.nodes.values().chain(index.pools.values()).collect();
    let (total, downloads) = (entries.len(), entries.iter().any(|entry| !entry.downloads.is_empty()));
    if total > ROWS {
        entries.sort_by_key(|entry| std::cmp::Reverse(fullness(entry)));
        entries.truncate(ROWS / 2);
    }
    let path = |entry: &Entry| {
        let first = || entry.files.values().next().map(|file| file.path.clone());
        entry.user_data.as_ref().map(|data| data.path.clone()).or_else(first).unwrap_or_default()
    };
    let width = entries.iter().map(|entry| path(entry).len()).max().unwrap_or_default();
    let mut out = String::new();
    for entry in &entries {
        let (percent, size) = fullness(entry);
        write!(out, "  {:width$} {size:>7} bytes", path(entry)).ok();
        if let Some((data, percent)) = entry.user_data.as_ref().zip(percent) {
            let style = if percent >= NEARLY_FULL_PERCENT { AnsiColor::Yellow.on_default() } else { Style::new() };
            let limit = data.limit.unwrap_or_default();
            let form = data.form.description();
            let stub = if data.stub { ", stub" } else { "" };
            write!(out, "  {style}{percent:>3}% of {limit}{style:#} on {} ({form}{stub})", entry.platform).ok();
        }
        out.push('\n');
    }
    if entries.len() < total {
        writeln!(out, "  and {} more, none nearer its limit; index.json lists them", total - entries.len()).ok();
    }
    let green = AnsiColor::Green.on_default().bold();
    writeln!(out, "{green}Wrote{green:#} {} to {}", count(total, "bundle"), folder.display()).ok();
    let script = Carrier::StartupScript.file_name();
    if index.nodes.values().chain(index.pools.values()).any(|entry| entry.files.contains_key(script)) {
        writeln!(out, "Google's Debian and RHEL images ignore user-data: give them {script} instead").ok();
    }
    if let Some(url) = index.base_url.as_ref().filter(|_| downloads) {
        writeln!(out, "Publish what {} holds at {url}", folder.join("downloads").display()).ok();
    }
    out
}
