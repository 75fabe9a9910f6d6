//! From a project to an output folder of bundles.

use std::path::{Path, PathBuf};

use super::folder::Stage;
use super::index::{Entry, Index, LAYOUT, Writer};
use super::{carry, executors, lock, release};
use crate::blueprint::{Compiled, Executors, Inputs};
use crate::bundle::{Invalid, PLAN_PATH};
use crate::check;
use crate::diagnostic::Report;
use crate::emit::Carrier;
use crate::manifest::ExecutorDelivery;
use crate::resolve::lock::Lock;
use crate::resolve::{Member, Project};
use crate::secrets::Material;
use crate::source::Sight;

pub struct Request<'a> {
    pub members: &'a [&'a Member],
    /// Whether the folder keeps the bundles of other members.
    pub keeps_others: bool,
    pub output: &'a Path,
    /// Empty for those that each node needs.
    pub carriers: &'a [Carrier],
    pub secrets: Option<&'a Path>,
    pub executors: &'a [PathBuf],
    /// Fail rather than change the lock file.
    pub locked: bool,
}

/// Bundles that are written on the side. Dropped, they leave nothing behind.
pub struct Staged<'a> {
    project: &'a Project,
    writer: Writer,
    entries: Vec<(&'a Member, Result<Entry, Invalid>)>,
    before: Option<Index>,
    keeps_others: bool,
    lock: Lock,
}

pub struct Written {
    /// Only what this run wrote.
    pub index: Index,
    pub changed_lock: bool,
}

impl Request<'_> {
    fn carriers(&self, compiled: &Compiled<'_>) -> Vec<Carrier> {
        let mut carriers =
            if self.carriers.is_empty() { carry::default_carriers(compiled) } else { self.carriers.into() };
        carriers.push(Carrier::Tar);
        carriers.sort();
        carriers.dedup();
        carriers
    }

    fn inputs(&self, project: &Project) -> Result<Inputs, Invalid> {
        let executors = executors_for(project, self.executors)?;
        Ok(Inputs { material: Material::load(project, self.secrets)?, executors })
    }
}

/// `paths` are those of `--executor`.
pub fn executors_for(project: &Project, paths: &[PathBuf]) -> Result<Executors, Invalid> {
    Ok(match project.cluster.executor_delivery() {
        ExecutorDelivery::Release => Executors::Released(release::own()),
        // Reading and hashing the executor would take longer than compiling a small cluster.
        ExecutorDelivery::Image if paths.is_empty() => Executors::Named,
        _ => Executors::Real(executors::load(paths)?),
    })
}

/// `done` is called after each node. Commit the result only if `report` then has no error.
pub fn stage<'a>(
    project: &'a Project,
    request: &Request<'a>,
    report: &mut Report,
    done: impl Fn() + Sync,
) -> Result<Staged<'a>, Invalid> {
    if request.locked {
        project.cluster.lock.require_current()?;
    }
    let before = LAYOUT.claim(request.output, project.cluster.name())?.as_deref().and_then(Index::parse);
    let inputs = request.inputs(project)?;
    let lock = inputs.material.record_in(&project.cluster.lock, request.locked)?;
    let writer = Writer::new(Stage::new(request.output, &LAYOUT)?);
    let entries = project.compile_each(request.members, &inputs, report, |compiled, report| {
        let carriers = request.carriers(compiled);
        check::delivery::warn_unused(compiled, &carriers, report);
        let entry = writer.node(compiled, &carry::shipment(compiled, &inputs, report), &carriers, report);
        done();
        entry.map(|entry| entry.with_private(private_paths(project, compiled.node.member)))
    });
    let entries = request.members.iter().copied().zip(entries).collect();
    Ok(Staged { project, writer, entries, before, keeps_others: request.keeps_others, lock })
}

fn private_paths(project: &Project, member: &Member) -> Vec<String> {
    if !project.sources.has_more_than(Sight::NothingPrivate) {
        return Vec::new();
    }
    let named = project.compile(member, &Inputs::NAMED, &mut Report::default());
    let plan = |it: &Compiled<'_>| it.blueprint.pack(&it.node, &Material::Named, &mut Report::default()).plan;
    let has_public_plan =
        project.compile_with(Sight::NoPrivateDocuments, &named).is_some_and(|it| plan(&it) == plan(&named));
    let files = project.private_files(&named).into_iter().map(|path| path.to_string());
    files.chain((!has_public_plan).then(|| PLAN_PATH.to_owned())).collect()
}

impl Staged<'_> {
    /// Saves the lock file, and makes the folder appear.
    pub fn commit(self) -> Result<Written, Invalid> {
        let mut index = Index::new(&self.project.cluster);
        for (member, entry) in self.entries {
            let listed = if member.elastic { &mut index.pools } else { &mut index.nodes };
            listed.insert(member.name.to_string(), entry?);
        }
        let changed_lock = lock::save(&self.lock)?;
        self.writer.finish(index.clone(), self.before, self.keeps_others)?;
        Ok(Written { index, changed_lock })
    }
}
