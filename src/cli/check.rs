//! `swc-gen check`.

use super::session::{ManifestArgs, Outcome, conclude};
use crate::diagnostic::Format;
use crate::lower::{Executors, Inputs};
use crate::secrets::Material;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// How to print the diagnostics
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Outcome {
    let (project, mut report) = args.manifest.load(args.format)?;
    let inputs = Inputs { material: Material::StandIn, executors: Executors::StandIn };
    let members: Vec<_> = project.cluster.members.iter().collect();
    project
        .compile_each(&members, &inputs, &mut report, |compiled, report| crate::emit::check(compiled, &inputs, report));
    conclude(&report, &project.sources, args.format)
}
