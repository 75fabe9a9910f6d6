//! What raw k3s settings pass on to Kubernetes's own programs.

use super::{DATA_DIR, K3s, values};
use crate::diagnostic::Report;
use crate::distribution::rules::arguments::{
    self, API_SERVER, Argument, CONTROLLER_MANAGER, KUBELET, PROXY, SCHEDULER,
};
use crate::distribution::rules::kubelet_values::Values;
use crate::distribution::rules::raw::{DataFolder, RawSettings};
use crate::manifest::RawMap;
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::source::Tree;

const ARGUMENTS: [(&str, &str); 6] = [
    ("kubelet-arg", KUBELET),
    ("kube-proxy-arg", PROXY),
    ("kube-apiserver-arg", API_SERVER),
    ("kube-controller-manager-arg", CONTROLLER_MANAGER),
    ("kube-controller-arg", CONTROLLER_MANAGER),
    ("kube-scheduler-arg", SCHEDULER),
];

impl RawSettings for K3s {
    fn of<'a>(&self, node: &'a Node<'_>) -> Option<&'a RawMap> {
        node.settings.k3s.as_ref()
    }

    fn arguments<'a>(&self, raw: &'a Tree) -> Vec<Argument<'a>> {
        let mut all = Vec::new();
        for entry in raw.entries().iter().filter(|entry| entry.value.entries().is_empty()) {
            let key = entry.key.as_str().unwrap_or_default().trim_end_matches('+');
            let program = ARGUMENTS.iter().filter(|(own, _)| *own == key);
            all.extend(program.flat_map(|(_, program)| Argument::all_in(program, &entry.value)));
        }
        all
    }

    fn amend(&self, node: &Node<'_>, _: &Kubernetes, values: &mut Values) {
        let switch = self.of(node).and_then(|raw| raw.0.get("protect-kernel-defaults"));
        values.add_layer(&Tree::map(switch.map(|switch| ("protectKernelDefaults", switch.clone())), node.span()));
    }

    fn check(&self, node: &Node<'_>, kubernetes: &Kubernetes, raw: &Tree, report: &mut Report) {
        values::check(node, kubernetes, raw, report);
    }

    fn check_k3s_file(&self, node: &Node<'_>, kubernetes: &Kubernetes, file: &Tree, report: &mut Report) {
        values::check_names(node, file, report);
        values::check(node, kubernetes, file, report);
        let arguments = self.arguments(file);
        arguments::check(&arguments, &kubernetes.version, report);
        let mut values = Values::default();
        values.add_flags(&arguments);
        values.check(report);
    }

    fn data_folder(&self) -> Option<DataFolder> {
        Some(DataFolder { usual: DATA_DIR, programs: "data", has_cni_plugins: true })
    }
}
