//! The servers around a socialweb node, and the image that it boots.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use swc_lab::{
    ApiServer, Ca, Carrier, HOST, Lab, Node, Project, Response, Server, Vault, sha256, stand_in, wait_until,
};

pub const PASSWORD: &str = "join-password-4f1c";
pub const NODE_PASSWORD: &str = "node-password-9b2e";
/// Only the node's own link answers at this address.
pub const ADVERTISED: &str = "198.51.100.7";
pub const NODE_DIR: &str = "/etc/socialweb/node";
pub const MESHD: &str = "/usr/local/bin/socialweb-meshd";
const EXAMPLE_HASH: &str = "e175f649599b01e95b9bd5fb70cd84379179957a86608a4c1b11b9664cf15661";

/// The kernel may lack dummy links. A bridge with no ports holds an address just as well.
const IP_WITHOUT_DUMMIES: &str = r#"#!/bin/sh
[ "$*" != "link add swdns0 type dummy" ] || exec /usr/bin/ip link add swdns0 type bridge
exec /usr/bin/ip "$@"
"#;

pub fn example() -> Project {
    let project = swc_lab::project!();
    project.copy_from("examples/socialweb");
    project
}

pub fn audience(name: &str) -> String {
    format!("api://socialweb-node?actx=socialweb/{name}")
}

pub struct World {
    pub project: Project,
    pub vault: Vault,
    pub downloads: Server,
    /// Plays the k3s server's own endpoints.
    supervisor: Server,
    pub ca: Ca,
    api: Option<ApiServer>,
    pub meshd_path: String,
    lab: Lab,
}

impl World {
    /// The example, pointed at this test's servers. Without an API server, no Node registers.
    pub fn new(with_api_server: bool) -> Option<Self> {
        let meshd = std::fs::read(stand_in("stand-ins")).unwrap();
        let (lab, ca) = (Lab::new()?, Ca::new("cluster"));
        let vault = Vault::new((HOST, 8200))?;
        let api = if with_api_server { Some(ApiServer::with_ca((HOST, 6444), ca.clone())?) } else { None };
        let supervisor = Server::https_as((HOST, 6443), &ca.server(&[ADVERTISED]));
        supervisor.file("/cacerts", &ca.certificate);
        let (downloads, hash) = (Server::http((HOST, 8080)), sha256(&meshd));
        let meshd_path = format!("/downloads/{hash}/socialweb-meshd-{}", std::env::consts::ARCH);
        downloads.file(&meshd_path, meshd);
        let project = example();
        project.write("openbao-ca.pem", &vault.ca().certificate);
        project.replace("cluster.yaml", "https://socialweb.example.org", &downloads.url(""));
        project.replace("cluster.yaml", EXAMPLE_HASH, &hash);
        Some(Self { project, vault, downloads, supervisor, ca, api, meshd_path, lab })
    }

    pub fn compile(&self) {
        self.project.swc_gen(&["bundle", "cluster.yaml", "-o", "out", "--emit", "tar,cloud-init,ignition"]).ok();
    }

    pub fn api(&self) -> &ApiServer {
        self.api.as_ref().expect("the world has an API server")
    }

    /// What the cluster's operator stores for a node, with the stray white space that such values come with.
    pub fn join_secret(&self) -> Value {
        json!({
            "token": format!(" {PASSWORD}\n"),
            "nodePassword": format!("{NODE_PASSWORD}\n"),
            "serverCA": self.ca.certificate,
            "advertiseAddress": ADVERTISED,
            "apiserverPort": 16443,
            "apiserverTicket": "ticketforapiserver",
        })
    }

    /// Lets the agent of this name in, if it has the right token and password.
    pub fn admit(&self, name: &str) {
        let kubeconfig = self.api.as_ref().map(|api| api.kubeconfig(&format!("system:node:{name}"), "system:nodes"));
        let login = format!("Basic {}", STANDARD.encode(format!("node:{PASSWORD}")));
        let expected =
            [("authorization", login), ("k3s-node-name", name.into()), ("k3s-node-password", NODE_PASSWORD.into())];
        self.supervisor.route("/v1-k3s/config", move |request| {
            let fits = expected.iter().all(|(header, value)| request.headers.get(*header) == Some(value));
            Response::new(if fits { 200 } else { 401 }, kubeconfig.as_deref().filter(|_| fits).unwrap_or_default())
        });
    }

    /// Prepares OpenBao and the cluster for the example's first node, and gives its JWT.
    pub fn expect_node_1(&self) -> String {
        self.admit("node-1");
        self.vault.put("socialweb-nodes", "node-1", &self.join_secret());
        self.vault.allow_login("jwt", "node-1", &audience("node-1"))
    }

    /// A machine with the provider's image, whose login script gives `jwt` for `audience` alone.
    pub fn machine(&self, audience: &str, jwt: &str, carrier: Carrier, folder: &str) -> Node {
        let node = self.lab.node(&format!("{carrier:?}").to_lowercase());
        node.install_executor(swc_lab::executor!());
        node.install(stand_in("stand-ins"), "/usr/local/bin/k3s");
        node.link("/usr/local/bin/dumbpipe", "k3s");
        self.api.iter().for_each(|api| node.install(api.kubectl_path(), "/usr/lib/stand-ins/kubectl"));
        node.write("/usr/local/sbin/ip", IP_WITHOUT_DUMMIES, 0o755);
        node.write("/etc/stand-ins/tickets/exampleticketforopenbao", self.vault.address().to_string(), 0o644);
        node.write("/etc/stand-ins/tickets/ticketforapiserver", self.supervisor.address().to_string(), 0o644);
        node.write("/etc/stand-ins/jwt", jwt, 0o600);
        let login = format!("#!/bin/sh\n[ \"$*\" = 'token {audience}' ] && cat /run/guest-jwt\n");
        node.write("/usr/local/bin/guest-login.sh", login, 0o755);
        // Neither is enabled, so the login works only if the bundle starts them.
        for (name, command) in
            [("setup-secrets", "true"), ("socialweb-guest-secrets", "cp /etc/stand-ins/jwt /run/guest-jwt")]
        {
            let unit = format!("[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={command}\n");
            node.write(&format!("/usr/lib/systemd/system/{name}.service"), unit, 0o644);
        }
        node.provision(carrier, self.project.path(&format!("out/{folder}")));
        node
    }

    /// Waits for the Node, and gives it a range as the controller manager would.
    pub fn hand_out(&self, name: &str, range: &str) {
        let patch = json!({"spec": {"podCIDR": range}}).to_string();
        wait_until("the Node to register", || self.api().kubectl(&["patch", "node", name, "-p", &patch]).success());
    }

    pub fn pinned_token(&self) -> String {
        format!("K10{}::server:{PASSWORD}", sha256(&self.ca.certificate))
    }
}

/// Waits until each of these `socialweb-` services is active.
pub fn await_units(node: &Node, names: &str) {
    node.wait_for(&format!("for name in {names}; do systemctl is-active socialweb-$name || exit; done"));
}

/// What a running stand-in was told.
pub fn told(node: &Node, name: &str) -> Value {
    serde_json::from_str(&node.wait_for(&format!("grep . /run/stand-ins/{name}.json"))).unwrap()
}
