//! `swc-gen golden`.

use std::path::{Path, PathBuf};

use super::bundle::Progress;
use super::session::{Failure, ManifestArgs, Outcome, conclude, note, print, take_turn};
use crate::blueprint::Inputs;
use crate::bundle::Invalid;
use crate::diagnostic::{Format, Report};
use crate::pipeline::folder::Stage;
use crate::pipeline::starter::MANIFEST_FILE;
use crate::resolve::Project;
use crate::review::golden::{self, Golden, LAYOUT};
use crate::review::hunks::coloured;
use crate::review::sharing::share;
use crate::review::tree::ReviewTree;
use crate::review::{count, listed};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen golden golden
  swc-gen golden prod.yaml golden --check")]
#[command(override_usage = "swc-gen golden [OPTIONS] [MANIFEST] <DIR>")]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// The folder of the trees
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Write nothing; print a diff and exit with 1 if the folder is out of date
    #[arg(long)]
    check: bool,
    /// Keep one tree for nodes that differ only by name and address
    #[arg(long)]
    per_pool: bool,
}

impl Args {
    /// A single path is the folder. clap can say that too, but then refuses an option between the two.
    fn take_folder(&mut self) -> Result<PathBuf, Failure> {
        if let Some(folder) = self.folder.take() {
            return Ok(folder);
        }
        let only = std::mem::replace(&mut self.manifest.manifest, MANIFEST_FILE.into());
        if only.is_file() || only.as_os_str() == MANIFEST_FILE {
            let fix = "write `swc-gen golden [MANIFEST] DIR`";
            return Err(Failure::Usage(Invalid::new("no folder is named for the trees", fix)));
        }
        Ok(only)
    }
}

pub fn run(mut args: Args) -> Outcome {
    let folder = &args.take_folder()?;
    let _turn = take_turn(&[folder])?;
    let (project, report) = args.manifest.load(Format::Human)?;
    if report.has_errors() {
        return each_tree(&project, report, |_, _| Ok(())).map(drop);
    }
    let cluster = project.cluster.name();
    LAYOUT.claim(folder, cluster)?;
    let before = Golden::open(folder)?;
    if args.check {
        return compare(&args, folder, &before, &project, report);
    }
    let stage = Stage::new(folder, &LAYOUT)?;
    let written = if args.per_pool {
        let trees = each_tree(&project, report, |_, tree| Ok(tree))?;
        let shared = share(project.cluster.members.iter().zip(trees).collect());
        shared.iter().map(|(folder, tree)| golden::write_tree(&stage, folder, tree)).collect::<Result<_, _>>()?
    } else {
        each_tree(&project, report, |member, tree| golden::write_tree(&stage, member, &tree))?
    };
    let others = golden::finish(stage, &before, cluster)?;
    if !others.is_empty() {
        note(&format!("note: kept what swc-gen did not write, and listed it in OTHERS: {}\n", listed(&others)));
    }
    note(&format!("Wrote {} to {}\n", count(written.len(), "tree"), folder.display()));
    Ok(())
}

fn compare(args: &Args, folder: &Path, golden: &Golden, project: &Project, report: Report) -> Outcome {
    let mut diffs = each_tree(project, report, |member, tree| golden.compare(member, &tree))?;
    for stale in golden.members().filter(|member| project.cluster.member_in(member).is_none()) {
        diffs.push(golden.compare(stale, &ReviewTree::default())?);
    }
    diffs.retain(|diff| !diff.is_empty());
    if diffs.is_empty() {
        return Ok(());
    }
    print_diff(&diffs.concat())?;
    let manifest = args.manifest.manifest.display();
    let flag = if args.per_pool { " --per-pool" } else { "" };
    let folder = folder.display();
    let cause = format!("{folder} is out of date for {}", count(diffs.len(), "node"));
    Err(Invalid::new(cause, format!("run `swc-gen golden {manifest} {folder}{flag}`, and commit the result")).into())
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
        each(&compiled.node.member.folder(), ReviewTree::of(project, compiled))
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
