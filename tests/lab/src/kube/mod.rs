//! Real kubeadm clusters.
//!
//! The image has what the kubelet, kubeadm and containerd packages ship, and container images under the names that
//! kubeadm [`VERSION`] expects. A bundle must use `/usr/bin/kubeadm`, `/usr/bin/kubelet` and `containerd.service`,
//! which carry the workarounds for nesting, and kube-proxy's nftables mode. Pods can use [`POD_IMAGE`].
//!
//! ```ignore
//! let Some(lab) = kube::lab() else { return };
//! let (mut cp1, mut w1) = (lab.node("cp1"), lab.node("w1"));
//! // ...provision both...
//! w1.start();
//! cp1.start();
//! kube::assert_healthy(&cp1, &[&cp1, &w1]);
//! ```

pub mod by_hand;
pub mod helm;
mod images;
mod nesting;
mod probes;

use std::path::PathBuf;

use swc_tools::need;

pub use self::probes::{assert_healthy, kubectl, wait_for_dns, wait_for_pings, wait_for_service, wait_until_ready};
use crate::{Image, Lab};

pub const VERSION: &str = "1.34.3";
/// A release of the minor version before.
pub const OLDER: &str = "1.33.4";

const COREDNS: &str = "coredns=1.8.4";

/// busybox, which every node has.
pub const POD_IMAGE: &str = "localhost/busybox:lab";

/// A lab whose nodes boot [`image`].
pub fn lab() -> Option<Lab> {
    Lab::with_image(image()?)
}

/// A lab whose nodes also have the container images of [`OLDER`].
pub fn lab_for_upgrades() -> Option<Lab> {
    Lab::with_image(images::add(image()?, OLDER, &programs_of(OLDER)?, &need::conda("coredns", COREDNS)?))
}

pub fn image() -> Option<Image> {
    let debian = Image::bootstrap()?;
    let (programs, coredns) = (programs()?, need::conda("coredns", COREDNS)?);
    // etcd is only unpacked, for its image: installed, it would start on every node.
    let packages = "apt-get -qq install --no-install-recommends containerd keepalived; cd /tmp; \
        apt-get -qq -o APT::Sandbox::User=root download etcd-server; dpkg-deb -x etcd-server_*.deb /usr/share/lab-etcd; \
        rm etcd-server_*.deb; mkdir -p /var/lib/containerd /var/lib/kubelet";
    let image = images::add(debian.script("containerd", packages), VERSION, &programs, &coredns);
    Some(image.for_containers().files(nesting::FILES, &[]))
}

/// The folder on the host with kubeadm, kubectl, kubelet, kube-apiserver and the rest.
pub fn programs() -> Option<PathBuf> {
    programs_of(VERSION)
}

pub fn programs_of(version: &str) -> Option<PathBuf> {
    let packages = ["server", "node", "client"].map(|part| format!("kubernetes-{part}={version}"));
    Some(need::conda_environment(&packages.each_ref().map(String::as_str))?.join("bin"))
}
