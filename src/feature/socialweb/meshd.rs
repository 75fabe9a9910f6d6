//! socialweb-meshd, which carries pod traffic between nodes behind NAT.

use serde_json::{Value, json};

use crate::blueprint::kubelet::{Kubelet, Needs};
use crate::blueprint::pins::{PIN_OTHER_ARCH, PIN_SAME_HASH};
use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Arch, Exec, Fetch, Mode, Pin};
use crate::diagnostic::Spanned;
use crate::manifest::{Mesh, Meshd};
use crate::resolve::Node;
use crate::resolve::network::{MESHD_MTU, Network};
use crate::syntax::unit::{self, UnitFile};

const INSTALL: &str = "meshd-install";

/// The network's settings, if meshd is its mesh.
fn in_use<'a>(node: &Node<'a>) -> Option<&'a Network> {
    node.cluster.network.as_ref().filter(|network| *network.mesh == Mesh::Meshd)
}

pub fn add_needs(node: &Node<'_>, needs: &mut Needs) {
    if in_use(node).is_some() {
        needs.objects.push(node_reader(node.cluster.prefix()));
    }
}

/// The path and the text of meshd's environment file.
pub(super) fn variables(node: &Node<'_>, kubelet: &Kubelet) -> (AbsPath, String) {
    let text = format!("SOCIALWEB_MESHD_NODE_NAME={}\nSOCIALWEB_MESHD_KUBECONFIG={}\n", node.name, kubelet.kubeconfig);
    (node.cluster.node_file("meshd.env"), text)
}

pub fn lower(b: &mut Builder<'_>, kubelet: &Kubelet) {
    let Some(network) = in_use(b.node).filter(|_| kubelet.runs_pods) else { return };
    let Some(meshd) = &network.written.meshd else { return };
    let node = b.node;
    let origin = network.mesh.span;
    let cluster = node.cluster;
    let prefix = node.cluster.prefix();
    let program = AbsPath::known(format!("{}/socialweb-meshd", node.system().bin_dir));
    install(b, meshd, &program);

    let (variables, text) = variables(node, kubelet);
    // A node that joins through OpenBao may learn its name there, so that task writes the file.
    if kubelet.prep_unit.is_none() {
        b.file(variables.clone(), File::new(text, origin).with_mode(Mode::SECRET));
    }
    let secret = format!("/var/lib/{prefix}/meshd/secret");
    let mut service = UnitFile::new("socialweb.computer pod mesh over iroh (socialweb-meshd)")
        .detached()
        .needs("network-online.target")
        // Otherwise each restart after a refused download would fetch it again.
        .unit("ConditionFileIsExecutable", &program)
        .service("Type", "notify")
        .service("NotifyAccess", "main")
        .service("TimeoutStartSec", "infinity")
        .service("EnvironmentFile", &variables)
        .service(
            "ExecStart",
            unit::command([&*program, "run", "--kubeconfig", &kubelet.kubeconfig, "--secret-file", &secret]),
        )
        .service("Restart", "always")
        .service("RestartSec", 2)
        .service("StateDirectory", format!("{prefix}/meshd"))
        .service("StateDirectoryMode", "0700")
        .installed();
    if *network.pod_mtu != MESHD_MTU {
        service = service.service("Environment", format!("SOCIALWEB_MESHD_MTU={}", network.pod_mtu));
    }
    let first: Vec<_> =
        [TaskId::unit_of(INSTALL, cluster)].iter().chain(&kubelet.prep_unit).map(|unit| unit.to_string()).collect();
    let order = UnitFile::default().needs(first.join(" ")).unit("StartLimitIntervalSec", 0);
    let name = cluster.service("meshd");
    let unit = b.unit(&name, service, origin);
    unit.reads.extend([variables, program]);
    unit.uses.extend([kubelet.kubeconfig.to_string(), secret]);
    b.drop_in(&name, &format!("10-{prefix}-node.conf"), order, origin);
}

fn install(b: &mut Builder<'_>, meshd: &Spanned<Meshd>, program: &AbsPath) {
    let cluster = b.node.cluster;
    let description = format!("{} node: install the sha256-pinned socialweb-meshd", cluster.prefix());
    let task = b.task(INSTALL, &description, |unit| unit.needs("network-online.target"), meshd.span);
    let fetch = Fetch::new(program.clone(), pins(b, meshd), Mode::PROGRAM);
    b.step(task, Phase::Downloads, fetch.into_step(), meshd.span);
    // meshd was passed over if an earlier attempt failed.
    let start = Exec { optional: true, ..exec(["systemctl", "start", "--no-block", &cluster.service("meshd")]) };
    b.step(task, Phase::Units, step("start meshd", Action::Exec(start)), meshd.span);
}

/// The URL holds the hash, so `Builder::pins` cannot pair them.
fn pins(b: &mut Builder<'_>, meshd: &Meshd) -> Vec<Pin> {
    let wanted = b.node.settings.arch;
    let base = meshd.base_url.trim_end_matches('/');
    let pin = |arch: Arch| {
        let sha256 = *meshd.sha256.for_arch(arch)?.value;
        Some(Pin { arch: Some(arch), url: format!("{base}/downloads/{sha256}/socialweb-meshd-{arch}"), sha256 })
    };
    let fits = |arch: &Arch| wanted.is_none_or(|wanted| *wanted == *arch);
    let pins: Vec<Pin> = Arch::ALL.into_iter().filter(fits).filter_map(pin).collect();
    let span = meshd.sha256.span;
    let help = "give `x86_64` and `aarch64` each its own hash";
    match &pins[..] {
        [] => {
            let diagnostic = b.report.add(PIN_OTHER_ARCH, span, "meshd has no hash for this node's architecture", help);
            diagnostic.also(wanted.map_or(span, |arch| arch.span), "set here").missing_from(span);
        }
        [first, second] if first.sha256 == second.sha256 => {
            b.report.add(
                PIN_SAME_HASH,
                span,
                "meshd has one hash for two architectures",
                format!("{help}, or set `arch`"),
            );
        }
        _ => {}
    }
    pins
}

/// meshd finds its peers by watching Nodes with the kubelet's credentials, which alone may read only their own.
fn node_reader(prefix: &str) -> (String, Vec<Value>) {
    const GROUP: &str = "rbac.authorization.k8s.io";
    let name = format!("{prefix}-meshd-node-reader");
    let version = format!("{GROUP}/v1");
    let role = json!({
        "apiVersion": version,
        "kind": "ClusterRole",
        "metadata": {"name": name},
        "rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list", "watch"]}],
    });
    let binding = json!({
        "apiVersion": version,
        "kind": "ClusterRoleBinding",
        "metadata": {"name": name},
        "roleRef": {"apiGroup": GROUP, "kind": "ClusterRole", "name": name},
        "subjects": [{"apiGroup": GROUP, "kind": "Group", "name": "system:nodes"}],
    });
    (name, vec![role, binding])
}
