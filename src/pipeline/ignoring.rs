//! What git makes of the folders that hold secrets.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::folder::STAGE_PREFIX;
use super::lock::write_whole;
use super::revision::git;
use super::starter::OUTPUT_FOLDER;
use crate::secrets::IGNORE_FILE;
use crate::source::privacy::SECRETS_FOLDER;

/// They leave git free to look into each cluster's folder, whose own file may ask for the encrypted secrets.
fn patterns_for_secrets() -> [String; 3] {
    ["/{}/*", "!/{}/*/", "/{}/*/*"].map(|pattern| pattern.replace("{}", SECRETS_FOLDER))
}

/// Adds to a project's file the patterns that it lacks, and keeps every byte that it has.
pub fn add_patterns(path: &Path) -> io::Result<()> {
    let mut bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let of_secrets = patterns_for_secrets();
    // A later `!` pattern may undo an earlier line.
    let in_force: Vec<&str> =
        text.lines().rev().take_while(|line| !line.starts_with('!') || *line == of_secrets[1]).collect();
    // A run that is killed leaves its unfinished output under the last name.
    let groups = [&[format!("/{OUTPUT_FOLDER}/")][..], &of_secrets, &[format!("{STAGE_PREFIX}*")]];
    let lacking = groups.into_iter().filter(|group| group.iter().any(|it| !in_force.contains(&it.as_str())));
    let mut lines: Vec<&str> = lacking.flatten().map(String::as_str).collect();
    if lines.is_empty() {
        return Ok(());
    }
    lines.insert(0, "# What swc-gen writes here holds keys and tokens.");
    let line_end = line_end(&text);
    if !text.is_empty() && !text.ends_with('\n') {
        bytes.extend(line_end.bytes());
    }
    bytes.extend((lines.join(line_end) + line_end).bytes());
    write_whole(path, &bytes)
}

fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Rewrites the line by which an earlier `init` hid the whole secrets folder. Says whether there was one.
pub fn open_secrets_folder(manifest: &Path) -> io::Result<bool> {
    let path = manifest.with_file_name(IGNORE_FILE);
    let Ok(text) = fs::read_to_string(&path) else { return Ok(false) };
    let end = line_end(&text);
    let (old, new) = (format!("/{SECRETS_FOLDER}/"), patterns_for_secrets().join(end) + end);
    let opened: String =
        text.split_inclusive('\n').map(|line| if line.trim_end() == old { &new } else { line }).collect();
    if opened == text { Ok(false) } else { write_whole(&path, opened.as_bytes()).map(|()| true) }
}

/// The files of a folder that git has, or that `git add -A` would add. `None` outside a repository, or without git.
pub fn seen_by_git(folder: &Path) -> Option<Vec<String>> {
    let listing = git(folder, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).ok()?;
    let names = String::from_utf8_lossy(&listing);
    Some(names.split_terminator('\0').map(str::to_owned).collect())
}
