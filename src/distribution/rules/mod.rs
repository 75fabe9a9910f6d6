//! Rules over Kubernetes settings.

pub mod agreement;
pub mod arguments;
pub mod containerd;
pub mod join;
pub mod kubelet;
pub(super) mod kubelet_values;
mod manifests;
mod pins;
pub mod raw;
pub mod registration;
mod registries;
mod releases;
pub(super) mod static_pods;
mod topology;
mod virtual_ip;

use super::{driver, flags};
use crate::blueprint::{Compiled, Subject};
use crate::diagnostic::{Report, Span};
use crate::manifest::{Distribution, Install, Role};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Node, holds_pod_range};
use crate::source::codes::BOOT_VALUE_MISPLACED;
use crate::syntax::{Piece, Text};
use clap::ValueEnum;

crate::diagnostic::codes! {
    VERSION_UNTESTED = Warning "version-untested",
        "The version is newer than the last whose settings are known, so one of them may have changed.";
    VERSION_TOO_OLD = Fatal "version-too-old", "kubeadm is supported from 1.22, and a node's own kubelet settings from 1.25.";
    INSTALL_UNAVAILABLE = Fatal "install-unavailable",
        "`install: packages` needs kubeadm, a system with a package manager, and a repository for the version.";
    WRONG_DISTRIBUTION = Error "wrong-distribution",
        "The settings are for another distribution, or for Kubernetes on a plain host, and would be ignored.";
    SETTING_REFUSED = Error "kubernetes-setting-refused",
        "k3s or k0s exits on this setting, or cannot make what it asks for: in this release, on this node or with this network.";
    DNS_OUTSIDE = Warning "cluster-dns-outside",
        "The kubelet gives pods the usual address of CoreDNS, and this cluster's service range does not hold it.";
    SETTING_IGNORED = Warning "kubernetes-setting-ignored", "The setting has no effect beside the others that are given.";
}

pub const SUBJECT: Subject = Subject {
    title: "Kubernetes",
    codes: &[
        CODES,
        topology::CODES,
        virtual_ip::CODES,
        registries::CODES,
        join::CODES,
        registration::CODES,
        manifests::CODES,
        agreement::CODES,
        flags::CODES,
        super::containerd::CODES,
        containerd::CODES,
        arguments::CODES,
        kubelet_values::CODES,
        static_pods::CODES,
        kubelet::CODES,
        super::kubeadm::CODES,
        super::kubeadm::rules::CODES,
        super::k0s::rules::CODES,
        super::k3s::selinux::CODES,
        crate::resolve::lock::CODES,
        crate::secrets::CODES,
    ],
    cluster,
    node,
};

fn cluster(cluster: &Cluster, report: &mut Report) {
    let Some(kubernetes) = &cluster.kubernetes else { return plain_hosts(cluster, report) };
    version(kubernetes, report);
    installation(cluster, kubernetes, report);
    topology::check(cluster, kubernetes, report);
    virtual_ip::cluster(cluster, kubernetes, report);
    pins::check(cluster, kubernetes, report);
    driver(kubernetes.distribution).check_cluster(cluster, kubernetes, report);
}

fn node(compiled: &Compiled<'_>, report: &mut Report) {
    let node = &compiled.node;
    let Some(kubernetes) = &node.cluster.kubernetes else { return };
    let name = kubernetes.profile().name;
    for key in distribution_keys().filter(|key| *key != name) {
        if let Some(span) = key_span(node, key) {
            let message = format!("{name} does not read `{key}` settings");
            let help = format!("remove them, or write them for {name} under `{name}`");
            report.add(WRONG_DISTRIBUTION, span, message, help).also(kubernetes.span, "the distribution");
        }
    }
    if let Some(os) = node.settings.os.filter(|os| os.profile().packages.is_none())
        && *kubernetes.install == Install::Packages
        && kubernetes.profile().has_packages
    {
        let message = format!(
            "{} is installed from packages, and {} has no package manager",
            kubernetes.profile().name,
            os.profile().name
        );
        let help = "set `kubernetes.install` to `download` or `image`";
        report
            .add(INSTALL_UNAVAILABLE, os.span, message, help)
            .also(kubernetes.install.span, "packages are chosen here");
    }
    if let Some(schedulable) = node.settings.schedulable.filter(|it| !it.value && node.member.role == Role::Worker) {
        let help = "move it to the control planes, or keep pods away with a taint";
        report.add(SETTING_IGNORED, schedulable.span, "`schedulable: false` does nothing on a worker", help);
    }
    join::check(node, kubernetes, report);
    if let Some(raw) = &node.settings.kubelet {
        kubelet::check(&raw.0, report);
    }
    raw::check(node, kubernetes, report);
    registration::check(node, kubernetes, report);
    manifests::check(compiled, kubernetes, report);
    virtual_ip::node(node, kubernetes, report);
    registries::check(node, kubernetes, report);
    early_pod_ranges(node, kubernetes, report);
    driver(kubernetes.distribution).check_node(node, kubernetes, report);
}

