//! k3s's flags, tokens and joining.
//!
//! A server offers `/cacerts` and `/ping` as k3s does. The two other paths stand for its private protocol: an agent
//! gets a kubeconfig, which is empty without an API server, and a further server gets the cluster's state.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Mutex;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use swc_lab::{Ca, Request, Response, Server, sha256, write_file};

use crate::flags::Flags;
use crate::{Outcome, require, system};

const TABLE: &str = include_str!("../contracts/k3s-flags.tsv");
const CONFIG: &str = "/etc/rancher/k3s/config.yaml";
const PASSWORD: &str = "/etc/rancher/node/password";
const EQUAL: [&str; 6] =
    ["cluster-cidr", "service-cidr", "cluster-dns", "cluster-domain", "flannel-backend", "secrets-encryption"];

struct Token {
    ca_hash: Option<String>,
    password: String,
}

impl Token {
    fn read(flags: &Flags, name: &str) -> Outcome<Self> {
        let text = match flags.one(&format!("{name}-file")) {
            Some(path) => system::read_secret(path)?,
            None => flags.needed(name)?.to_owned(),
        };
        let Some(pinned) = text.trim().strip_prefix("K10") else {
            return Ok(Self { ca_hash: None, password: text.trim().to_owned() });
        };
        let (hash, login) = pinned.split_once("::").ok_or("the token has no `::`")?;
        require(
            hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit()),
            "the token's hash is damaged",
        )?;
        let (_, password) = login.split_once(':').ok_or("the token has no user")?;
        Ok(Self { ca_hash: Some(hash.to_owned()), password: password.to_owned() })
    }

    fn pins(&self, ca: &str) -> Outcome {
        require(self.ca_hash.as_ref().is_none_or(|hash| *hash == sha256(ca)), "the token's hash is of another CA")
    }

    fn login(&self, user: &str) -> String {
        format!("Basic {}", STANDARD.encode(format!("{user}:{}", self.password)))
    }

    fn ask(&self, server: &str, path: &str, user: &str, mut headers: Vec<String>) -> Outcome<String> {
        require(server.starts_with("https://"), "only https:// URLs are supported")?;
        let ca = system::get(&format!("{server}/cacerts"), None, &[])?;
        self.pins(&ca)?;
        headers.push(format!("Authorization: {}", self.login(user)));
        system::get(&format!("{server}{path}"), Some(&ca), &headers)
    }
}

pub fn run(role: &str, arguments: &[&str]) -> Outcome {
    system::refuse_variables("K3S_")?;
    let mut flags = Flags::new(TABLE, role);
    let drop_ins = system::files_in(&format!("{CONFIG}.d"), &[".yaml", ".yml"]);
    for path in Path::new(CONFIG).exists().then(|| CONFIG.to_owned()).into_iter().chain(drop_ins) {
        let keys: BTreeMap<String, Value> = serde_yaml::from_str(&system::read(&path)?)?;
        keys.iter().try_for_each(|(key, value)| flags.add_key(key, value))?;
    }
    flags.add_arguments(arguments)?;
    flags.all("node-ip").iter().try_for_each(|address| system::require_own_address(address))?;
    let has_interface = |name| Path::new("/sys/class/net").join(name).exists();
    require(flags.one("flannel-iface").is_none_or(has_interface), "flannel's interface does not exist")?;
    let data = flags.one("data-dir").unwrap_or("/var/lib/rancher/k3s");
    let kubelet = system::kubelet_drop_ins(&format!("{data}/agent/etc/kubelet.conf.d"))?;
    write_file(format!("{data}/data/current/bin/cni"), "#!/bin/sh\n", 0o755);

    let token = Token::read(&flags, "token")?;
    let (_server, origin) = match role {
        "server" => serve(&flags, &token, data).map(|(server, origin)| (Some(server), origin))?,
        _ => (None, join_as_agent(&flags, &token, data).map(|()| Value::Null)?),
    };
    system::notify_ready()?;
    system::idle(
        "k3s",
        &json!({"flags": flags.values, "kubelet": kubelet, "origin": origin, "pinned": token.ca_hash.is_some()}),
    )
}

