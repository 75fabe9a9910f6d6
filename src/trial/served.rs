//! What the trial's web server holds: the output's `downloads` folder, and the user's copies of pinned downloads.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha2::Digest;

use super::lan::web::{Body, Site, address_in};
use super::limits::NOT_IMITATED;
use super::prepare::Built;
use super::{Options, images};
use crate::blueprint::executor::file_name;
use crate::bundle::{Action, Invalid, Sha256};
use crate::diagnostic::Report;
use crate::manifest::ExecutorDelivery;
use crate::pipeline::{executors, release};
use crate::resolve::{Cluster, Member};

pub fn site(cluster: &Cluster, built: &[Built<'_>], options: &Options, limits: &mut Report) -> Result<Site, Invalid> {
    let mut site = Site::new(options.online);
    if let Some((url, folder)) = cluster.manifest.delivery.base_url.as_ref().zip(cluster.base_url()) {
        for (path, bytes) in built.iter().flat_map(|each| &each.published) {
            site.add(&format!("{folder}/{path}"), Body::Bytes(bytes.clone()));
        }
        let mut addresses = cluster.nodes().flat_map(Member::fixed_addresses);
        if addresses.any(|address| address_in(url) == Some(address.value)) {
            let help = "it is served only if that node serves it";
            limits.add(NOT_IMITATED, url.span, "`baseUrl` is at the address of a node", help);
        }
    }

    let copies = copies(&options.serve)?;
    for step in built.iter().flat_map(|each| each.compiled.blueprint.steps()) {
        let Action::Fetch(fetch) = &step.action else { continue };
        for pin in &fetch.pins {
            if let Some(copy) = copies.get(&pin.sha256) {
                site.add(&pin.url, Body::File(copy.clone()));
            }
        }
    }

    let delivery = cluster.manifest.delivery.executor.filter(|it| it.value == ExecutorDelivery::Release);
    if let Some((delivery, release)) = delivery.zip(release::own()).filter(|_| !options.online) {
        let at_hand = executors::load(&options.executor)?;
        for arch in built.iter().map(|each| images::arch_of(&each.compiled.node)) {
            let name = file_name(arch);
            let url = format!("{}/{name}", release.url.trim_end_matches('/'));
            match at_hand.get(&arch).filter(|executor| release.sums.get(&arch) == Some(&executor.sha256)) {
                Some(executor) => site.add(&url, Body::Bytes(executor.bytes.clone())),
                None => {
                    let help = format!("give the release's {name} with `--executor FILE`, or give `--online`");
                    limits.add(NOT_IMITATED, delivery.span, format!("{url} is out of reach"), help);
                }
            }
        }
    }
    Ok(site)
}

/// Each file, and the files at the top of each folder, by hash.
fn copies(paths: &[PathBuf]) -> Result<BTreeMap<Sha256, PathBuf>, Invalid> {
    let mut copies = BTreeMap::new();
    for path in paths {
        add(path, &mut copies).map_err(|error| {
            let fix = "give `--serve` a copy of a pinned download, or a folder of them";
            Invalid::new(format!("cannot read {}: {error}", path.display()), fix)
        })?;
    }
    Ok(copies)
}

fn add(path: &Path, copies: &mut BTreeMap<Sha256, PathBuf>) -> io::Result<()> {
    let files = if path.metadata()?.is_dir() {
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?
    } else {
        vec![path.to_owned()]
    };
    for file in files.into_iter().filter(|file| file.is_file()) {
        let mut hasher = sha2::Sha256::new();
        io::copy(&mut File::open(&file)?, &mut hasher)?;
        copies.insert(Sha256(hasher.finalize().into()), file);
    }
    Ok(())
}
