//! Rules over the raw settings that kubeadm is given.

use super::config::V1BETA4_SINCE;
use crate::blueprint::SECRET_EXPOSED;
use crate::bundle::Sha256;
use crate::diagnostic::{Report, Spanned, suggest};
use crate::distribution::flags::FLAG_OVERRIDES;
use crate::distribution::rules::{VERSION_TOO_OLD, join, key_span, kubelet};
use crate::distribution::{SharedSettings, ca_hash};
use crate::manifest::Role;
use crate::resolve::kubernetes::{JoinKind, Kubernetes};
use crate::resolve::{Node, hole_names};
use crate::source::codes::{KEY_UNKNOWN, VALUE_INVALID};
use crate::source::{Entry, Tree, Value};
use crate::syntax::Text;

crate::diagnostic::codes! {
    CGROUP_DRIVERS_DIFFER = Warning "cgroup-drivers-differ",
        "The kubelet's `cgroupDriver` and containerd's `SystemdCgroup` disagree, so pods fail to start or keep restarting.";
    JOIN_INCOMPLETE = Fatal "join-incomplete",
        "To join a cluster made elsewhere, kubeadm needs its CA's hash, and a control plane also needs its certificates.";
    KUBEADM_KEY_UNKNOWN = Warning "kubeadm-key-unknown",
        "kubeadm has no such field in the API that fits the version. It would skip it, with a warning that nobody reads.";
}

const KINDS: [&str; 5] = [
    "InitConfiguration",
    "ClusterConfiguration",
    "JoinConfiguration",
    "KubeletConfiguration",
    "KubeProxyConfiguration",
];

/// The fields at the end of a path, in both APIs. A final `+` marks one that came with v1beta4, and `-` one that went.
const FIELDS: &[(&str, &str)] = &[
    (
        "InitConfiguration",
        "apiVersion kind bootstrapTokens nodeRegistration localAPIEndpoint certificateKey skipPhases patches dryRun+ \
         timeouts+",
    ),
    (
        "JoinConfiguration",
        "apiVersion kind nodeRegistration caCertPath discovery controlPlane skipPhases patches dryRun+ timeouts+",
    ),
    (
        "ClusterConfiguration",
        "apiVersion kind etcd networking kubernetesVersion controlPlaneEndpoint apiServer controllerManager scheduler \
         dns certificatesDir imageRepository featureGates clusterName proxy+ encryptionAlgorithm+ \
         certificateValidityPeriod+ caCertificateValidityPeriod+",
    ),
    (
        "nodeRegistration",
        "name criSocket taints kubeletExtraArgs ignorePreflightErrors imagePullPolicy imagePullSerial+",
    ),
    ("localAPIEndpoint", "advertiseAddress bindPort"),
    ("controlPlane", "localAPIEndpoint certificateKey"),
    ("discovery", "bootstrapToken file tlsBootstrapToken timeout-"),
    ("bootstrapToken", "token apiServerEndpoint caCertHashes unsafeSkipCAVerification"),
    ("patches", "directory"),
    ("etcd", "local external"),
    ("local", "imageRepository imageTag dataDir extraArgs serverCertSANs peerCertSANs extraEnvs+"),
    ("networking", "serviceSubnet podSubnet dnsDomain"),
    ("apiServer", "extraArgs extraVolumes certSANs extraEnvs+ timeoutForControlPlane-"),
    ("controllerManager", "extraArgs extraVolumes extraEnvs+"),
    ("scheduler", "extraArgs extraVolumes extraEnvs+"),
    ("dns", "imageRepository imageTag disabled+"),
    ("proxy", "disabled"),
    (
        "timeouts",
        "controlPlaneComponentHealthCheck kubeletHealthCheck kubernetesAPICall etcdAPICall tlsBootstrap discovery \
         upgradeManifests",
    ),
];

/// Fields that kubeadm refuses as anything but a list.
const LISTS: [&str; 9] = [
    "bootstrapTokens",
    "skipPhases",
    "taints",
    "caCertHashes",
    "serverCertSANs",
    "peerCertSANs",
    "certSANs",
    "extraVolumes",
    "extraEnvs",
];

pub(super) fn version(kubernetes: &Kubernetes, report: &mut Report) {
    let version = &kubernetes.version;
    if version.minor < 22 {
        let message = format!("kubeadm {version} cannot read the configuration that is generated");
        report.add(VERSION_TOO_OLD, version.span, message, "use 1.22 or later");
    }
}

