//! `swc-gen golden`.

use std::path::PathBuf;

use super::bundle::Progress;
use super::session::{Failure, ManifestArgs, Outcome, conclude, note, print};
use crate::blueprint::Inputs;
use crate::bundle::Invalid;
use crate::diagnostic::{Format, Report};
use crate::pipeline::folder::Stage;
use crate::resolve::Project;
use crate::review::count;
use crate::review::golden::{self, LAYOUT};
use crate::review::hunks::coloured;
use crate::review::tree::ReviewTree;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// The folder of the trees
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Write nothing; print a diff and exit with 1 if the folder is out of date
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> Outcome {
    let (project, report) = args.manifest.load(Format::Human)?;
    if report.has_errors() {
        return each_tree(&project, report, |_, _| Ok(())).map(drop);
    }
    let cluster = project.cluster.name();
    let folder = &args.folder;
    LAYOUT.claim(folder, cluster)?;
    if args.check {
        return compare(&args, &project, report);
    }
    let stage = Stage::new(folder, &LAYOUT)?;
    let written = each_tree(&project, report, |member, tree| golden::write_tree(&stage, member, &tree))?;
    golden::finish(stage, cluster)?;
    note(&format!("Wrote {} to {}\n", count(written.len(), "tree"), folder.display()));
    Ok(())
}

fn compare(args: &Args, project: &Project, report: Report) -> Outcome {
    let mut diffs = each_tree(project, report, |member, tree| golden::compare(&args.folder, member, &tree))?;
    let mut stale = golden::members(&args.folder);
    for member in &project.cluster.members {
        stale.remove(&member.folder());
    }
    for member in stale {
        diffs.push(golden::compare(&args.folder, &member, &ReviewTree::default())?);
    }
    diffs.retain(|diff| !diff.is_empty());
    if diffs.is_empty() {
        return Ok(());
    }
    print_diff(&diffs.concat())?;
    let manifest = args.manifest.manifest.display();
    let folder = args.folder.display();
    let cause = format!("{folder} is out of date for {}", count(diffs.len(), "node"));
    Err(Invalid::new(cause, format!("run `swc-gen golden {manifest} {folder}`, and commit the result")).into())
}

/// Prints the diagnostics, and gives what `each` makes of every node's folder name and tree.
fn each_tree<T: Send>(
    project: &Project,
    mut report: Report,
    each: impl Fn(&str, ReviewTree) -> Result<T, Invalid> + Sync,
) -> Result<Vec<T>, Failure> {
    let members = project.cluster.all_members();
    let progress = Progress::new(members.len());
    let results = project.compile_each(&members, &Inputs::NAMED, &mut report, |compiled, _| {
        progress.advance();
        each(&compiled.node.member.folder(), ReviewTree::of(compiled))
    });
    drop(progress);
    conclude(&report, &project.sources, Format::Human)?;
    Ok(results.into_iter().collect::<Result<_, _>>()?)
}

/// In colour on a terminal, unless `NO_COLOR` is set.
pub fn print_diff(diff: &str) -> Outcome {
    match anstream::AutoStream::choice(&std::io::stdout()) {
        anstream::ColorChoice::Never => print(diff.as_bytes()),
        _ => print(coloured(diff).as_bytes()),
    }
}
