//! `swc-gen diff`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::bundle::Progress;
use super::golden::print_diff;
use super::session::{Failure, ManifestArgs, Outcome, conclude, print};
use crate::blueprint::Inputs;
use crate::bundle::Invalid;
use crate::diagnostic::{Format, Report};
use crate::pipeline::starter::MANIFEST_FILE;
use crate::resolve::{Project, Variable};
use crate::review::diff::{self, Diff, NodeDiff};
use crate::review::golden;
use crate::review::tree::ReviewTree;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen diff golden
  swc-gen diff old.yaml new.yaml --format markdown")]
pub struct Args {
    /// A manifest or a golden folder; an empty folder has no nodes
    old: PathBuf,
    /// A manifest or a golden folder
    #[arg(default_value = MANIFEST_FILE)]
    new: PathBuf,
    /// How to print the difference
    #[arg(long, value_enum, default_value_t)]
    format: Style,
    /// Set a top-level variable, in both manifests
    #[arg(long = "var", value_name = "NAME=VALUE")]
    vars: Vec<Variable>,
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
    /// With each member's place in the cluster, by its folder.
    Manifest(Box<Project>, BTreeMap<String, usize>),
    Golden(PathBuf, BTreeSet<String>),
}

impl Side {
    fn open(path: &Path, vars: &[Variable]) -> Result<Self, Failure> {
        if path.is_dir() {
            if golden::cluster_of(path).is_none() && path.read_dir().is_ok_and(|mut names| names.next().is_some()) {
                let fix = "name a manifest, or a folder that `swc-gen golden` wrote";
                return Err(Invalid::new(format!("{} is not a golden folder", path.display()), fix).into());
            }
            return Ok(Self::Golden(path.into(), golden::members(path)));
        }
        let (project, report) = ManifestArgs { manifest: path.into(), vars: vars.into() }.load(Format::Human)?;
        let places = project.cluster.members.iter().enumerate().map(|(at, member)| (member.folder(), at)).collect();
        let side = Self::Manifest(project.into(), places);
        side.refuse_errors(&report).map(|()| side)
    }

    fn members(&self) -> Vec<&String> {
        match self {
            Self::Manifest(_, places) => places.keys().collect(),
            Self::Golden(_, members) => members.iter().collect(),
        }
    }

    fn tree(&self, member: &str, report: &mut Report) -> Result<Option<ReviewTree>, Invalid> {
        match self {
            Self::Manifest(project, places) => {
                let member = places.get(member).map(|at| &project.cluster.members[*at]);
                Ok(member.map(|member| ReviewTree::of(&project.compile(member, &Inputs::NAMED, report))))
            }
            Self::Golden(folder, members) => members.get(member).map(|it| golden::read_tree(folder, it)).transpose(),
        }
    }

    /// Warnings are left to `check`.
    fn refuse_errors(&self, report: &Report) -> Outcome {
        match self {
            Self::Manifest(project, _) if report.has_errors() => conclude(report, &project.sources, Format::Human),
            _ => Ok(()),
        }
    }
}

pub fn run(args: Args) -> Outcome {
    let sides = [Side::open(&args.old, &args.vars)?, Side::open(&args.new, &args.vars)?];
    let members: BTreeSet<&String> = sides.iter().flat_map(Side::members).collect();
    let progress = Progress::new(members.len());
    let compare = |member: &&String| -> Result<_, Invalid> {
        let mut found = [Report::default(), Report::default()];
        let old = sides[0].tree(member, &mut found[0])?;
        let new = sides[1].tree(member, &mut found[1])?;
        progress.advance();
        Ok(((member.to_string(), NodeDiff::between(member, old.as_ref(), new.as_ref())), found))
    };
    let (nodes, found): (Vec<_>, Vec<_>) = members.par_iter().map(compare).collect::<Result<_, _>>()?;
    drop(progress);
    let mut reports = [Report::default(), Report::default()];
    for (member, found) in members.iter().zip(found) {
        let name = member.rsplit('/').next().unwrap_or_default();
        for (report, found) in reports.iter_mut().zip(found) {
            report.absorb(name, found);
        }
    }
    sides.iter().zip(&reports).try_for_each(|(side, report)| side.refuse_errors(report))?;

    let difference = Diff::new(&nodes);
    match args.format {
        Style::Human => print_diff(&diff::human(&difference))?,
        Style::Markdown => print(diff::markdown(&difference).as_bytes())?,
        Style::Json => print(diff::json(&difference).as_bytes())?,
    }
    if difference.is_empty() { Ok(()) } else { Err(Failure::Found) }
}
