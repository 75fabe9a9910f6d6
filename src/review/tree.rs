//! One node as reviewers see it: its files at their real paths, and an `INDEX` of everything else.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use super::flow::flow;
use crate::blueprint::Compiled;
use crate::bundle::{Repeat, Step};
use crate::emit::raw;
use crate::syntax::data::yaml;

pub const INDEX: &str = "INDEX";

/// Contents by path from the node's folder.
#[derive(Default, PartialEq)]
pub struct ReviewTree(pub BTreeMap<String, Arc<[u8]>>);

impl ReviewTree {
    pub fn of(compiled: &Compiled<'_>) -> Self {
        let files = compiled.blueprint.files.iter().map(|(path, file)| (stored_name(path), file.content.shown()));
        Self(files.chain([(INDEX.to_owned(), index(compiled).into_bytes().into())]).collect())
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
                let (name, kind) = (format!("{above}{}", entry.file_name().to_string_lossy()), entry.file_type()?);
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

fn index(Compiled { node, blueprint }: &Compiled<'_>) -> String {
    let mut out = String::with_capacity(4096);
    let mut line = |text: std::fmt::Arguments<'_>| writeln!(out, "{text}").expect("writing to memory succeeds");
    line(format_args!("os {}", node.system().name));
    line(format_args!("platform {}", node.platform().name));
    if node.cluster.kubernetes.is_some() {
        line(format_args!("role {}", node.member.role.name()));
    }
    node.member.fixed_addresses().iter().for_each(|address| line(format_args!("address {address}")));
    node.member.pod_ranges.iter().for_each(|range| line(format_args!("pod-range {range}")));
    for (path, file) in &blueprint.files {
        let [user, group] = [&file.owner.user, &file.owner.group].map(|name| name.as_deref().unwrap_or("root"));
        line(format_args!("file {} {user}:{group} {path}", file.mode()));
    }
    for name in blueprint.secrets.keys() {
        line(format_args!("secret {name} travels with the bundle"));
    }
    for file in &blueprint.published {
        line(format_args!("published {}", file.name));
    }
    for (name, value) in &blueprint.environment {
        line(format_args!("environment {name} {}", flow(value)));
    }
    for (name, hole) in &blueprint.holes {
        line(format_args!("hole {name} {}", flow(hole)));
    }
    if let Some(openbao) = &blueprint.openbao {
        line(format_args!("openbao {}", flow(openbao)));
    }
    for (name, task) in &blueprint.tasks {
        line(format_args!("task {name} {}", task.unit));
        task.steps.iter().for_each(|step| line(format_args!("step {name} {}", step_line(step))));
    }
    let carriers = [
        ("cloud-init", Some(raw::cloud_config(node)).filter(|raw| !raw.is_empty()).map(Into::into)),
        ("ignition", raw::ignition(node)),
        ("network-config", blueprint.network_config.as_ref().map(|config| config.value.clone())),
    ];
    for (carrier, settings) in carriers {
        let text = settings.map(|settings| yaml([&settings]).to_string()).unwrap_or_default();
        text.lines().for_each(|text| line(format_args!("{carrier} | {text}")));
    }
    out
}

/// `"NAME" [once|always] [image] [watch [FILES]] ACTION: DETAILS`.
pub fn step_line(Step { name, repeat, watch, image, action }: &Step) -> String {
    let repeat = match repeat {
        Repeat::OnChange => "",
        Repeat::Never => "once ",
        Repeat::Always => "always ",
    };
    let image = if *image { "image " } else { "" };
    let watch = if watch.is_empty() { String::new() } else { format!("watch {} ", flow(watch)) };
    let action = flow(action);
    let action = action.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(&action);
    format!("{name:?} {repeat}{image}{watch}{action}")
}
