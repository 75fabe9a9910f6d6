//! The Kubernetes distributions behind one trait, and what they have in common.

mod bootstrap_token;
mod ca_hash;
mod containerd;
mod flags;
mod founding;
mod image_archives;
mod k0s;
mod k3s;
mod kubeadm;
mod labels;
pub mod manifests;
mod programs;
mod registries;
pub mod rules;
mod service;
mod upgrades;
mod virtual_ip;

pub use labels::taint_words;
pub use service::is_schedulable;

pub use manifests::manifest_path;
use rules::agreement::SharedSettings;
use rules::raw::RawSettings;
use upgrades::Installed;

use crate::blueprint::kubelet::{Kubelet, Needs};
use crate::blueprint::{Builder, exec};
use crate::bundle::{AbsPath, Exec};
use crate::diagnostic::Report;
use crate::feature::{network, socialweb};
use crate::manifest::Distribution;
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Node};

/// What differs between distributions, beyond their rows in `profile`.
trait Driver {
    /// What features may rely on. It is asked before anything is lowered.
    fn kubelet(&self, node: &Node<'_>, kubernetes: &Kubernetes) -> Kubelet;

    fn lower(&self, b: &mut Builder<'_>, setup: &Setup<'_>);

    /// The default is for one program, which takes the new release's place as it restarts.
    fn installed(&self, node: &Node<'_>, kubernetes: &Kubernetes) -> Installed {
        let profile = kubernetes.profile();
        let program = programs::program(node, profile.name);
        Installed { download: AbsPath::known(&program), running: vec![program, profile.version_argument.to_owned()] }
    }

    fn raw_settings(&self) -> &dyn RawSettings;

    fn check_cluster(&self, cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report);

    fn check_node(&self, node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report);

    /// A control plane's raw settings that belong to the whole cluster. `None` when they have a mistake.
    fn shared_settings(&self, node: &Node<'_>) -> Option<SharedSettings>;
}

fn driver(distribution: Distribution) -> &'static dyn Driver {
    match distribution {
        Distribution::Kubeadm => &kubeadm::Kubeadm,
        Distribution::K3s => &k3s::K3s,
        Distribution::K0s => &k0s::K0s,
    }
}

/// One node's Kubernetes, as far as it is known before lowering.
pub struct Setup<'a> {
    kubernetes: &'a Kubernetes,
    pub kubelet: Kubelet,
    needs: Needs,
}

impl<'a> Setup<'a> {
    /// `None` for a plain host.
    pub fn of(node: &Node<'a>) -> Option<Self> {
        let kubernetes = node.cluster.kubernetes.as_ref()?;
        let kubelet = driver(kubernetes.distribution).kubelet(node, kubernetes);
        let mut needs = Needs::default();
        socialweb::meshd::add_needs(node, &mut needs);
        network::add_needs(node, &kubelet, &mut needs);
        Some(Self { kubernetes, kubelet, needs })
    }

    pub fn lower(&self, b: &mut Builder<'_>) {
        b.pod_units.push(self.kubelet.unit.clone());
        let driver = driver(self.kubernetes.distribution);
        driver.lower(b, self);
        upgrades::lower(b, self, driver.installed(b.node, self.kubernetes));
        if self.kubelet.runs_pods {
            rules::raw::set_kernel_defaults(b);
        }
    }
}

/// A `Builder::ready_probe` for any node that runs a kubelet.
fn node_is_ready(node: &Node<'_>, kubelet: &Kubelet) -> Exec {
    let wait = ["wait", "--for=condition=Ready", "--timeout=60s", &format!("node/{}", node.name)].map(str::to_owned);
    Exec { forever: true, ..exec(kubelet.node_kubectl().into_iter().chain(wait)) }
}
