//! What raw k0s settings pass on to Kubernetes's own programs.

use super::{DATA_DIR, K0s, values};
use crate::diagnostic::Report;
use crate::distribution::rules::arguments::{API_SERVER, Argument, CONTROLLER_MANAGER, KUBELET, PROXY, SCHEDULER};
use crate::distribution::rules::kubelet_values::Values;
use crate::distribution::rules::raw::{DataFolder, RawSettings, kube_proxy};
use crate::manifest::RawMap;
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::source::{Tree, Value};

const ARGUMENTS: [(&str, &str); 4] = [
    ("api", API_SERVER),
    ("controllerManager", CONTROLLER_MANAGER),
    ("scheduler", SCHEDULER),
    ("network.kubeProxy", PROXY),
];

impl RawSettings for K0s {
    fn of<'a>(&self, node: &'a Node<'_>) -> Option<&'a RawMap> {
        node.settings.k0s.as_ref()
    }

    fn arguments<'a>(&self, raw: &'a Tree) -> Vec<Argument<'a>> {
        let at = |path: &str| raw.get_in(path.split('.')).into_iter();
        let mut all = Vec::new();
        for (path, program) in ARGUMENTS {
            all.extend(at(&format!("spec.{path}.extraArgs")).flat_map(|tree| Argument::all_in(program, tree)));
            all.extend(at(&format!("spec.{path}.rawArgs")).flat_map(|tree| Argument::on_line(program, tree)));
        }
        for (key, program) in
            [("kubelet-extra-args", KUBELET), ("kube-controller-manager-extra-args", CONTROLLER_MANAGER)]
        {
            all.extend(at(key).flat_map(|tree| Argument::on_line(program, tree)));
        }
        all
    }

    fn amend(&self, node: &Node<'_>, kubernetes: &Kubernetes, values: &mut Values) {
        if values.get("kubeReservedCgroup").is_none() {
            // k0s names one by itself.
            values.add_layer(&Tree::map([("kubeReservedCgroup", Tree::new(Value::Failed, node.span()))], node.span()));
        }
        let mut layers = kubernetes.control_planes(&node.cluster.members).take(1).flat_map(|member| &member.layers.0);
        values.is_whole &= layers.all(|layer| layer.tree.get_in(["k0s", "spec", "workerProfiles"]).is_none());
    }

    fn check(&self, _: &Node<'_>, kubernetes: &Kubernetes, raw: &Tree, report: &mut Report) {
        kube_proxy(raw.get_in(["spec", "network", "kubeProxy"]), kubernetes, report);
        values::check(raw, &kubernetes.version, report);
    }

    fn data_folder(&self) -> Option<DataFolder> {
        Some(DataFolder { usual: DATA_DIR, programs: "bin", has_cni_plugins: false })
    }
}