pub(super) fn node(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let minor = kubernetes.version.minor;
    for entry in node.settings.kubeadm.iter().flat_map(|raw| raw.0.entries()) {
        let kind = entry.key.as_str().unwrap_or_default();
        if KINDS.contains(&kind) {
            fields(kind, &entry.value, minor >= V1BETA4_SINCE, report);
        } else {
            let message = format!("`kubeadm` is keyed by the kind of document, and there is no kind `{kind}`");
            report.add(KEY_UNKNOWN, entry.key.span, message, suggest(kind, KINDS, "")).waivable();
        }
    }
    if let Some(span) = key_span(node, "kubelet").filter(|_| (22..25).contains(&minor)) {
        let message = "before 1.25, kubeadm cannot give one node kubelet settings of its own";
        let help = "set them for the whole cluster, under `kubeadm.KubeletConfiguration`";
        report.add(VERSION_TOO_OLD, span, message, help).also(kubernetes.version.span, "the version");
    }
    token_from_elsewhere(node, kubernetes, report);
    if let Some(settings) = kubelet_configuration(node) {
        kubelet::check(settings, report);
    }
    if let Some(raw) = &node.settings.kubeadm {
        secrets(&raw.0, report);
        overrides(&raw.0, report);
    }
    cgroup_drivers(node, report);
}

fn overrides(settings: &Tree, report: &mut Report) {
    for (path, setting) in [
        (&["ClusterConfiguration", "networking", "podSubnet"][..], "network.pods"),
        (&["ClusterConfiguration", "networking", "serviceSubnet"], "network.services"),
        (&["ClusterConfiguration", "kubernetesVersion"], "kubernetes.version"),
        (&["ClusterConfiguration", "controlPlaneEndpoint"], "kubernetes.endpoint"),
        (&["KubeProxyConfiguration", "clusterCIDR"], "network.pods"),
    ] {
        if let Some(written) = settings.get_in(path.iter().copied()) {
            let message = format!("this replaces `{setting}` for kubeadm alone");
            report.add(FLAG_OVERRIDES, written.span, message, format!("remove it, and use `{setting}`"));
        }
    }
}

fn cgroup_drivers(node: &Node<'_>, report: &mut Report) {
    // A file of the manifest's own may say anything.
    if node.settings.files.keys().any(|path| path.is_under("/etc/containerd") && path.ends_with(".toml")) {
        return;
    }
    let layers = kubelet_configuration(node).into_iter().chain(node.settings.kubelet.iter().map(|raw| &raw.0));
    let driver = layers.filter_map(|layer| layer.get("cgroupDriver")).next_back();
    let mut plugins = node.settings.containerd.iter().filter_map(|raw| raw.0.get("plugins")).flat_map(Tree::entries);
    let path = ["containerd", "runtimes", "runc", "options", "SystemdCgroup"];
    let switch = plugins.find_map(|plugin| plugin.value.get_in(path));
    let kubelet_uses_systemd = driver.is_none_or(|driver| driver.as_str() != Some("cgroupfs"));
    if let Some(written) = driver.or(switch)
        && kubelet_uses_systemd != switch.is_none_or(|switch| switch.to_json() == true)
    {
        let help =
            format!("leave both at systemd, or change `cgroupDriver` and containerd's `{}` together", path.join("."));
        let message = "the kubelet and containerd would manage cgroups in different ways";
        report
            .add(CGROUP_DRIVERS_DIFFER, written.span, message, help)
            .also(switch.unwrap_or(written).span, "containerd's");
    }
}

fn secrets(settings: &Tree, report: &mut Report) {
    let text = |tree: &Tree| tree.as_str().map(Text::from);
    settings.any(&mut |holder| {
        for (key, value) in holder.entries().iter().filter_map(|entry| Some((entry.key.as_str()?, &entry.value))) {
            let is_literal = text(value).is_some_and(|text| text.as_literal().is_some_and(|text| !text.is_empty()));
            if is_literal && ["token", "tlsBootstrapToken", "certificateKey"].contains(&key) {
                join::written_out(key, value.span, report);
            }
            let mut is_secret = |tree: &Tree| text(tree).is_some_and(|it| it.holes().any(hole_names::is_secret));
            if key.ends_with("xtraArgs") && value.any(&mut is_secret) {
                let message = "a secret would be on a command line, which any user can read";
                report
                    .add(SECRET_EXPOSED, value.span, message, "put it in a file, and pass that file's path")
                    .waivable();
            }
        }
        false
    });
}

