//! `swc-gen bundle`.

mod selection;
mod summary;

use std::path::PathBuf;

pub use selection::Selection;
pub use summary::Progress;

use super::session::{ManifestArgs, Outcome, conclude, note};
use crate::blueprint::{Compiled, Executors, Inputs};
use crate::diagnostic::Format;
use crate::emit::folder::Stage;
use crate::emit::index::{Index, LAYOUT, Writer};
use crate::emit::{Carrier, Shipment, raw};
use crate::secrets::Material;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// The output folder
    #[arg(short, long, value_name = "DIR", default_value = "out")]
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

impl Args {
    fn carriers(&self, compiled: &Compiled<'_>) -> Vec<Carrier> {
        let mut carriers = if self.emit.is_empty() { Carrier::defaults(compiled) } else { self.emit.clone() };
        carriers.push(Carrier::Tar);
        carriers.sort();
        carriers.dedup();
        carriers
    }
}

pub fn run(args: Args) -> Outcome {
    let (project, mut report) = args.manifest.load(args.format)?;
    let cluster = &project.cluster;
    if report.has_errors() {
        // The cluster's name may be among the faults, so no folder is looked at.
        let inputs = Inputs { material: Material::StandIn, executors: Executors::StandIn };
        let members: Vec<_> = cluster.members.iter().collect();
        project.compile_each(&members, &inputs, &mut report, |it, report| crate::emit::check(it, &inputs, report));
        return conclude(&report, &project.sources, args.format);
    }
    let members = args.selection.members(cluster)?;
    if args.locked {
        cluster.lock.require_current()?;
    }
    let mut kept = LAYOUT.claim(&args.output, cluster.name())?.as_deref().and_then(Index::parse);
    if let Some(kept) = kept.as_mut().filter(|_| args.selection.is_all()) {
        kept.nodes.clear();
        kept.pools.clear();
    }
    // Reading and hashing the executor would take longer than compiling a small cluster.
    let is_delivered = cluster.manifest.delivery.executor.is_some_and(|it| it.value != Default::default());
    let executors =
        if is_delivered || !args.executor.is_empty() { Executors::load(&args.executor)? } else { Executors::Named };
    let inputs = Inputs { material: Material::load(&project, args.secrets.as_deref())?, executors };

    let writer = Writer::new(Stage::new(&args.output, &LAYOUT)?);
    let progress = Progress::new(members.len());
    let entries = project.compile_each(&members, &inputs, &mut report, |compiled, report| {
        let carriers = args.carriers(compiled);
        raw::warn_unused(compiled, &carriers, report);
        let entry = writer.node(&Shipment::new(compiled, &inputs, report), &carriers, report);
        progress.advance();
        entry
    });
    drop(progress);
    conclude(&report, &project.sources, args.format)?;

    let mut index = Index::new(cluster);
    for (member, entry) in members.iter().zip(entries) {
        let listed = if member.elastic { &mut index.pools } else { &mut index.nodes };
        listed.insert(member.name.to_string(), entry?);
    }
    let summary = summary::sizes(&index, &args.output);
    if cluster.lock.save()? {
        note(&format!("Updated {}; commit it\n", cluster.lock.path().display()));
    }
    writer.finish(index, kept)?;
    note(&summary);
    Ok(())
}
