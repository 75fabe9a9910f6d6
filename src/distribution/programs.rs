//! Where a distribution's programs come from, and where they lie.

use crate::blueprint::Builder;
use crate::bundle::{AbsPath, Arch, Fetch, Mode, Pin, file_name};
use crate::diagnostic::Spanned;
use crate::manifest::{Install, OneOr};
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

/// With `install: download`, fetches the one program of k3s or k0s. Gives its path in any case.
pub(super) fn install_program(b: &mut Builder<'_>, kubernetes: &Kubernetes, release_url: ReleaseUrl) -> AbsPath {
    let path = AbsPath::known(program(b.node, kubernetes.profile().name));
    if kubernetes.install.value == Install::Download {
        let pins = release_pins(b, kubernetes, release_url);
        b.fetch(Fetch::new(path.clone(), pins, Mode::PROGRAM), kubernetes.install.span);
    }
    path
}

/// The pins of `kubernetes.download`, whose URL defaults to the project's own release.
pub(super) fn release_pins(b: &mut Builder<'_>, kubernetes: &Kubernetes, release_url: ReleaseUrl) -> Vec<Pin> {
    let written = b.node.cluster.manifest.kubernetes.as_ref().and_then(|written| written.download.as_ref());
    let sha256 = written.and_then(|download| download.sha256.as_ref());
    let url = written.and_then(|download| download.url.clone()).unwrap_or_else(|| {
        let span = kubernetes.version.span;
        // One hash can fit only one of the releases: that of the node's architecture, or else the usual one.
        let only =
            sha256.filter(|it| it.is_one()).map(|_| b.node.settings.arch.map_or(Arch::X86_64, |arch| arch.value));
        let wanted = Arch::ALL.into_iter().filter(|arch| only.is_none_or(|only| only == *arch));
        let urls = wanted.filter_map(|arch| {
            Some((arch, Spanned::new(release_url(&kubernetes.version.in_url(), arch).parse().ok()?, span)))
        });
        Spanned::new(OneOr::Many(urls.collect()), span)
    });
    b.pins(&url, sha256)
}
