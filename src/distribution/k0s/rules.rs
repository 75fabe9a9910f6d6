//! What k0s refuses at start.

use super::config::{self, SPEC};
use super::table::FLAGS;
use super::{api, runs_worker};
use crate::diagnostic::{Report, Spanned, suggest};
use crate::distribution::rules::registration;
use crate::distribution::{SharedSettings, flags};
use crate::manifest::Role;
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Node};
use crate::secrets::inline::{DECLARE_IT, url_holds_password};
use crate::source::codes::VALUE_INVALID;
use crate::source::{Tree, Value};

crate::diagnostic::codes! {
    K0S_NAME_LONG = Error "k0s-name-long",
        "A k0s controller with etcd puts `k0s-ctrl-NAME` in a label, whose value has at most 63 characters.";
    K0S_FAMILIES = Error "k0s-families",
        "k0s runs dual stack only with IPv4 first and, under Calico, in `bird` mode. IPv6 alone needs k0s 1.34, and \
         from 1.35 a service range of /108.";
    K0S_PORT_PRIVILEGED = Error "k0s-port-privileged",
        "k0s before 1.37 runs the API server without the right to listen on a port below 1024.";
    K0S_BALANCER_CONFLICT = Error "k0s-balancer-conflict",
        "k0s refuses `nodeLocalLoadBalancing` beside `spec.api.externalAddress`.";
    K0S_NO_WORKER = Warning "k0s-no-worker",
        "The k0s controller runs no kubelet, so its taints and its `kubelet` and `containerd` settings have no effect.";
    K0S_CANNOT_JOIN = Fatal "k0s-cannot-join",
        "The controller keeps its data to itself (`single`, or kine with no `dataSource`), so others could not join it.";
    K0S_TOO_OLD = Error "k0s-too-old", "Raw `kubelet` settings reach k0s's kubelet as a drop-in, which needs 1.30.";
}

const LONGEST_CONTROLLER_NAME: usize = 63 - "k0s-ctrl-".len();

/// The keys of the ClusterConfig's larger maps. k0s exits on any other.
const SPEC_KEYS: [(&str, &str); 8] = [
    (
        "",
        "api controllerManager extensions featureGates images installConfig konnectivity metricsServer network \
         scheduler storage telemetry workerProfiles",
    ),
    ("api", "address ca externalAddress extraArgs k0sApiPort onlyBindToAddress port rawArgs sans"),
    ("controllerManager", "extraArgs rawArgs"),
    ("scheduler", "extraArgs rawArgs"),
    (
        "network",
        "calico clusterDomain controlPlaneLoadBalancing coreDNS dualStack kubeProxy kuberouter \
         nodeLocalLoadBalancing podCIDR primaryAddressFamily provider serviceCIDR",
    ),
    ("network.dualStack", "enabled IPv6podCIDR IPv6serviceCIDR"),
    ("storage", "etcd kine type"),
    ("storage.etcd", "ca externalCluster extraArgs peerAddress rawArgs"),
];
const SPEC_CHOICES: [(&str, &[&str]); 2] =
    [("network.provider", &["kuberouter", "calico", "custom"]), ("storage.type", &["etcd", "kine"])];
const DECIDED_BY: [(&str, &str); 6] = [
    ("network.podCIDR", "network.pods"),
    ("network.serviceCIDR", "network.services"),
    ("network.dualStack", "network.pods"),
    ("api.externalAddress", "kubernetes.endpoint"),
    ("api.port", "kubernetes.endpoint"),
    ("api.k0sApiPort", "kubernetes.endpoint"),
];

fn at<'a>(spec: Option<&'a Tree>, path: &str) -> Option<&'a Tree> {
    spec?.get_in(path.split('.').filter(|key| !key.is_empty()))
}

