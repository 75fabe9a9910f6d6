//! One node as reviewers see it: its files at their real paths, and an `INDEX` of everything else.

use std::collections::BTreeMap;

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use super::index::{CARRIERS, Entry};
use crate::blueprint::Compiled;

use crate::feature::carrier;
use crate::syntax::data::yaml;

pub const INDEX: &str = "INDEX";

/// Contents by path from the node's folder.
#[derive(Default, PartialEq)]
pub struct ReviewTree(pub BTreeMap<String, Arc<[u8]>>);

impl ReviewTree {
    pub fn of(compiled: &Compiled<'_>) -> Self {
        let files = compiled.blueprint.files.iter().map(|(path, file)| (stored_name(path), file.content.shown()));
        let index: String = entries(compiled).iter().map(|entry| format!("{entry}\n")).collect();
        Self(files.chain([(INDEX.to_owned(), index.into_bytes().into())]).collect())
    }

    /// A folder that is not there is an empty tree.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut tree = Self::default();
        let mut open = vec![String::new()];
        while let Some(above) = open.pop() {
            let entries = match fs::read_dir(folder.join(&above)) {
                Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                    continue;
                }
                entries => entries?,
            };
            for entry in entries {
                let entry = entry?;
                let name = format!("{above}{}", entry.file_name().to_string_lossy());
                let kind = entry.file_type()?;
                if kind.is_dir() {
                    open.push(name + "/");
                } else {
                    // A link is not followed: it could bring any file of the reviewer's machine into a diff.
                    let bytes = if kind.is_file() { fs::read(entry.path())? } else { b"(not a regular file)\n".into() };
                    tree.0.insert(name, bytes.into());
                }
            }
        }
        Ok(tree)
    }
}

/// A name that git would act on, or that would be taken for the index, gains a `%`.
fn stored_name(path: &str) -> String {
    let mut name = String::with_capacity(path.len());
    for (depth, part) in path.split('/').skip(1).enumerate() {
        let is_gits = part.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(".git"));
        let is_special = is_gits || part.starts_with('%') || (depth == 0 && part.eq_ignore_ascii_case(INDEX));
        name.extend([if depth == 0 { "" } else { "/" }, if is_special { "%" } else { "" }, part]);
    }
    name
}

/// The path on the node of a stored file.
pub fn real_path(name: &str) -> String {
    name.split('/').flat_map(|part| ["/", part.strip_prefix('%').unwrap_or(part)]).collect()
}

fn entries(Compiled { node, blueprint }: &Compiled<'_>) -> Vec<Entry> {
    let mut entries = vec![Entry::Os(node.system().name.into()), Entry::Platform(node.platform().name.into())];
    if node.cluster.kubernetes.is_some() {
        entries.push(Entry::Role(node.member.role.name().into()));
    }
    entries.extend(node.member.fixed_addresses().iter().map(|address| Entry::Address(address.to_string())));
    entries.extend(node.member.pod_ranges.iter().map(|range| Entry::PodRange(range.to_string())));
    for (path, file) in &blueprint.files {
        let [user, group] =
            [&file.owner.user, &file.owner.group].map(|name| name.as_deref().unwrap_or("root").to_owned());
        entries.push(Entry::File { mode: file.mode(), user, group, path: path.clone() });
    }
    entries.extend(blueprint.secrets.keys().cloned().map(Entry::Secret));
    entries.extend(blueprint.published.iter().map(|file| Entry::Published(file.name.clone())));
    entries.extend(blueprint.environment.iter().map(|(name, value)| Entry::Environment(name.clone(), value.clone())));
    entries.extend(blueprint.holes.iter().map(|(name, hole)| Entry::Hole(name.clone(), hole.clone())));
    entries.extend(blueprint.openbao.clone().map(Entry::OpenBao));
    for (name, task) in &blueprint.tasks {
        entries.push(Entry::Task(name.to_string(), task.unit.clone()));
        entries.extend(task.steps.iter().map(|step| Entry::Step(name.to_string(), step.value.clone())));
    }
    let settings = [
        Some(carrier::cloud_config(node)).filter(|raw| !raw.is_empty()).map(Into::into),
        carrier::ignition(node),
        blueprint.network_config.as_ref().map(|config| config.value.clone()),
    ];
    for (carrier, settings) in CARRIERS.into_iter().zip(settings) {
        let text = settings.map(|settings| yaml([&settings]).to_string()).unwrap_or_default();
        entries.extend(text.lines().map(|line| Entry::Carrier(carrier, line.into())));
    }
    entries
}