fn join_as_agent(flags: &Flags, token: &Token, data: &str) -> Outcome {
    if !Path::new(PASSWORD).exists() {
        write_file(PASSWORD, system::read("/proc/sys/kernel/random/uuid")?, 0o600);
    }
    let (name, password) = (flags.needed("node-name")?, system::read_secret(PASSWORD)?);
    let headers = vec![format!("k3s-Node-Name: {name}"), format!("k3s-Node-Password: {}", password.trim())];
    let kubeconfig = token.ask(flags.needed("server")?, "/v1-k3s/config", "node", headers)?;
    if kubeconfig.is_empty() {
        return Ok(());
    }
    let path = format!("{data}/agent/kubelet.kubeconfig");
    write_file(&path, kubeconfig, 0o600);
    system::register(&path, name, &flags.all("node-label"))
}

/// Gives the listener, and how the server came by its database: `founded` or `joined`.
fn serve(flags: &Flags, token: &Token, data: &str) -> Outcome<(Server, Value)> {
    let (database, equal) = (format!("{data}/server/db/state.json"), json!(EQUAL.map(|name| flags.all(name))));
    let placed = |name: &str| system::read(&format!("{data}/server/tls/{name}"));
    let passwords = format!("{}\n{}\n", token.password, Token::read(flags, "agent-token")?.password);
    let mut state: Value = match (system::read(&database), flags.one("server")) {
        (Ok(state), _) => serde_json::from_str(&state)?,
        (Err(_), Some(server)) => {
            let state = token.ask(server, "/v1-k3s/server-bootstrap", "server", Vec::new())?;
            serde_json::from_str(&state.replace("founded", "joined"))?
        }
        (Err(_), None) => {
            require(flags.is_on("cluster-init"), "without --cluster-init, no further server could join")?;
            placed("client-ca.crt").and(placed("client-ca.key"))?;
            let ca = [placed("server-ca.crt")?, placed("server-ca.key")?];
            json!({"origin": "founded", "ca": ca, "equal": equal, "passwd": passwords})
        }
    };
    require(state["equal"] == equal, "critical configuration value mismatch between servers")?;
    // The datastore keeps the passwords of the day that the cluster was founded.
    let on_disk = format!("{data}/server/cred/passwd");
    let differs = system::read(&on_disk).is_ok_and(|text| state["passwd"] != text);
    require(!differs, format!("{on_disk} newer than datastore and could cause a cluster outage"))?;
    write_file(&on_disk, passwords, 0o600);
    write_file(&database, state.to_string(), 0o600);
    let [certificate, key] = serde_json::from_value::<[String; 2]>(state["ca"].clone())?;
    token.pins(&certificate)?;

    let address: IpAddr = flags.all("node-ip").first().ok_or("the stand-in needs --node-ip")?.parse()?;
    let names = [flags.all("node-ip"), flags.all("tls-san")].concat();
    let identity =
        Ca { certificate: certificate.clone(), key }.server(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let server =
        Server::https_as((address, flags.one("https-listen-port").unwrap_or("6443").parse::<u16>()?), &identity);
    let is_from = |request: &Request, login: &String| request.headers.get("authorization") == Some(login);
    let (of_server, bootstrap) = (token.login("server"), state.to_string());
    server.route("/v1-k3s/server-bootstrap", move |request| match is_from(request, &of_server) {
        true => Response::new(200, &bootstrap),
        false => Response::new(401, ""),
    });
    let (of_agent, passwords) = (Token::read(flags, "agent-token")?.login("node"), Mutex::new(BTreeMap::new()));
    server.route("/v1-k3s/config", move |request| {
        let [name, password] = ["k3s-node-name", "k3s-node-password"].map(|name| request.headers.get(name).cloned());
        let is_known =
            passwords.lock().is_ok_and(|mut known| *known.entry(name).or_insert(password.clone()) == password);
        Response::new(if is_from(request, &of_agent) && is_known { 200 } else { 401 }, "")
    });
    server.file("/ping", "pong");
    server.file("/cacerts", certificate);
    Ok((server, state["origin"].take()))
}

pub fn crictl_info() -> Outcome {
    let is_ready = !system::files_in("/etc/cni/net.d", &[".conflist"]).is_empty();
    let conditions = json!([{"type": "RuntimeReady", "status": true}, {"type": "NetworkReady", "status": is_ready}]);
    println!("{:#}", json!({"status": {"conditions": conditions}}));
    Ok(())
}
