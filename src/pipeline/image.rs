//! What several nodes' image can hold: the executor, and the image steps that they all have.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::executors;
use super::folder::Stage;
use super::index::{ImageEntry, Index, LAYOUT, Writer};
use crate::blueprint::Compiled;
use crate::blueprint::executor::Executor;
use crate::bundle::{
    AbsPath, Action, Arch, Bundle, BundleFile, Invalid, MAIN_TASK, Member, Mode, Plan, Sha256, Step, Task,
};
use crate::diagnostic::Report;
use crate::emit::{Carrier, Payload, tarball};
use crate::profile::System;
use crate::resolve::Cluster;
use crate::secrets::Material;

/// In the plan, where a node's bundle has its name.
const NOBODY: &str = "image";

pub struct Image {
    os: &'static System,
    arch: Option<Arch>,
    plan: Plan,
    /// Each step, with the template that it renders.
    steps: Vec<(Step, Option<(AbsPath, BundleFile)>)>,
}

pub struct Written {
    pub path: PathBuf,
    /// Of the executor in it.
    pub arch: Arch,
    pub is_static: bool,
}

impl Image {
    pub fn of(Compiled { node, blueprint }: &Compiled<'_>, report: &mut Report) -> Self {
        let Bundle { mut files, mut plan } = blueprint.pack(node, &Material::Named, report);
        let steps = plan.tasks.values_mut().flat_map(|task| std::mem::take(&mut task.steps)).filter(|step| step.image);
        let with_template = |step: Step| {
            let template = step.action.template_file().and_then(|path| files.remove_entry(path.as_str()));
            (step, template)
        };
        let steps = steps.map(with_template).collect();
        Self { os: node.system(), arch: node.settings.arch.map(|arch| arch.value), plan, steps }
    }

    /// Keeps what `other` has too. The rest is left to each node's first boot.
    pub fn share_with(mut self, other: Self) -> Result<Self, Invalid> {
        let fix = "make an image for each kind, with --node or a pool of its own";
        if self.os.name != other.os.name {
            let cause = format!("one image cannot serve both {} and {}", self.os.name, other.os.name);
            return Err(Invalid::new(cause, fix));
        }
        if let Some((one, other)) = self.arch.zip(other.arch).filter(|(one, other)| one != other) {
            return Err(Invalid::new(format!("one image cannot serve both {one} and {other}"), fix));
        }
        self.arch = self.arch.or(other.arch);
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
        writer.finish(index, kept)?;
        Ok(Written { path: output.join(path), arch, is_static: executor.is_static })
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
            "pass a static swc-boot with `--executor FILE`",
        )),
    }
}
