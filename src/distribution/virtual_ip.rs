//! `kubernetes.virtualIp`: keepalived where there are packages, and otherwise kube-vip. k0s has its own.

use std::net::IpAddr;

use ipnet::IpNet;
use minijinja::context;
use serde_json::json;

use super::service;
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Family, Mode};
use crate::diagnostic::Spanned;
use crate::manifest::{Role, VirtualIp};
use crate::resolve::{Addresses, Node};
use crate::syntax::templates::builtin;
use crate::syntax::unit::{self, UnitFile};
use crate::syntax::{Text, data};

const KUBE_VIP: &str = "ghcr.io/kube-vip/kube-vip:v1.2.3";
/// Where kube-vip looks, inside its container.
const KUBE_VIP_KUBECONFIG: &str = "/etc/kubernetes/admin.conf";

/// The setting, on a node that may hold the address.
pub(super) fn of<'a>(node: &Node<'a>) -> Option<&'a Spanned<VirtualIp>> {
    node.cluster.kubernetes.as_ref()?.virtual_ip.as_ref().filter(|_| node.member.role == Role::ControlPlane)
}

pub(super) fn uses_keepalived(node: &Node<'_>) -> bool {
    of(node).is_some() && node.system().packages.is_some()
}

/// The setting, on a node that cannot install keepalived.
pub(super) fn without_packages<'a>(node: &Node<'a>) -> Option<&'a Spanned<VirtualIp>> {
    of(node).filter(|_| !uses_keepalived(node))
}

pub(super) fn router_id(written: &VirtualIp) -> u8 {
    let last = match written.address.0 {
        IpAddr::V4(address) => address.octets()[3],
        IpAddr::V6(address) => address.octets()[15],
    };
    written.router_id.map_or(if last == 0 { u8::MAX } else { last }, u8::from)
}

/// The name that the interface has on the machine.
pub(super) fn interface(b: &mut Builder<'_>, written: &VirtualIp) -> Text {
    let node = b.node;
    let address = written.address.0;
    let interfaces = &node.settings.interfaces;
    let named =
        written.interface.as_ref().or_else(|| interfaces.iter().find(|(_, it)| it.reaches(address)).map(|it| it.0));
    let entry = named.and_then(|name| interfaces.get(name));
    let script = match (named, entry.and_then(|entry| entry.mac)) {
        (Some(name), None) => return Text::from(&*name.value),
        // The entry's name is not the card's. What lies on the card has the same address.
        (_, Some(mac)) => format!(
            r#"for card in /sys/class/net/*; do [ "$(cat "$card/address")" != {mac} ] || ls -d "$card"/lower_* >/dev/null 2>&1 || echo "${{card##*/}}"; done 2>/dev/null"#
        ),
        (None, None) => return by_address(b, address),
    };
    service::found_by(b, "node.virtualIpInterface", vec!["sh".into(), "-c".into(), script.as_str().into()])
}

fn by_address(b: &mut Builder<'_>, address: IpAddr) -> Text {
    let node = b.node;
    if let Some(packages) = node.system().packages {
        b.package(packages.ip, None, node.span());
    }
    let own = match node.member.addresses {
        Addresses::Fixed(_) => node.member.address_of(Family::of(address)).map(|own| own.to_string().into()),
        Addresses::Auto(_) => {
            let at = node.cluster.address_families().iter().position(|family| *family == Family::of(address));
            at.and_then(|at| node.addresses.get(at).cloned())
        }
    };
    let script = match own {
        Some(_) => service::INTERFACE_OF,
        // The route of the subnet, and not that of the address itself, which the node may hold.
        None => r#"ip -o route show table main to match "$0" | awk '$2 == "dev" && $1 ~ "/" {print $3; exit}'"#,
    };
    let script = if address.is_ipv6() { script.replace("ip -o", "ip -6 -o") } else { script.to_owned() };
    let subject = own.unwrap_or_else(|| address.to_string().into());
    service::found_by(
        b,
        "node.virtualIpInterface",
        vec!["sh".into(), "-c".into(), script.as_str().into(), subject.raw()],
    )
}

