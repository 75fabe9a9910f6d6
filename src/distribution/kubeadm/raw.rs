//! What raw kubeadm settings pass on to Kubernetes's own programs.

use super::Kubeadm;
use crate::diagnostic::Report;
use crate::distribution::rules::arguments::{Argument, KUBELET};
use crate::distribution::rules::raw::{RawSettings, kube_proxy};
use crate::distribution::rules::static_pods;
use crate::manifest::{RawMap, Role};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::source::Tree;

impl RawSettings for Kubeadm {
    fn of<'a>(&self, node: &'a Node<'_>) -> Option<&'a RawMap> {
        node.settings.kubeadm.as_ref()
    }

    fn arguments<'a>(&self, raw: &'a Tree) -> Vec<Argument<'a>> {
        let of_kubelet =
            ["Init", "Join"].map(|kind| (format!("{kind}Configuration.nodeRegistration.kubeletExtraArgs"), KUBELET));
        let others =
            static_pods::COMPONENTS.map(|(program, key)| (format!("ClusterConfiguration.{key}.extraArgs"), program));
        let mut all = Vec::new();
        for (path, program) in of_kubelet.into_iter().chain(others) {
            all.extend(raw.get_in(path.split('.')).into_iter().flat_map(|tree| Argument::all_in(program, tree)));
        }
        all
    }

    /// kubeadm hands the founder's to every node.
    fn kubelet_layers<'a>(&self, node: &'a Node<'_>, kubernetes: &'a Kubernetes) -> Vec<&'a Tree> {
        const KIND: &str = "KubeletConfiguration";
        let founder = kubernetes.control_planes(&node.cluster.members).find(|member| kubernetes.is_founder(member));
        let written =
            founder.filter(|founder| founder.name != node.member.name).into_iter().flat_map(|it| &it.layers.0);
        let of_founder = written.filter_map(|layer| layer.tree.get_in(["kubeadm", KIND]));
        of_founder.chain(self.of(node).and_then(|raw| raw.0.get(KIND))).collect()
    }

    fn check(&self, node: &Node<'_>, kubernetes: &Kubernetes, raw: &Tree, report: &mut Report) {
        if node.member.role == Role::ControlPlane {
            static_pods::check(node, &self.arguments(raw), report);
        }
        kube_proxy(raw.get("KubeProxyConfiguration"), kubernetes, report);
    }
}
