//! k0s: controllers, with or without a worker, and workers.

mod api;
mod config;
mod raw;
pub mod rules;
mod table;
mod tokens;
mod values;

use serde_json::{Map, Value, json};

use self::config::SPEC;
use self::table::FLAGS;
use super::containerd::{self, Format, Kind};
use super::flags::{self, RawFlags};
use super::founding::{Founding, found_or_join};
use super::rules::agreement::SharedSettings;
use super::rules::raw::RawSettings;
use super::service::{self, is_schedulable};
use super::{Driver, Setup, image_archives, labels, programs, registries, virtual_ip};
use crate::blueprint::kubelet::{CniPlugins, Kubelet, Traffic, raw_port};
use crate::blueprint::pins::go_arch;
use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, Arch, Mode, Owner, UnitName, User};
use crate::diagnostic::{Report, Span};
use crate::manifest::{Cni, Role};
use crate::resolve::kubernetes::Kubernetes;
use crate::resolve::{Cluster, Node};
use crate::syntax::unit::{self, UnitFile};
use crate::syntax::{Text, env};

const DATA_DIR: &str = "/var/lib/k0s";
/// Without its account, each of these programs would run as root.
const ACCOUNTS: [&str; 4] = ["etcd", "konnectivity-server", API_ACCOUNT, "kube-scheduler"];
const API_ACCOUNT: &str = "kube-apiserver";
const KUBELET_DROP_INS: &str = "/etc/k0s/kubelet.conf.d";
/// Where controllers ask to join.
const JOIN_PORT: u16 = 9443;

const KONNECTIVITY_PORT: u16 = 8132;
/// kube-router's BGP, or Calico with VXLAN or WireGuard.
const OWN_CNI: Traffic = Traffic { tcp: &[179], udp: &[4789, 51820, 51821], ip_in_ip: true };

pub struct K0s;

impl Driver for K0s {
    fn kubelet(&self, node: &Node<'_>, kubernetes: &Kubernetes) -> Kubelet {
        let unit = format!("k0s{}.service", FLAGS.command(node.member.role));
        let has_own_cni = node.cluster.network.as_ref().is_some_and(|network| *network.cni == Cni::Distribution);
        // Joining controllers and konnectivity's agents use the load balancer too.
        let mut api_ports = vec![
            api::port(node, kubernetes),
            raw_port(&node.settings.k0s, &[SPEC, "konnectivity", "agentPort"], KONNECTIVITY_PORT),
            join_port(node),
        ];
        let balances = node.member.role == Role::ControlPlane && api::has_virtual_address(node);
        api_ports.extend(balances.then(|| api::proxy_port(node)));
        api_ports.dedup();
        Kubelet {
            unit: UnitName::known(unit),
            runs_pods: runs_worker(node),
            kubeconfig: AbsPath::known(format!("{}/kubelet.conf", data_dir(node))),
            kubectl: vec![programs::program(node, "k0s"), "kubectl".to_owned()],
            crictl_host: None,
            prep_unit: None,
            api_ports,
            peer_ports: Vec::new(),
            uses_vrrp: balances || virtual_ip::uses_keepalived(node),
            node_traffic: if has_own_cni { OWN_CNI } else { Traffic::default() },
            cni_plugins: CniPlugins::None,
        }
    }

    fn lower(&self, b: &mut Builder<'_>, setup: &Setup<'_>) {
        lower(b, setup);
    }

    fn raw_settings(&self) -> &dyn RawSettings {
        self
    }

    fn check_cluster(&self, cluster: &Cluster, kubernetes: &Kubernetes, report: &mut Report) {
        rules::cluster(cluster, kubernetes, report);
    }

    fn check_node(&self, node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
        rules::node(node, kubernetes, report);
    }

    fn shared_settings(&self, node: &Node<'_>) -> Option<SharedSettings> {
        rules::shared_settings(node)
    }
}

fn release_url(tag: &str, arch: Arch) -> String {
    format!("https://github.com/k0sproject/k0s/releases/download/{tag}/k0s-{tag}-{}", go_arch(arch))
}

fn data_dir(node: &Node<'_>) -> AbsPath {
    flags::data_dir(node.settings.k0s.as_ref(), DATA_DIR)
}

