//! `swc-gen init`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use minijinja::context;

use super::session::{Outcome, note};
use crate::bundle::Invalid;
use crate::manifest::{Distribution, HostName, manifest_schema};
use crate::syntax::shell;
use crate::syntax::templates::builtin;

const SCHEMA_FILE: &str = "cluster.schema.json";

#[derive(clap::Args)]
pub struct Args {
    /// Where to write cluster.yaml, and the schema for editors
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Start a Kubernetes cluster rather than plain hosts
    #[arg(long, value_enum)]
    distribution: Option<Distribution>,
}

pub fn run(args: Args) -> Outcome {
    let manifest = args.dir.join("cluster.yaml");
    if manifest.symlink_metadata().is_ok() {
        return Err(Invalid::new(format!("{} already exists", manifest.display()), "name another folder").into());
    }
    let profile = args.distribution.map(Distribution::profile);
    let (distribution, version) = profile.map(|profile| (profile.name, profile.starter_version)).unzip();
    let name = cluster_name(&args.dir);
    let text =
        builtin!("starter.yaml").render_literal(context! { schema_file => SCHEMA_FILE, name, distribution, version });
    let write = || {
        std::fs::create_dir_all(&args.dir)?;
        create(&args.dir, SCHEMA_FILE, &format!("{:#}\n", manifest_schema()))?;
        create(&args.dir, "cluster.yaml", &text)
    };
    write().map_err(|error| {
        Invalid::new(format!("cannot write to {}: {error}", args.dir.display()), "name another folder")
    })?;

    let path = manifest.strip_prefix(".").unwrap_or(&manifest).to_string_lossy();
    let path = shell::quote(&path);
    let secrets = distribution.map(|_| format!("  swc-gen secrets {path}\n")).unwrap_or_default();
    note(&format!("Wrote {path}. Edit it, then:\n  swc-gen check {path}\n{secrets}  swc-gen bundle {path} -o out\n"));
    Ok(())
}

/// The folder's name, where that can name a cluster.
fn cluster_name(folder: &Path) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace(['_', ' ', '.'], "-");
    if name.parse::<HostName>().is_ok() && name != "null" { name } else { "demo".into() }
}

/// Writes a file whole, unless it is there.
fn create(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let readable = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    match file.persist_noclobber(folder.join(name)) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
