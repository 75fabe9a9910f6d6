//! kubeadm, the kubelet and kubectl: from packages, a download or the image.

use super::super::programs::release_pins;
use crate::blueprint::pins::go_arch;
use crate::blueprint::{Builder, TaskId};
use crate::bundle::{AbsPath, Arch, Fetch, Mode, PackageManager, SEARCH_PATH, UnitName, Unpack, full_search_path};
use crate::diagnostic::Spanned;
use crate::distribution::Setup;
use crate::distribution::programs::program;
use crate::feature::host::{Repository, SigningKey};
use crate::manifest::Install;
use crate::resolve::kubernetes::Kubernetes;
use crate::syntax::unit::{self, UnitFile};

pub(super) const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";
pub(super) const KUBELET_FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";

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
        None => Spanned::new(format!("https://pkgs.k8s.io/core:/{channel}:/v1.{}/{kind}/", version.minor), origin),
    };
    let key_url = match written.and_then(|written| written.key_url.as_ref()) {
        Some(key) => Spanned::new(key.to_string(), key.span),
        None => Spanned::new(format!("{url}{key_file}"), url.span),
    };
    let hash = written.and_then(|written| written.key_sha256).map(|hash| hash.value);
    if let Some(pin) = b.pin(Spanned::new(&key_url, key_url.span), hash) {
        let key = SigningKey::Pinned(pin);
        b.repository(Repository { name: "kubernetes", url: &url, suite: "/", components: Vec::new(), key }, url.span);
    }
    let held = format!("1.{}.{}{}", version.minor, version.patch, version.suffix.replace('-', "~"));
    for name in kubernetes.profile().programs {
        b.package(name, Some(held.clone()), version.span);
    }
}

fn release_url(tag: &str, arch: Arch) -> String {
    format!("https://dl.k8s.io/{tag}/kubernetes-node-linux-{}.tar.gz", go_arch(arch))
}

/// The release archive also holds licences and sources, so it gets a folder of its own.
fn download(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    let folder = AbsPath::known("/opt/kubernetes");
    let origin = kubernetes.install.span;
    let fetch = Fetch::new(folder.clone(), release_pins(b, kubernetes, release_url), Mode::PROGRAM);
    b.fetch(Fetch { unpack: Some(Unpack { strip: 1 }), ..fetch }, origin);
    for name in kubernetes.profile().programs {
        b.link(TaskId::MAIN, AbsPath::known(program(b.node, name)), &format!("{folder}/node/bin/{name}"), origin);
    }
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
