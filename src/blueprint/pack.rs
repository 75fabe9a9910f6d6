//! From a blueprint to the bundle that carriers deliver.

use std::collections::BTreeMap;

use super::{Blueprint, Content};
use crate::bundle::{
    AbsPath, Bundle, BundleFile, Member, Mode, PLAN_FORMAT, Plan, SECRET_DIR, Sha256, Task, Template, template_path,
};
use crate::diagnostic::Report;
use crate::resolve::Node;
use crate::secrets::Material;

impl Blueprint {
    /// Reports a secret that `material` lacks.
    pub fn pack(&self, node: &Node<'_>, material: &Material, report: &mut Report) -> Bundle {
        let (mut files, mut members) = (BTreeMap::new(), BTreeMap::new());
        for (path, file) in &self.files {
            let (path, file) = match (&file.written_in, &file.content) {
                (None, content) => (path.clone(), BundleFile { bytes: content.shown(), mode: file.mode() }),
                (Some(_), content) => {
                    let bytes = match content {
                        Content::Bytes(bytes) => Template::literal(bytes).to_bytes(),
                        Content::Holed(template) => template.to_bytes(),
                    };
                    (AbsPath::known(template_path(path)), BundleFile { bytes: bytes.into(), mode: Mode::SECRET })
                }
            };
            members.insert(path.clone(), Member { mode: file.mode, sha256: Some(Sha256::of(&file.bytes)) });
            files.insert(path, file);
        }
        for (name, origin) in &self.secrets {
            let path = AbsPath::known(format!("{SECRET_DIR}/{name}"));
            members.insert(path.clone(), Member { mode: Mode::SECRET, sha256: None });
            files.insert(path, BundleFile { bytes: material.secret(name, *origin, report), mode: Mode::SECRET });
        }
        let tasks = self.tasks.iter().map(|(name, task)| {
            let steps = task.steps.iter().map(|step| step.value.clone()).collect();
            (name.to_string(), Task { unit: task.unit.clone(), steps })
        });
        let plan = Plan {
            format: PLAN_FORMAT,
            cluster: node.cluster.name().to_string(),
            node: node.member.name.to_string(),
            selinux: node.system().enforces_selinux,
            environment: self.environment.clone(),
            files: members,
            holes: self.holes.clone(),
            openbao: self.openbao.clone(),
            tasks: tasks.collect(),
        };
        Bundle { files, plan }
    }
}
