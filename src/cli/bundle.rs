//! `swc-gen bundle`.

mod selection;
mod summary;

use std::path::PathBuf;

pub use selection::Selection;
pub use summary::Progress;

use super::session::{ManifestArgs, Outcome, conclude, note};
use crate::blueprint::Inputs;
use crate::diagnostic::Format;
use crate::emit::Carrier;
use crate::manifest::ExecutorDelivery;
use crate::pipeline;
use crate::pipeline::bundle::Request;
use crate::pipeline::starter::OUTPUT_FOLDER;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen bundle
  swc-gen bundle prod.yaml --node worker-1 --emit cloud-init,iso")]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// The output folder
    #[arg(short, long, value_name = "DIR", default_value = OUTPUT_FOLDER)]
    output: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// The carriers to write, separated by commas [default: the one that each node's os reads]
    #[arg(long, value_enum, value_name = "LIST", value_delimiter = ',')]
    emit: Vec<Carrier>,
    /// The secrets folder [default: secrets/CLUSTER beside the manifest]
    #[arg(long, value_name = "DIR")]
    secrets: Option<PathBuf>,
    /// The swc-boot to deliver, once for each architecture [default: the one beside swc-gen]
    #[arg(long, value_name = "FILE")]
    executor: Vec<PathBuf>,
    /// Fail rather than change the lock file
    #[arg(long)]
    locked: bool,
    /// How to print the diagnostics
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Outcome {
    let _turn = args.manifest.take_turn(Some(&args.output))?;
    let (project, mut report) = args.manifest.load_with_secrets(args.secrets.as_deref(), args.format)?;
    if report.has_errors() {
        // The cluster's name may be among the faults, so no folder is looked at.
        pipeline::check_nodes(&project, &Inputs::STAND_IN, None, &mut report);
        return conclude(&report, &project.sources, args.format);
    }
    let members = args.selection.members(&project.cluster)?;
    let request = Request {
        members: &members,
        keeps_others: !args.selection.is_all(),
        output: &args.output,
        carriers: &args.emit,
        secrets: args.secrets.as_deref(),
        executors: &args.executor,
        locked: args.locked,
    };
    let progress = Progress::new(members.len());
    let staged = pipeline::bundle::stage(&project, &request, &mut report, || progress.advance())?;
    drop(progress);
    conclude(&report, &project.sources, args.format)?;

    let written = staged.commit()?;
    if written.changed_lock {
        note(&format!("Updated {}; commit it\n", project.cluster.lock.path().display()));
    }
    note(&summary::sizes(&written.index, &args.output));
    match project.cluster.manifest.delivery.executor.map(|delivery| delivery.value) {
        None => note("note: these nodes need swc-boot in their image; for a stock image, set `delivery.executor`\n"),
        Some(ExecutorDelivery::Release) if !args.executor.is_empty() => {
            note("note: --executor was not used, since `delivery.executor` is `release`\n");
        }
        Some(_) => {}
    }
    Ok(())
}
