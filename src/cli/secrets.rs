//! `swc-gen secrets`.

use std::path::PathBuf;

use super::session::{ManifestArgs, Outcome, conclude, note, print};
use crate::diagnostic::Format;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen secrets
  swc-gen secrets prod.yaml --secrets keys")]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// The secrets folder [default: secrets/CLUSTER beside the manifest]
    #[arg(long, value_name = "DIR")]
    secrets: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let (project, report) = args.manifest.load(Format::Human)?;
    conclude(&report, &project.sources, Format::Human)?;
    let made = crate::secrets::make_missing(&project, args.secrets.as_deref())?;
    crate::pipeline::lock::save(&made.lock)?;
    let paths: String = made.names.iter().map(|name| format!("{}\n", made.folder.join(name).display())).collect();
    print(paths.as_bytes())?;
    for warning in &made.warnings {
        note(&format!("warning: {warning}\n"));
    }
    note(&match made.names.len() {
        0 => format!("Nothing to make in {}.\n", made.folder.display()),
        count => format!(
            "Made {count} in {}. Back the folder up: git ignores it. Commit {}.\n",
            made.folder.display(),
            project.cluster.lock.path().display()
        ),
    });
    Ok(())
}
