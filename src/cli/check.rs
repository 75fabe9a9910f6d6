//! `swc-gen check`.

use super::session::{Failure, ManifestArgs, Outcome, conclude, note};
use crate::blueprint::executor::{INSTEAD_OF_RELEASE, NO_RELEASE};
use crate::blueprint::{Executors, Inputs};
use crate::check::Tools;
use crate::diagnostic::{Format, Severity};
use crate::manifest::ExecutorDelivery;
use crate::pipeline::{self, release};
use crate::secrets::{self, Material};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen check
  swc-gen check prod.yaml --deny-warnings --format github")]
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
    /// Fail where `bundle --locked` would
    #[arg(long)]
    locked: bool,
}

pub fn run(args: Args) -> Outcome {
    let (project, mut report) = args.manifest.load(args.format)?;
    let is_released = project.cluster.executor_delivery() == ExecutorDelivery::Release;
    let executors = match release::own() {
        Some(release) if is_released => Executors::Released(Some(release)),
        None if is_released => {
            // The manifest is not at fault, and another build may well be the one that bundles it.
            note(&format!("note: {NO_RELEASE}; to bundle, {INSTEAD_OF_RELEASE}\n"));
            Executors::StandIn
        }
        _ => Executors::StandIn,
    };
    let inputs = Inputs { material: Material::for_sizing(&project), executors };
    // After an error the files are incomplete, and the tools would only repeat it.
    let tools = (args.with_tools && !report.has_errors()).then(Tools::default);
    pipeline::check_nodes(&project, &inputs, tools.as_ref(), &mut report);
    if let Some(missing) = tools.map(|tools| tools.missing()).filter(|missing| !missing.is_empty()) {
        note(&format!("note: not on PATH, so not asked: {}\n", missing.join(", ")));
    }
    conclude(&report, &project.sources, args.format)?;
    if args.locked {
        project.cluster.lock.require_current()?;
        secrets::require_recorded(&project, &project.carried_secrets().into_keys().collect())?;
    }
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
