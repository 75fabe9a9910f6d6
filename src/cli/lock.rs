//! `swc-gen lock`.

use super::session::{ManifestArgs, Outcome, conclude, note};
use crate::diagnostic::Format;
use crate::pipeline;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen lock
  swc-gen lock prod.yaml")]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub fn run(args: Args) -> Outcome {
    let _turn = args.manifest.take_turn(None)?;
    let (project, mut report) = args.manifest.load(Format::Human)?;
    let urls = pipeline::lock::urls(&project, &mut report);
    conclude(&report, &project.sources, Format::Human)?;

    let mut lock = project.cluster.lock.clone();
    pipeline::lock::pin(&mut lock, urls, |url| note(&format!("Fetching {url}\n")))?;
    let path = lock.path().display();
    note(&if pipeline::lock::save(&lock)? {
        format!("Wrote {path}.\n")
    } else {
        format!("Nothing to add to {path}.\n")
    });
    Ok(())
}
