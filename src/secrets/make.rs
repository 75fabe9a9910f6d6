//! Makes the secrets that a cluster lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use time::OffsetDateTime;

use super::encryption::Identities;
use super::folder::Folder;
use super::needs::{self, KUBECONFIG, Need, PASSWORD_LENGTH, WIREGUARD_PREFIX};
use super::store::Store;
use super::{fingerprints, generated_names, pki};
use crate::bundle::Invalid;
use crate::resolve::lock::Lock;
use crate::resolve::{Cluster, Project};

/// A secrets folder that this run alone writes to.
pub struct Keeper<'a> {
    pub(super) project: &'a Project,
    pub(super) store: Store,
    pub(super) needs: Vec<Need>,
    /// The files that have been written.
    pub written: Vec<PathBuf>,
    /// What has been done to those that were there.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    _claim: std::fs::File,
}

impl<'a> Keeper<'a> {
    /// Changes nothing if a secret that the lock file records is absent.
    pub fn open(project: &'a Project, chosen: Option<&Path>) -> Result<Self, Invalid> {
        let needs = needs::of(&project.cluster);
        let generated = generated_names(&project.cluster);
        let load = |folder| Store::load(project, folder, |name| generated.contains(name));
        let mut first_look = load(Folder::of(project, chosen)?)?;
        refuse_to_remake(&project.cluster, &first_look, &needs)?;
        let declared: BTreeSet<String> = project.declared_secrets().iter().map(|(name, _)| name.to_string()).collect();
        let is_secret = |name: &str| generated.contains(name) || declared.contains(name) || name == fingerprints::KEY;
        let claim = first_look.folder.claim(is_secret)?;
        // A run for another manifest may have filled the folder while this one waited for it.
        let store = load(first_look.folder)?;
        Ok(Self { project, store, needs, written: Vec::new(), notes: Vec::new(), warnings: Vec::new(), _claim: claim })
    }

    pub fn folder(&self) -> &Path {
        &self.store.folder.path
    }

    pub fn is_encrypted(&self) -> bool {
        self.store.folder.is_encrypted()
    }

    /// Encrypts the plain files, and the others anew if the recipients have changed.
    pub fn encrypt(&mut self) -> Result<(), Invalid> {
        let folder = &self.store.folder;
        if !folder.is_encrypted() {
            return Ok(());
        }
        let has_changed = folder.recipients != folder.recorded_recipients;
        let due: BTreeMap<String, bool> =
            folder.list()?.into_iter().filter(|(_, is_encrypted)| has_changed || !is_encrypted).collect();
        // All are opened before any is replaced.
        for (name, bytes) in folder.read(|name| due.contains_key(name))? {
            folder.replace(&name, &bytes)?;
            self.written.push(folder.path_of(&name));
        }
        if has_changed {
            folder.sync()?;
            folder.write_marker(&folder.recipients)?;
        }
        if due.values().any(|is_encrypted| !is_encrypted) {
            self.notes.push("Encrypted the plain files, and removed them.".into());
        }
        if has_changed && !folder.recorded_recipients.is_empty() {
            self.notes.push("Encrypted every secret anew, since the recipients have changed.".into());
        }
        for removed in folder.recorded_recipients.difference(&folder.recipients) {
            self.warnings.push(format!(
                "{removed} is removed, but still knows the old values, and can open them in git's history. Renew what \
                 you can with `swc-gen secrets --rotate NAME`"
            ));
        }
        let own = Identities::from_environment().map(|identities| identities.public_keys()).unwrap_or_default();
        if has_changed && !own.is_empty() && !own.iter().any(|key| folder.recipients.contains(key.as_str())) {
            self.warnings.push("your own identity is not among the recipients, so it opens none of these files".into());
        }
        Ok(())
    }

    /// Replaces no file but an `admin.kubeconfig` that has expired.
    pub fn make_missing(&mut self) -> Result<(), Invalid> {
        let had_authority =
            self.store.generated.keys().any(|name| name.ends_with(".crt") && self.store.get(name).is_some());
        for need in &self.needs.clone() {
            let files = need.files();
            // A certificate whose key is kept elsewhere must not get a new key beside it.
            let missing_from = files.iter().rposition(|name| self.store.get(name).is_some()).map_or(0, |last| last + 1);
            for name in &files[missing_from..] {
                match make(&self.store, need, name)? {
                    Some(text) => self.create(name, text)?,
                    None => self.warnings.push(format!("{name} is not made, since the key of its CA is not here")),
                }
            }
            if missing_from < files.len() {
                self.store.public.extend(need.public_name().zip(self.store.examine(need)?));
            }
            if let Need::Kubeconfig { url, .. } = need {
                self.look_after_kubeconfig(need, url)?;
            }
        }
        let is_founded = self.project.cluster.kubernetes.as_ref().is_some_and(|it| it.founded && it.has_own_secrets());
        if is_founded && !had_authority {
            self.warnings
                .push("`kubernetes.founded` says that the cluster exists, but its CA was only made now".into());
        }
        self.make_fingerprint_key()
    }