/// The keys of each distribution's raw settings.
fn distribution_keys() -> impl Iterator<Item = &'static str> {
    Distribution::value_variants().iter().map(|distribution| distribution.profile().name)
}

/// A range that the cluster hands out follows the Node's registration, which these settings precede.
fn early_pod_ranges(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let keys = [kubernetes.profile().name, "kubelet", "containerd", "labels", "registries"];
    for settings in keys.into_iter().filter_map(|key| node.tree.get(key)) {
        settings.any(&mut |tree| {
            if tree.as_str().is_some_and(|text| holds_pod_range(&text.into())) {
                let message = "the pod range is only known once the node has joined, and it needs this setting to join";
                report.add(
                    BOOT_VALUE_MISPLACED,
                    tree.span,
                    message,
                    "use the cluster's whole range here, and the node's own in a file or a service",
                );
            }
            false
        });
    }
}

/// Where one of the node's settings is named, unless a layer removes it.
pub fn key_span(node: &Node<'_>, key: &str) -> Option<Span> {
    let entry = node.tree.entries().iter().find(|entry| entry.key.as_str() == Some(key))?;
    (!entry.value.is_null()).then_some(entry.key.span)
}

/// The text with one letter for each boot-time value, so that what surrounds those can be checked.
fn with_sample_values(text: &Text) -> String {
    text.pieces().map(|piece| if let Piece::Literal(text) = piece { text } else { "x" }).collect()
}

/// Modules are left out, since one may serve clusters and plain hosts alike.
fn plain_hosts(cluster: &Cluster, report: &mut Report) {
    // After an error, `kubernetes` may only have been unreadable.
    if report.has_errors() {
        return;
    }
    let is_for_kubernetes = |key: &str| {
        ["labels", "taints", "schedulable", "init", "kubelet", "containerd", "registries", "imageArchives"]
            .contains(&key)
            || distribution_keys().any(|raw| raw == key)
    };
    let layers = cluster.members.iter().flat_map(|member| &member.layers.0);
    let entries = layers.flat_map(|layer| layer.tree.entries()).filter(|entry| !entry.value.is_null());
    let keys =
        entries.filter_map(|entry| Some((entry.key.span, entry.key.as_str().filter(|it| is_for_kubernetes(it))?)));
    for (span, key) in keys.collect::<std::collections::BTreeSet<_>>() {
        let message = format!("`{key}` is for Kubernetes, and these are plain hosts");
        report.add(WRONG_DISTRIBUTION, span, message, "add `kubernetes` at the top level, or remove it");
    }
}

fn version(kubernetes: &Kubernetes, report: &mut Report) {
    let version = &kubernetes.version;
    let newest = kubernetes.profile().newest_minor;
    if version.minor > newest {
        let message = format!("{version} is newer than 1.{newest}, the newest version whose settings are known");
        report.add(VERSION_UNTESTED, version.span, message, "upgrade swc-gen, or try one node and waive this code");
    }
}

fn installation(cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report) {
    let install = kubernetes.install;
    let name = kubernetes.profile().name;
    if *install == Install::Packages && !kubernetes.profile().has_packages {
        report.add(INSTALL_UNAVAILABLE, install.span, format!("{name} has no packages"), "use `download` or `image`");
    }
    let Some(written) = &cluster.manifest.kubernetes else { return };
    if let Some(runtime) = written.runtime.as_ref().filter(|_| kubernetes.profile().has_own_containerd) {
        report.add(WRONG_DISTRIBUTION, runtime.span, format!("{name} brings its own containerd"), "remove `runtime`");
    }
    for (key, span, needed, word) in [
        ("download", written.download.as_ref().map(|it| it.span), Install::Download, "download"),
        ("repository", written.repository.as_ref().map(|it| it.span), Install::Packages, "packages"),
    ] {
        // With `image`, one manifest may well serve both the image's build and its machines.
        if let Some(span) = span.filter(|_| *install != needed && *install != Install::Image) {
            let message = format!("`{key}` is only read with `install: {word}`");
            report.add(SETTING_IGNORED, span, message, "set that, or remove this").also(install.span, "chosen here");
        }
    }
}
