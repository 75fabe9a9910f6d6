use serde_json::{Value, json};
use swc_lab::{ApiServer, JwtSigner, LOOPBACK, Vault};

#[test]
fn vault_takes_only_its_signers_tokens_and_survives_a_stop() {
    let Some(mut vault) = Vault::new((LOOPBACK, 0)) else { return };
    let token = vault.allow_login("jwt", "node", "api://node");
    vault.put("nodes", "a", &json!({"token": "secret"}));
    let login =
        |vault: &Vault, jwt: &str| vault.request("POST", "auth/jwt/login", &json!({"role": "node", "jwt": jwt})).0;
    assert_eq!(login(&vault, &token), 200);
    assert_eq!(login(&vault, &JwtSigner::new().token("node", "api://node")), 400);
    vault.seal();
    assert_eq!(login(&vault, &token), 503);
    vault.stop();
    assert_eq!(login(&vault, &token), 0);
    vault.start();
    assert_eq!(vault.request("GET", "nodes/data/a", &Value::Null).1["data"]["data"]["token"], "secret");
    assert_eq!(vault.logins_and_reads(), (2, 1));
}

#[test]
fn the_api_server_keeps_objects_and_knows_kubelets() {
    let Some(server) = ApiServer::new((LOOPBACK, 0)) else { return };
    server.apply("{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {podCIDR: 10.42.1.0/24}}");
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&kubeconfig, server.kubeconfig("system:node:a", "system:nodes")).unwrap();
    let as_kubelet = format!("--kubeconfig={}", kubeconfig.path().display());
    assert_eq!(server.kubectl(&[&as_kubelet, "get", "node/a", "-o=jsonpath={.spec.podCIDR}"]).ok(), "10.42.1.0/24");
    server.kubectl(&[&as_kubelet, "get", "secrets"]).exits(1).says("Forbidden");
}
