//! Where a distribution's programs come from, and where they lie.

use crate::blueprint::Builder;
use crate::blueprint::pins::release_urls;
use crate::bundle::{AbsPath, Arch, Fetch, Mode, Pin, Sha256, file_name};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{ByArch, Install, Url};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;

/// Where a project publishes the release with this tag.
pub type ReleaseUrl = fn(tag: &str, Arch) -> String;

/// How to run one of the distribution's programs on this node.
pub fn program(node: &Node<'_>, name: &str) -> String {
    let in_bin_dir = format!("{}/{name}", node.system().bin_dir);
    let Some(kubernetes) = &node.cluster.kubernetes else { return in_bin_dir };
    let is_named = |path: &&Spanned<AbsPath>| file_name(path) == name;
    // As it is written, since `swc-gen image` compiles such a manifest with another `install` to bake its pins.
    let written = node.cluster.manifest.kubernetes.as_ref().and_then(|written| written.install);
    let is_from_image = written.is_some_and(|install| install.value == Install::Image);
    let provided = node.settings.provided.programs.iter().find(is_named).filter(|_| is_from_image);
    match (kubernetes.install.value, provided) {
        (_, Some(path)) => path.to_string(),
        (Install::Image, None) if kubernetes.profile().programs_vary_in_place => name.to_owned(),
        (Install::Packages, _) => format!("/usr/bin/{name}"),
        _ => in_bin_dir,
    }
}

/// Where the archive of a release is unpacked. SELinux lets systemd run no program under `/var`.
pub(super) fn archive_folder(node: &Node<'_>, name: &str) -> AbsPath {
    let system = node.system();
    let is_in_var = system.linked_folders.iter().any(|(link, _)| *link == "/opt");
    AbsPath::known(format!("{}/{name}", if system.enforces_selinux && is_in_var { "/usr/local" } else { "/opt" }))
}

/// With `install: download`, fetches the one program of k3s or k0s. Gives its path in any case.
pub(super) fn install_program(b: &mut Builder<'_>, kubernetes: &Kubernetes, release_url: ReleaseUrl) -> AbsPath {
    let path = AbsPath::known(program(b.node, kubernetes.profile().name));
    if kubernetes.install.value == Install::Download {
        let fetch = Fetch::new(path.clone(), download_pins(b, kubernetes, release_url), Mode::PROGRAM);
        b.once_if(kubernetes.external_upgrades.is_some(), |b| b.fetch(fetch, kubernetes.install.span));
    }
    path
}

/// The pins of `kubernetes.download`.
pub(super) fn download_pins(b: &mut Builder<'_>, kubernetes: &Kubernetes, release_url: ReleaseUrl) -> Vec<Pin> {
    let written = b.node.cluster.manifest.kubernetes.as_ref().and_then(|written| written.download.as_ref());
    let url = written.and_then(|download| download.url.as_ref());
    let sha256 = written.and_then(|download| download.sha256.as_ref());
    release_pins(b, url, sha256, kubernetes.version.span, |arch| release_url(&kubernetes.version.in_url(), arch))
}

/// The pins of a download whose URL defaults to its project's own release. `span` is that of its version.
pub(super) fn release_pins(
    b: &mut Builder<'_>,
    url: Option<&ByArch<Url>>,
    sha256: Option<&ByArch<Sha256>>,
    span: Span,
    release_url: impl Fn(Arch) -> String,
) -> Vec<Pin> {
    // One hash can fit only one of the releases: that of the node's architecture, or else the usual one.
    let only = sha256.filter(|it| it.is_one()).map(|_| b.node.settings.arch.map_or(Arch::X86_64, |arch| arch.value));
    let wanted = Arch::ALL.into_iter().filter(|arch| only.is_none_or(|only| only == *arch));
    b.pins(&url.cloned().unwrap_or_else(|| release_urls(wanted, span, release_url)), sha256)
}
