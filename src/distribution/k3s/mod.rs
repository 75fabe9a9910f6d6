//! k3s: the first server, further servers and agents.

mod config;
mod containerd;
mod raw;
mod rules;
pub(super) mod selinux;
mod table;
mod values;

use serde_json::{Map, Value};

use self::table::FLAGS;
use super::founding::{Founding, found_or_join};
use super::rules::agreement::SharedSettings;
use super::rules::raw::RawSettings;
use super::rules::registration;
use super::{Driver, Setup, flags, image_archives, programs, registries, service, virtual_ip};
use crate::blueprint::kubelet::{CniPlugins, Kubelet, Traffic, pin_token, raw_port};
use crate::blueprint::{Builder, File, Shortcut};
use crate::bundle::{AbsPath, Arch, Check, Hole, Mode, Source, Transform, UnitName};
use crate::diagnostic::{Report, Span};
use crate::distribution::{Needs, ca_hash};
use crate::feature::socialweb;
use crate::manifest::{Cni, Install, Role};
use crate::profile::JoinSecrets;
use crate::resolve::kubernetes::{JoinKind, Kubernetes};
use crate::resolve::{Cluster, Node, hole_names};
use crate::secrets::{authority_files, hash_name};
use crate::syntax::unit::{self, UnitFile};
use crate::syntax::{Text, data};

const DATA_DIR: &str = "/var/lib/rancher/k3s";
const CONFIG: &str = "/etc/rancher/k3s/config.yaml";
const ADMIN_KUBECONFIG: &str = "/etc/rancher/k3s/k3s.yaml";
const REGISTRIES: &str = "/etc/rancher/k3s/registries.yaml";

const PLUGINS: &[&str] = &["bandwidth", "bridge", "firewall", "flannel", "host-local", "loopback", "portmap"];
/// Each with the starts of the names of packages that bring it.
const TOOLS: [(&str, &[&str]); 3] =
    [("crictl", &["cri-tools"]), ("ctr", &["containerd", "docker"]), ("kubectl", &["kubectl", "kubernetes-client"])];
const EMBEDDED_REGISTRY_PORT: u16 = 5001;
/// VXLAN and WireGuard.
const FLANNEL_PORTS: &[u16] = &[8472, 51820, 51821];

pub struct K3s;

impl Driver for K3s {
    fn kubelet(&self, node: &Node<'_>, kubernetes: &Kubernetes) -> Kubelet {
        let unit = match node.member.role {
            Role::Worker => socialweb::conventions(node.cluster).agent_unit.unwrap_or("k3s-agent.service"),
            Role::ControlPlane => "k3s.service",
        };
        let program = programs::program(node, "k3s");
        let has_flannel = node.cluster.network.as_ref().is_some_and(|network| *network.cni == Cni::Distribution);
        Kubelet {
            unit: UnitName::known(unit),
            runs_pods: flags::is_on(node.settings.k3s.as_ref(), "disable-agent") != Some(true),
            kubeconfig: AbsPath::known(format!("{}/agent/kubelet.kubeconfig", data_dir(node))),
            kubectl: vec![program.clone(), "kubectl".to_owned()],
            crictl_host: Some(program),
            prep_unit: socialweb::prep_unit(node),
            api_ports: vec![raw_port(&node.settings.k3s, &["https-listen-port"], kubernetes.api_port)],
            peer_ports: registry_ports(node, kubernetes),
            uses_vrrp: virtual_ip::uses_keepalived(node),
            node_traffic: Traffic { udp: if has_flannel { FLANNEL_PORTS } else { &[] }, ..Traffic::default() },
            cni_plugins: CniPlugins::Multicall {
                program: format!("{}/data/current/bin/cni", data_dir(node)),
                names: PLUGINS,
            },
        }
    }

    fn lower(&self, b: &mut Builder<'_>, setup: &Setup<'_>) {
        lower(b, setup);
    }

    fn raw_settings(&self) -> &dyn RawSettings {
        self
    }

    fn check_cluster(&self, _: &Cluster, _: &Kubernetes, _: &mut Report) {}

