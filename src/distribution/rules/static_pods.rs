//! The files that kubeadm's static pods are told to read.

use super::arguments::{API_SERVER, Argument, CONTROLLER_MANAGER, SCHEDULER};
use crate::bundle::is_within;
use crate::diagnostic::Report;
use crate::resolve::Node;
use crate::source::Tree;

crate::diagnostic::codes! {
    FILE_UNMOUNTED = Error "static-pod-file-unmounted",
        "A program of kubeadm's control plane is told to read a file that no volume brings into its pod, so it never starts.";
}

/// Each program, and its key in the ClusterConfiguration.
pub const COMPONENTS: [(&str, &str); 3] =
    [(API_SERVER, "apiServer"), (CONTROLLER_MANAGER, "controllerManager"), (SCHEDULER, "scheduler")];
/// What kubeadm mounts by itself, beside the folder of its certificates.
const TRUST: &str =
    "/etc/ssl/certs /etc/pki /etc/ca-certificates /usr/share/ca-certificates /usr/local/share/ca-certificates";

pub fn check(node: &Node<'_>, arguments: &[Argument<'_>], report: &mut Report) {
    let Some(raw) = &node.settings.kubeadm else { return };
    let Some(cluster) = raw.0.get("ClusterConfiguration") else { return };
    // A patch may add any volume.
    let has_patches = raw.0.entries().iter().any(|document| document.value.get("patches").is_some())
        || node.settings.files.keys().any(|path| path.contains("/kubeadm-patches/"));
    if has_patches {
        return;
    }
    for (program, key) in COMPONENTS {
        let volumes = cluster.get_in([key, "extraVolumes"]).into_iter().flat_map(Tree::items);
        let mut mounted: Vec<&str> = volumes.filter_map(|volume| volume.get("mountPath")?.as_str()).collect();
        mounted.extend(["/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf", "/dev"]);
        if program != SCHEDULER {
            mounted.extend(TRUST.split(' '));
            mounted.push(cluster.get("certificatesDir").and_then(Tree::as_str).unwrap_or("/etc/kubernetes/pki"));
            let of_etcd = cluster.get_in(["etcd", "external"]).into_iter().flat_map(Tree::entries);
            mounted.extend(of_etcd.filter_map(|entry| {
                Some(entry.value.as_str()?.strip_prefix('/').and(entry.value.as_str())?.rsplit_once('/')?.0)
            }));
        }
        for argument in arguments.iter().filter(|it| it.program == program && names_a_file(it.name)) {
            let Some(path) = argument.literal().filter(|path| path.starts_with('/')) else { continue };
            if !mounted.iter().any(|folder| is_within(path, folder.trim_end_matches('/'))) {
                let message = format!("no volume brings {path} into the pod of {program}");
                let help = format!(
                    "add `{{name: {}, hostPath: {path}, mountPath: {path}, readOnly: true, pathType: File}}` to `{key}.extraVolumes`",
                    argument.name
                );
                report.add(FILE_UNMOUNTED, argument.span, message, help);
            }
        }
    }
}

/// A program makes its own log, in its pod if need be.
fn names_a_file(flag: &str) -> bool {
    let endings = ["file", "config", "-certificate", "-client-key", "-certificate-authority"];
    endings.iter().any(|ending| flag.ends_with(ending)) && flag != "log-file"
}