pub(super) fn cluster(cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report) {
    let Some(network) = &cluster.network else { return };
    match network.pods.as_slice() {
        [first, _, ..] if first.addr().is_ipv6() => {
            report.add(K0S_FAMILIES, first.span, "k0s runs dual stack only with IPv4 first", "swap the two ranges");
        }
        [only] if only.addr().is_ipv6() && kubernetes.version.minor < 34 => {
            let message = "k0s before 1.34 cannot run on IPv6 alone";
            let help = "add an IPv4 range first, or upgrade";
            report.add(K0S_FAMILIES, only.span, message, help).also(kubernetes.version.span, "this version");
        }
        _ => {}
    }
    if let [only] = network.services.as_slice()
        && only.addr().is_ipv6()
        && only.prefix_len() > 108
        && kubernetes.version.minor >= 35
    {
        let message = "from 1.35, k0s refuses an IPv6 service range that is smaller than /108";
        report
            .add(K0S_FAMILIES, only.span, message, "write a /108, or `ula`")
            .also(kubernetes.version.span, "this version");
    }
}

pub(super) fn node(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    registration::raw_labels(&FLAGS, node.settings.k0s.as_ref(), report);
    let settings = &node.settings;
    let spec = config::spec(node);
    if let Some(kubelet) = settings.kubelet.as_ref().filter(|_| kubernetes.version.minor < 30) {
        let help = "upgrade, or pass flags through `k0s: {kubelet-extra-args: ...}`";
        report.add(K0S_TOO_OLD, kubelet.0.span, "this k0s cannot take `kubelet` settings", help);
    }
    if node.member.role == Role::Worker {
        let keys = settings.k0s.iter().flat_map(|raw| raw.0.entries()).map(|entry| &entry.key);
        for key in keys.filter(|key| spec.is_some() && key.as_str() == Some(SPEC)) {
            let help = "move it to the pool or the nodes of role `control-plane`";
            report.add(flags::FLAG_OTHER_ROLE, key.span, "only a k0s controller reads `spec`", help).waivable();
        }
        return;
    }
    check_spec(node, spec, report);
    check_port(node, kubernetes, spec, report);
    check_storage(node, kubernetes, spec, report);
    if !runs_worker(node) {
        // What `defaults` says is meant for the nodes that have a kubelet.
        let own = node.member.layers.0.last().map(|layer| &layer.tree);
        for written in ["taints", "kubelet", "containerd"].into_iter().filter_map(|key| at(own, key)) {
            let help = "set `schedulable: true`, or `k0s: {enable-worker: true}` for a worker that keeps pods off";
            report.add(K0S_NO_WORKER, written.span, "this controller runs no kubelet", help);
        }
    }
}

fn check_spec(node: &Node<'_>, spec: Option<&Tree>, report: &mut Report) {
    for (path, names) in SPEC_KEYS {
        let Some(map) = at(spec, path) else { continue };
        if matches!(map.value, Value::Scalar { .. } | Value::List(_)) {
            report.add(
                VALUE_INVALID,
                map.span,
                format!("expected a map, but found {}", map.kind()),
                "write keys and values",
            );
        }
        for (key, span) in map.entries().iter().filter_map(|entry| Some((entry.key.as_str()?, entry.key.span))) {
            if !names.split_whitespace().any(|name| name == key) {
                let help = suggest(key, names.split_whitespace(), "see k0s's ClusterConfig");
                report.add(flags::FLAG_UNKNOWN, span, format!("k0s has no setting `{key}` here"), help).waivable();
            }
        }
    }
    let text = |path| at(spec, path).and_then(|tree| Some((tree.as_str()?, tree.span)));
    for (path, choices) in SPEC_CHOICES {
        if let Some((word, span)) = text(path).filter(|(word, _)| !choices.contains(word)) {
            report.add(
                VALUE_INVALID,
                span,
                format!("k0s has no such `{path}`"),
                suggest(word, choices.iter().copied(), ""),
            );
        }
    }
    for (path, setting) in DECIDED_BY {
        let Some(written) = at(spec, path) else { continue };
        if path == "api.externalAddress" && !written.is_null() && api::balances_on_workers(node) {
            let help = "remove it: `kubernetes.endpoint` goes into the tokens and the certificate";
            report.add(K0S_BALANCER_CONFLICT, written.span, "k0s refuses this beside `nodeLocalLoadBalancing`", help);
        } else {
            let message = format!("`spec.{path}` replaces what `{setting}` decides");
            report.add(flags::FLAG_OVERRIDES, written.span, message, format!("remove it, and use `{setting}`"));
        }
    }
    if let Some((_, span)) = text("storage.kine.dataSource").filter(|(url, _)| url_holds_password(url)) {
        report
            .add(flags::FLAG_SECRET_INLINE, span, "`dataSource` holds a password", DECLARE_IT)
            .confidential()
            .waivable();
    }
    let is_dual = node.cluster.network.as_ref().is_some_and(|network| network.pods.len() > 1);
    let is_bird = text("network.calico.mode").is_some_and(|(mode, _)| mode == "bird");
    if let Some(("calico", span)) = text("network.provider").filter(|_| is_dual && !is_bird) {
        let message = "k0s runs Calico in dual stack only in `bird` mode";
        report.add(K0S_FAMILIES, span, message, "add `calico: {mode: bird}` beside it");
    }
}