    fn check_node(&self, node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
        selinux::check(node, kubernetes, report);
        registration::raw_labels(&FLAGS, node.settings.k3s.as_ref(), report);
    }

    fn shared_settings(&self, node: &Node<'_>) -> Option<SharedSettings> {
        rules::shared_settings(node)
    }
}

/// With `embedded-registry` on the servers, agents too serve images, at the servers' port.
fn registry_ports(node: &Node<'_>, kubernetes: &Kubernetes) -> Vec<u16> {
    let servers = kubernetes.control_planes(&node.cluster.members).take(1);
    let written = |name: &str| {
        let layers = servers.clone().flat_map(|server| server.layers.0.iter().rev());
        layers.filter_map(|layer| layer.tree.get_in(["k3s", name])?.as_str()).next()
    };
    // The servers of a cluster that was made elsewhere may have it.
    let may_share = servers.len() == 0 || written("embedded-registry").is_some_and(|switch| switch != "false");
    let port = written("https-listen-port").and_then(|port| port.parse().ok()).unwrap_or(kubernetes.api_port);
    [EMBEDDED_REGISTRY_PORT]
        .into_iter()
        .chain((may_share && node.member.role == Role::Worker).then_some(port))
        .collect()
}

/// Links the tools that k3s holds, unless the node gets one of that name from elsewhere.
fn link_tools(b: &mut Builder<'_>, program: &AbsPath, origin: Span) {
    let settings = &b.node.settings;
    for (tool, packages) in TOOLS {
        let is_packaged = settings.packages.keys().any(|name| packages.iter().any(|start| name.starts_with(start)));
        // A system without packages comes with containerd.
        let is_stock = tool == "ctr" && b.node.system().packages.is_none();
        if !is_packaged && !is_stock {
            let path = AbsPath::known(format!("{}/{tool}", b.node.system().bin_dir));
            b.shortcuts.push(Shortcut { path, target: program.clone(), origin });
        }
    }
}

fn release_url(tag: &str, arch: Arch) -> String {
    let asset = match arch {
        Arch::X86_64 => "k3s",
        Arch::Aarch64 => "k3s-arm64",
    };
    format!("https://github.com/k3s-io/k3s/releases/download/{tag}/{asset}")
}

fn data_dir(node: &Node<'_>) -> AbsPath {
    flags::data_dir(node.settings.k3s.as_ref(), DATA_DIR)
}

/// The unit, its command line and `config.yaml`, as they grow.
struct Service {
    unit: UnitFile,
    /// In systemd's syntax.
    arguments: Vec<String>,
    config: Map<String, Value>,
    reads: Vec<AbsPath>,
}

