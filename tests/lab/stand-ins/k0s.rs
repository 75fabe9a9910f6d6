//! k0s's flags, configuration, tokens and joining.
//!
//! A controller accepts the tokens of the bootstrap Secrets in its manifests: a worker's at the API's port, and a
//! controller's at 9443, where it hands out the CA.

use std::io::Read;
use std::net::IpAddr;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use swc_lab::{Ca, Response, Run, Server, write_file};

use crate::flags::Flags;
use crate::{Outcome, require, system};

const TABLE: &str = include_str!("../contracts/k0s-flags.tsv");

pub fn run(role: &str, arguments: &[&str]) -> Outcome {
    system::refuse_variables("K0S_")?;
    require(std::env::var_os("NOTIFY_SOCKET").is_none(), "k0s never notifies, so the unit would hang")?;
    let mut flags = Flags::new(TABLE, role);
    flags.add_arguments(arguments)?;
    let kubelet_flags = flags.one("kubelet-extra-args").unwrap_or_default().split_whitespace();
    let mut kubelet = Vec::new();
    for flag in kubelet_flags {
        match flag
            .strip_prefix("--")
            .and_then(|flag| flag.split_once('='))
            .ok_or("a kubelet flag is not --name=value")?
        {
            ("node-ip", addresses) => addresses.split(',').try_for_each(system::require_own_address)?,
            ("config-dir", folder) => kubelet = system::kubelet_drop_ins(folder)?,
            _ => {}
        }
    }
    let (_servers, origin) = match role {
        "controller" => control(&flags)?,
        _ => ask(&flags, "kubelet-bootstrap", "/api").map(|_| (Vec::new(), Value::Null))?,
    };
    system::idle("k0s", &json!({"flags": flags.values, "kubelet": kubelet, "origin": origin}))
}

/// Decodes the token, which must be for `user`, and asks its server for `path`.
fn ask(flags: &Flags, user: &str, path: &str) -> Outcome<String> {
    let packed = STANDARD.decode(system::read_secret(flags.needed("token-file")?)?.trim())?;
    let mut text = String::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text)?;
    let config: Value = serde_yaml::from_str(&text)?;
    let field = |pointer| config.pointer(pointer).and_then(Value::as_str).ok_or(format!("the token has no {pointer}"));
    let names = [field("/current-context")?, field("/contexts/0/context/cluster")?, field("/clusters/0/name")?];
    require(names == ["k0s"; 3], "the token's cluster and context are not k0s")?;
    require([field("/users/0/name")?, field("/contexts/0/context/user")?] == [user; 2], "wrong token type")?;
    let ca = String::from_utf8(STANDARD.decode(field("/clusters/0/cluster/certificate-authority-data")?)?)?;
    let header = format!("Authorization: Bearer {}", field("/users/0/user/token")?);
    system::get(&format!("{}{path}", field("/clusters/0/cluster/server")?), Some(&ca), &[header])
}

