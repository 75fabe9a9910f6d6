//! `swc-gen try`.

use std::cell::Cell;

use super::bundle::Selection;
use super::session::{Failure, ManifestArgs, Outcome, conclude, note, print};
use crate::blueprint::Inputs;
use crate::bundle::Invalid;
use crate::diagnostic::{self, Report, render};
use crate::pipeline;
use crate::resolve::{Member, Node, Project};
use crate::trial::values::Values;
use crate::trial::{Folder, Options, Results, Runner, Signals, images, prepare, qemu, report};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen try --image debian-13-genericcloud-amd64.qcow2
  swc-gen try prod.yaml --image ubuntu=noble.img --image flatcar=flatcar.img --online --reboot
  swc-gen try --image debian.qcow2 --node web-1 --run 'curl -f localhost' --shell")]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    options: Options,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// A line for each node
    #[default]
    Human,
    /// One object with a list of nodes
    Json,
    /// The same lines, and annotations for GitHub Actions
    Github,
}

impl Format {
    fn of_diagnostics(self) -> diagnostic::Format {
        match self {
            Self::Human => diagnostic::Format::Human,
            Self::Json => diagnostic::Format::Json,
            Self::Github => diagnostic::Format::Github,
        }
    }
}

pub fn run(args: Args) -> Outcome {
    let options = &args.options;
    let format = args.format.of_diagnostics();
    let (project, mut report) = args.manifest.load_with_secrets(options.secrets.as_deref(), format)?;
    if report.has_errors() {
        pipeline::check_nodes(&project, &Inputs::STAND_IN, None, &mut report);
        return conclude(&report, &project.sources, format);
    }
    let members = args.selection.members(&project.cluster)?;
    check_shell(&project, &members, options)?;
    let values = Values::read(&project, &members, options).map_err(Failure::Usage)?;

    let mut limits = Report::default();
    let built = prepare::build(&project, &members, options, &values, &mut report, &mut limits)?;
    // JSON is one object, which comes at the end.
    if report.has_errors() || args.format != Format::Json {
        conclude(&report, &project.sources, format)?;
    }
    let report = pipeline::private::withhold(&report, &project.sources);
    values.check(&members).map_err(Failure::Usage)?;
    let nodes: Vec<&Node<'_>> = built.iter().map(|each| &each.compiled.node).collect();
    let images = images::assign(&options.image, &nodes).map_err(Failure::Usage)?;
    images.iter().try_for_each(|image| images::check_readable(image))?;
    options.keep.as_deref().map_or(Ok(()), Folder::check_empty)?;
    let mut arches: Vec<_> = nodes.iter().map(|node| images::arch_of(node)).collect();
    arches.sort();
    arches.dedup();
    arches.into_iter().try_for_each(qemu::check_installed)?;

    let signals = Signals::catch()?;
    let printed = Cell::new(Ok(()));
    let boot = || {
        let scratch = Folder::temporary()?;
        let trial = prepare::assemble(&project, built, &images, options, scratch.path(), &mut limits)?;
        note(&report::limits(&limits, &*project.sources));
        let folder = options.keep.as_deref().map_or(Ok(scratch), Folder::kept)?;
        let say = |line: &str| note(&format!("{line}\n"));
        let publish = |results: &Results| printed.set(publish(results, &report, &limits, &project, args.format));
        Runner { options, folder: &folder, signals: &signals, say: &say, publish: &publish }.run(&trial)
    };
    let results = boot();
    if let Some(kept) = options.keep.as_ref().filter(|kept| results.is_ok() && kept.exists()) {
        note(&format!("The disks and logs are in {}. The disks hold the trial's secrets.\n", kept.display()));
    }
    if signals.have_come() {
        note("Interrupted; the machines are gone.\n");
        signals.obey();
    }
    printed.into_inner()?;
    if results?.is_some_and(|results| results.passed()) { Ok(()) } else { Err(Failure::Found) }
}

fn check_shell(project: &Project, members: &[&Member], options: &Options) -> Outcome {
    let Some(Some(name)) = &options.shell else { return Ok(()) };
    let wanted = Selection::one(&project.cluster, name)?;
    if members.iter().any(|member| std::ptr::eq(*member, wanted)) {
        return Ok(());
    }
    let cause = format!("`--shell` names {name}, which is not started");
    Err(Failure::Usage(Invalid::new(cause, "choose it too, with `--node` or `--pool`")))
}

fn publish(results: &Results, diagnostics: &Report, limits: &Report, project: &Project, format: Format) -> Outcome {
    let sources = &*project.sources;
    if format == Format::Json {
        return print(report::json(results, diagnostics, limits, sources).as_bytes());
    }
    note(&(report::details(results, diagnostics, sources) + "\n"));
    if format == Format::Github {
        print((render(limits, sources, diagnostic::Format::Github) + &report::github(results, sources)).as_bytes())?;
    }
    print(report::summary(results, sources).as_bytes())
}