fn check_port(node: &Node<'_>, kubernetes: &Kubernetes, spec: Option<&Tree>, report: &mut Report) {
    let port = api::port(node, kubernetes);
    let setting = at(spec, "api.port").map(|port| port.span).or(kubernetes.endpoint.as_ref().map(|it| it.span));
    if let Some(span) = setting.filter(|_| !api::can_bind(node, kubernetes, port)) {
        let help = "use port 6443; or, from k0s 1.34, a load balancer that forwards this port to 6443";
        report.add(K0S_PORT_PRIVILEGED, span, format!("k0s's API server cannot listen on port {port}"), help);
    }
}

fn check_storage(node: &Node<'_>, kubernetes: &Kubernetes, spec: Option<&Tree>, report: &mut Report) {
    let raw = node.settings.k0s.as_ref();
    let members = &node.cluster.members;
    let single = raw.and_then(|raw| raw.0.get("single")).filter(|_| flags::is_on(raw, "single") == Some(true));
    let kine = at(spec, "storage.type").filter(|kind| kind.as_str() == Some("kine"));
    if let Some(single) = single.filter(|_| members.len() > 1) {
        let help = "remove it: `schedulable: true` gives the controller a worker";
        report.add(K0S_CANNOT_JOIN, single.span, "no other node can join a `single` controller", help);
    }
    let is_local = at(spec, "storage.kine.dataSource").is_none();
    if let Some(kine) = kine.filter(|_| is_local && kubernetes.control_planes(members).len() > 1) {
        let help = "give `storage.kine.dataSource`, or use etcd";
        report.add(K0S_CANNOT_JOIN, kine.span, "controllers cannot share kine's own SQLite file", help);
    }
    let runs_etcd = super::config::stores_in_etcd(node) && at(spec, "storage.etcd.externalCluster").is_none();
    let length = node.name.as_literal().map_or(0, str::len);
    if runs_etcd && kubernetes.version.minor >= 34 && length > LONGEST_CONTROLLER_NAME {
        let message = format!("a k0s controller's name has at most {LONGEST_CONTROLLER_NAME} characters, not {length}");
        report.add(K0S_NAME_LONG, node.span(), message, "shorten the name");
    }
}

pub(super) fn shared_settings(node: &Node<'_>) -> Option<SharedSettings> {
    const SHARED: [&str; 14] = [
        "api.externalAddress",
        "api.port",
        "extensions",
        "featureGates",
        "images",
        "network.calico",
        "network.clusterDomain",
        "network.dualStack",
        "network.kubeProxy",
        "network.kuberouter",
        "network.podCIDR",
        "network.provider",
        "network.serviceCIDR",
        "storage.type",
    ];

    let entry = |path| {
        at(config::spec(node), path).map(|tree| (format!("spec.{path}"), Spanned::new(tree.to_json(), tree.span)))
    };
    Some(SHARED.into_iter().filter_map(entry).collect())
}
