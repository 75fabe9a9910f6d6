//! k0s: controllers, with or without a worker, and workers.

mod config;
pub mod rules;
mod table;
mod tokens;

pub use config::{SPEC, spec};
pub use table::FLAGS;

use serde_json::{Map, Value, json};

use super::flags::{self, RawFlags};
use super::founding::{Founding, found_or_join};
use super::service::{self, is_schedulable};
use super::{kubelet_unit, labels, programs};
use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, Mode, Owner, User};
use crate::diagnostic::Span;
use crate::manifest::Role;
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::syntax::unit::{self, UnitFile};
use crate::syntax::{Text, env};

/// Without its account, each of these programs would run as root.
const ACCOUNTS: [&str; 4] = ["etcd", "konnectivity-server", API_ACCOUNT, "kube-scheduler"];
const API_ACCOUNT: &str = "kube-apiserver";
const KUBELET_DROP_INS: &str = "/etc/k0s/kubelet.conf.d";
/// Where controllers ask to join.
const JOIN_PORT: u16 = 9443;

pub fn data_dir(node: &Node<'_>) -> AbsPath {
    flags::data_dir(node.settings.k0s.as_ref(), "/var/lib/k0s")
}

/// Whether the node has a kubelet, and so a Node.
pub fn runs_worker(node: &Node<'_>) -> bool {
    let is_on = |name| flags::is_on(node.settings.k0s.as_ref(), name);
    node.member.role == Role::Worker
        || is_on("single") == Some(true)
        || is_on("enable-worker").unwrap_or_else(|| is_schedulable(node))
}

pub(super) fn lower(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    let (node, origin) = (b.node, kubernetes.span);
    let (command, is_controller) = (FLAGS.command(node.member.role), node.member.role == Role::ControlPlane);
    let program = programs::install_program(b, kubernetes);
    let raw = FLAGS.read(node.settings.k0s.as_ref(), node.member.role, &[SPEC], b.report);
    let (mut generated, mut reads) = (Map::new(), Vec::new());
    if runs_worker(node) {
        generated = worker_flags(b, kubernetes, &mut reads);
    }
    // k0s never notifies systemd, so the unit is a simple one.
    let mut unit = service::daemon(node, &format!("{} node: k0s {command}", node.cluster.prefix()));
    let mut last = None;
    if is_controller {
        reads.push(config::lower(b, kubernetes, &mut generated));
        add_accounts(b, origin);
        tokens::accept(b, kubernetes);
    }
    let is_founder = kubernetes.is_founder(node.member);
    let is_alone = is_founder && kubernetes.control_planes(&node.cluster.members).len() == 1;
    let token = node.cluster.node_file("token");
    if !is_alone {
        tokens::write(b, kubernetes, &token);
    }
    if is_founder {
        let (ca, to_join) = (place_ca(b, origin), format!("--token-file={token}"));
        let founding = Founding { ca: &ca, ports: [JOIN_PORT; 2], to_join: &|_| to_join.clone(), to_found: "" };
        let (waiting, choice) = found_or_join(b, kubernetes, founding, unit, origin);
        (unit, last) = (waiting, Some(choice).filter(|choice| !choice.is_empty()));
    } else {
        generated.insert("token-file".into(), token.to_string().into());
    }
    let (unit, arguments) = command_line(b, merged(generated, &raw), &raw, unit, &mut reads);
    let words: Vec<String> = [unit::command([&*program, command])].into_iter().chain(arguments).chain(last).collect();
    b.unit(&kubelet_unit(node), unit.service("ExecStart", words.join(" ")), origin).reads.extend(reads);
    service::follow_up(b, &format!("{}/pki/admin.conf", data_dir(node)), runs_worker(node));
}

fn worker_flags(b: &mut Builder<'_>, kubernetes: &Kubernetes, reads: &mut Vec<AbsPath>) -> Map<String, Value> {
    let (node, prefix) = (b.node, b.node.cluster.prefix());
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
    let format = if kubernetes.version.minor >= 36 { 3 } else { 2 };
    if let Some((text, raw)) = service::containerd_settings(b, format, true).zip(node.settings.containerd.as_ref()) {
        // k0s watches this folder itself.
        b.file(AbsPath::known(format!("/etc/k0s/containerd.d/50-{prefix}.toml")), File::new(text, raw.0.span));
    }
    let is_controller = node.member.role == Role::ControlPlane;
    let is_single = flags::is_on(node.settings.k0s.as_ref(), "single") == Some(true);
    let flags = json!({
        "enable-worker": (is_controller && !is_single).then_some(true),
        "no-taints": (is_controller && is_schedulable(node)).then_some(true),
        "labels": labels::label_words(b),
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
    let (mut words, mut variables) = (Vec::new(), Vec::new());
    for (name, value) in flags {
        let text = Text::from(match &value {
            Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
            one => plain(one),
        });
        raw.get(&*name).into_iter().for_each(|raw| b.refuse_secret_argument(&text, raw.span));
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
        let shell = Some(AbsPath::known("/usr/sbin/nologin"));
        let user = User { name: name.to_owned(), system: true, shell, ..User::default() };
        b.step(TaskId::MAIN, Phase::Accounts, step(format!("user {name}"), Action::User(user)), origin);
    }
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
