//! `swc-gen image`.

use std::path::PathBuf;

use super::bundle::Selection;
use super::session::{Failure, ManifestArgs, Outcome, conclude, note};
use crate::blueprint::Inputs;
use crate::diagnostic::Format;
use crate::pipeline::image::Image;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// Make the image for this pool: it holds what all the pool's nodes need
    #[arg(long, value_name = "NAME", group = "subject")]
    pool: Option<String>,
    /// Make the image for this node
    #[arg(long, value_name = "NAME", group = "subject")]
    node: Option<String>,
    /// The output folder; bundles and other images in it are kept
    #[arg(short, long, value_name = "DIR", default_value = "out")]
    output: PathBuf,
    /// The swc-boot to put in the image, once for each architecture [default: the one beside swc-gen]
    #[arg(long, value_name = "FILE")]
    executor: Vec<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let (project, mut report) = args.manifest.load(Format::Human)?;
    let cluster = &project.cluster;
    if report.has_errors() {
        return conclude(&report, &project.sources, Format::Human);
    }
    let name = args.pool.clone().or(args.node.clone()).unwrap_or_default();
    let members = Selection { nodes: Vec::from_iter(args.node), pools: Vec::from_iter(args.pool) }.members(cluster)?;
    let mut images = project.compile_each(&members, &Inputs::NAMED, &mut report, Image::of).into_iter();
    conclude(&report, &project.sources, Format::Human)?;
    let first = images.next().ok_or(Failure::Found)?;
    let image = images.try_fold(first, Image::share_with)?;

    let written = image.write(cluster, name, &args.output, &args.executor)?;
    if !written.is_static {
        note("warning: the executor is not static, so the image needs the same or a newer C library\n");
    }
    let steps: String = image.step_names().map(|step| format!("  {step}\n")).collect();
    note(&format!("  swc-boot for {}\n{steps}Wrote {}\n", written.arch, written.path.display()));
    Ok(())
}
