//! `swc-gen diff`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::bundle::Progress;
use super::golden::print_diff;
use super::session::{self, Confine, Failure, ManifestArgs, Outcome, conclude, note, print};
use crate::blueprint::Inputs;
use crate::bundle::Invalid;
use crate::diagnostic::{Format, Report};
use crate::pipeline::revision::Revision;
use crate::pipeline::starter::MANIFEST_FILE;
use crate::resolve::Project;
use crate::review::diff::siblings::{self, Outline};
use crate::review::diff::{self, Diff, NodeDiff, Shared};
use crate::review::golden::Golden;
use crate::review::index::Entry;
use crate::review::listed;
use crate::review::tree::{ReviewTree, details};
use crate::source::{Request, Variable};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen diff golden
  swc-gen diff --base HEAD
  swc-gen diff old.yaml new.yaml --format markdown")]
#[command(override_usage = "swc-gen diff [OPTIONS] <OLD> [NEW]\n       swc-gen diff [OPTIONS] --base <REV> [MANIFEST]")]
pub struct Args {
    /// A manifest or a golden folder; an empty folder has no nodes. With --base, the manifest
    #[arg(required_unless_present = "base")]
    old: Option<PathBuf>,
    /// A manifest or a golden folder [default: cluster.yaml]
    #[arg(conflicts_with = "base")]
    new: Option<PathBuf>,
    /// Compare the manifest with itself as this git revision has it
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// How to print the difference
    #[arg(long, value_enum, default_value_t)]
    format: Style,
    /// Set a top-level variable, in both manifests
    #[arg(long = "var", value_name = "NAME=VALUE")]
    vars: Vec<Variable>,
    #[command(flatten)]
    confine: Confine,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Style {
    #[default]
    Human,
    /// For a pull-request comment
    Markdown,
    Json,
}

enum Side {
    Manifest(Box<Project>),
    Golden(Golden),
    /// A revision from before the manifest.
    Absent,
}

/// A node's tree, and the details that only a manifest gives.
type Form = (ReviewTree, Option<Vec<Entry>>);

impl Args {
    fn request(&self, manifest: &Path) -> Request {
        ManifestArgs { manifest: manifest.into(), vars: self.vars.clone(), confine: self.confine.clone() }.request()
    }

    fn side(&self, path: &Path) -> Result<Side, Failure> {
        if !path.is_dir() {
            return Side::load(self.request(path));
        }
        let golden = Golden::open(path)?;
        if golden.cluster.is_none() && path.read_dir().is_ok_and(|mut names| names.next().is_some()) {
            let fix = "name a manifest, or a folder that `swc-gen golden` wrote";
            return Err(Invalid::new(format!("{} is not a golden folder", path.display()), fix).into());
        }
        Ok(Side::Golden(golden))
    }
}

impl Side {
    fn load(request: Request) -> Result<Self, Failure> {
        let is_stored = request.store.is_some();
        let (project, report) = session::load(request, Format::Human).inspect_err(|_| blame(is_stored))?;
        let side = Self::Manifest(project.into());
        side.refuse_errors(&report).map(|()| side)
    }

    fn cluster(&self) -> Option<&str> {
        match self {
            Self::Manifest(project) => Some(project.cluster.name()),
            Self::Golden(golden) => golden.cluster.as_deref(),
            Self::Absent => None,
        }
    }

    fn members(&self) -> BTreeSet<String> {
        match self {
            Self::Manifest(project) => project.cluster.members.iter().map(|member| member.folder()).collect(),
            Self::Golden(golden) => golden.members().cloned().collect(),
            Self::Absent => BTreeSet::new(),
        }
    }

    fn form(&self, member: &str, report: &mut Report) -> Result<Option<Form>, Invalid> {
        match self {
            Self::Manifest(project) => Ok(project.cluster.member_in(member).map(|member| {
                let compiled = project.compile(member, &Inputs::NAMED, report);
                let tree = ReviewTree::of(project, &compiled);
                (tree, Some(details(project, &compiled)))
            })),
            Self::Golden(golden) => Ok(golden.tree(member)?.map(|tree| (tree, None))),
            Self::Absent => Ok(None),
        }
    }

    fn tree(&self, member: &str) -> Result<ReviewTree, Invalid> {
        Ok(self.form(member, &mut Report::default())?.map(|(tree, _)| tree).unwrap_or_default())
    }

