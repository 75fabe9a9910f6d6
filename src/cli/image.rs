//! `swc-gen image`.

use std::path::PathBuf;

use super::bundle::Selection;
use super::session::{Failure, ManifestArgs, Outcome, conclude, note};
use crate::blueprint::executor::PASS_STATIC;
use crate::diagnostic::{Format, Report, Severity};
use crate::manifest::Install;
use crate::pipeline::image::{Image, install_from_pins};
use crate::pipeline::starter::OUTPUT_FOLDER;
use crate::resolve::Project;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
#[command(after_help = "Examples:
  swc-gen image --node worker-1
  swc-gen image prod.yaml --pool web")]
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
    #[arg(short, long, value_name = "DIR", default_value = OUTPUT_FOLDER)]
    output: PathBuf,
    /// The swc-boot to put in the image, once for each architecture [default: the one beside swc-gen]
    #[arg(long, value_name = "FILE")]
    executor: Vec<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let _turn = super::session::take_turn(&[&args.output])?;
    let (mut project, mut report) = args.manifest.load(Format::Human)?;
    if report.has_errors() {
        return conclude(&report, &project.sources, Format::Human);
    }
    let name = args.pool.clone().or(args.node.clone()).unwrap_or_default();
    let selection = Selection { nodes: Vec::from_iter(args.node), pools: Vec::from_iter(args.pool) };
    let image = Image::of_all(&project, &selection.members(&project.cluster)?, &mut report);
    conclude(&report, &project.sources, Format::Human)?;
    let mut image = image?.ok_or(Failure::Found)?;
    if project.cluster.kubernetes.as_ref().is_some_and(|kubernetes| *kubernetes.install == Install::Image) {
        image = with_pinned_programs(&mut project, &selection)?.unwrap_or(image);
    }

    let written = image.write(&project.cluster, name, &args.output, &args.executor)?;
    if let Some(obstacle) = &written.obstacle {
        note(&format!("warning: the executor {obstacle}; {PASS_STATIC}\n"));
    }
    let steps: String = image.step_names().map(|step| format!("  {step}\n")).collect();
    note(&format!("  swc-boot for {}\n{steps}Wrote {}\n", written.arch, written.path.display()));
    for path in image.downloads_left() {
        note(&format!("note: the download {path} is left for first boot\n"));
    }
    Ok(())
}

/// The image for a manifest with `install: image`, or `None` after saying why it cannot hold the programs.
fn with_pinned_programs(project: &mut Project, selection: &Selection) -> Result<Option<Image>, Failure> {
    let name = project.cluster.kubernetes.as_ref().map_or("", |kubernetes| kubernetes.profile().name);
    if !install_from_pins(project) {
        note(&format!(
            "note: `install: image` with no `kubernetes.download` leaves nothing to bake for {name}. To bake it, set \
             `install: download` and run `swc-gen lock`; nodes do not fetch what their image has\n"
        ));
        return Ok(None);
    }
    // The nodes' own bundles do without these pins, so a fault in one is no error.
    let mut report = Report::default();
    let image = Image::of_all(project, &selection.members(&project.cluster)?, &mut report)?;
    if let Some(fault) = report.sorted().into_iter().find(|each| each.code.severity == Severity::Error) {
        note(&format!(
            "warning: `install: image` leaves nothing to bake for {name}, since {}. Give each hash in the manifest, or \
             remove `install: image` and run `swc-gen lock`\n",
            fault.message
        ));
    }
    Ok(image)
}
