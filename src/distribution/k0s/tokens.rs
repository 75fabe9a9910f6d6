//! Join tokens made offline, and the bootstrap Secrets that make a cluster accept them.

use serde_json::{Value, json};

use super::{JOIN_PORT, data_dir};
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Check, Hole, Source, Transform};
use crate::diagnostic::Span;
use crate::manifest::{Endpoint, Role};
use crate::resolve::kubernetes::{JoinKind, Kubernetes};
use crate::syntax::{Text, data};

struct Token {
    /// The generated secret that is the token's second half.
    secret: &'static str,
    /// The first half is public. Since it never changes, a new secret replaces the old one's Secret.
    id: &'static str,
    /// k0s tells the two kinds apart by this name.
    user: &'static str,
    usages: &'static [&'static str],
}

const WORKER: Token = Token {
    secret: "worker-token",
    id: "worker",
    user: "kubelet-bootstrap",
    usages: &["usage-bootstrap-authentication"],
};
const CONTROLLER: Token = Token {
    secret: "controller-token",
    id: "contrl",
    user: "controller-bootstrap",
    usages: &["usage-bootstrap-controller-join", "usage-controller-join"],
};

impl Token {
    fn secret_half(&self, b: &mut Builder<'_>, origin: Span) -> Text {
        let hole = Hole::new(Source::Text(b.generated_secret(self.secret, origin).raw()));
        b.hole(&format!("join.{}", self.secret), hole.then(Transform::Trim).checked(Check::Ticket), origin)
    }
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
    let token = b.hole("join.token", hole.secret(), origin);
    b.file(path.clone(), File::new(token, origin));
}

fn kubeconfig(b: &mut Builder<'_>, endpoint: &Endpoint, origin: Span) -> Value {
    let (token, port) = match b.node.member.role {
        Role::Worker => (WORKER, endpoint.port),
        Role::ControlPlane => (CONTROLLER, JOIN_PORT),
    };
    let ca = Hole::new(Source::Text(b.generated_secret("ca.crt", origin).raw())).then(Transform::Base64);
    let (ca, server) = (b.hole("join.ca", ca, origin), Endpoint { port, ..endpoint.clone() });
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "k0s",
        "contexts": [{"name": "k0s", "context": {"cluster": "k0s", "user": token.user}}],
        "clusters": [{"name": "k0s", "cluster": {"server": format!("https://{server}"), "certificate-authority-data": ca}}],
        "users": [{"name": token.user, "user": {"token": format!("{}.{}", token.id, token.secret_half(b, origin))}}],
    })
}

/// Every controller holds the Secrets, since only the leader applies its manifests.
pub(super) fn accept(b: &mut Builder<'_>, kubernetes: &Kubernetes) {
    if !kubernetes.has_own_secrets() {
        return;
    }
    let origin = kubernetes.join.span;
    let secrets = [WORKER, CONTROLLER].map(|token| {
        let mut fields = json!({"token-id": token.id, "token-secret": token.secret_half(b, origin)});
        token.usages.iter().for_each(|usage| fields[usage] = "true".into());
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "bootstrap.kubernetes.io/token",
            "metadata": {"namespace": "kube-system", "name": format!("bootstrap-token-{}", token.id)},
            "stringData": fields,
        })
    });
    let path = format!("{}/manifests/{}-join/tokens.yaml", data_dir(b.node), b.node.cluster.prefix());
    b.file(AbsPath::known(path), File::new(data::yaml(&secrets), origin));
}
