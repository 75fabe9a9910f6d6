//! `registries`, as containerd's `hosts.toml` files and as k3s's `registries.yaml`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::rules::containerd::HOSTS_DIR;
use crate::blueprint::{Builder, File};
use crate::bundle::AbsPath;
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{Registry, RegistryHost, Url};
use crate::resolve::Node;
use crate::syntax::{data, toml};

pub(super) fn origin(node: &Node<'_>) -> Option<Span> {
    node.settings.registries.keys().next().map(|host| host.span)
}

/// The `auth` table of each server that has a login.
pub(super) fn logins(node: &Node<'_>) -> Value {
    let login = |(host, registry): (&Spanned<RegistryHost>, &Registry)| {
        let (username, password) = (&registry.username.as_ref()?.value, &registry.password.as_ref()?.value);
        Some((host.server().to_owned(), json!({"auth": {"username": username, "password": password}})))
    };
    node.settings.registries.iter().filter_map(login).collect()
}

/// Writes each server's CA, and gives their paths.
fn write_authorities(b: &mut Builder<'_>) -> BTreeMap<String, AbsPath> {
    let node = b.node;
    let mut paths = BTreeMap::new();
    for (host, registry) in &node.settings.registries {
        let Some(ca) = &registry.ca else { continue };
        let path = node.cluster.node_file(&format!("registries/{host}.crt"));
        let text = b.certificates(ca, ca.span).concat();
        b.file(path.clone(), File::new(text, ca.span));
        paths.insert(host.server().to_owned(), path);
    }
    paths
}

/// containerd reads these at each pull.
pub(super) fn write_hosts_files(b: &mut Builder<'_>) {
    let authorities = write_authorities(b);
    for (host, registry) in &b.node.settings.registries {
        let mirror = |url: &Url| {
            let (server, path) = url.parts();
            let has_own_path = !["", "/v2"].contains(&path.trim_end_matches('/'));
            let (ca, override_path) = (authorities.get(server), has_own_path.then_some(true));
            (url.to_string(), json!({"capabilities": ["pull", "resolve"], "ca": ca, "override_path": override_path}))
        };
        // containerd 1 refuses a file with no `host` table, so the registry's own CA goes in one.
        let own = authorities.get(host.server()).map(|ca| (format!("https://{}", host.server()), json!({"ca": ca})));
        // Their order counts, and a document would sort them.
        let tables = registry.mirrors.iter().map(|url| mirror(url)).chain(own);
        let text: String =
            tables.map(|(url, table)| toml::document(&json!({"host": {url: table}})).to_string()).collect();
        if !text.is_empty() {
            let folder = if *host.value == *RegistryHost::ANY { "_default" } else { host };
            b.file(
                AbsPath::known(format!("{HOSTS_DIR}/{folder}/hosts.toml")),
                File::new(text.trim_start().to_owned(), host.span),
            );
        }
    }
}

/// Writes k3s's file, if there is anything to say, and gives its path.
pub(super) fn write_for_k3s(b: &mut Builder<'_>, path: AbsPath) -> Option<AbsPath> {
    let node = b.node;
    let origin = origin(node)?;
    let mut configs = logins(node);
    for (server, ca) in write_authorities(b) {
        configs[server]["tls"] = json!({"ca_file": ca});
    }
    let mirrored = node.settings.registries.iter().filter(|(_, registry)| !registry.mirrors.is_empty());
    let endpoints =
        |registry: &Registry| json!({"endpoint": Vec::from_iter(registry.mirrors.iter().map(|url| &url.value))});
    let mirrors: Value = mirrored.map(|(host, registry)| (host.to_string(), endpoints(registry))).collect();
    b.file(path.clone(), File::new(data::yaml([&json!({"mirrors": mirrors, "configs": configs})]), origin));
    Some(path)
}
