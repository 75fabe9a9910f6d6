//! The task that fetches a k3s agent's join material, once in the life of the node.

use super::claim::Claim;
use super::meshd;
use crate::blueprint::kubelet::{Kubelet, pin_token};
use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Check, Exec, Family, Hole, Mode, Repeat, Source, Step, Transform, UnitName};
use crate::diagnostic::Span;
use crate::feature::openbao::{self, link, required};
use crate::profile::JoinSecrets;
use crate::resolve::Node;
use crate::source::codes::KEY_MISSING;
use crate::syntax::Text;
use crate::syntax::unit::{self, UnitFile};

pub(super) const TASK: &str = "node-prep";

/// Makes an agent's unit follow the link to its server, and gives the flags that say where that is. Both are as on
/// socialweb's own nodes.
pub fn agent(node: &Node<'_>, unit: UnitFile, prep: &UnitName) -> (UnitFile, String) {
    let token = token_file(node);
    let unit = unit
        .needs(prep)
        .needs(api_server_unit(node))
        .on_console()
        .service("EnvironmentFile", api_server_variables(node))
        .service("ExecStartPre", format!("/usr/bin/test -s {token}"))
        .service("ExecStartPre", "-hostname ${NODE_NAME}");
    let server = "https://${ADVERTISE_ADDRESS}:${APISERVER_PORT}";
    (unit, format!("--server {server} --token-file {token} --node-name ${{NODE_NAME}}"))
}

/// Sets `NODE_NAME`, `ADVERTISE_ADDRESS`, `APISERVER_PORT` and `APISERVER_TICKET`.
fn api_server_variables(node: &Node<'_>) -> AbsPath {
    node.cluster.node_file("apiserver.env")
}

fn token_file(node: &Node<'_>) -> AbsPath {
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

pub fn lower(b: &mut Builder<'_>, kubelet: &Kubelet) {
    let node = b.node;
    let cluster = node.cluster;
    let Some(origin) = node.join.as_ref().and_then(|join| join.openbao.as_ref()).map(|secret| secret.span) else {
        return;
    };

    let Some(settings) = &node.openbao else {
        if let Some(join) = &node.join
            && cluster.manifest.openbao.is_none()
        {
            b.report.add(
                KEY_MISSING,
                join.span,
                "nothing says how to reach OpenBao",
                "add `openbao` with `address` and `login` at the top level",
            );
        }
        return;
    };
    let claim = Claim::define(b, settings.span);
    let claim = claim.as_ref();
    let needed = openbao::connect(b, settings, claim.map(|claim| claim.login(node)));
    let description = format!("{} node: fetch the join secrets", cluster.prefix());
    let order = |mut unit: UnitFile| {
        unit = unit.needs("network-online.target");
        for other in &needed {
            unit = unit.unit("Wants", other).because(other.span).unit("After", other).because(other.span);
        }
        unit
    };
    let task = b.task(TASK, &description, order, origin);
    link_to_api_server(b, &task.unit(cluster), &api_server_variables(node), origin);

    if let Some(claim) = claim {
        require_all(b, task, "check the claim", claim.values().into_iter().chain([&node.name]), origin);
        let host_name = File::new(format!("{}\n", node.name), origin).in_task(task, Phase::Files).once();
        b.file(AbsPath::known("/etc/hostname"), host_name);
    }
    let Some(material) = material(b, task, claim) else { return };
    let Material { token, password, server_ca, address, port, ticket } = &material;
    require_all(b, task, "fetch the join secrets", [token, password, server_ca, address, port, ticket], origin);
    write_files(b, task, kubelet, &material, origin);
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
    let pin = pin_token(hash.as_marked(), "server");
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

fn write_files(b: &mut Builder<'_>, task: TaskId, kubelet: &Kubelet, material: &Material, origin: Span) {
    let node = b.node;
    let cluster = b.node.cluster;
    let name = &b.node.name;
    let Material { token, password, server_ca, address, port, ticket } = material;
    // The values are bare, since socialweb's own reader keeps quotes. Their checks leave nothing to escape.
    let api_server =
        format!("NODE_NAME={name}\nADVERTISE_ADDRESS={address}\nAPISERVER_PORT={port}\nAPISERVER_TICKET={ticket}\n");
    let (meshd_path, meshd) = meshd::variables(node, kubelet);
    let stamp = AbsPath::known(format!("/var/lib/{}-node-secrets.done", cluster.prefix()));
    for (path, content, phase) in [
        (cluster.node_file("server-ca.pem"), server_ca.to_string(), Phase::Files),
        (token_file(node), token.to_string(), Phase::Files),
        (cluster.node_file("node-password"), password.to_string(), Phase::Files),
        (AbsPath::known(JoinSecrets::PASSWORD_PATH), password.to_string(), Phase::Files),
        (api_server_variables(node), api_server, Phase::Files),
        (meshd_path, meshd, Phase::Files),
        (stamp, format!("{name}\n"), Phase::Commands),
    ] {
        b.file(path, File::new(content, origin).with_mode(Mode::SECRET).in_task(task, phase).once());
    }
    let password_folder = JoinSecrets::PASSWORD_PATH.trim_end_matches("/password");
    for folder in [&*cluster.node_folder(), password_folder] {
        b.directory(AbsPath::known(folder), Mode::PRIVATE_DIRECTORY, origin);
    }
}

fn api_server_unit(node: &Node<'_>) -> UnitName {
    node.cluster.service("apiserver-link")
}

/// Adds the link to the API server. It listens at the server's own address, which the cluster tells every client.
fn link_to_api_server(b: &mut Builder<'_>, prep: &UnitName, variables: &AbsPath, origin: Span) {
    let node = b.node;
    let arguments = "connect-tcp --addr ${ADVERTISE_ADDRESS}:${APISERVER_PORT} ${APISERVER_TICKET}";
    let file = link::unit(node, "the API server")
        .needs(prep)
        .service("EnvironmentFile", variables)
        .service("ExecStartPre", "ip address replace ${ADVERTISE_ADDRESS}/32 dev lo")
        .service("ExecStart", format!("{} {arguments}", unit::command([link::dumbpipe(node)])));
    b.unit(&api_server_unit(node), file, origin).uses.push(link::dumbpipe(node));
}
