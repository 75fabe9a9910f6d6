//! `swc-gen inspect`.

use std::path::{Path, PathBuf};

use super::session::{Outcome, note, print};
use crate::bundle::{Invalid, PLAN_PATH, Plan, SECRET_DIR, TEMPLATE_DIR};
use crate::diagnostic::suggest;
use crate::emit::Carrier;
use crate::emit::unpack::{self, Files};
use crate::pipeline::folder::cannot;
use crate::pipeline::index::Index;
use crate::review::hunks::printable;
use crate::review::tree::withheld;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen inspect out/nodes/worker-1
  swc-gen inspect out/nodes/worker-1/user-data /etc/motd")]
pub struct Args {
    /// A bundle.tar.gz, user-data, config.ign or seed.iso, or a node's output folder
    file: PathBuf,
    /// Print these files of the node, rather than list its files and steps
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Print every file, each under its name
    #[arg(long, conflicts_with = "paths")]
    all: bool,
}

pub fn run(args: Args) -> Outcome {
    let mut files = read(&args.file)?;
    let private = Index::private_in(&carrier_at(&args.file));
    let is_private = |path: &str| private.contains(path.strip_prefix(TEMPLATE_DIR).unwrap_or(path));
    if is_private(PLAN_PATH) {
        // A private include may have given their very names.
        files.retain(|path, _| !is_private(path) || path == PLAN_PATH);
        note("note: what comes from a private include or module is left out\n");
    }
    for (path, (_, bytes)) in &mut files {
        if is_private(path) {
            *bytes = withheld(bytes).into_bytes();
        }
    }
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
        out.extend(printable(&steps(&files)).bytes());
    }
    for path in &args.paths {
        let (path, bytes) = find(&files, path)?;
        out.extend(shown(path, bytes));
    }
    print(&out)
}

/// Each task's steps, in order. A stub has none.
fn steps(files: &Files) -> String {
    let plan = files.get(PLAN_PATH).and_then(|(_, bytes)| serde_json::from_slice::<Plan>(bytes).ok());
    let Some(plan) = plan else { return String::new() };
    let task = |name: &str| {
        let task = plan.tasks.get(name)?;
        let steps = task.steps.iter().zip(1..).map(|(step, number)| {
            format!("{number:>4}. {}{}\n", step.name, if step.can_repeat() { "" } else { " (once)" })
        });
        Some(format!("\nSteps of the task {name}, run by {}:\n{}", task.unit, steps.collect::<String>()))
    };
    plan.task_names().filter_map(task).collect()
}

/// A node's folder stands for its tarball.
fn carrier_at(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(Carrier::Tar.file_name()) } else { path.to_owned() }
}

fn read(file: &Path) -> Result<Files, Invalid> {
    let carrier = carrier_at(file);
    let fix = "name a bundle.tar.gz, user-data, config.ign or seed.iso, such as one in out/nodes/NAME";
    let unknown =
        || Invalid::new(format!("{} is not a carrier that swc-gen writes, or is damaged", file.display()), fix);
    if file.is_dir() && !carrier.exists() {
        return Err(unknown());
    }
    unpack::files(&std::fs::read(&carrier).map_err(|error| cannot("read", &carrier, &error))?).ok_or_else(unknown)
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