    fn look_after_kubeconfig(&mut self, need: &Need, url: &str) -> Result<(), Invalid> {
        let Some(text) = self.store.text(KUBECONFIG) else { return Ok(()) };
        let has_expired = pki::expiry(text).is_some_and(|end| end <= OffsetDateTime::now_utc());
        if has_expired && !self.store.is_from_outside(KUBECONFIG) {
            if self.renew(need, KUBECONFIG)? {
                self.notes.push(format!("Renewed {KUBECONFIG}, which had expired."));
            } else {
                self.warnings.push(format!("{KUBECONFIG} has expired, and the key of its CA is not here"));
            }
        } else if !text.contains(url) {
            self.warnings.push(format!("{KUBECONFIG} does not name {url}; remove it to have a new one made"));
        }
        Ok(())
    }

    fn make_fingerprint_key(&mut self) -> Result<(), Invalid> {
        let store = &self.store;
        let entry = fingerprints::name_of(fingerprints::KEY);
        if !store.generated.keys().chain(&store.declared).any(|name| store.is_guessable(name)) {
            return Ok(());
        }
        if store.get(fingerprints::KEY).is_none() && !store.public.contains_key(&entry) {
            self.create(fingerprints::KEY, random_word(PASSWORD_LENGTH)?)?;
        } else if !store.fingerprints().contains_key(&entry) {
            self.warnings.push(format!(
                "the cluster's {} is not here, so `diff` will not see a change of your own secrets. Copy it here, or \
                 remove `{entry}` from the lock file",
                fingerprints::KEY
            ));
        }
        Ok(())
    }

    fn create(&mut self, name: &str, text: String) -> Result<(), Invalid> {
        self.store.folder.create(name, text.as_bytes())?;
        self.keep(name, text);
        Ok(())
    }

    /// Says whether it could be made.
    pub(super) fn renew(&mut self, need: &Need, name: &str) -> Result<bool, Invalid> {
        let Some(text) = make(&self.store, need, name)? else { return Ok(false) };
        self.store.folder.replace(name, text.as_bytes())?;
        self.keep(name, text);
        self.store.public.extend(need.public_name().zip(self.store.examine(need)?));
        Ok(true)
    }

    fn keep(&mut self, name: &str, text: String) {
        self.store.files.insert(name.to_owned(), text.into_bytes().into());
        self.written.push(self.store.folder.path_of(name));
    }

    /// The lock file, with the public halves and fingerprints. Save it before this is dropped.
    pub fn lock(&self) -> Result<Lock, Invalid> {
        let store = &self.store;
        store.folder.sync()?;
        let current: BTreeSet<String> = self.needs.iter().filter_map(Need::public_name).collect();
        let mut lock = self.project.cluster.lock.clone();
        lock.public = store.public.clone();
        lock.public.extend(store.fingerprints());
        lock.public.retain(|name, _| match fingerprints::secret_of(name) {
            Some(it) => it == fingerprints::KEY || store.generated.contains_key(it) || store.declared.contains(it),
            None => !name.starts_with(WIREGUARD_PREFIX) || current.contains(name),
        });
        Ok(lock)
    }
}

fn refuse_to_remake(cluster: &Cluster, store: &Store, needs: &[Need]) -> Result<(), Invalid> {
    for need in needs {
        let (Some(public), Some(file)) = (need.public_name(), need.files().pop()) else { continue };
        if cluster.lock.public.contains_key(&public) && store.get(&file).is_none() {
            let what = if matches!(need, Need::Authority { .. }) { "CA" } else { "key" };
            let cause = format!(
                "the lock file {} records `{public}`, but {} is missing; a second {what} would not fit the cluster",
                cluster.lock.path().display(),
                store.folder.path_of(&file).display(),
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
        (Need::Password(_), _) => return random_word(PASSWORD_LENGTH).map(Some),
        (Need::Authority { .. } | Need::ServiceAccountKey, None) => pki::new_key(),
        (Need::Authority { stem, .. }, Some(key)) => pki::authority(stem, key),
        (Need::ServiceAccountKey, Some(key)) => pki::public_key(key),
        (Need::Kubeconfig { server, client, group, url }, _) => {
            let Some(signer) = signer(store, server, client) else { return Ok(None) };
            pki::kubeconfig(
                &signer,
                &pki::Holder { user: pki::ADMIN, group: Some(group), url, lifetime: pki::ADMIN_LIFETIME },
            )
        }
    };
    signed.map(Some).map_err(|error| cannot_sign(name, &error))
}

pub(super) fn cannot_sign(name: &str, error: &rcgen::Error) -> Invalid {
    let fix = "a key that was made elsewhere must be in PKCS #8 form: convert it with `openssl pkey`";
    Invalid::new(format!("cannot make {name}: {error}"), fix)
}

/// For a kubeconfig that trusts the authority `server` and is signed by `client`.
pub(super) fn signer<'s>(store: &'s Store, server: &str, client: &str) -> Option<pki::Signer<'s>> {
    Some(pki::Signer {
        cluster: &store.folder.cluster,
        server_certificate: store.text(&format!("{server}.crt"))?,
        signer_certificate: store.text(&format!("{client}.crt"))?,
        signer_key: store.text(&format!("{client}.key"))?,
    })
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
