//! What a node proves itself with, and what it knows the cluster by.

use serde_json::{Value, json};

use super::raw_document;
use crate::blueprint::kubelet::ApiAccess;
use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{Action, Check, Hole, Source, Step, Template, Transform};
use crate::diagnostic::Span;
use crate::distribution::bootstrap_token;
use crate::distribution::ca_hash::{PREFIX, digits};
use crate::manifest::Role;
use crate::profile::BootstrapToken;
use crate::resolve::hole_names::{JOIN_CA_HASH, JOIN_CERTIFICATE_KEY, JOIN_TOKEN};
use crate::resolve::kubernetes::Kubernetes;
use crate::secrets::hash_name;
use crate::syntax::{Text, data};

const GROUP: &str = "system:bootstrappers:kubeadm:default-node-token";

fn secret_half(b: &mut Builder<'_>, token: BootstrapToken, origin: Span) -> Text {
    let secret = b.generated_secret(token.secret, origin);
    let is_declared = b.node.secrets.keys().any(|declared| &*declared.value == token.secret);
    if is_declared { one_word(b, token.secret, &secret, origin) } else { secret }
}

/// The whole token of a role.
fn generated(b: &mut Builder<'_>, role: Role, origin: Span) -> Text {
    let token = BootstrapToken::of(role);
    format!("{}.{}", token.id, secret_half(b, token, origin)).into()
}

/// A value from a file or a command usually ends in a line break.
fn one_word(b: &mut Builder<'_>, name: &str, text: &Text, origin: Span) -> Text {
    let hole = Hole::new(Source::Text(text.raw())).then(Transform::Trim).checked(Check::Token);
    b.hole(name, hole, origin)
}

/// `bootstrapTokens`. They never expire, since a machine may be powered on at any later time.
pub(super) fn for_init(b: &mut Builder<'_>, origin: Span) -> Value {
    Role::ALL.into_iter().map(|role| json!({"token": generated(b, role, origin), "ttl": "0s"})).collect()
}

/// `discovery.bootstrapToken`.
pub(super) fn for_join(b: &mut Builder<'_>, kubernetes: &Kubernetes) -> Value {
    let node = b.node;
    let origin = kubernetes.join.span;
    let (token, hash) = if kubernetes.has_own_secrets() {
        (
            Some(generated(b, node.member.role, origin)),
            Some(b.inputs.material.public(&hash_name(kubernetes.profile().secrets.server_ca), origin, b.report).into()),
        )
    } else {
        let token = node.join.as_ref().and_then(|join| join.token.as_ref());
        let hash = node.join.as_ref().and_then(|join| join.ca_hash.as_ref());
        (token.map(|token| one_word(b, JOIN_TOKEN, token, token.span)), hash.map(|hash| ca_hash(b, hash, hash.span)))
    };
    let endpoint = kubernetes.endpoint.as_ref().map(ToString::to_string);
    json!({"apiServerEndpoint": endpoint, "token": token, "caCertHashes": [hash]})
}

fn ca_hash(b: &mut Builder<'_>, written: &Text, origin: Span) -> Text {
    if let Some(text) = written.as_literal() {
        return format!("{PREFIX}{}", digits(text)).into();
    }
    let prefixed = Transform::UnlessPrefixed { prefix: PREFIX.to_owned(), prepend: Template::literal(PREFIX) };
    let hole = Hole::new(Source::Text(written.raw())).then(Transform::Trim).then(prefixed).checked(Check::Token);
    b.hole(JOIN_CA_HASH, hole, origin)
}

pub(super) fn certificate_key(b: &mut Builder<'_>) -> Option<Text> {
    let key = b.node.join.as_ref()?.certificate_key.as_ref()?;
    Some(one_word(b, JOIN_CERTIFICATE_KEY, key, key.span))
}

/// Has a control plane apply the tokens' Secrets, so that `swc-boot apply --update` renews them.
pub(super) fn keep_current(b: &mut Builder<'_>, task: TaskId, kubernetes: &Kubernetes, api: &ApiAccess) {
    if !kubernetes.has_own_secrets() || raw_document(b.node, "InitConfiguration").get("bootstrapTokens").is_some() {
        return;
    }
    let origin = kubernetes.join.span;
    let fields = json!({"usage-bootstrap-authentication": "true", "usage-bootstrap-signing": "true", "auth-extra-groups": GROUP});
    let secrets = Role::ALL
        .map(BootstrapToken::of)
        .map(|token| bootstrap_token::secret(token, &secret_half(b, token, origin), fields.clone()));
    let path = b.node.cluster.node_file("join-tokens.yaml");
    b.file(path.clone(), File::new(data::yaml(&secrets), origin));
    let apply = api.insist(&["apply", "--server-side", "--force-conflicts", "-f", &path]);
    let apply = step("register the join tokens", Action::Exec(apply));
    b.step(task, Phase::AfterUnits, Step { watch: vec![path], ..apply }, origin);
}
