//! `swc-gen schema`.

use super::session::{Outcome, print};
use crate::manifest::{manifest_schema, module_schema, plan_schema, reference};

#[derive(clap::Args)]
#[command(after_help = "Example:
  swc-gen schema >cluster.schema.json")]
pub struct Args {
    /// Which format to describe
    #[arg(value_enum, default_value_t)]
    subject: Subject,
    /// Print the manifest's reference as Markdown instead
    #[arg(long, conflicts_with = "subject")]
    markdown: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Subject {
    #[default]
    Manifest,
    Module,
    Plan,
}

pub fn run(args: Args) -> Outcome {
    let schema = match args.subject {
        _ if args.markdown => return print(reference().as_bytes()),
        Subject::Manifest => manifest_schema(),
        Subject::Module => module_schema(),
        Subject::Plan => plan_schema(),
    };
    print(format!("{schema:#}\n").as_bytes())
}
