//! Writes a starter into its folder, beside whatever is there.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Starter;
use crate::bundle::Invalid;
use crate::manifest::{HostName, manifest_schema};
use crate::pipeline::folder::STAGE_PREFIX;
use crate::pipeline::lock::write_whole;
use crate::secrets::DEFAULT_FOLDER;

pub const MANIFEST_FILE: &str = "cluster.yaml";
pub const OUTPUT_FOLDER: &str = "out";
pub(super) const SCHEMA_FILE: &str = "cluster.schema.json";
const IGNORE_FILE: &str = ".gitignore";

/// The folder's name, where that can name a cluster.
pub fn cluster_name(folder: &Path) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace(['_', ' ', '.'], "-");
    if name.parse::<HostName>().is_ok() && name != "null" { name } else { "demo".into() }
}

/// The manifest comes last, so that a run that fails can be repeated.
pub fn write(starter: &Starter, folder: &Path) -> Result<(), Invalid> {
    let manifest = folder.join(MANIFEST_FILE);
    if manifest.symlink_metadata().is_ok() {
        let fix = "name another folder, or remove that file to start again";
        return Err(Invalid::new(format!("{} already exists", manifest.display()), fix));
    }
    let ignore = folder.join(IGNORE_FILE);
    if ignore.is_symlink() {
        let cause = format!("{} is a link, which git does not read, so it could commit secrets", ignore.display());
        return Err(Invalid::new(cause, "replace the link with a copy of its file"));
    }
    let cannot_write = |path: &Path, error: io::Error| {
        Invalid::new(format!("cannot write to {}: {error}", path.display()), "name another folder")
    };
    fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))?;
    ignore_secrets(&ignore).map_err(|error| cannot_write(&ignore, error))?;
    create(folder, SCHEMA_FILE, &format!("{:#}\n", manifest_schema()))
        .and_then(|()| create(folder, MANIFEST_FILE, &starter.manifest()))
        .map_err(|error| cannot_write(folder, error))
}

/// Adds the patterns that the file lacks, and keeps every byte that it has.
fn ignore_secrets(path: &Path) -> io::Result<()> {
    let mut bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    let text = String::from_utf8_lossy(&bytes).into_owned();
    // A later `!` pattern may undo an earlier line.
    let in_force: Vec<&str> = text.lines().rev().take_while(|line| !line.starts_with('!')).collect();
    // A run that is killed leaves its unfinished output under the last name.
    let patterns = [format!("/{OUTPUT_FOLDER}/"), format!("/{DEFAULT_FOLDER}/"), format!("{STAGE_PREFIX}*")];
    let mut lines: Vec<&str> = patterns.iter().map(String::as_str).filter(|it| !in_force.contains(it)).collect();
    if lines.is_empty() {
        return Ok(());
    }
    lines.insert(0, "# What swc-gen writes here holds keys and tokens.");
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !text.is_empty() && !text.ends_with('\n') {
        bytes.extend(line_end.bytes());
    }
    bytes.extend((lines.join(line_end) + line_end).bytes());
    write_whole(path, &bytes)
}

/// Writes a file whole, unless it is there.
fn create(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    match file.persist_noclobber(folder.join(name)) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