fn control(flags: &Flags) -> Outcome<(Vec<Server>, Value)> {
    for account in ["etcd", "kube-apiserver", "kube-scheduler", "konnectivity-server"] {
        require(Command::new("id").arg(account).run().success(), format!("{account} would run as root"))?;
    }
    let spec = read_spec(flags.one("config").unwrap_or("/etc/k0s/k0s.yaml"))?;
    let data = flags.one("data-dir").unwrap_or("/var/lib/k0s");
    let (database, paths) = (format!("{data}/etcd/origin"), ["crt", "key"].map(|end| format!("{data}/pki/ca.{end}")));
    let origin = match (system::read(&database), flags.one("token-file")) {
        (Ok(origin), _) => origin,
        (Err(_), None) => "founded".to_owned(),
        (Err(_), Some(_)) => {
            let ca: [String; 2] = serde_json::from_str(&ask(flags, "controller-bootstrap", "/v1beta1/ca")?)?;
            paths.iter().zip(ca).for_each(|(path, text)| write_file(path, text, 0o600));
            "joined".to_owned()
        }
    };
    write_file(&database, &origin, 0o600);
    let ca = Ca { certificate: system::read(&paths[0])?, key: system::read_secret(&paths[1])? };
    let api = &spec["api"];
    let address = api["address"].as_str().ok_or("the stand-in needs spec.api.address")?;
    let external = api["externalAddress"].as_str().map(host_of);
    let others = api["sans"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let identity = ca.server(&[address].into_iter().chain(external).chain(others).collect::<Vec<_>>());
    let address: IpAddr = address.parse()?;
    let api_port = u16::try_from(api["port"].as_u64().unwrap_or(6443))?;
    let first_port = system::read("/proc/sys/net/ipv4/ip_unprivileged_port_start")?.trim().parse()?;
    require(api_port >= first_port, format!("kube-apiserver may not listen on port {api_port}"))?;
    let mut servers = Vec::new();
    for (port, path, usage, body) in [
        (api_port, "/api", "usage-bootstrap-authentication", String::new()),
        (9443, "/v1beta1/ca", "usage-bootstrap-controller-join", json!([ca.certificate, ca.key]).to_string()),
    ] {
        let (server, accepted) = (Server::https_as((address, port), &identity), logins(data, usage)?);
        server.route(path, move |request| match request.headers.get("authorization") {
            Some(login) if accepted.contains(login) => Response::new(200, &body),
            _ => Response::new(401, ""),
        });
        servers.push(server);
    }
    Ok((servers, origin.into()))
}

fn host_of(address: &str) -> &str {
    let with_port = address.rsplit_once(':').filter(|_| address.parse::<IpAddr>().is_err());
    with_port.map_or(address, |(host, _)| host.trim_matches(['[', ']']))
}

fn read_spec(path: &str) -> Outcome<Value> {
    let mut config: Value = serde_yaml::from_str(&system::read(path)?)?;
    let is_typed = config["apiVersion"] == "k0s.k0sproject.io/v1beta1" && config["kind"] == "ClusterConfig";
    require(is_typed, format!("{path} is no ClusterConfig"))?;
    let spec = config["spec"].take();
    let is_ipv6 = |range: &Value| range.as_str().map(|range| range.contains(':'));
    let (network, dual) = (&spec["network"], &spec["network"]["dualStack"]);
    require(["kuberouter", "calico", "custom"].iter().any(|name| network["provider"] == *name), "unknown provider")?;
    let families = [&network["podCIDR"], &network["serviceCIDR"], &dual["IPv6podCIDR"], &dual["IPv6serviceCIDR"]];
    let is_in_order = families.map(is_ipv6) == [false, false, true, true].map(Some);
    require(dual["enabled"] != true || is_in_order, "dual stack needs IPv4 first, and both IPv6 ranges")?;
    let is_external = !spec["api"]["externalAddress"].is_null();
    require(
        network["nodeLocalLoadBalancing"]["enabled"] != true || !is_external,
        "node-local load balancing is refused beside an external address",
    )?;
    let mut arguments = spec["controllerManager"]["extraArgs"].as_object().into_iter().flatten();
    require(arguments.all(|(_, value)| value.is_string()), "an extra argument is not text")?;
    Ok(spec)
}

/// k0s applies only `*.yaml`, exactly one folder deep.
fn logins(data: &str, usage: &str) -> Outcome<Vec<String>> {
    let mut found = Vec::new();
    let stacks = system::files_in(&format!("{data}/manifests"), &[""]);
    for path in stacks.iter().flat_map(|stack| system::files_in(stack, &[".yaml"])) {
        for document in system::read_secret(&path)?.split("---\n") {
            let secret: Value = serde_yaml::from_str(document)?;
            let field = |name: &str| secret["stringData"][name].as_str().unwrap_or_default();
            let is_named = secret["metadata"]["name"] == format!("bootstrap-token-{}", field("token-id"));
            if is_named && field(usage) == "true" {
                found.push(format!("Bearer {}.{}", field("token-id"), field("token-secret")));
            }
        }
    }
    Ok(found)
}
