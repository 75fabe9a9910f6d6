//! `swc-gen inspect`.

use std::path::{Path, PathBuf};

use super::session::{Outcome, print};
use crate::bundle::{Invalid, PLAN_PATH, SECRET_DIR, TEMPLATE_DIR};
use crate::diagnostic::suggest;
use crate::emit::Carrier;
use crate::emit::unpack::{self, Files};
use crate::pipeline::folder::cannot;
use crate::review::hunks::printable;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen inspect out/nodes/worker-1
  swc-gen inspect out/nodes/worker-1/user-data /etc/motd")]
pub struct Args {
    /// A bundle.tar.gz, user-data, config.ign or seed.iso, or a node's output folder
    file: PathBuf,
    /// Print these files of the node, rather than list them all
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Print every file, each under its name
    #[arg(long, conflicts_with = "paths")]
    all: bool,
}

pub fn run(args: Args) -> Outcome {
    let files = read(&args.file)?;
    let mut out = Vec::new();
    if args.all {
        for (path, (mode, bytes)) in &files {
            let text = String::from_utf8(shown(path, bytes)).unwrap_or_else(|_| "(binary)\n".to_owned());
            let end = if text.ends_with('\n') { "" } else { "\n" };
            out.extend(printable(&format!("==> {path} ({mode}) <==\n{text}{end}\n")).bytes());
        }
    } else if args.paths.is_empty() {
        for (path, (mode, bytes)) in &files {
            let size = if is_secret(path) { "secret".to_owned() } else { bytes.len().to_string() };
            out.extend(printable(&format!("{mode} {size:>8} {path}\n")).bytes());
        }
    }
    for path in &args.paths {
        let (path, bytes) = find(&files, path)?;
        out.extend(shown(path, bytes));
    }
    print(&out)
}

fn read(file: &Path) -> Result<Files, Invalid> {
    let tarball = file.join(Carrier::Tar.file_name());
    let fix = "name a bundle.tar.gz, user-data, config.ign or seed.iso, such as one in out/nodes/NAME";
    let unknown =
        || Invalid::new(format!("{} is not a carrier that swc-gen writes, or is damaged", file.display()), fix);
    if file.is_dir() && !tarball.exists() {
        return Err(unknown());
    }
    let file = if file.is_dir() { &tarball } else { file };
    unpack::files(&std::fs::read(file).map_err(|error| cannot("read", file, &error))?).ok_or_else(unknown)
}

/// A file that the executor writes is found by its real path too.
fn find<'a>(files: &'a Files, wanted: &str) -> Result<(&'a str, &'a [u8]), Invalid> {
    let relative = wanted.trim_start_matches('/');
    let candidates = [format!("/{relative}"), format!("{TEMPLATE_DIR}/{relative}"), relative.to_owned()];
    let found = candidates.iter().find_map(|path| files.get_key_value(path));
    found.map(|(path, (_, bytes))| (path.as_str(), bytes.as_slice())).ok_or_else(|| {
        let real_paths = files.keys().map(|path| path.strip_prefix(TEMPLATE_DIR).unwrap_or(path));
        Invalid::new(
            format!("there is no {wanted} in it"),
            suggest(wanted, real_paths, "leave PATH out to list its files"),
        )
    })
}

fn is_secret(path: &str) -> bool {
    Path::new(path).starts_with(SECRET_DIR)
}

fn shown(path: &str, bytes: &[u8]) -> Vec<u8> {
    let indented = || serde_json::from_slice::<serde_json::Value>(bytes).map(|plan| format!("{plan:#}\n").into_bytes());
    match path {
        _ if is_secret(path) => b"(secret, not shown)\n".into(),
        PLAN_PATH => indented().unwrap_or_else(|_| bytes.into()),
        _ => bytes.into(),
    }
}