    /// Warnings are left to `check`.
    fn refuse_errors(&self, report: &Report) -> Outcome {
        match self {
            Self::Manifest(project) if report.has_errors() => conclude(report, &project.sources, Format::Human)
                .inspect_err(|_| blame(project.sources.request.store.is_some())),
            _ => Ok(()),
        }
    }
}

fn blame(is_stored: bool) {
    if is_stored {
        note("note: that is in the revision of --base, and not in the present files\n");
    }
}

pub fn run(args: Args) -> Outcome {
    let or_usual = |path: &Option<PathBuf>| path.clone().unwrap_or(MANIFEST_FILE.into());
    let first = or_usual(&args.old);
    let revision = args.base.as_ref().map(|name| Revision::open(name, &first).map(Arc::new)).transpose()?;
    let sides = match &revision {
        None => [args.side(&first)?, args.side(&or_usual(&args.new))?],
        Some(revision) => {
            let new = Side::load(args.request(&first))?;
            let stored = Request { store: Some(revision.clone()), ..args.request(&first) };
            [if revision.has(&first) { Side::load(stored)? } else { Side::Absent }, new]
        }
    };
    let difference = compare(&sides)?;
    let untracked: Vec<String> =
        revision.iter().flat_map(|it| it.untracked()).map(|path| path.display().to_string()).collect();
    if !untracked.is_empty() {
        note(&format!(
            "warning: the revision lacks these files, so a change in them does not show: {}\n",
            listed(&untracked)
        ));
    }
    match args.format {
        Style::Human => print_diff(&diff::human(&difference))?,
        Style::Markdown => print(diff::markdown(&difference).as_bytes())?,
        Style::Json => print(diff::json(&difference).as_bytes())?,
    }
    if difference.is_empty() { Ok(()) } else { Err(Failure::Found) }
}

fn compare(sides: &[Side; 2]) -> Result<Diff, Failure> {
    let [before, after] = sides.each_ref().map(Side::members);
    let members: Vec<&String> = before.union(&after).collect();
    let has_new = !after.is_subset(&before);
    let progress = Progress::new(members.len());
    let shared = Shared::default();
    let one = |member: &&String| -> Result<_, Invalid> {
        let mut found = [Report::default(), Report::default()];
        let mut old = sides[0].form(member, &mut found[0])?;
        let mut new = sides[1].form(member, &mut found[1])?;
        let outline = new.as_ref().filter(|_| has_new).map(|(tree, _)| Outline::of(member, tree));
        if let Some(forms) = old.as_mut().zip(new.as_mut()) {
            add_unstored(forms.into(), sides);
        }
        progress.advance();
        let [old, new] = [&old, &new].map(|form| form.as_ref().map(|(tree, _)| tree));
        Ok(((member.to_string(), NodeDiff::between(member, old, new, &shared)), (found, outline)))
    };
    let (nodes, found): (Vec<_>, Vec<_>) = members.par_iter().map(one).collect::<Result<_, _>>()?;
    drop(progress);
    let mut reports = [Report::default(), Report::default()];
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for (member, (found, outline)) in members.iter().zip(found) {
        let name = member.rsplit('/').next().unwrap_or_default();
        for (report, found) in reports.iter_mut().zip(found) {
            report.absorb(name, found);
        }
        if before.contains(*member) { &mut old } else { &mut new }.extend(outline.map(|it| (member.as_str(), it)));
    }
    sides.iter().zip(&reports).try_for_each(|(side, report)| side.refuse_errors(report))?;

    let mut difference = Diff::new(&nodes);
    let pairs = siblings::pair(&old, &new);
    let differences = |&(new, sibling): &(&str, &str)| -> Result<_, Invalid> {
        Ok(siblings::changes((sibling, &sides[1].tree(sibling)?), (new, &sides[1].tree(new)?)))
    };
    for ((new, sibling), changes) in pairs.iter().zip(pairs.par_iter().map(differences).collect::<Result<Vec<_>, _>>()?)
    {
        difference.add_sibling(new, sibling, changes);
    }
    Ok(difference)
}

/// Adds the cluster's name and, where nothing else differs, the details.
fn add_unstored(forms: [&mut Form; 2], sides: &[Side; 2]) {
    let needs_details = forms[0].0 == forms[1].0 && forms.iter().all(|(_, details)| details.is_some());
    for ((tree, details), side) in forms.into_iter().zip(sides) {
        let cluster = side.cluster().map(|name| Entry::Cluster(name.into()));
        tree.add_entries(cluster.into_iter().chain(details.take().filter(|_| needs_details).unwrap_or_default()));
    }
}
