//! One node as reviewers see it: its files at their real paths, and an `INDEX` of everything else.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::index::{CARRIERS, Entry};
use crate::blueprint::{Compiled, Content, removal};
use crate::bundle::Sha256;
use crate::distribution::taint_words;
use crate::feature::carrier;
use crate::resolve::Project;
use crate::secrets::{WIREGUARD_PREFIX, fingerprints};
use crate::source::Sight;
use crate::syntax::data::yaml;

pub const INDEX: &str = "INDEX";

/// Contents by path from the node's folder.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct ReviewTree(pub BTreeMap<String, Arc<[u8]>>);

/// What is shown in place of a private file.
pub fn withheld(bytes: &[u8]) -> String {
    format!("(private, SHA-256 {})\n", Sha256::of(bytes))
}

impl ReviewTree {
    /// For a node that was compiled with `Inputs::NAMED`.
    pub fn of(project: &Project, compiled: &Compiled<'_>) -> Self {
        let private = project.private_files(compiled);
        let mut files = BTreeMap::new();
        for (path, file) in &compiled.blueprint.files {
            let shown = file.content.shown();
            files.insert(
                stored_name(path),
                if private.contains(path) { withheld(&shown).into_bytes().into() } else { shown },
            );
        }
        let mut entries = entries(compiled);
        if project.sources.has_more_than(Sight::NoPrivateDocuments) {
            hide_private_entries(project.compile_with(Sight::NoPrivateDocuments, compiled), &mut entries, &mut files);
        }
        let index: String = entries.iter().map(|entry| line_of(project, entry)).collect();
        files.insert(INDEX.to_owned(), index.into_bytes().into());
        Self(files)
    }

    pub fn index(&self) -> Cow<'_, str> {
        let bytes = self.0.get(INDEX).map_or(&[][..], |bytes| bytes);
        // The strict reading is many times faster.
        str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
    }

    /// The file at a path of the node.
    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.0.get(&stored_name(path)).map(|bytes| &**bytes)
    }

    pub fn add_entries(&mut self, entries: impl IntoIterator<Item = Entry>) {
        let added: String = entries.into_iter().map(|entry| format!("{entry}\n")).collect();
        let index = added + &self.index();
        self.0.insert(INDEX.to_owned(), index.into_bytes().into());
    }
}

fn line_of(project: &Project, entry: &Entry) -> String {
    let write = || format!("{entry}\n");
    match entry {
        // It may list every node.
        Entry::Step(task, step) if step.name == removal::HOSTS => {
            project.cluster.hosts_line.answer(task, step.clone(), |_| write())
        }
        _ => write(),
    }
}

/// Leaves only a hash of each entry that the node lacks without its private includes and modules.
fn hide_private_entries(blind: Option<Compiled<'_>>, own: &mut [Entry], files: &mut BTreeMap<String, Arc<[u8]>>) {
    let public: BTreeSet<String> = blind.iter().flat_map(entries).map(|entry| entry.to_string()).collect();
    let has_path =
        |path: &str| blind.as_ref().is_some_and(|it| it.blueprint.files.contains_key(path) || it.lists("files", path));
    for entry in own {
        let mut line = entry.to_string().into_bytes();
        match entry {
            Entry::File { path, .. } if !has_path(path) => {
                line.extend(files.remove(&stored_name(path)).iter().flat_map(|it| &**it))
            }
            // Its owner alone may be private.
            Entry::File { user, group, .. } if !public.contains(&*String::from_utf8_lossy(&line)) => {
                for name in [user, group].into_iter().filter(|name| *name != "root") {
                    *name = Sha256::of(name.as_bytes()).to_string();
                }
                continue;
            }
            _ if public.contains(&*String::from_utf8_lossy(&line)) => continue,
            _ => {}
        }
        *entry = Entry::Private(Sha256::of(&line).to_string());
    }
}