/// Whether the node has a kubelet, and so a Node.
fn runs_worker(node: &Node<'_>) -> bool {
    let is_on = |name| flags::is_on(node.settings.k0s.as_ref(), name);
    node.member.role == Role::Worker
        || is_on("single") == Some(true)
        || is_on("enable-worker").unwrap_or_else(|| is_schedulable(node))
}

fn lower(b: &mut Builder<'_>, setup: &Setup<'_>) {
    let Setup { kubernetes, kubelet, needs } = setup;
    let node = b.node;
    let origin = kubernetes.span;
    let command = FLAGS.command(node.member.role);
    let is_controller = node.member.role == Role::ControlPlane;
    let program = programs::install_program(b, kubernetes, release_url);
    let raw = FLAGS.read(node.settings.k0s.as_ref(), node.member.role, &[SPEC], b.report);
    let mut generated = Map::new();
    let mut reads = Vec::new();
    if kubelet.runs_pods {
        generated = worker_flags(b, setup, &mut reads);
    }
    // k0s never notifies systemd, so the unit is a simple one.
    let mut unit = service::daemon(needs, &format!("{} node: k0s {command}", node.cluster.prefix()));
    let mut last = None;
    if is_controller {
        reads.push(config::lower(b, kubernetes, &mut generated));
        add_accounts(b, origin);
        tokens::accept(b, kubernetes);
        virtual_ip::keepalived(b, api::port(node, kubernetes), "/readyz");
    }
    let is_founder = kubernetes.is_founder(node.member);
    let is_alone = is_founder && kubernetes.control_planes(&node.cluster.members).len() == 1;
    let token = node.cluster.node_file("token");
    if !is_alone {
        tokens::write(b, kubernetes, &token);
    }
    if is_founder {
        let ca = place_ca(b, origin);
        let to_join = format!("--token-file={token}");
        let founding = Founding { ca: &ca, ports: [join_port(node); 2], to_join: &|_| to_join.clone(), to_found: "" };
        let (waiting, choice) = found_or_join(b, kubernetes, founding, unit, origin);
        (unit, last) = (waiting, Some(choice).filter(|choice| !choice.is_empty()));
    } else {
        generated.insert("token-file".into(), token.to_string().into());
    }
    let (unit, arguments) = command_line(b, merged(generated, &raw), &raw, unit, &mut reads);
    let words: Vec<String> = [unit::command([&*program, command])].into_iter().chain(arguments).chain(last).collect();
    b.unit(&kubelet.unit, unit.service("ExecStart", words.join(" ")), origin).reads.extend(reads);
    b.known_unit(&kubelet.unit, origin).uses.push(data_dir(node).to_string());
    service::follow_up(b, setup, &format!("{}/pki/admin.conf", data_dir(node)));
}

fn worker_flags(b: &mut Builder<'_>, setup: &Setup<'_>, reads: &mut Vec<AbsPath>) -> Map<String, Value> {
    let node = b.node;
    let prefix = b.node.cluster.prefix();
    let addresses: Vec<String> = service::node_addresses(node).iter().map(Text::to_string).collect();
    let dns = node.cluster.network.as_ref().and_then(|network| network.node_local_dns);
    let settings = service::kubelet_settings(b, AbsPath::known(format!("{KUBELET_DROP_INS}/50-{prefix}.conf")));
    let kubelet = [
        Some(format!("--hostname-override={}", node.name)),
        (!addresses.is_empty()).then(|| format!("--node-ip={}", addresses.join(","))),
        dns.map(|address| format!("--cluster-dns={address}")),
        settings.as_ref().map(|_| format!("--config-dir={KUBELET_DROP_INS}")),
    ];
    reads.extend(settings);
    let format = if setup.kubernetes.version.minor >= 36 { Format::V3 } else { Format::V2 };
    // k0s watches this folder itself, so it needs no restart.
    containerd::write(b, AbsPath::known(format!("/etc/k0s/containerd.d/50-{prefix}.toml")), format, Kind::DropIn);
    registries::write_hosts_files(b);
    b.image_pullers.push(setup.kubelet.unit.clone());
    image_archives::fetch(b, &format!("{}/images", data_dir(node)), &[".tar"]);
    let is_controller = node.member.role == Role::ControlPlane;
    let is_single = flags::is_on(node.settings.k0s.as_ref(), "single") == Some(true);
    let flags = json!({
        "enable-worker": (is_controller && !is_single).then_some(true),
        "no-taints": (is_controller && is_schedulable(node)).then_some(true),
        "enable-cloud-provider": setup.kubernetes.has_external_cloud.then_some(true),
        "labels": labels::label_words(b, &setup.needs),
        "taints": labels::taint_words(node),
        "kubelet-extra-args": kubelet.into_iter().flatten().collect::<Vec<_>>().join(" "),
    });
    serde_json::from_value(flags).unwrap_or_default()
}

