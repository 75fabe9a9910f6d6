//! `index.json` and `SHA256SUMS`: what an output folder holds, for Terraform, Packer and scripts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::folder::{Layout, Stage};
use crate::blueprint::Published;
use crate::bundle::{Invalid, Sha256, published_path};
use crate::check;
use crate::diagnostic::Report;
use crate::emit::{Carrier, Form, NETWORK_CONFIG, Shipment};
use crate::pipeline::Compiled;
use crate::secrets::IGNORE_FILE;
use crate::source::privacy::{OUTPUT_MARKERS, real_path};

const FORMAT: u32 = 1;
const SUMS: &str = OUTPUT_MARKERS[0];
pub const INDEX: &str = OUTPUT_MARKERS[1];

pub const LAYOUT: Layout = Layout {
    marker: INDEX,
    owner: |marker| Index::parse(marker).map(|index| index.cluster),
    is_newer: |marker| {
        serde_json::from_slice::<serde_json::Value>(marker)
            .is_ok_and(|index| index["format"].as_u64() > Some(FORMAT.into()))
    },
};

/// Every entry of a kind has the same keys, so that Terraform sees one type.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Index {
    format: u32,
    pub cluster: String,
    pub base_url: Option<String>,
    pub nodes: BTreeMap<String, Entry>,
    pub pools: BTreeMap<String, Entry>,
    /// By the pool or node that each was made for.
    pub images: BTreeMap<String, ImageEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ImageEntry {
    pub os: String,
    pub arch: crate::bundle::Arch,
    /// Where the executor lies, in the archive and in the image.
    pub executor: String,
    pub bundle: Output,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    role: String,
    pools: Vec<String>,
    os: String,
    arch: Option<crate::bundle::Arch>,
    pub platform: String,
    addresses: Vec<String>,
    pod_ranges: Vec<String>,
    /// What to give the platform.
    pub user_data: Option<UserData>,
    /// By file name.
    pub files: BTreeMap<String, Output>,
    /// What the node fetches from `baseUrl`.
    pub downloads: Vec<Output>,
    /// The node's paths whose contents depend on a private file. `inspect` shows only their hashes.
    #[serde(default)]
    private: Vec<String>,
}

