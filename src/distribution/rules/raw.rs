//! Rules over k3s, k0s and OpenBao.

use super::agreement;
use crate::blueprint::Subject;
use crate::diagnostic::Report;
use crate::distribution::k0s::rules as k0s;
use crate::distribution::{flags, service};
use crate::feature::openbao::rules as openbao;
use crate::manifest::Distribution;
use crate::resolve::Node;
use crate::source::codes::BOOT_VALUE_MISPLACED;
use crate::syntax::Text;

pub const SUBJECT: Subject = Subject {
    title: "k3s, k0s and OpenBao",
    codes: &[
        flags::CODES,
        service::CODES,
        agreement::CODES,
        k0s::CODES,
        openbao::CODES,
        crate::feature::openbao::CODES,
    ],
    cluster: k0s::cluster,
    node: |compiled, report| {
        k0s::node(&compiled.node, report);
        openbao::node(&compiled.node, report);
        pod_ranges_come_too_late(&compiled.node, report);
    },
};

/// A range that the cluster hands out follows the Node's registration, which these settings precede.
fn pod_ranges_come_too_late(node: &Node<'_>, report: &mut Report) {
    if node.cluster.kubernetes.as_ref().is_none_or(|kubernetes| kubernetes.distribution == Distribution::Kubeadm) {
        return;
    }
    for settings in ["k3s", "k0s", "kubelet", "containerd", "labels"].into_iter().filter_map(|key| node.tree.get(key)) {
        settings.any(&mut |tree| {
            if tree.as_str().is_some_and(|text| Text::from(text).holes().any(|name| name.starts_with("node.podRanges")))
            {
                let message = "the pod range is only known once the node has joined, and it needs this setting to join";
                report.add(BOOT_VALUE_MISPLACED, tree.span, message, "use the cluster's whole range here");
            }
            false
        });
    }
}
