//! `swc-gen check`.

use super::session::{Failure, ManifestArgs, Outcome, conclude, note};
use crate::blueprint::{Executors, Inputs};
use crate::check::Tools;
use crate::diagnostic::{Format, Severity};
use crate::pipeline;
use crate::secrets::Material;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// How to print the diagnostics
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
    /// Also ask those installed of systemd-analyze, nft, cloud-init, ignition-validate and kubeadm
    #[arg(long)]
    with_tools: bool,
}

pub fn run(args: Args) -> Outcome {
    let (project, mut report) = args.manifest.load(args.format)?;
    let inputs = Inputs { material: Material::for_sizing(&project), executors: Executors::StandIn };
    // After an error the files are incomplete, and the tools would only repeat it.
    let tools = (args.with_tools && !report.has_errors()).then(Tools::default);
    pipeline::check_nodes(&project, &inputs, tools.as_ref(), &mut report);
    if let Some(missing) = tools.map(|tools| tools.missing()).filter(|missing| !missing.is_empty()) {
        note(&format!("note: not on PATH, so not asked: {}\n", missing.join(", ")));
    }
    conclude(&report, &project.sources, args.format)?;
    match report.count(Severity::Warning) {
        0 if args.format == Format::Human => {
            note(&format!("{}: no mistakes found\n", args.manifest.manifest.display()))
        }
        1.. if args.deny_warnings => {
            note("failing on the warnings, as --deny-warnings asks\n");
            return Err(Failure::Found);
        }
        _ => {}
    }
    Ok(())
}
