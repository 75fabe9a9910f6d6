//! `swc-gen graph`.

use super::bundle::Selection;
use super::session::{ManifestArgs, Outcome, conclude, print};
use crate::blueprint::Inputs;
use crate::diagnostic::Format;
use crate::review::graph::{Graph, Language};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen graph
  swc-gen graph prod.yaml --node worker-1")]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// Draw the boot order of this node or elastic pool, rather than the cluster's address plan
    #[arg(long, visible_alias = "pool", value_name = "NAME")]
    node: Option<String>,
    /// The language of the picture
    #[arg(long, value_enum, default_value_t)]
    format: Language,
}

pub fn run(args: Args) -> Outcome {
    let (project, mut report) = args.manifest.load(Format::Human)?;
    if !report.has_errors() {
        let graph = match &args.node {
            Some(name) => Graph::boot_order(&project.compile(
                Selection::one(&project.cluster, name)?,
                &Inputs::NAMED,
                &mut report,
            )),
            None => Graph::address_plan(&project.cluster),
        };
        // It is drawn despite a fault of the node, since a picture helps to find an ordering cycle.
        print(graph.write(args.format).as_bytes())?;
    }
    conclude(&report, &project.sources, Format::Human)
}
