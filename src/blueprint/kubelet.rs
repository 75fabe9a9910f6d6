//! What a node's Kubernetes offers to features, and what they need of it.
//!
//! Both are known before anything is lowered, so no feature has to know a distribution.

use serde_json::Value;

use super::exec;
use crate::bundle::{AbsPath, Exec, Transform, UnitName};
use crate::manifest::RawMap;
use crate::syntax::Text;

/// Where the container runtime finds CNI plugins.
pub const CNI_BIN_DIR: &str = "/opt/cni/bin";
/// Where it finds their configuration.
pub const CNI_CONFIG_DIR: &str = "/etc/cni/net.d";

pub struct Kubelet {
    /// The unit in which it runs, or would.
    pub unit: UnitName,
    /// A control plane may do without a kubelet, and so without a Node.
    pub runs_pods: bool,
    /// Its own credentials, which appear when the node joins.
    pub kubeconfig: AbsPath,
    /// The words that run kubectl.
    pub kubectl: Vec<String>,
    /// The program whose `crictl` command reaches the runtime, if there is one.
    pub crictl_host: Option<String>,
    /// The unit that fetches the join material at boot, and perhaps the node's name.
    pub prep_unit: Option<UnitName>,
    /// Where a control plane answers load balancers and joining nodes.
    pub api_ports: Vec<u16>,
    /// The TCP ports at which the distribution itself answers other nodes.
    pub peer_ports: Vec<u16>,
    /// It elects the holder of a virtual address.
    pub uses_vrrp: bool,
    /// What the distribution's own CNI, if that is used, sends between nodes that run pods.
    pub node_traffic: Traffic,
    pub cni_plugins: CniPlugins,
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub tcp: &'static [u16],
    pub udp: &'static [u16],
    pub ip_in_ip: bool,
}

/// The reference CNI plugins that come with a distribution.
pub enum CniPlugins {
    None,
    /// All of them, in `CNI_BIN_DIR`.
    Installed,
    /// One program, which acts as whichever of these it is called.
    Multicall {
        program: String,
        names: &'static [&'static str],
    },
}

/// How a control plane reaches the API as an administrator.
#[derive(Clone)]
pub struct ApiAccess {
    pub kubeconfig: String,
    /// kubectl with those credentials.
    pub kubectl: Vec<String>,
}

impl ApiAccess {
    /// kubectl with these words, repeated until it succeeds.
    pub fn insist(&self, words: &[&str]) -> Exec {
        Exec { forever: true, ..exec(self.kubectl.iter().map(String::as_str).chain(words.iter().copied())) }
    }

    /// Succeeds once the API answers.
    pub fn probe(&self) -> Exec {
        self.insist(&["get", "--raw", "/readyz"])
    }
}

#[derive(Default)]
pub struct Needs {
    /// What the kubelet's unit wants and follows. None of them waits without end.
    pub units: Vec<UnitName>,
    /// For the Node.
    pub labels: Vec<(&'static str, &'static str)>,
    /// Kubernetes objects under a name, which control planes apply.
    pub objects: Vec<(String, Vec<Value>)>,
}

impl Kubelet {
    /// kubectl with these credentials.
    fn kubectl_as(&self, kubeconfig: &str) -> Vec<String> {
        self.kubectl.iter().cloned().chain(["--kubeconfig".to_owned(), kubeconfig.to_owned()]).collect()
    }

    pub fn administrator(&self, kubeconfig: &str) -> ApiAccess {
        ApiAccess { kubeconfig: kubeconfig.to_owned(), kubectl: self.kubectl_as(kubeconfig) }
    }

    /// kubectl as the node itself, which may read its own Node.
    pub fn node_kubectl(&self) -> Vec<String> {
        self.kubectl_as(&self.kubeconfig)
    }
}

/// A port that raw settings may have moved.
pub fn raw_port(settings: &Option<RawMap>, keys: &[&str], default: u16) -> u16 {
    let written = settings.as_ref().and_then(|raw| raw.0.get_in(keys.iter().copied())?.as_str());
    written.and_then(|text| text.parse().ok()).unwrap_or(default)
}

/// Makes a bare k3s token pin its server's CA, without which a node would trust whoever answers.
pub fn pin_token(ca_hash: &str, user: &str) -> Transform {
    Transform::UnlessPrefixed { prefix: "K10".into(), prepend: Text::from(format!("K10{ca_hash}::{user}:")).raw() }
}
