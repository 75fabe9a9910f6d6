//! What several nodes' image can hold: the executor, and the image steps that they all have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::executors;
use super::folder::Stage;
use super::index::{ImageEntry, Index, LAYOUT, Writer};
use crate::blueprint::executor::{Executor, PASS_STATIC};
use crate::blueprint::{Compiled, Inputs};
use crate::bundle::{
    AbsPath, Action, Arch, Bundle, BundleFile, Invalid, MAIN_TASK, Member, Mode, Plan, Sha256, Step, Task, file_name,
};
use crate::diagnostic::Report;
use crate::emit::{Carrier, Payload, tarball};
use crate::manifest::Install;
use crate::profile::System;
use crate::resolve::{self, Cluster, Project};
use crate::secrets::Material;

/// In the plan, where a node's bundle has its name.
const NOBODY: &str = "image";

pub struct Image {
    os: &'static System,
    arch: Option<Arch>,
    plan: Plan,
    /// Each step, with the template that it renders.
    steps: Vec<(Step, Option<(AbsPath, BundleFile)>)>,
    /// Where any of the nodes downloads something, whether or not the image can hold it.
    downloads: BTreeSet<AbsPath>,
}

pub struct Written {
    pub path: PathBuf,
    /// Of the executor in it.
    pub arch: Arch,
    /// Why that executor may not run on the image's system.
    pub obstacle: Option<String>,
}

/// With `install: image` no node fetches the distribution's programs, so their pins can only be meant for the image.
/// Makes the project compile as if nodes did fetch them, and says whether there is such a pin.
pub fn install_from_pins(project: &mut Project) -> bool {
    let cluster = &mut project.cluster;
    let (Some(kubernetes), Some(written)) = (&mut cluster.kubernetes, &cluster.manifest.kubernetes) else {
        return false;
    };
    kubernetes.install.value = match (&written.download, &written.repository) {
        (Some(_), _) => Install::Download,
        (None, Some(_)) => Install::Packages,
        (None, None) => return false,
    };
    true
}

impl Image {
    /// The image that serves all of these members. `None` when there is none, or `report` has an error.
    pub fn of_all(
        project: &Project,
        members: &[&resolve::Member],
        report: &mut Report,
    ) -> Result<Option<Self>, Invalid> {
        let mut images = project.compile_each(members, &Inputs::NAMED, report, Self::of).into_iter();
        let Some(first) = images.next().filter(|_| !report.has_errors()) else { return Ok(None) };
        images.try_fold(first, Self::share_with).map(Some)
    }

    fn of(Compiled { node, blueprint, .. }: &Compiled<'_>, report: &mut Report) -> Self {
        let Bundle { mut files, mut plan } = blueprint.pack(node, &Material::Named, report);
        let mut steps: Vec<Step> = plan.tasks.values_mut().flat_map(|task| std::mem::take(&mut task.steps)).collect();
        let downloads = steps.iter().filter_map(download_path).cloned().collect();
        if let Some(kubernetes) = &node.cluster.kubernetes {
            bake_links(&mut steps, kubernetes.profile().programs);
        }
        let with_template = |step: Step| {
            let template = step.action.template_file().and_then(|path| files.remove_entry(path.as_str()));
            (step, template)
        };
        let steps = steps.into_iter().filter(|step| step.image).map(with_template).collect();
        Self { os: node.system(), arch: node.settings.arch.map(|arch| arch.value), plan, steps, downloads }
    }

    /// Keeps what `other` has too. The rest is left to each node's first boot.
    fn share_with(mut self, other: Self) -> Result<Self, Invalid> {
        let fix = "make an image for each kind, with --node or a pool of its own";
        if self.os.name != other.os.name {
            let cause = format!("one image cannot serve both {} and {}", self.os.name, other.os.name);
            return Err(Invalid::new(cause, fix));
        }
        if let Some((one, other)) = self.arch.zip(other.arch).filter(|(one, other)| one != other) {
            return Err(Invalid::new(format!("one image cannot serve both {one} and {other}"), fix));
        }
        self.arch = self.arch.or(other.arch);
        self.downloads.extend(other.downloads.iter().cloned());
        // With other repositories, the same name need not mean the same package.
        let has_same_sources = self.repositories().eq(other.repositories());
        self.steps.retain(|each| matches!(each.0.action, Action::Packages(_)) || other.steps.contains(each));
        self.steps.retain_mut(|(step, _)| {
            let Action::Packages(packages) = &mut step.action else { return true };
            let theirs = other.steps.iter().find_map(|(each, _)| match &each.action {
                Action::Packages(theirs) if each.name == step.name => Some(&theirs.install),
                _ => None,
            });
            packages.install.retain(|name, version| theirs.and_then(|theirs| theirs.get(name)) == Some(version));
            !packages.install.is_empty() && has_same_sources
        });
        Ok(self)
    }

