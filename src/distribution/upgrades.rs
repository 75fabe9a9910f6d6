//! What the executor and `diff` must know of a node's release, to judge a change of it.

use serde_json::json;

use super::Setup;
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, KubernetesRelease, ProgramsFrom, RELEASE_PATH, VersionCheck};
use crate::manifest::{Endpoint, Install, Role};
use crate::syntax::data;

/// How a distribution lies on a node.
pub struct Installed {
    /// A command that prints the version which the node runs.
    pub running: Vec<String>,
    /// The path that `install: download` fills.
    pub download: AbsPath,
}

pub(super) fn lower(b: &mut Builder<'_>, setup: &Setup<'_>, installed: Installed) {
    let Setup { kubernetes, kubelet, .. } = setup;
    let node = b.node;
    let ask = |kubectl: &[String], words: &[&str]| {
        kubectl.iter().cloned().chain(words.iter().map(|word| (*word).to_owned())).collect::<Vec<_>>()
    };
    let access = b.api.clone().unwrap_or_else(|| kubelet.administrator(&kubelet.kubeconfig));
    let planes = kubernetes.control_planes(&node.cluster.members);
    let family = node.cluster.address_families()[0];
    let has_several = planes.len() > 1;
    let addresses = planes.filter(|_| has_several).filter_map(|plane| plane.address_of(family));
    let server = |address| format!("--server={}", Endpoint::at(address, kubelet.api_ports[0]).url());
    let release = KubernetesRelease {
        version: kubernetes.version.to_string(),
        programs: match *kubernetes.install {
            _ if kubernetes.external_upgrades.is_some() => ProgramsFrom::External,
            Install::Image => ProgramsFrom::Image,
            Install::Download | Install::Packages => ProgramsFrom::Bundle,
        },
        control_plane: node.member.role == Role::ControlPlane,
        download: (*kubernetes.install == Install::Download).then_some(installed.download),
        running: installed.running,
        api: ask(&access.kubectl, &["get", "--raw", "/version"]),
        credentials: access.kubeconfig,
        servers: addresses.map(server).collect(),
    };
    // A Node stays Ready for a while after its kubelet has gone, so only its version shows that the new one works.
    if release.programs == ProgramsFrom::Bundle {
        let of_node = ["get", "node", node.name.as_marked(), "-o", "jsonpath={.status.nodeInfo.kubeletVersion}"];
        let command = if kubelet.runs_pods { ask(&kubelet.node_kubectl(), &of_node) } else { release.api.clone() };
        b.version_check = Some(VersionCheck { command, least: release.version.clone() });
    }
    b.file(AbsPath::known(RELEASE_PATH), File::new(data::json(&json!(release)), kubernetes.version.span));
}
