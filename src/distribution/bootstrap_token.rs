//! The Secret that makes a cluster accept a bootstrap token.

use serde_json::{Value, json};

use crate::profile::BootstrapToken;
use crate::syntax::Text;

/// `fields` say what the token may be used for.
pub fn secret(token: BootstrapToken, secret_half: &Text, mut fields: Value) -> Value {
    fields["token-id"] = token.id.into();
    fields["token-secret"] = json!(secret_half);
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "bootstrap.kubernetes.io/token",
        "metadata": {"namespace": "kube-system", "name": format!("bootstrap-token-{}", token.id)},
        "stringData": fields,
    })
}
