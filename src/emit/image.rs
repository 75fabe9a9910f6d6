//! What several nodes' image can hold: the executor, and the image steps that they all have.

use std::collections::BTreeMap;

use super::payload::Payload;
use crate::blueprint::Compiled;
use crate::blueprint::executor::Executor;
use crate::bundle::{
    AbsPath, Action, Arch, Bundle, BundleFile, Invalid, MAIN_TASK, Member, Mode, Plan, Sha256, Step, Task,
    template_path,
};
use crate::diagnostic::Report;
use crate::profile::System;
use crate::secrets::Material;

/// In the plan, where a node's bundle has its name.
const NOBODY: &str = "image";

pub struct Image {
    pub os: &'static System,
    pub arch: Option<Arch>,
    plan: Plan,
    /// Each step, with the template that it renders.
    steps: Vec<(Step, Option<(AbsPath, BundleFile)>)>,
}

impl Image {
    pub fn of(Compiled { node, blueprint }: &Compiled<'_>, report: &mut Report) -> Self {
        let Bundle { mut files, mut plan } = blueprint.pack(node, &Material::Named, report);
        let steps = plan.tasks.values_mut().flat_map(|task| std::mem::take(&mut task.steps)).filter(|step| step.image);
        let with_template = |step: Step| match &step.action {
            Action::Render(render) => {
                let template = files.remove_entry(template_path(&render.path).as_str());
                (step, template)
            }
            _ => (step, None),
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

    pub fn payload(&self, executor: &Executor) -> Payload {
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