/// A name that git would act on, or that would be taken for the index, gains a `%`.
pub fn stored_name(path: &str) -> String {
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

fn entries(compiled: &Compiled<'_>) -> Vec<Entry> {
    let Compiled { node, blueprint, .. } = compiled;
    let mut entries = vec![Entry::Os(node.system().name.into()), Entry::Platform(node.platform().name.into())];
    if node.cluster.kubernetes.is_some() {
        entries.push(Entry::Role(node.member.role.name().into()));
    }
    entries.extend(node.member.fixed_addresses().iter().map(|address| Entry::Address(address.to_string())));
    entries.extend(node.member.pod_ranges.iter().map(|range| Entry::PodRange(range.to_string())));
    entries.extend(blueprint.labels.iter().cloned().map(Entry::Label));
    entries.extend(taint_words(node).into_iter().map(Entry::Taint));
    entries.extend(node.cluster.base_url().map(|url| Entry::BaseUrl(url.into())));
    for (path, file) in &blueprint.files {
        let [user, group] =
            [&file.owner.user, &file.owner.group].map(|name| name.as_deref().unwrap_or("root").to_owned());
        entries.push(Entry::File { mode: file.mode(), user, group, path: path.clone() });
        if matches!(&file.content, Content::Bytes(bytes) if bytes.contains(&b'$') && bytes.windows(3).any(|it| it == b"${{"))
        {
            entries.push(Entry::Literal(path.to_string()));
        }
    }
    entries.extend(blueprint.secrets.keys().cloned().map(Entry::Secret));
    entries.extend(blueprint.published.iter().map(|file| Entry::Published(file.name.clone())));
    entries.extend(blueprint.environment.iter().map(|(name, value)| Entry::Environment(name.clone(), value.clone())));
    entries.extend(blueprint.holes.iter().map(|(name, hole)| Entry::Hole(name.clone(), hole.clone())));
    entries.extend(fingerprints(compiled, &entries));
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

/// Secrets and public halves are shown by name, so these entries are what changes with their values.
fn fingerprints(Compiled { node, blueprint, .. }: &Compiled<'_>, entries: &[Entry]) -> Vec<Entry> {
    let public = &node.cluster.lock.public;
    let short = |bytes: &[u8]| Sha256::of(bytes).to_string()[..16].to_owned();
    let mut found = Vec::new();
    for name in blueprint.secrets.keys() {
        let in_sops = blueprint.in_sops.get(name).map(|(_, hash)| short(&hash.0));
        let value = in_sops.or_else(|| public.get(&fingerprints::name_of(name)).map(|it| short(it.as_bytes())));
        found.extend(value.map(|value| Entry::Fingerprint(name.clone(), value)));
    }
    if public.is_empty() {
        return found;
    }
    let shown = blueprint.files.iter().map(|(path, file)| (path, file.content.shown())).collect::<Vec<_>>();
    let texts: Vec<_> = shown.iter().filter_map(|(path, bytes)| Some((path, str::from_utf8(bytes).ok()?))).collect();
    let holes: String = entries.iter().filter(|entry| matches!(entry, Entry::Hole(..))).map(Entry::to_string).collect();
    for (name, value) in public.iter().filter(|(name, _)| name.ends_with(".hash")) {
        let word = format!("<{name}>");
        if holes.contains(&word) || texts.iter().any(|(_, text)| text.contains(&word)) {
            found.push(Entry::Fingerprint(name.clone(), short(value.as_bytes())));
        }
    }
    let of_peer = format!("<{WIREGUARD_PREFIX}");
    for (path, _) in texts.iter().filter(|(_, text)| text.contains(&of_peer)) {
        let keys = public.iter().filter(|(name, _)| name.starts_with(WIREGUARD_PREFIX) && name.ends_with(".pub"));
        let keys: String = keys.flat_map(|(name, key)| [name.as_str(), key]).collect();
        found.push(Entry::Fingerprint(path.to_string(), short(keys.as_bytes())));
    }
    found
}

/// What else reaches the output folder or a carrier. A golden tree is shorter without it.
pub fn details(project: &Project, compiled: &Compiled<'_>) -> Vec<Entry> {
    let has_private = project.sources.has_more_than(Sight::NoPrivateDocuments);
    let public = has_private.then(|| {
        project.compile_with(Sight::NoPrivateDocuments, compiled).map(|it| detail_lines(&it)).unwrap_or_default()
    });
    let shown = |line: String| {
        if public.as_ref().is_none_or(|it| it.contains(&line)) { line } else { Sha256::of(line.as_bytes()).to_string() }
    };
    detail_lines(compiled).into_iter().map(shown).map(Entry::Detail).collect()
}

fn detail_lines(Compiled { node, .. }: &Compiled<'_>) -> Vec<String> {
    let settings = &node.settings;
    let arch = settings.arch.iter().map(|arch| format!("arch {arch}"));
    let pools = node.member.pools.iter().map(|pool| format!("pool {}", pool.name));
    let files = settings.files.keys().map(|path| format!("names {path}"));
    let units = settings.units.keys().map(|name| format!("names {name}"));
    let role = [format!("role {}", node.member.role.name())];
    arch.chain(role).chain(pools).chain(files).chain(units).collect()
}