fn lower(b: &mut Builder<'_>, setup: &Setup<'_>) {
    let Setup { kubernetes, kubelet, needs } = setup;
    let node = b.node;
    let origin = kubernetes.span;
    let command = FLAGS.command(node.member.role);
    let program = programs::install_program(b, kubernetes, release_url);
    if *kubernetes.install == Install::Download {
        link_tools(b, &program, kubernetes.install.span);
    }
    let raw = FLAGS.read(node.settings.k3s.as_ref(), node.member.role, &[], b.report);
    let unit = service::daemon(needs, &format!("{} node: k3s {command}", node.cluster.prefix()))
        .service("Type", "notify")
        .service("TimeoutStartSec", 0)
        .service("ExecStartPre", "-/sbin/modprobe br_netfilter")
        .service("ExecStartPre", "-/sbin/modprobe overlay");
    let arguments = vec![unit::command([&*program, command])];
    let mut service = Service { unit, arguments, config: config::generated(b, setup, &raw), reads: Vec::new() };
    service.configure_kubelet(b, kubernetes);
    service.reads.extend(containerd::lower(b, kubernetes));
    service
        .reads
        .extend(node.settings.files.keys().filter(|path| &*path.value == REGISTRIES).map(|it| it.value.clone()));
    service.reads.extend(registries::write_for_k3s(b, AbsPath::known(REGISTRIES)));
    b.image_pullers.push(kubelet.unit.clone());
    let agent = format!("{}/agent", data_dir(node));
    // Only releases from 2025 on watch the folder.
    let archives = image_archives::fetch(b, &format!("{agent}/images"), image_archives::ANY_ENDING);
    service.reads.extend(archives.into_iter().map(|(_, path)| path));
    virtual_ip::keepalived(b, kubelet.api_ports[0], "/ping");
    virtual_ip::kube_vip(b, &format!("{agent}/pod-manifests"), ADMIN_KUBECONFIG, kubelet.api_ports[0]);
    service = match (node.member.role, &kubelet.prep_unit) {
        (_, Some(prep)) => service.join_through_link(node, needs, prep),
        (Role::Worker, None) => service.join(b, kubernetes),
        (Role::ControlPlane, None) => service.serve(b, kubernetes, raw.contains_key("datastore-endpoint")),
    };

    let Service { unit, arguments, mut config, mut reads } = service;
    // k3s prefers the file to the value.
    config.retain(|name, _| !name.strip_suffix("-file").is_some_and(|value| raw.contains_key(value)));
    let extends = |name: &str| name.ends_with("-arg") || ["node-label", "node-taint", "tls-san"].contains(&name);
    flags::merge(&mut config, &raw, extends);
    if !config.is_empty() {
        reads.push(AbsPath::known(CONFIG));
        b.file(AbsPath::known(CONFIG), File::new(data::yaml([&config.into()]), origin));
    }
    b.unit(&kubelet.unit, unit.service("ExecStart", arguments.join(" ")), origin).reads.extend(reads);
    b.known_unit(&kubelet.unit, origin).uses.push(data_dir(node).to_string());
    service::follow_up(b, setup, ADMIN_KUBECONFIG);
}

impl Service {
    fn set(&mut self, name: &str, value: impl ToString) {
        self.config.insert(name.to_owned(), value.to_string().into());
    }

    /// Takes an item out of one of the configuration's lists.
    fn take(&mut self, list: &str, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let items = self.config.get_mut(list)?.as_array_mut()?;
        let at = items.iter().position(|item| item.as_str().is_some_and(&is_wanted))?;
        items.remove(at).as_str().map(str::to_owned)
    }

    fn configure_kubelet(&mut self, b: &mut Builder<'_>, kubernetes: &Kubernetes) {
        let has_drop_ins = kubernetes.version.minor >= 32;
        let path = if has_drop_ins {
            format!("{}/agent/etc/kubelet.conf.d/50-{}.conf", data_dir(b.node), b.node.cluster.prefix())
        } else {
            "/etc/rancher/k3s/kubelet.yaml".to_owned()
        };
        let Some(path) = service::kubelet_settings(b, AbsPath::known(path)) else { return };
        if let (false, Some(Value::Array(arguments))) = (has_drop_ins, self.config.get_mut("kubelet-arg")) {
            arguments.push(format!("config={path}").into());
        }
        self.reads.push(path);
    }

    /// An agent behind NAT learns its server and its name at boot, so they are on its command line.
    fn join_through_link(mut self, node: &Node<'_>, needs: &Needs, prep: &UnitName) -> Self {
        self.config.remove("node-name");
        let dns = self.take("kubelet-arg", |argument| argument.starts_with("cluster-dns="));
        let label =
            self.take("node-label", |label| label.split_once('=').is_some_and(|pair| needs.labels.contains(&pair)));
        let (unit, flags) = socialweb::join::agent(node, self.unit, prep);
        self.arguments.extend([flags, format!("--data-dir {}", unit::argument(&data_dir(node)))]);
        self.arguments.extend(dns.map(|dns| format!("--kubelet-arg={dns}")));
        self.arguments.extend(label.map(|label| format!("--node-label={label}")));
        Self { unit, ..self }
    }