fn fields(name: &str, tree: &Tree, is_v1beta4: bool, report: &mut Report) {
    let is_absent = matches!(tree.value, Value::Null | Value::Blank | Value::Failed);
    let known = FIELDS.iter().find(|(holder, _)| *holder == name).map(|(_, fields)| fields.split_whitespace());
    let wanted = match tree.value {
        _ if is_absent => None,
        Value::Map(_) | Value::Scalar { .. } if LISTS.contains(&name) => Some("a list"),
        Value::List(_) | Value::Scalar { .. } if known.is_some() || KINDS.contains(&name) => Some("a map"),
        _ if name.ends_with("xtraArgs") && !are_arguments(tree) => {
            Some("a map of name to value, or a list of `{name, value}`")
        }
        _ => None,
    };
    if let Some(wanted) = wanted {
        report.add(
            VALUE_INVALID,
            tree.span,
            format!("kubeadm cannot read `{name}` in this form"),
            format!("write {wanted}"),
        );
    }
    let Some(known) = known else { return };
    let (ours, theirs) = if is_v1beta4 { ('+', '-') } else { ('-', '+') };
    let current = || known.clone().filter(|field| !field.ends_with(theirs)).map(|field| field.trim_end_matches(ours));
    for entry in tree.entries().iter().filter(|entry| !entry.value.is_null()) {
        let key = entry.key.as_str().unwrap_or_default();
        if current().any(|field| field == key) {
            // Under `timeouts`, `discovery` is a duration.
            fields(if name == "timeouts" { "" } else { key }, &entry.value, is_v1beta4, report);
            continue;
        }
        let help = match known.clone().any(|field| field.strip_suffix(theirs) == Some(key)) {
            true if is_v1beta4 => "from 1.31 on, time-outs are under `timeouts`".to_owned(),
            true => "it needs Kubernetes 1.31 or later".to_owned(),
            false => suggest(key, current(), "see kubeadm's configuration reference"),
        };
        report.add(KUBEADM_KEY_UNKNOWN, entry.key.span, format!("kubeadm's `{name}` has no field `{key}`"), help);
    }
}

fn are_arguments(tree: &Tree) -> bool {
    let is_word = |value: &Tree| !matches!(value.value, Value::List(_) | Value::Map(_));
    let is_pair = |item: &Tree| ["name", "value"].iter().all(|key| item.get(key).is_some_and(is_word));
    match &tree.value {
        Value::Map(entries) => entries.iter().all(|entry| is_word(&entry.value)),
        Value::List(items) => items.iter().all(is_pair),
        _ => false,
    }
}

/// The kubelet's settings for the whole cluster.
fn kubelet_configuration<'a>(node: &'a Node<'_>) -> Option<&'a Tree> {
    node.settings.kubeadm.as_ref()?.0.get("KubeletConfiguration")
}

fn token_from_elsewhere(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let written = node.cluster.manifest.kubernetes.as_ref().and_then(|it| it.join.as_ref());
    let (Some(written), Some(join)) = (written, &node.join) else { return };
    let span = written.span();
    if *kubernetes.join != JoinKind::Token {
        return;
    }
    if !written.has("caHash") {
        let help = "add `caHash`, as `kubeadm token create --print-join-command` prints it";
        report.add(JOIN_INCOMPLETE, span, "without the CA's hash, a node would trust whoever answers", help);
    }
    if let Some((text, span)) = join.ca_hash.as_ref().and_then(|hash| Some((hash.as_literal()?, hash.span)))
        && let Err(invalid) = ca_hash::digits(text).parse::<Sha256>()
    {
        report.add(VALUE_INVALID, span, invalid.cause, "copy it from `kubeadm token create --print-join-command`");
    }
    if node.member.role == Role::ControlPlane && !written.has("certificateKey") {
        let help = "add `certificateKey`, from `kubeadm init phase upload-certs --upload-certs`";
        let message = "a control plane cannot get the cluster's certificates with a token alone";
        report.add(JOIN_INCOMPLETE, span, message, help).also(node.member.role_span, "this control plane");
    }
}

pub(super) fn shared_settings(node: &Node<'_>) -> Option<SharedSettings> {
    let document = node.settings.kubeadm.iter().filter_map(|raw| raw.0.get("ClusterConfiguration"));
    let entry = |Entry { key, value }: &Entry| {
        Some((format!("ClusterConfiguration.{}", key.as_str()?), Spanned::new(value.to_json(), value.span)))
    };
    document.flat_map(Tree::entries).map(entry).collect()
}
