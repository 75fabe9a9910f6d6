//! Makes the secrets that a cluster lacks.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::folder::Folder;
use super::needs::{self, KUBECONFIG, Need, WIREGUARD_PREFIX};
use super::pki;
use super::store::Store;
use crate::bundle::Invalid;
use crate::resolve::lock::Lock;
use crate::resolve::{Cluster, Project};

pub struct Made {
    pub folder: PathBuf,
    /// The new files.
    pub names: Vec<String>,
    /// What the user should know of those that were there.
    pub warnings: Vec<String>,
    /// With the public halves. Save it before this is dropped, which lets the next run into the folder.
    pub lock: Lock,
    _claim: std::fs::File,
}

/// Never replaces a file, and makes nothing at all if a secret that the lock file records is absent.
pub fn make_missing(project: &Project, chosen: Option<&Path>) -> Result<Made, Invalid> {
    let cluster = &project.cluster;
    let needs = needs::of(cluster);
    let first_look = Store::load(cluster, Folder::of(project, chosen)?)?;
    refuse_to_remake(cluster, &first_look, &needs)?;
    let claim = first_look.folder.claim()?;
    // Another run may have filled the folder while this one waited for it.
    let mut store = Store::load(cluster, first_look.folder)?;

    let mut made = Made {
        folder: store.folder.path.clone(),
        names: Vec::new(),
        warnings: Vec::new(),
        lock: cluster.lock.clone(),
        _claim: claim,
    };
    for need in &needs {
        let files = need.files();
        // A certificate whose key is kept elsewhere must not get a new key beside it.
        let missing_from = files.iter().rposition(|name| store.get(name).is_some()).map_or(0, |last| last + 1);
        for name in &files[missing_from..] {
            let Some(text) = make(&store, need, name)? else {
                made.warnings.push(format!("{name} is not made, since the key of its CA is not here"));
                continue;
            };
            store.folder.create(name, &text)?;
            store.files.insert(name.clone(), text.into_bytes().into());
            made.names.push(name.clone());
        }
        if missing_from < files.len() {
            store.public.extend(need.public_name().zip(store.examine(need)?));
        }
        if let Need::Kubeconfig { url, .. } = need
            && store.text(KUBECONFIG).is_some_and(|text| !text.contains(url))
        {
            made.warnings.push(format!("{KUBECONFIG} does not name {url}; remove it to have a new one made"));
        }
    }
    let is_founded = cluster.kubernetes.as_ref().is_some_and(|kubernetes| kubernetes.founded);
    if is_founded && made.names.iter().any(|name| name.ends_with(".crt")) {
        made.warnings
            .push("`kubernetes.founded` says that the cluster exists, but its CA was only made now".to_owned());
    }

    store.folder.sync()?;

    let current: std::collections::BTreeSet<String> = needs.iter().filter_map(Need::public_name).collect();
    made.lock.public = store.public;
    made.lock.public.retain(|name, _| !name.starts_with(WIREGUARD_PREFIX) || current.contains(name));

    Ok(made)
}

fn refuse_to_remake(cluster: &Cluster, store: &Store, needs: &[Need]) -> Result<(), Invalid> {
    for need in needs {
        let (Some(public), Some(file)) = (need.public_name(), need.files().pop()) else { continue };
        if cluster.lock.public.contains_key(&public) && store.get(&file).is_none() {
            let what = if matches!(need, Need::Authority { .. }) { "CA" } else { "key" };
            let cause = format!(
                "the lock file {} records `{public}`, but {} is missing; a second {what} would not fit the cluster",
                cluster.lock.path().display(),
                store.folder.path.join(&file).display(),
            );
            let fix = format!(
                "copy the cluster's secrets here, name their folder with `--secrets`, or set {}; to start anew on \
                 purpose, remove the entry from `public` in the lock file",
                store.variable(&file),
            );
            return Err(Invalid::new(cause, fix));
        }
    }
    Ok(())
}

/// `None` when the key that would sign it is not at hand.
pub(super) fn make(store: &Store, need: &Need, name: &str) -> Result<Option<String>, Invalid> {
    let own_key = store.text(&need.files()[0]);
    let signed = match (need, own_key) {
        (Need::WireGuardKey { .. }, _) => return wireguard_key().map(Some),
        (Need::BootstrapToken(_), _) => return random_word(16).map(Some),
        (Need::Password(_), _) => return random_word(48).map(Some),
        (Need::Authority { .. } | Need::ServiceAccountKey, None) => pki::new_key(),
        (Need::Authority { stem, .. }, Some(key)) => pki::authority(stem, key),
        (Need::ServiceAccountKey, Some(key)) => pki::public_key(key),
        (Need::Kubeconfig { server, client, group, url }, _) => {
            let parts = [(server, "crt"), (client, "crt"), (client, "key")];
            let [Some(server_certificate), Some(signer_certificate), Some(signer_key)] =
                parts.map(|(stem, kind)| store.text(&format!("{stem}.{kind}")))
            else {
                return Ok(None);
            };
            let cluster = &store.folder.cluster;
            pki::kubeconfig(&pki::Admin { cluster, url, group, server_certificate, signer_certificate, signer_key })
        }
    };
    let fix = "a key that was made elsewhere must be in PKCS #8 form: convert it with `openssl pkey`";
    signed.map(Some).map_err(|error| Invalid::new(format!("cannot make {name}: {error}"), fix))
}

fn random_bytes() -> Result<[u8; 32], Invalid> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Invalid::new(format!("the system gives no random numbers: {error}"), "use another machine"))?;
    Ok(bytes)
}

pub(super) fn random_word(length: usize) -> Result<String, Invalid> {
    let mut word = String::new();
    while word.len() < length {
        // Dropping the values past the alphabet keeps every character equally likely.
        word.extend(random_bytes()?.into_iter().filter_map(|byte| char::from_digit(u32::from(byte % 64), 36)));
    }
    word.truncate(length);
    Ok(word)
}

/// Clamped, as `wg genkey` does it.
fn wireguard_key() -> Result<String, Invalid> {
    let mut key = random_bytes()?;
    key[0] &= 0xf8;
    key[31] = key[31] & 0x7f | 0x40;
    Ok(STANDARD.encode(key))
}