    fn join(mut self, b: &mut Builder<'_>, kubernetes: &Kubernetes) -> Self {
        self.write_token(b, kubernetes);
        // The cluster remembers a name's password, and would refuse a rebuilt node that made up a new one.
        if kubernetes.has_own_secrets() && !b.node.member.elastic {
            let password = b.generated_secret(&JoinSecrets::node_password(&b.node.member.name), kubernetes.span);
            b.file(AbsPath::known(JoinSecrets::PASSWORD_PATH), File::new(password, kubernetes.span).once());
        }
        if let Some(endpoint) = &kubernetes.endpoint {
            self.set("server", endpoint.url());
        }
        self
    }

    fn write_token(&mut self, b: &mut Builder<'_>, kubernetes: &Kubernetes) {
        let origin = kubernetes.join.span;
        let role = b.node.member.role;
        let secret = JoinSecrets::role_password(role);
        let user = if role == Role::Worker { "node" } else { "server" };
        let (token, hash) = match (kubernetes.join.value, &b.node.join) {
            (JoinKind::Token, Some(join)) => {
                let hash = join.ca_hash.as_ref().map(|hash| match hash.as_literal() {
                    Some(hash) => ca_hash::digits(hash),
                    None => hash.to_string(),
                });
                (join.token.as_ref().map(|token| token.value.clone()).unwrap_or_default(), hash)
            }
            _ => (
                b.generated_secret(secret, origin),
                Some(b.inputs.material.public(&hash_name(kubernetes.profile().secrets.server_ca), origin, b.report)),
            ),
        };
        let mut hole =
            Hole::new(Source::Text(token.raw())).secret().then(Transform::StripWhitespace).checked(Check::Token);
        if let Some(hash) = hash {
            hole = hole.then(pin_token(&hash, user));
        }
        let token = b.hole(hole_names::JOIN_TOKEN, hole, origin);
        self.secret_file(b, "token", token, kubernetes);
    }

    fn secret_file(&mut self, b: &mut Builder<'_>, name: &str, content: Text, kubernetes: &Kubernetes) {
        let path = b.node.cluster.node_file(name);
        b.file(path.clone(), File::new(content, kubernetes.join.span));
        self.set(&format!("{name}-file"), &path);
        self.reads.push(path);
    }

    fn serve(mut self, b: &mut Builder<'_>, kubernetes: &Kubernetes, has_database: bool) -> Self {
        let node = b.node;
        let origin = kubernetes.span;
        self = self.join(b, kubernetes);
        if kubernetes.has_own_secrets() {
            let token = b.generated_secret(JoinSecrets::role_password(Role::Worker), kubernetes.join.span);
            self.secret_file(b, "agent-token", token, kubernetes);
            // k3s writes a new agent token here and not to its datastore, and at the next start refuses the difference.
            // Without the file, it makes it again from the two tokens.
            let passwords = format!("{}/server/cred/passwd", data_dir(node));
            self.unit = self.unit.service("ExecStartPre", unit::command(["/usr/bin/rm", "-f", &passwords]));
        }
        // Servers that share a database meet there, and whichever starts first fills it.
        let may_found = kubernetes.is_founder(node.member) || (has_database && kubernetes.founder.is_some());
        if may_found || has_database {
            self.config.remove("server");
        }
        if !may_found {
            return self;
        }
        let in_tls = |name: &str| AbsPath::known(format!("{}/server/tls/{name}", data_dir(node)));
        for name in
            &kubernetes.profile().secrets.authorities.iter().flat_map(|stem| authority_files(stem)).collect::<Vec<_>>()
        {
            let file = File::new(b.generated_secret(name, origin), origin).with_mode(Mode::SECRET).once();
            b.file(in_tls(name), file);
        }
        if !has_database {
            let endpoint_port = kubernetes.endpoint.as_ref().map_or(kubernetes.api_port, |endpoint| endpoint.port);
            let founding = Founding {
                ca: &in_tls("server-ca.crt"),
                ports: [endpoint_port, kubernetes.api_port],
                to_join: &|peer| format!("--server=https://{peer}"),
                to_found: "--cluster-init",
            };
            let (unit, last) = found_or_join(b, kubernetes, founding, self.unit, origin);
            self.unit = unit;
            self.arguments.push(last);
        }
        self
    }
}
