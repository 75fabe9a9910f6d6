//! `swc-gen graph`.

use super::bundle::Selection;
use super::session::{Failure, ManifestArgs, Outcome, conclude, print, public_part};
use crate::blueprint::Inputs;
use crate::diagnostic::{Format, Report};
use crate::resolve::Project;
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
        let draw = |project: &Project, report: &mut Report| -> Result<String, Failure> {
            let graph = match &args.node {
                Some(name) => {
                    Graph::boot_order(&project.compile(Selection::one(&project.cluster, name)?, &Inputs::NAMED, report))
                }
                None => Graph::address_plan(&project.cluster),
            };
            Ok(graph.write(args.format))
        };
        let whole = draw(&project, &mut report)?;
        // It is drawn despite a fault of the node, since a picture helps to find an ordering cycle.
        print(public_part(&project, &whole, |seen| draw(seen, &mut Report::default()).ok()).as_bytes())?;
    }
    conclude(&report, &project.sources, Format::Human)
}