fn merged(mut flags: Map<String, Value>, raw: &RawFlags) -> Map<String, Value> {
    const KUBELET: &str = "kubelet-extra-args";
    let text = |value: Option<&Value>| value.and_then(Value::as_str).map(str::to_owned);
    let both = text(flags.get(KUBELET)).zip(text(raw.get(KUBELET).map(|raw| &raw.value)));
    flags::merge(&mut flags, raw, |_| true);
    flags.extend(both.map(|(generated, raw)| (KUBELET.to_owned(), format!("{generated} {raw}").into())));
    flags
}

/// The flags in systemd's syntax. A value that is known only at boot comes through an environment file.
fn command_line(
    b: &mut Builder<'_>,
    flags: Map<String, Value>,
    raw: &RawFlags,
    unit: UnitFile,
    reads: &mut Vec<AbsPath>,
) -> (UnitFile, Vec<String>) {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut words = Vec::new();
    let mut variables = Vec::new();
    for (name, value) in flags {
        let text = Text::from(match &value {
            Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
            one => plain(one),
        });
        if let Some(raw) = raw.get(&*name) {
            b.refuse_secret_argument(&text, raw.span);
        }
        words.push(match text.as_literal() {
            _ if value == true => format!("--{name}"),
            Some(text) => unit::argument(&format!("--{name}={text}")),
            None => {
                let variable = format!("FLAG_{}", name.to_uppercase().replace('-', "_"));
                let word = format!("--{name}=${{{variable}}}");
                variables.push((variable, text));
                word
            }
        });
    }
    if variables.is_empty() {
        return (unit, words);
    }
    let path = b.node.cluster.node_file("k0s.env");
    b.file(path.clone(), File::new(env::file(variables.iter().map(|(name, text)| (&**name, text))), b.node.span()));
    reads.push(path.clone());
    (unit.service("EnvironmentFile", path), words)
}

fn add_accounts(b: &mut Builder<'_>, origin: Span) {
    for name in ACCOUNTS.into_iter().filter(|name| b.node.settings.users.keys().all(|user| &*user.value != *name)) {
        // One of the image's may be recorded under /usr, where `usermod` cannot change it.
        let shell = b.node.system().accounts.user(name).is_none().then(|| AbsPath::known("/usr/sbin/nologin"));
        let user = User { name: name.to_owned(), system: true, shell, ..User::default() };
        b.step(TaskId::MAIN, Phase::Accounts, step(format!("user {name}"), Action::User(user)), origin);
    }
}

/// Where controllers ask to join.
fn join_port(node: &Node<'_>) -> u16 {
    raw_port(&node.settings.k0s, &[SPEC, "api", "k0sApiPort"], JOIN_PORT)
}

/// Puts the CA where k0s would otherwise make one, and gives its certificate's path.
fn place_ca(b: &mut Builder<'_>, origin: Span) -> AbsPath {
    let [certificate, key] = ["crt", "key"].map(|end| AbsPath::known(format!("{}/pki/ca.{end}", data_dir(b.node))));
    let file = File::new(b.generated_secret("ca.crt", origin), origin).with_mode(Mode::FILE).once();
    b.file(certificate.clone(), file);
    // The controller manager signs with it, under this account.
    let owner = Owner { user: Some(API_ACCOUNT.to_owned()), group: None };
    let file = File { owner, ..File::new(b.generated_secret("ca.key", origin), origin).once() };
    b.file(key, file);
    certificate
}
