//! Writes a starter into its folder, beside whatever is there.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Starter;
use crate::bundle::Invalid;
use crate::manifest::{HostName, manifest_schema};
use crate::pipeline::ignoring;
use crate::pipeline::turn::Turn;
use crate::secrets::IGNORE_FILE;

pub const MANIFEST_FILE: &str = "cluster.yaml";
pub const OUTPUT_FOLDER: &str = "out";
pub(super) const SCHEMA_FILE: &str = "cluster.schema.json";

/// The folder's name, where that can name a cluster.
pub fn cluster_name(folder: &Path) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace(['_', ' ', '.'], "-");
    if name.parse::<HostName>().is_ok() && name != "null" { name } else { "demo".into() }
}

/// The manifest comes last, so that a run that fails can be repeated.
pub fn write(
    starter: &Starter,
    folder: &Path,
    take_turn: impl Fn(&Path) -> Result<Turn, Invalid>,
) -> Result<(), Invalid> {
    let cannot_write = |path: &Path, error: io::Error| {
        Invalid::new(format!("cannot write to {}: {error}", path.display()), "name another folder")
    };
    fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))?;
    let manifest = folder.join(MANIFEST_FILE);
    let _turn = take_turn(&manifest)?;
    if manifest.symlink_metadata().is_ok() {
        let fix = "name another folder, or remove that file to start again";
        return Err(Invalid::new(format!("{} already exists", manifest.display()), fix));
    }
    let ignore = folder.join(IGNORE_FILE);
    if ignore.is_symlink() {
        let cause = format!("{} is a link, which git does not read, so it could commit secrets", ignore.display());
        return Err(Invalid::new(cause, "replace the link with a copy of its file"));
    }
    ignoring::add_patterns(&ignore).map_err(|error| cannot_write(&ignore, error))?;
    create(folder, SCHEMA_FILE, &format!("{:#}\n", manifest_schema()))
        .and_then(|()| create(folder, MANIFEST_FILE, &starter.manifest()))
        .map_err(|error| cannot_write(folder, error))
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
