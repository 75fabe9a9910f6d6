//! One hash for what differs between architectures.

use crate::blueprint::pins::PIN_SAME_HASH;
use crate::diagnostic::Report;
use crate::manifest::Install;
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Member};
use crate::source::Tree;

/// Each node alone is right, since it takes the hash for that of its own release.
pub(super) fn check(cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report) {
    let of_kubernetes = cluster.manifest.kubernetes.as_ref().and_then(|written| written.download.as_ref());
    let of_kubernetes = of_kubernetes.filter(|_| *kubernetes.install == Install::Download);
    let of_plugins = cluster.network.as_ref().and_then(|network| network.written.cni_download.as_ref());
    let downloads =
        of_kubernetes.into_iter().chain(of_plugins).filter(|it| it.url.as_ref().is_none_or(|url| url.is_one()));
    let mut hashes: Vec<_> = downloads.filter_map(|it| it.sha256.as_ref().filter(|hash| hash.is_one())).collect();
    hashes
        .extend(cluster.network.iter().flat_map(|it| &it.written.meshd).map(|it| &it.sha256).filter(|it| it.is_one()));
    let Some(arm) = cluster.members.iter().filter_map(arch_of).find(|arch| is_arm(arch)) else { return };
    let is_other = |member: &Member| arch_of(member).is_some_and(|arch| arch.as_str().is_some() && !is_arm(arch));
    for hash in hashes.into_iter().filter(|_| cluster.members.iter().any(is_other)) {
        let message = "the nodes differ in architecture, and one hash cannot fit the programs of both";
        let help = "write `{x86_64: HASH, aarch64: HASH}`, or leave it out and run `swc-gen lock`";
        report.add(PIN_SAME_HASH, hash.span, message, help).also(arm.span, "one of them");
    }
}

fn arch_of(member: &Member) -> Option<&Tree> {
    member.layers.0.iter().rev().find_map(|layer| layer.tree.get("arch"))
}

fn is_arm(arch: &Tree) -> bool {
    matches!(arch.as_str(), Some("aarch64" | "arm64"))
}
