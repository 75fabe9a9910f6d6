//! From a blueprint to the bundle that carriers deliver.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{Blueprint, Content, File, ciphertext};
use crate::bundle::{
    AbsPath, Bundle, BundleFile, FIRST_FORMAT, Format, HoleGraph, Member, Mode, Outline, Plan, SECRET_DIR, Sha256,
    Task, Template, template_path,
};
use crate::diagnostic::{Report, Span};
use crate::resolve::Node;
use crate::secrets::Material;

/// Where a file lies in the bundle.
fn member_path<'a>(path: &'a str, file: &File) -> Cow<'a, str> {
    if file.written_in.is_some() { template_path(path).into() } else { path.into() }
}

pub(super) fn secret_path(name: &str) -> String {
    format!("{SECRET_DIR}/{name}")
}

impl Blueprint {
    /// The plan that `pack` would make, without the cost of its hashes.
    pub fn outline(&self) -> Outline<'_> {
        let files = self.files.iter().map(|(path, file)| member_path(path, file));
        let tasks = self
            .tasks
            .iter()
            .map(|(name, task)| (name.to_string().into(), task.steps.iter().map(|step| &step.value).collect()));
        Outline {
            files: files.chain(self.secrets.keys().map(|name| secret_path(name).into())).collect(),
            holes: HoleGraph { holes: &self.holes, openbao: self.openbao.as_ref() },
            environment: self.environment.values().collect(),
            tasks: tasks.collect(),
        }
    }

    /// Reports a secret that `material` lacks.
    pub fn pack(&self, node: &Node<'_>, material: &Material, report: &mut Report) -> Bundle {
        let mut files = BTreeMap::new();
        let mut members = BTreeMap::new();
        for (path, file) in &self.files {
            // `check` reports a path that is too long for its template's.
            let moved = file.written_in.is_some().then(|| template_path(path).parse::<AbsPath>());
            let Ok(path) = moved.unwrap_or_else(|| Ok(path.clone())) else { continue };
            let bytes = match (&file.written_in, &file.content) {
                (Some(_), Content::Bytes(bytes)) => Template::literal(bytes).to_bytes().into(),
                (_, content) => content.shown(),
            };
            let file = BundleFile { bytes, mode: if file.written_in.is_some() { Mode::SECRET } else { file.mode() } };
            members.insert(path.clone(), Member { mode: file.mode, sha256: Some(Sha256::of(&file.bytes)) });
            files.insert(path, file);
        }
        for (name, origin) in &self.secrets {
            let path = AbsPath::known(secret_path(name));
            members.insert(path.clone(), Member { mode: Mode::SECRET, sha256: None });
            let bytes = material.secret(name, self.in_sops.get(name).map(|(key, _)| key), *origin, report);
            ciphertext::check(node, self, name, &bytes, *origin, report);
            files.insert(path, BundleFile { bytes, mode: Mode::SECRET });
        }
        let tasks = self.tasks.iter().map(|(name, task)| {
            let steps = task.steps.iter().map(|step| step.value.clone()).collect();
            (name.to_string(), Task { unit: task.unit.clone(), steps })
        });
        let plan = Plan {
            format: FIRST_FORMAT,
            cluster: node.cluster.name().to_string(),
            node: node.member.name.to_string(),
            selinux: node.system().enforces_selinux,
            environment: self.environment.clone(),
            files: members,
            holes: self.holes.clone(),
            openbao: self.openbao.clone(),
            tasks: tasks.collect(),
        };
        let mut plan = plan.with_lowest_format();
        // The templates are part of the format, and lie outside the plan.
        plan.format = self.formats().map(|(format, _)| format).fold(plan.format, u32::max);
        Bundle { files, plan }
    }

    /// The plan format that each step, hole and template needs, with the setting that causes it.
    pub fn formats(&self) -> impl Iterator<Item = (u32, Span)> {
        let steps = self.steps().map(|step| (step.format(), step.span));
        let holes = self.holes.iter().map(|(name, hole)| (hole.format(), self.hole_origins[name]));
        let templates = self.files.values().filter_map(|file| match &file.content {
            Content::Holed(template) => Some((template.format(), file.origin)),
            Content::Bytes(_) => None,
        });
        steps.chain(holes).chain(templates)
    }
}
