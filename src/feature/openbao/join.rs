//! The task that fetches a k3s agent's join material, once in the life of the node.

pub use super::link::api_server_unit;
use super::{Claim, link, required};
use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Check, Exec, Family, Hole, Mode, Repeat, Source, Step, Transform, UnitName};
use crate::diagnostic::{Span, Spanned};
use crate::distribution::{k3s, kubelet_kubeconfig};
use crate::manifest::{Distribution, Role};
use crate::resolve::Node;
use crate::syntax::Text;
use crate::syntax::unit::UnitFile;

const TASK: &str = "node-prep";
const K3S_NODE_DIR: &str = "/etc/rancher/node";

/// The unit that fetches the join material, on a node that joins through OpenBao.
pub fn prep_unit(node: &Node<'_>) -> Option<UnitName> {
    let is_agent =
        node.cluster.kubernetes.as_ref()?.distribution == Distribution::K3s && node.member.role == Role::Worker;
    (is_agent && node.join.as_ref()?.openbao.is_some()).then(|| node.cluster.service(TASK))
}

/// Sets `NODE_NAME`, `ADVERTISE_ADDRESS`, `APISERVER_PORT` and `APISERVER_TICKET`.
pub fn api_server_variables(node: &Node<'_>) -> AbsPath {
    node.cluster.node_file("apiserver.env")
}

pub fn token_file(node: &Node<'_>) -> AbsPath {
    node.cluster.node_file("token")
}

struct Material {
    token: Text,
    password: Text,
    server_ca: Text,
    address: Text,
    port: Text,
    ticket: Text,
}

pub(super) fn lower(b: &mut Builder<'_>, claim: Option<&Claim>, needed: &[Spanned<UnitName>]) {
    let (node, cluster) = (b.node, b.node.cluster);
    let Some(origin) = node.join.as_ref().and_then(|join| join.openbao.as_ref()).map(|secret| secret.span) else {
        return;
    };

    let description = format!("{} node: fetch the join secrets", cluster.prefix());
    let order = |mut unit: UnitFile| {
        unit = unit.needs("network-online.target");
        for other in needed {
            unit = unit.unit("Wants", other).because(other.span).unit("After", other).because(other.span);
        }
        unit
    };
    let task = b.task(TASK, &description, order, origin);
    link::to_api_server(b, &task.unit(cluster), &api_server_variables(node), origin);

    if let Some(claim) = claim {
        require_all(b, task, "check the claim", claim.values().into_iter().chain([&node.name]), origin);
        let host_name = File::new(format!("{}\n", node.name), origin).in_task(task, Phase::Files).once();
        b.file(AbsPath::known("/etc/hostname"), host_name);
    }
    let Some(material) = material(b, task, claim) else { return };
    let Material { token, password, server_ca, address, port, ticket } = &material;
    require_all(b, task, "fetch the join secrets", [token, password, server_ca, address, port, ticket], origin);
    write_files(b, task, &material, origin);
}

/// A step that waits for every value and checks it, so that one bad field leaves no file behind.
fn require_all<'t>(
    b: &mut Builder<'_>,
    task: TaskId,
    name: &str,
    values: impl IntoIterator<Item = &'t Text>,
    origin: Span,
) {
    let environment = values.into_iter().enumerate().map(|(at, value)| (format!("V{at}"), value.raw())).collect();
    let action = Action::Exec(Exec { environment, ..exec(["true"]) });
    b.step(task, Phase::Sources, Step { repeat: Repeat::Never, ..step(name, action) }, origin);
}

fn material(b: &mut Builder<'_>, task: TaskId, claim: Option<&Claim>) -> Option<Material> {
    let secret = b.node.join.as_ref()?.openbao.as_ref()?;
    let (mount, path) = match claim {
        Some(claim) => (claim.kv_mount.raw(), claim.kv_path.raw()),
        None => required(b, &secret.mount, "mount", secret.span).zip(required(b, &secret.path, "path", secret.span))?,
    };
    let field = |name: &str, check| {
        Hole::new(Source::Openbao { mount: mount.clone(), path: path.clone(), field: name.to_owned() }).checked(check)
    };
    let mut define = |name: &str, hole| b.late_hole(&format!("join.{name}"), hole, task, secret.span);
    let server_ca = define("serverCA", field("serverCA", Check::Certificate));
    let hash = define("serverCAHash", Hole::new(Source::Text(server_ca.raw())).then(Transform::CertificateHash));
    let bare = define("token", field("token", Check::Token).then(Transform::StripWhitespace).secret());
    let pin =
        Transform::UnlessPrefixed { prefix: "K10".into(), prepend: Text::from(format!("K10{hash}::server:")).raw() };
    Some(Material {
        token: define("pinnedToken", Hole::new(Source::Text(bare.raw())).then(pin)),
        password: define("nodePassword", field("nodePassword", Check::Token).then(Transform::StripNewlines).secret()),
        server_ca,
        address: define(
            "advertiseAddress",
            field("advertiseAddress", Check::Address(Family::Ipv4)).then(Transform::Trim),
        ),
        port: define("apiserverPort", field("apiserverPort", Check::Port).then(Transform::Trim)),
        ticket: define("apiserverTicket", field("apiserverTicket", Check::Ticket).then(Transform::Trim)),
    })
}

fn write_files(b: &mut Builder<'_>, task: TaskId, material: &Material, origin: Span) {
    let (node, cluster, name) = (b.node, b.node.cluster, &b.node.name);
    let Material { token, password, server_ca, address, port, ticket } = material;
    // The values are bare, since socialweb's own reader keeps quotes. Their checks leave nothing to escape.
    let api_server =
        format!("NODE_NAME={name}\nADVERTISE_ADDRESS={address}\nAPISERVER_PORT={port}\nAPISERVER_TICKET={ticket}\n");
    let meshd = format!("SOCIALWEB_MESHD_NODE_NAME={name}\nSOCIALWEB_MESHD_KUBECONFIG={}\n", kubelet_kubeconfig(node));
    let stamp = AbsPath::known(format!("/var/lib/{}-node-secrets.done", cluster.prefix()));
    for (path, content, phase) in [
        (cluster.node_file("server-ca.pem"), server_ca.to_string(), Phase::Files),
        (token_file(node), token.to_string(), Phase::Files),
        (cluster.node_file("node-password"), password.to_string(), Phase::Files),
        (AbsPath::known(k3s::NODE_PASSWORD), password.to_string(), Phase::Files),
        (api_server_variables(node), api_server, Phase::Files),
        (cluster.node_file("meshd.env"), meshd, Phase::Files),
        (stamp, format!("{name}\n"), Phase::Commands),
    ] {
        b.file(path, File::new(content, origin).with_mode(Mode::SECRET).in_task(task, phase).once());
    }
    for folder in [&*cluster.node_folder(), K3S_NODE_DIR] {
        b.directory(AbsPath::known(folder), Mode::PRIVATE_DIRECTORY, origin);
    }
}
