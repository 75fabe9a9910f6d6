//! Packages, and the signed repositories that they come from.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fingerprints::{self, NamedKey};
use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, Fetch, Mode, PackageManager, Packages, Pin, Step};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{self, PackageWish};

pub struct Repository<'a> {
    pub name: &'a str,
    pub url: &'a str,
    /// For apt; `/` is a flat repository.
    pub suite: &'a str,
    pub components: Vec<&'a str>,
    pub key: SigningKey,
}

pub enum SigningKey {
    Pinned(Pin),
    Named(NamedKey),
    Carried(Arc<[u8]>),
}

impl Builder<'_> {
    /// A step of its own for these packages, which an image build runs too.
    pub fn install(&mut self, name: &str, packages: Packages, origin: Span) {
        self.step(
            TaskId::MAIN,
            Phase::Packages,
            Step { image: true, ..step(name, Action::Packages(packages)) },
            origin,
        );
    }

    /// Adds an apt or dnf source, where the system has a package manager.
    pub fn repository(&mut self, repository: Repository<'_>, origin: Span) {
        let Some(manager) = self.node.system().package_manager() else { return };
        let Repository { name, url, suite, components, key } = repository;
        // apt tells the two forms of a key apart by the file's name.
        let is_binary = match &key {
            SigningKey::Pinned(Pin { url, .. }) | SigningKey::Named(NamedKey { url, .. }) => url.ends_with(".gpg"),
            SigningKey::Carried(bytes) => !bytes.is_ascii(),
        };
        let key_path = AbsPath::known(match manager {
            PackageManager::Apt => format!("/etc/apt/keyrings/{name}.{}", if is_binary { "gpg" } else { "asc" }),
            PackageManager::Dnf => format!("/etc/pki/rpm-gpg/RPM-GPG-KEY-{name}"),
        });
        let (path, text) = match manager {
            PackageManager::Apt => {
                let components = if components.is_empty() {
                    String::new()
                } else {
                    format!("Components: {}\n", components.join(" "))
                };
                let signer = match &key {
                    SigningKey::Named(key) => format!("{key_path} {}", key.fingerprint),
                    SigningKey::Pinned(_) | SigningKey::Carried(_) => key_path.to_string(),
                };
                let text = format!("Types: deb\nURIs: {url}\nSuites: {suite}\n{components}Signed-By: {signer}\n");
                (format!("/etc/apt/sources.list.d/{name}.sources"), text)
            }
            PackageManager::Dnf => {
                let text =
                    format!("[{name}]\nname={name}\nbaseurl={url}\nenabled=1\ngpgcheck=1\ngpgkey=file://{key_path}\n");
                (format!("/etc/yum.repos.d/{name}.repo"), text)
            }
        };
        match key {
            SigningKey::Pinned(pin) => {
                self.step(
                    TaskId::MAIN,
                    Phase::Repositories,
                    Fetch::new(key_path, vec![pin], Mode::FILE).into_step(),
                    origin,
                );
            }
            SigningKey::Named(key) => fingerprints::lower(self, name, &key, &key_path, origin),
            SigningKey::Carried(bytes) => {
                self.file(key_path, File::new(bytes, origin).in_task(TaskId::MAIN, Phase::Repositories))
            }
        }
        // A source that came before its key would break every other use of the package manager.
        self.file(AbsPath::known(path), File::new(text, origin).in_task(TaskId::MAIN, Phase::Repositories));
    }
}

pub(super) fn lower(b: &mut Builder<'_>) {
    let settings = &b.node.settings;
    for (name, written) in &settings.repositories {
        let Some(key) = signing_key(b, written, name.span) else { continue };
        let suite = written.suite.as_ref().map_or("/", |suite| &suite.value);
        let mut components: Vec<&str> = written.components.iter().map(|component| &*component.value).collect();
        if components.is_empty() && !suite.ends_with('/') {
            components.push("main");
        }
        b.repository(Repository { name, url: &written.url, suite, components, key }, name.span);
    }
    for (name, wish) in &settings.packages {
        match &wish.value {
            // Naming a package that a feature holds does not loosen the hold.
            PackageWish::Any => drop(b.packages.entry(name.to_string()).or_insert(Spanned::new(None, name.span))),
            PackageWish::Held(version) => {
                if let Some(Spanned { value: Some(held), span }) = b.packages.get(&*name.value).cloned()
                    && *held != **version
                    && !version.starts_with(&format!("{}-", held.trim_end_matches(['*', '-'])))
                {
                    super::overridden(b, &format!("{name} {held}"), wish.span, span);
                }
                b.package(name, Some(version.to_string()), name.span);
            }
            PackageWish::LeftOut => drop(b.packages.remove(&*name.value)),
        }
    }
    if let (Some(manager), Some(first)) = (b.node.system().package_manager(), b.packages.values().next()) {
        let install: BTreeMap<_, _> =
            b.packages.iter().map(|(name, version)| (name.clone(), version.value.clone())).collect();
        b.install("install packages", Packages { manager, install }, first.span);
    }
}

fn signing_key(b: &mut Builder<'_>, written: &manifest::Repository, origin: Span) -> Option<SigningKey> {
    b.exactly_one(&[("keyUrl", written.key_url.is_some()), ("keySource", written.key_source.is_some())], origin);
    if let Some(fingerprint) = &written.key_fingerprint {
        let others = [("keySha256", written.key_sha256.is_some()), ("keySource", written.key_source.is_some())];
        b.exactly_one(&[("keyFingerprint", true), others[0], others[1]], fingerprint.span);
        let url = written.key_url.as_ref()?.to_string();
        return Some(SigningKey::Named(NamedKey { url, fingerprint: fingerprint.value.clone(), renewed_with: None }));
    }
    if let Some(source) = &written.key_source {
        return Some(SigningKey::Carried(b.sources.bytes(Spanned::new(source, source.span), b.report)?.value));
    }
    let url = written.key_url.as_ref()?;
    b.pin(Spanned::new(url, url.span), written.key_sha256.map(|sha256| sha256.value)).map(SigningKey::Pinned)
}