impl Entry {
    pub fn with_private(self, private: Vec<String>) -> Self {
        Self { private, ..self }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UserData {
    pub path: String,
    pub size: usize,
    pub limit: Option<usize>,
    pub form: Form,
    pub stub: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    /// From the output folder.
    pub path: String,
    pub size: usize,
    sha256: Sha256,
}

impl Index {
    pub fn new(cluster: &crate::resolve::Cluster) -> Self {
        Self {
            format: FORMAT,
            cluster: cluster.name().to_string(),
            base_url: cluster.base_url().map(str::to_owned),
            nodes: BTreeMap::new(),
            pools: BTreeMap::new(),
            images: BTreeMap::new(),
        }
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        let is_inside = |output: &Output| format!("/{}", output.path).parse::<crate::bundle::AbsPath>().is_ok();
        serde_json::from_slice(text)
            .ok()
            .filter(|index: &Self| index.format == FORMAT && index.outputs().all(is_inside))
    }

    /// What the index of the output folder above `file` calls private in it.
    pub fn private_in(file: &Path) -> BTreeSet<String> {
        let real = real_path(file);
        let index = real.ancestors().skip(1).take(3).find_map(|folder| {
            Some((Self::parse(&std::fs::read(folder.join(INDEX)).ok()?)?, real.strip_prefix(folder).ok()?))
        });
        let Some((index, inside)) = index else { return BTreeSet::new() };
        let has_it =
            |entry: &Entry| entry.files.values().chain(&entry.downloads).any(|it| inside.starts_with(&it.path));
        index.nodes.into_values().chain(index.pools.into_values()).filter(has_it).flat_map(|it| it.private).collect()
    }

    fn outputs(&self) -> impl Iterator<Item = &Output> {
        let entries = self.nodes.values().chain(self.pools.values());
        let images = self.images.values().map(|image| &image.bundle);
        entries.flat_map(|entry| entry.files.values().chain(&entry.downloads)).chain(images)
    }
}

/// Fills an output folder from many threads.
pub struct Writer {
    stage: Stage,
    /// The downloads that have been written, by path.
    published: Mutex<BTreeMap<String, Output>>,
}

impl Writer {
    pub fn new(stage: Stage) -> Self {
        Self { stage, published: Mutex::default() }
    }

    pub fn file(&self, path: String, bytes: &[u8], private: bool) -> Result<Output, Invalid> {
        self.stage.write(&path, bytes, private)?;
        Ok(Output { path, size: bytes.len(), sha256: Sha256::of(bytes) })
    }

    fn publish(&self, file: &Published) -> Result<Output, Invalid> {
        let path = format!("downloads/{}", published_path(file.sha256, &file.name));
        let output = Output { path: path.clone(), size: file.bytes.len(), sha256: file.sha256 };
        let is_new = self.published.lock().expect("no writer panics").insert(path, output.clone()).is_none();
        if is_new {
            self.stage.write(&output.path, &file.bytes, false)?;
        }
        Ok(output)
    }

    /// Writes one node's folder.
    pub fn node(
        &self,
        compiled: &Compiled<'_>,
        shipment: &Shipment,
        carriers: &[Carrier],
        report: &mut Report,
    ) -> Result<Entry, Invalid> {
        let node = &compiled.node;
        let member = node.member;
        let limit = node.platform().user_data;
        let mut entry = Entry {
            role: member.role.name().to_owned(),
            pools: member.pools.iter().map(|pool| pool.name.to_string()).collect(),
            os: node.system().name.to_owned(),
            arch: node.settings.arch.map(|arch| arch.value),
            platform: node.platform().name.to_owned(),
            addresses: member.fixed_addresses().iter().map(ToString::to_string).collect(),
            pod_ranges: member.pod_ranges.iter().map(ToString::to_string).collect(),
            user_data: None,
            files: BTreeMap::new(),
            downloads: compiled.blueprint.published.iter().map(|it| self.publish(it)).collect::<Result<_, _>>()?,
            private: Vec::new(),
        };
        let folder = member.folder();
        let private = is_private(compiled);
        for &carrier in carriers {
            let fitted = shipment.carry(carrier);
            check::delivery::size(compiled, &fitted, report);
            let output = self.file(format!("{folder}/{}", carrier.file_name()), &fitted.bytes, private)?;
            let published = fitted.published.map(|archive| self.publish(&stubbed(archive))).transpose()?;
            let is_user_data = matches!(carrier, Carrier::CloudInit | Carrier::Ignition | Carrier::StartupScript);
            if is_user_data && (entry.user_data.is_none() || carrier == Carrier::native(node.system())) {
                let (path, limit, stub) = (output.path.clone(), limit.map(|it| it.bytes), published.is_some());
                entry.user_data = Some(UserData { path, size: output.size, limit, form: fitted.form, stub });
            }
            entry.downloads.extend(published.filter(|new| entry.downloads.iter().all(|it| it.path != new.path)));
            entry.files.insert(carrier.file_name().to_owned(), output);
        }
        if let Some(config) = shipment.target.network_config_file().filter(|_| carriers.contains(&Carrier::CloudInit)) {
            let output = self.file(format!("{folder}/{NETWORK_CONFIG}"), &config, false)?;
            entry.files.insert(NETWORK_CONFIG.to_owned(), output);
        }
        Ok(entry)
    }

    /// Makes the folder appear. It keeps the images of the index `before` and, if asked, the bundles that `index` lacks.
    pub fn finish(self, mut index: Index, before: Option<Index>, keeps_others: bool) -> Result<(), Invalid> {
        let listed = before.iter().flat_map(Index::outputs).map(|output| &*output.path);
        let written_before = listed.chain([INDEX, SUMS, IGNORE_FILE]).map(str::to_owned).collect();
        if let Some(mut kept) = before {
            kept.nodes.retain(|name, _| keeps_others && !index.nodes.contains_key(name));
            kept.pools.retain(|name, _| keeps_others && !index.pools.contains_key(name));
            kept.images.retain(|name, _| !index.images.contains_key(name));
            let mut written = self.published.lock().expect("no writer panics");
            for output in kept.outputs().filter(|it| written.insert(it.path.clone(), (*it).clone()).is_none()) {
                self.stage.keep(&output.path).map_err(|invalid| {
                    Invalid::new(invalid.cause, "if it has been removed, start again with an empty output folder")
                })?;
            }
            index.nodes.append(&mut kept.nodes);
            index.pools.append(&mut kept.pools);
            index.images.append(&mut kept.images);
        }
        let mut text = serde_json::to_vec_pretty(&index).expect("an index's keys are strings");
        text.push(b'\n');
        let itself = self.file(INDEX.to_owned(), &text, false)?;
        let sums: BTreeMap<&str, Sha256> = index.outputs().chain([&itself]).map(|it| (&*it.path, it.sha256)).collect();
        let sums: String = sums.iter().map(|(path, sum)| format!("{sum}  {path}\n")).collect();
        self.stage.write(SUMS, sums.as_bytes(), false)?;
        self.stage.hide_from_git()?;
        self.stage.commit(&written_before)
    }
}

/// The bundle that a stub fetches.
pub fn stubbed(archive: Vec<u8>) -> Published {
    Published { sha256: Sha256::of(&archive), name: Carrier::Tar.file_name().to_owned(), bytes: archive.into() }
}

/// Whether it holds a secret, a file that others on the node may not read, or raw settings, which often have passwords.
fn is_private(Compiled { node, blueprint, .. }: &Compiled<'_>) -> bool {
    !blueprint.secrets.is_empty()
        || blueprint.files.values().any(|file| file.mode().bits() & 0o004 == 0)
        || node.settings.cloud_init.is_some()
        || node.settings.ignition.is_some()
}