    /// The only files that an image renders are those of package sources.
    fn repositories(&self) -> impl Iterator<Item = &(AbsPath, BundleFile)> {
        self.steps.iter().filter_map(|(_, template)| template.as_ref())
    }

    pub fn step_names(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|(step, _)| &*step.name)
    }

    /// The paths of the downloads that a node still has to fetch as it first boots.
    pub fn downloads_left(&self) -> impl Iterator<Item = &AbsPath> {
        self.downloads.iter().filter(|path| self.steps.iter().all(|(step, _)| download_path(step) != Some(*path)))
    }

    /// Writes it into the output folder under `name`, and keeps all else that is there.
    pub fn write(
        &self,
        cluster: &Cluster,
        name: String,
        output: &Path,
        executors: &[PathBuf],
    ) -> Result<Written, Invalid> {
        let executors = executors::load(executors)?;
        let (arch, executor) = choose(&executors, self.arch)?;
        let kept = LAYOUT.claim(output, cluster.name())?.as_deref().and_then(Index::parse);
        let writer = Writer::new(Stage::new(output, &LAYOUT)?);
        let path = format!("images/{name}/{}", Carrier::Tar.file_name());
        let bundle = writer.file(path.clone(), &tarball(&self.payload(executor)), false)?;
        let mut index = Index::new(cluster);
        let entry = ImageEntry { os: self.os.name.into(), arch, executor: self.os.executor_path().to_string(), bundle };
        index.images.insert(name, entry);
        writer.finish(index, kept, true)?;
        Ok(Written { path: output.join(path), arch, obstacle: executor.library.obstacle(self.os) })
    }

    fn payload(&self, executor: &Executor) -> Payload {
        let mut files: BTreeMap<_, _> = self.steps.iter().filter_map(|(_, template)| template.clone()).collect();
        files.insert(self.os.executor_path(), BundleFile { bytes: executor.bytes.clone(), mode: Mode::PROGRAM });
        let member = |file: &BundleFile| Member { mode: file.mode, sha256: Some(Sha256::of(&file.bytes)) };
        let steps = || self.steps.iter().map(|(step, _)| step.clone()).collect();
        let main = self.plan.tasks.get_key_value(MAIN_TASK);
        let plan = Plan {
            node: NOBODY.to_owned(),
            files: files.iter().map(|(path, file)| (path.clone(), member(file))).collect(),
            tasks: main
                .iter()
                .map(|(name, task)| (name.to_string(), Task { steps: steps(), ..(*task).clone() }))
                .collect(),
            // The builder has a proxy of its own, or none.
            environment: BTreeMap::new(),
            holes: BTreeMap::new(),
            openbao: None,
            ..self.plan.clone()
        };
        Bundle { files, plan: plan.with_lowest_format() }.into()
    }
}

fn download_path(step: &Step) -> Option<&AbsPath> {
    if let Action::Fetch(fetch) = &step.action { Some(&fetch.path) } else { None }
}

/// Programs that come in an archive are found through links, so an image that has the archive needs those too.
fn bake_links(steps: &mut [Step], programs: &[&str]) {
    let baked: Vec<AbsPath> = steps.iter().filter(|step| step.image).filter_map(download_path).cloned().collect();
    for step in steps {
        if let Action::Link(link) = &step.action
            && programs.contains(&file_name(&link.path))
        {
            step.image |= baked.iter().any(|folder| Path::new(&link.target).starts_with(&**folder));
        }
    }
}

fn choose(executors: &BTreeMap<Arch, Executor>, wanted: Option<Arch>) -> Result<(Arch, &Executor), Invalid> {
    let mut fitting = executors.iter().filter(|(arch, _)| wanted.is_none_or(|wanted| wanted == **arch));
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
            PASS_STATIC,
        )),
    }
}
