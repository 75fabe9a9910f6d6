//! Node-local DNS: an address on each node, and the cache that answers on it.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::{install_ip, setup_unit};
use crate::blueprint::Builder;
use crate::resolve::network::Network;

pub(super) const UNIT: &str = "node-dns-link";
pub(super) const LABEL: &str = "socialweb.computer/node-local-dns";
const LINK: &str = "swdns0";
const IMAGE: &str = "registry.k8s.io/coredns/coredns:v1.12.1";

pub(super) fn lower(b: &mut Builder<'_>, network: &Network) {
    let Some(address) = network.node_local_dns else { return };
    install_ip(b, address.span);
    let own = IpNet::from(*address);
    let unit = setup_unit(b.node, "the per-node DNS address on a dummy interface")
        // The link may be there already. If it cannot be made, the next command says so.
        .service("ExecStart", format!("-ip link add {LINK} type dummy"))
        .service("ExecStart", format!("ip address replace {own} dev {LINK}"))
        .service("ExecStart", format!("ip link set {LINK} up"))
        .service("ExecStop", format!("-ip address delete {own} dev {LINK}"));
    b.unit(&b.node.cluster.service(UNIT), unit, address.span);
}

/// CoreDNS on the host's network. It forwards everything, so the cluster's own zones and upstreams stay in force.
pub(super) fn cache(prefix: &str, network: &Network) -> Option<(String, Vec<Value>)> {
    let address = network.node_local_dns?;
    let upstream = network.dns_service();
    let name = format!("{prefix}-node-dns");
    let corefile = format!(
        ".:53 {{\n    bind {address}\n    errors\n    cache 30\n    reload\n    forward . {upstream} {{\n        \
         force_tcp\n    }}\n}}\n"
    );
    let metadata = json!({"name": name, "namespace": "kube-system"});
    let labels = json!({"app.kubernetes.io/name": "node-dns"});
    let container = json!({
        "name": "coredns",
        "image": network.written.node_local_dns_image.as_ref().map_or(IMAGE, |image| &image.value),
        "args": ["-conf", "/etc/coredns/Corefile"],
        "resources": {"requests": {"cpu": "25m", "memory": "20Mi"}},
        // On the host's network, only root is sure to be allowed port 53.
        "securityContext": {
            "runAsUser": 0,
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]},
        },
        "volumeMounts": [{"name": "config", "mountPath": "/etc/coredns", "readOnly": true}],
    });
    let pod = json!({
        "hostNetwork": true,
        "dnsPolicy": "Default",
        "automountServiceAccountToken": false,
        "priorityClassName": "system-node-critical",
        "nodeSelector": {LABEL: "true"},
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
        "volumes": [{"name": "config", "configMap": {"name": name}}],
    });
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let objects = vec![
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"Corefile": corefile}}),
        json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec}),
    ];
    Some((name, objects))
}
