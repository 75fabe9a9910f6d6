//! Join tokens made offline, and the bootstrap Secrets that make a cluster accept them.

use serde_json::{Value, json};

use super::{data_dir, join_port};
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Check, Hole, Source, Transform};
use crate::diagnostic::Span;
use crate::distribution::bootstrap_token;
use crate::manifest::{Endpoint, Role};
use crate::profile::BootstrapToken;
use crate::resolve::hole_names;
use crate::resolve::kubernetes::{JoinKind, Kubernetes};
use crate::syntax::{Text, data};

fn secret_half(b: &mut Builder<'_>, token: BootstrapToken, origin: Span) -> Text {
    let hole = Hole::new(Source::Text(b.generated_secret(token.secret, origin).raw()));
    b.hole(&format!("join.{}", token.secret), hole.then(Transform::Trim).checked(Check::Ticket), origin)
}

/// Writes the token with which this node joins.
pub(super) fn write(b: &mut Builder<'_>, kubernetes: &Kubernetes, path: &AbsPath) {
    let origin = kubernetes.join.span;
    let hole = match (kubernetes.join.value, &b.node.join, &kubernetes.endpoint) {
        (JoinKind::Token, Some(join), _) => {
            let token = join.token.as_ref().map(|token| token.raw()).unwrap_or_default();
            Hole::new(Source::Text(token)).then(Transform::StripWhitespace).checked(Check::Token)
        }
        (_, _, Some(endpoint)) => {
            let kubeconfig = kubeconfig(b, endpoint, origin);
            Hole::new(Source::Text(data::yaml([&kubeconfig]))).then(Transform::Gzip).then(Transform::Base64)
        }
        _ => return,
    };
    let token = b.hole(hole_names::JOIN_TOKEN, hole.secret(), origin);
    b.file(path.clone(), File::new(token, origin));
}

fn kubeconfig(b: &mut Builder<'_>, endpoint: &Endpoint, origin: Span) -> Value {
    let token = BootstrapToken::of(b.node.member.role);
    // k0s tells the two kinds of token apart by the user's name.
    let (user, port) = match b.node.member.role {
        Role::Worker => ("kubelet-bootstrap", endpoint.port),
        Role::ControlPlane => ("controller-bootstrap", join_port(b.node)),
    };
    let ca = Hole::new(Source::Text(b.generated_secret("ca.crt", origin).raw())).then(Transform::Base64);
    let ca = b.hole("join.ca", ca, origin);
    let server = Endpoint { port, ..endpoint.clone() };
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "k0s",
        "contexts": [{"name": "k0s", "context": {"cluster": "k0s", "user": user}}],
        "clusters": [{"name": "k0s", "cluster": {"server": format!("https://{server}"), "certificate-authority-data": ca}}],
        "users": [{"name": user, "user": {"token": format!("{}.{}", token.id, secret_half(b, token, origin))}}],
    })
}

/// Every controller holds the Secrets, since only the leader applies its manifests.
pub(super) fn accept(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    if !kubernetes.has_own_secrets() {
        return;
    }
    let origin = kubernetes.join.span;
    let secrets = Role::ALL.map(|role| {
        let usages = match role {
            Role::Worker => json!({"usage-bootstrap-authentication": "true"}),
            Role::ControlPlane => json!({"usage-bootstrap-controller-join": "true", "usage-controller-join": "true"}),
        };
        let token = BootstrapToken::of(role);
        bootstrap_token::secret(token, &secret_half(b, token, origin), usages)
    });
    let path = format!("{}/manifests/{}-join/tokens.yaml", data_dir(b.node), b.node.cluster.prefix());
    b.file(AbsPath::known(path), File::new(data::yaml(&secrets), origin));
}
