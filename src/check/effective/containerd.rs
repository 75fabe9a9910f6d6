//! What containerd ends with, where the manifest writes its files.

use crate::blueprint::Compiled;
use crate::check::files::{FILE_IGNORED, Format, KnownFile};
use crate::diagnostic::Report;
use crate::distribution::rules::containerd::{self, HOSTS_DIR};

pub(super) fn check(Compiled { node, .. }: &Compiled<'_>, files: &[KnownFile], report: &mut Report) {
    let Some(kubernetes) = &node.cluster.kubernetes else { return };
    let profile = kubernetes.profile();
    let main = files.iter().find(|file| file.path == "/etc/containerd/config.toml");
    let document = main.and_then(|file| file.reading.documents.first());
    if let Some((file, document)) = main.zip(document).filter(|_| !profile.has_own_containerd) {
        let mut found = Report::default();
        containerd::serves_kubelet(node, document, &mut found);
        file.relay(&found, report);
    }
    let has_hosts = |file: &&KnownFile| file.reader.format == Format::RegistryHosts && file.path.starts_with(HOSTS_DIR);
    let Some(hosts) = files.iter().find(has_hosts) else { return };
    let raw = node.settings.containerd.as_ref().map(|raw| &raw.0);
    let is_k3s_own = node.settings.k3s.as_ref().is_none_or(|raw| raw.0.get("container-runtime-endpoint").is_none());
    let (cause, help) = match (profile.registries_file, document) {
        (Some(file), _) if is_k3s_own => ("the distribution keeps a folder of its own", format!("use {file}")),
        _ if raw.or(document).is_some_and(containerd::has_older_registries) => {
            ("its settings have `registry.mirrors` or `tls`", "move those to `hosts.toml` files too".into())
        }
        (_, Some(document)) if !profile.has_own_containerd && !containerd::may_read_hosts(document) => (
            "its config.toml names no `config_path`",
            format!("set `registry.config_path = \"{HOSTS_DIR}\"` for the CRI plugin"),
        ),
        _ => return,
    };
    report.add(FILE_IGNORED, hosts.origin, format!("containerd does not read {}, since {cause}", hosts.path), help);
}
