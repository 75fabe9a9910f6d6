//! `swc-gen image`.

use std::path::PathBuf;

use super::bundle::Selection;
use super::session::{Failure, ManifestArgs, Outcome, conclude, note};
use crate::blueprint::Executors;
use crate::blueprint::executor::Executor;
use crate::bundle::{Arch, Invalid};
use crate::diagnostic::Format;
use crate::emit::folder::Stage;
use crate::emit::image::Image;
use crate::emit::index::{ImageEntry, Index, LAYOUT, Writer};
use crate::emit::{Carrier, tarball};
use crate::review::NAMED;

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
    let mut images = project.compile_each(&members, &NAMED, &mut report, Image::of).into_iter();
    conclude(&report, &project.sources, Format::Human)?;
    let first = images.next().ok_or(Failure::Found)?;
    let image = images.try_fold(first, Image::share_with)?;

    let executors = Executors::load(&args.executor)?;
    let (arch, executor) = choose(&executors, image.arch)?;
    let kept = LAYOUT.claim(&args.output, cluster.name())?.as_deref().and_then(Index::parse);
    let writer = Writer::new(Stage::new(&args.output, &LAYOUT)?);
    let path = format!("images/{name}/{}", Carrier::Tar.file_name());
    let bundle = writer.file(path.clone(), &tarball(&image.payload(executor)), false)?;
    let mut index = Index::new(cluster);
    let entry = ImageEntry { os: image.os.name.into(), arch, executor: image.os.executor_path().to_string(), bundle };
    index.images.insert(name, entry);
    writer.finish(index, kept)?;

    if !executor.is_static {
        note("warning: the executor is not static, so the image needs the same or a newer C library\n");
    }
    let steps: String = image.step_names().map(|step| format!("  {step}\n")).collect();
    note(&format!("  swc-boot for {arch}\n{steps}Wrote {}\n", args.output.join(path).display()));
    Ok(())
}

fn choose(executors: &Executors, wanted: Option<Arch>) -> Result<(Arch, &Executor), Invalid> {
    let given = if let Executors::Real(given) = executors { Some(given) } else { None };
    let mut fitting = given.into_iter().flatten().filter(|(arch, _)| wanted.is_none_or(|wanted| wanted == **arch));
    match (fitting.next(), fitting.next()) {
        (Some((arch, executor)), None) => Ok((*arch, executor)),
        (Some(_), Some(_)) => Err(Invalid::new(
            "an image has one architecture, and the manifest does not say which",
            "set `arch`, or pass only one --executor",
        )),
        (None, _) => Err(Invalid::new(
            format!(
                "there is no executor{} to put in the image",
                wanted.map(|it| format!(" for {it}")).unwrap_or_default()
            ),
            "pass a static swc-boot with `--executor FILE`",
        )),
    }
}
