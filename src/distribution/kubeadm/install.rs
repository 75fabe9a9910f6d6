//! kubeadm, the kubelet and kubectl: from packages, a download or the image.

use crate::blueprint::executor::{EXECUTOR_LIMIT, NEWER_EXECUTOR};
use crate::blueprint::pins::{PIN_ADVISED, go_arch, release_urls};
use crate::blueprint::{Builder, TaskId};
use crate::bundle::{
    AbsPath, Arch, Fetch, Mode, PackageManager, Packages, SEARCH_PATH, UnitName, Unpack, full_search_path,
};
use crate::diagnostic::{Report, Spanned};
use crate::distribution::Setup;
use crate::distribution::programs::{archive_folder, download_pins, program};
use crate::distribution::rules::INSTALL_UNAVAILABLE;
use crate::feature::host::{NamedKey, Repository, SigningKey};
use crate::manifest::{ExecutorDelivery, Install};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Node};
use crate::syntax::unit::{self, UnitFile};

pub(super) const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";
pub(super) const KUBELET_FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";

const PROJECT_SITE: &str = "https://pkgs.k8s.io/";
/// The one key of the Kubernetes project's repositories. It is extended in place, so its bytes change.
const PROJECT_KEY: &str = "DE15B14486CD377B9E876E1A234654DA9A296436";

/// The first minor version that has a repository there.
const FIRST_REPOSITORY: u32 = 24;
/// From this minor version on, kubeadm speaks to the runtime without crictl.
const NO_CRICTL_SINCE: u32 = 31;

pub(super) fn check(cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report) {
    let Kubernetes { install, version, .. } = kubernetes;
    let mirror = cluster.manifest.kubernetes.as_ref().and_then(|written| written.repository.as_ref()?.url.as_ref());
    let is_own_site = mirror.is_none_or(|url| url.starts_with(PROJECT_SITE));
    if **install == Install::Packages && is_own_site && (22..FIRST_REPOSITORY).contains(&version.minor) {
        let message = format!("the Kubernetes project's package repositories start at 1.{FIRST_REPOSITORY}");
        let help = "set `kubernetes.install: download`, or name a mirror that has it in `kubernetes.repository.url`";
        report.add(INSTALL_UNAVAILABLE, version.span, message, help).also(install.span, "packages are chosen here");
    }
    if let Some(span) = kubernetes.external_upgrades
        && **install != Install::Image
        && cluster.executor_delivery() == ExecutorDelivery::Image
    {
        let message = "an swc-boot that has no `--any-version` may replace or remove kubeadm's programs all the same";
        report.add(EXECUTOR_LIMIT, span, message, NEWER_EXECUTOR);
    }
}

pub(super) fn lower(b: &mut Builder<'_>, setup: &Setup<'_>, runtime: Option<&UnitName>) {
    let kubernetes = setup.kubernetes;
    let origin = kubernetes.install.span;
    match *kubernetes.install {
        Install::Packages => packages(b, kubernetes),
        Install::Download => download(b, kubernetes),
        Install::Image => {}
    }
    if let Some(packages) = b.node.system().packages
        && *kubernetes.install != Install::Image
    {
        // The portmap plugin runs it.
        b.package(packages.iptables, None, origin);
        if kubernetes.version.minor < 32 {
            b.package(packages.conntrack, None, origin);
        }
    }
    kubelet(b, setup, runtime);
}

fn packages(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    let Some(manager) = b.node.system().package_manager() else { return };
    let version = &kubernetes.version;
    let origin = kubernetes.install.span;
    let written = b.node.cluster.manifest.kubernetes.as_ref().and_then(|written| written.repository.as_ref());
    let (kind, key_file) = match manager {
        PackageManager::Apt => ("deb", "Release.key"),
        PackageManager::Dnf => ("rpm", "repodata/repomd.xml.key"),
    };
    let channel = if version.suffix.is_empty() { "stable" } else { "prerelease" };
    let url = match written.and_then(|written| written.url.as_ref()) {
        Some(url) => Spanned::new(format!("{}/", url.trim_end_matches('/')), url.span),
        None => Spanned::new(format!("{PROJECT_SITE}core:/{channel}:/v1.{}/{kind}/", version.minor), origin),
    };
    let key_url = match written.and_then(|written| written.key_url.as_ref()) {
        Some(key) => Spanned::new(key.to_string(), key.span),
        None => Spanned::new(format!("{url}{key_file}"), url.span),
    };
    let hash = written.and_then(|written| written.key_sha256).map(|hash| hash.value);
    let fingerprint = match written.and_then(|written| written.key_fingerprint.as_ref()) {
        Some(given) => {
            b.exactly_one(&[("keyFingerprint", true), ("keySha256", hash.is_some())], given.span);
            Some(given.value.clone())
        }
        // A mirror may sign with a key of its own.
        None => PROJECT_KEY.parse().ok().filter(|_| hash.is_none() && key_url.starts_with(PROJECT_SITE)),
    };
    let key = match fingerprint {
        Some(fingerprint) => {
            // The node's copy may have expired by the time of an upgrade.
            let renewed_with = Some(version.to_string());
            Some(SigningKey::Named(NamedKey { url: key_url.value, fingerprint, renewed_with }))
        }
        None => b.pin(Spanned::new(&key_url, key_url.span), hash).map(SigningKey::Pinned),
    };
    if let Some(key) = key {
        b.repository(Repository { name: "kubernetes", url: &url, suite: "/", components: Vec::new(), key }, url.span);
    }
    let held = format!("1.{}.{}{}", version.minor, version.patch, version.suffix.replace('-', "~"));
    let names = kubernetes.profile().programs.iter();
    if kubernetes.external_upgrades.is_some() {
        let install = names.map(|name| ((*name).to_owned(), Some(held.clone()))).collect();
        b.once_if(true, |b| b.install("install Kubernetes", Packages { manager, install }, version.span));
    } else {
        names.for_each(|name| b.package(name, Some(held.clone()), version.span));
    }
}

