//! Rules over `registries`.

use super::containerd::has_older_registries;
use crate::diagnostic::{Report, Span};
use crate::distribution::containerd;
use crate::manifest::{Registry, RegistryHost};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Node, hole_names};

crate::diagnostic::codes! {
    REGISTRY_INVALID = Error "registry-invalid",
        "A registry's entry cannot work: it has half a login or a password in plain text, or other settings of the \
         manifest take the place of those that it makes.";
}

pub(super) fn check(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let registries = &node.settings.registries;
    let Some(first) = registries.keys().next() else { return };
    let is_whole = !report.has_errors();
    for (host, registry) in registries {
        let Registry { username, password, ca, mirrors } = registry;
        let mut refuse = |span: Span, message: &str, help: &str| {
            report.add(REGISTRY_INVALID, span, message, help).confidential();
        };
        let own = username.as_ref().or(password.as_ref()).map(|it| it.span).or(ca.as_ref().map(|it| it.span));
        match (own, username, password) {
            (Some(span), ..) if *host.value == *RegistryHost::ANY => {
                refuse(span, "a login or a CA belongs to one host", "move it to an entry named after the mirror");
            }
            (Some(span), Some(_), None) | (Some(span), None, Some(_)) if is_whole => {
                refuse(span, "a login takes both `username` and `password`", "add the other");
            }
            (_, _, Some(password)) if !password.holes().any(hole_names::is_secret) => {
                let help = "declare it under `secrets`, and write `${{ secrets.NAME }}`";
                refuse(password.span, "the password is written out here", help);
            }
            _ => {}
        }
        for (at, mirror) in mirrors.iter().enumerate() {
            let is_own = ca.is_some() && *mirror.value == format!("https://{}", host.server());
            if is_own || mirrors.iter().take(at.min(64)).any(|earlier| earlier == mirror) {
                refuse(mirror.span, "this server is already asked", "remove it");
            }
        }
    }
    if kubernetes.profile().registries_file.is_some() {
        return;
    }
    let older = containerd::raw(node).filter(|raw| has_older_registries(raw)).map(|raw| raw.span);
    let mut files = node.settings.files.keys().filter(|_| !kubernetes.profile().has_own_containerd);
    let whole = files.find(|path| *path.value == *"/etc/containerd/config.toml").map(|path| path.span);
    if let Some(other) = older.or(whole) {
        let message = "containerd's other settings leave no room for `registries`";
        let help = "give those under `containerd`, without `registry.mirrors` and `tls`";
        report.add(REGISTRY_INVALID, first.span, message, help).also(other, "these");
    }
}