/// Has keepalived hold the address while the node's own API answers at `path` of `port`.
pub(super) fn keepalived(b: &mut Builder<'_>, port: u16, path: &str) {
    let node = b.node;
    let Some(written) = of(node).filter(|_| uses_keepalived(node)) else { return };
    let (origin, prefix) = (written.span, node.cluster.prefix());
    b.package("keepalived", None, origin);
    // SELinux lets keepalived run what lies in this folder.
    let probe = AbsPath::known(format!("/usr/libexec/keepalived/{prefix}-api"));
    let script = builtin!("api-probe.sh").render(context! { url => format!("https://localhost:{port}{path}") });
    b.file(probe.clone(), File::new(script, origin).with_mode(Mode::PROGRAM));

    let address = IpNet::from(written.address.0);
    let values = context! {
        probe,
        address,
        is_ipv6 => address.addr().is_ipv6(),
        interface => interface(b, written),
        router_id => router_id(written),
    };
    let settings = node.cluster.node_file("keepalived.conf");
    b.file(settings.clone(), File::new(builtin!("keepalived.conf").render(values), origin));

    // The package's own unit and file stay free for other addresses, and an update can take this one away.
    let [pid, vrrp_pid] = ["keepalived", "vrrp"].map(|name| format!("/run/{prefix}-{name}.pid"));
    let flags = ["--dont-fork", "--vrrp", "--use-file", &settings, "--pid", &pid, "--vrrp_pid", &vrrp_pid];
    let file = UnitFile::new(&format!("{prefix} node: hold the API's virtual address"))
        .needs("network-online.target")
        .unit("StartLimitIntervalSec", 0)
        .service("ExecStart", unit::command(["/usr/sbin/keepalived"].into_iter().chain(flags)))
        .service("KillMode", "mixed")
        .service("Restart", "always")
        .service("RestartSec", 2);
    b.unit(&node.cluster.service("virtual-ip"), file.installed(), origin).reads.push(settings);
}

/// Writes kube-vip's static pod into `folder`. It elects the holder through the node's own API, with `kubeconfig`.
pub(super) fn kube_vip(b: &mut Builder<'_>, folder: &str, kubeconfig: &str, port: u16) {
    let Some(written) = without_packages(b.node) else { return };
    let address = IpNet::from(written.address.0);
    let variables = [
        ("address", address.addr().to_string()),
        ("cp_enable", "true".to_owned()),
        ("cp_namespace", "kube-system".to_owned()),
        ("port", port.to_string()),
        ("vip_arp", "true".to_owned()),
        ("vip_interface", interface(b, written).to_string()),
        ("vip_leaderelection", "true".to_owned()),
        ("vip_leaseduration", "10".to_owned()),
        ("vip_nodename", b.node.name.to_string()),
        ("vip_renewdeadline", "6".to_owned()),
        ("vip_retryperiod", "1".to_owned()),
        ("vip_subnet", address.prefix_len().to_string()),
    ];
    let container = json!({
        "name": "kube-vip",
        "image": written.image.as_ref().map_or(KUBE_VIP, |image| &image.value),
        "imagePullPolicy": "IfNotPresent",
        "args": ["manager"],
        "env": variables.map(|(name, value)| json!({"name": name, "value": value})),
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"], "drop": ["ALL"]}},
        "volumeMounts": [{"name": "kubeconfig", "mountPath": KUBE_VIP_KUBECONFIG, "readOnly": true}],
    });
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "kube-vip", "namespace": "kube-system"},
        "spec": {
            "containers": [container],
            "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["kubernetes"]}],
            "hostNetwork": true,
            "priorityClassName": "system-node-critical",
            // Without the type, a file that is not there yet would be made as a folder.
            "volumes": [{"name": "kubeconfig", "hostPath": {"path": kubeconfig, "type": "File"}}],
        },
    });
    b.file(AbsPath::known(format!("{folder}/kube-vip.yaml")), File::new(data::yaml([&pod]), written.span));
}