fn release_url(tag: &str, arch: Arch) -> String {
    format!("https://dl.k8s.io/{tag}/kubernetes-node-linux-{}.tar.gz", go_arch(arch))
}

/// The release archive also holds licences and sources, so it gets a folder of its own.
pub(super) fn release_folder(node: &Node<'_>) -> AbsPath {
    archive_folder(node, "kubernetes")
}

fn download(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    let folder = release_folder(b.node);
    let origin = kubernetes.install.span;
    let fetch = Fetch::new(folder.clone(), download_pins(b, kubernetes, release_url), Mode::PROGRAM);
    b.once_if(kubernetes.external_upgrades.is_some(), |b| {
        b.fetch(Fetch { unpack: Some(Unpack { strip: 1 }), ..fetch }, origin);
        for name in kubernetes.profile().programs {
            b.link(TaskId::MAIN, AbsPath::known(program(b.node, name)), &format!("{folder}/node/bin/{name}"), origin);
        }
    });
    if kubernetes.version.minor < NO_CRICTL_SINCE {
        crictl(b, kubernetes);
    }
}

/// The packages depend on it, and the release archive lacks it.
fn crictl(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    let node = b.node;
    let version = &kubernetes.version;
    let is_packaged = node.settings.packages.keys().any(|name| &*name.value == "cri-tools");
    if node.system().has_crictl || is_packaged || b.has_program_named("crictl") {
        return;
    }
    let tag = format!("v1.{}.0", version.minor);
    let urls = release_urls(Arch::ALL, version.span, |arch| {
        let base = "https://github.com/kubernetes-sigs/cri-tools/releases/download";
        format!("{base}/{tag}/crictl-{tag}-linux-{}.tar.gz", go_arch(arch))
    });
    let Some(pins) = b.pins_if_locked(&urls) else {
        let message = format!("kubeadm before 1.{NO_CRICTL_SINCE} needs crictl, which its release archive lacks");
        let help = "run `swc-gen lock`; or bring crictl with `downloads`, or list it under `provided.programs`";
        b.report.add(PIN_ADVISED, version.span, message, help);
        return;
    };
    let folder = archive_folder(node, "cri-tools/bin");
    b.fetch(Fetch { unpack: Some(Unpack::default()), ..Fetch::new(folder.clone(), pins, Mode::PROGRAM) }, version.span);
    b.link(TaskId::MAIN, AbsPath::known(program(node, "crictl")), &format!("{folder}/crictl"), version.span);
}

fn kubelet(b: &mut Builder<'_>, setup: &Setup<'_>, runtime: Option<&UnitName>) {
    let kubernetes = setup.kubernetes;
    let node = b.node;
    let origin = kubernetes.span;
    let name = &setup.kubelet.unit;
    if *kubernetes.install != Install::Packages {
        let command = [
            &program(node, "kubelet"),
            "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf",
            &format!("--kubeconfig={}", setup.kubelet.kubeconfig),
            &format!("--config={KUBELET_CONFIG}"),
        ];
        let mut unit = UnitFile::new("The Kubernetes node agent")
            .needs("network-online.target")
            .unit("StartLimitIntervalSec", 0)
            .service("EnvironmentFile", format!("-{KUBELET_FLAGS}"))
            .service("EnvironmentFile", "-/etc/default/kubelet")
            .service("ExecStart", format!("{} $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS", unit::command(command)))
            .service("Restart", "always")
            .service("RestartSec", 10);
        let bin_dir = node.system().bin_dir;
        if !command[0].starts_with('/') && !SEARCH_PATH.contains(&bin_dir) {
            unit = unit.service("ExecSearchPath", format!("{bin_dir}:{}", full_search_path()));
        }
        b.unit(name, unit.installed(), origin);
    }
    // Until kubeadm has written the file, the kubelet would fail in a loop.
    let drop_in = UnitFile::default()
        .unit("ConditionPathExists", KUBELET_CONFIG)
        .needs_all(runtime)
        .needs_all(&setup.needs.units);
    b.drop_in(name, &format!("20-{}.conf", node.cluster.prefix()), drop_in, origin);
    b.enable(name, origin);
}
