//! Boot-time values: sources, transforms, checks and secrecy.

use serde_json::{Value, json};
use swc_lab::{Ca, HOST, Lab, Node, Response, Server, Vault, sha256};

use crate::support::{Bundle, Scratch, apply_inside, debian};

fn filled(value: &str, hole: Value) -> Result<String, String> {
    let mut whole = json!({"source": {"file": "/value"}});
    whole.as_object_mut().unwrap().extend(hole.as_object().unwrap().clone());
    let scratch = Scratch::new();
    let ran =
        scratch.apply(&Bundle::new().file("/value", 0o644, value).hole("x", whole).render("/out", "${{ x }}"), &[]);
    if ran.success() { Ok(scratch.read("/out")) } else { Err(ran.exits(3).stderr) }
}

#[test]
fn transforms_give_what_they_promise() {
    let prefixed = json!({"unless-prefixed": {"prefix": "K10", "prepend": "K10x::"}});
    for (transform, value, expected) in [
        (json!("trim"), " a b\n", "a b"),
        (json!("strip-whitespace"), " a\tb\n", "ab"),
        (json!("strip-newlines"), " a\r\nb\n", " ab"),
        (json!("lowercase"), "Node-A", "node-a"),
        (json!("base64"), "ab", "YWI="),
        (json!({"json-field": "port"}), r#"{"port": 6443}"#, "6443"),
        (json!({"env-field": "A"}), "AB=0\nA=\"1\"\nA=2\n", "\"1\""),
        (json!({"of-family": "ipv6"}), "10.0.0.0/24,fd00::/64 fd01::/64", "fd00::/64"),
        (prefixed.clone(), "abc", "K10x::abc"),
        (prefixed, "K10abc", "K10abc"),
    ] {
        assert_eq!(filled(value, json!({"transforms": [transform]})).as_deref(), Ok(expected));
    }
}

#[test]
fn a_certificate_is_hashed_as_written_and_a_chain_by_its_root() {
    use base64::Engine;
    let (ca, other) = (Ca::new("root"), Ca::new("other"));
    let hash = |pem: &str| filled(pem, json!({"transforms": ["certificate-hash"]}));
    assert_eq!(hash(&ca.certificate), Ok(sha256(&ca.certificate)));
    let body: String = ca.certificate.lines().filter(|line| !line.starts_with('-')).collect();
    let chain = [&*ca.server(&["leaf"]).certificate, &other.certificate, &ca.certificate].concat();
    assert_eq!(hash(&chain), Ok(sha256(base64::engine::general_purpose::STANDARD.decode(body).unwrap())));
    assert!(hash("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n").is_err());
}

#[test]
fn checks_refuse_bad_values_and_never_quote_a_secret() {
    for (check, good, bad) in [
        (json!({"range": "10.42.0.0/16"}), "10.42.1.0/24", &["10.42.1.1/24", "10.43.0.0/24", "10.0.0.0/8"][..]),
        (json!({"address": "ipv4"}), "10.0.0.1", &["fd00::1", "224.0.0.1", "0.0.0.0", "10.0.0.1\nA=b"]),
        (json!("port"), "65535", &["0", "65536", "+80"]),
        (json!("name"), "a-1.b", &["A", "-a", "a..b", "a b"]),
        (json!("label"), "A_b", &["_a", "a/b"]),
        (json!("token"), "K10a::b", &["a b", "a\"b"]),
        (json!("ticket"), "abc1", &["--flag"]),
    ] {
        assert_eq!(filled(good, json!({"check": check})).as_deref(), Ok(good));
        for value in bad {
            let message = filled(value, json!({"check": check})).unwrap_err();
            assert!(message.contains(&format!("x: {value:?} is not")), "{message}");
        }
    }
    let message = filled("hunter 2", json!({"check": "token", "secret": true})).unwrap_err();
    assert!(message.contains("x: the value is not a token") && !message.contains("hunter"), "{message}");
}

#[test]
fn the_machine_gives_its_name_addresses_credentials_and_commands() {
    let Some(lab) = Lab::new() else { return };
    let mut node = debian(&lab);
    node.write("/etc/credstore/key", "a \"b\" $c", 0o600);
    node.boot();
    node.sh("ip address add 10.9.0.7/24 dev eth0");
    let bundle = Bundle::new()
        .hole("name", json!({"source": "host-name"}))
        .hole("v4", json!({"source": {"address": {"family": "ipv4"}}}))
        .hole("v6", json!({"source": {"address": {"family": "ipv6", "range": "2001:db8::/32"}}}))
        .hole("second", json!({"source": {"address": {"family": "ipv4", "range": "10.0.0.0/8"}}}))
        .hole("key", json!({"source": {"credential": "key"}, "secret": true}))
        .hole("polled", json!({"source": {"command": ["sh", "-c", "echo >>/asked; sed -n '3s/^/${{ v4 }}/p' /asked"]}}))
        .hole("unused", json!({"source": {"file": "/never"}}))
        .render("/out", "${{ name }} ${{ v4 }} ${{ v6 }} ${{ second }} ${{ key | env }} ${{ polled }}")
        .render("/again", "${{ polled }}");
    node.sh(crate::support::hand_over(&node, &bundle));
    assert_eq!(node.read("/out"), "unnamed 192.0.2.10 2001:db8::10 10.9.0.7 a \\\"b\\\" \\$c 192.0.2.10\n");
    assert_eq!(node.read("/asked"), "\n\n\n");
}

#[test]
fn a_secret_that_a_command_prints_reaches_neither_console_nor_journal() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let command = json!(["sh", "-c", "echo \"got $KEY\"; cat /etc/swc/secrets/unused >&2; false"]);
    let bundle = Bundle::new()
        .secret("key", "first-hunter\nsecond-hunter")
        .secret("unused", "third-hunter")
        .step("leak", json!({"exec": {"command": command, "environment": {"KEY": "${{ secrets.key }}"}}}));
    let ran = apply_inside(&node, &bundle, "").exits(3).says("got [secret]");
    let kept = node.offline("swc-boot status; swc-boot status --json; grep -r '' /var/lib/swc").says("got [secret]");
    assert!(!(ran.output() + &kept.output()).contains("hunter"), "{ran}{kept}");
}

fn reading(address: &str, ca: &Ca, jwt: &str, role: &str, path: &str, field: &str) -> Bundle {
    let source =
        |field: &str| json!({"source": {"openbao": {"mount": "kv", "path": path, "field": field}}, "secret": true});
    let mut bundle = Bundle::new()
        .file("/etc/ca.pem", 0o644, &ca.certificate)
        .secret("jwt", jwt)
        .hole("a", source(field))
        .hole("b", source("port"))
        .render("/out", "${{ a }}:${{ b }}");
    let jwt = json!({"file": "/etc/swc/secrets/jwt"});
    bundle.plan["openbao"] = json!({"address": address, "ca": "/etc/ca.pem", "mount": "jwt", "role": role, "jwt": jwt});
    bundle
}

#[test]
fn vault_is_read_once_and_each_refusal_is_named() {
    let Some(lab) = Lab::new() else { return };
    let Some(mut vault) = Vault::new((HOST, 8200)) else { return };
    let jwt = vault.allow_login("jwt", "node", "nodes");
    vault.put("kv", "n1", &json!({"token": "hunter2", "port": 6443}));
    let powerless = json!({"role_type": "jwt", "user_claim": "sub", "bound_audiences": ["nodes"]});
    vault.post("auth/jwt/role/powerless", &powerless);
    let (node, url, ca) = (debian(&lab), vault.url(), vault.ca().clone());
    let apply = |node: &Node, ca: &Ca, role: &str, path: &str, field: &str| {
        let ran = apply_inside(node, &reading(&url, ca, &jwt, role, path, field), "--update --patience 0");
        assert!(!ran.output().contains(&jwt) && !ran.output().contains("hunter2"), "{ran}");
        ran
    };
    apply(&node, &ca, "powerless", "n1", "token").exits(3).says("HTTP 403").says("permission denied");
    let mut early = reading(&url, &ca, &jwt, "node", "n1", "token");
    early.plan["openbao"]["mount"] = "not-yet".into();
    apply_inside(&node, &early, "--update --patience 0").exits(1).says("auth/not-yet/login answered HTTP 403");
    apply(&node, &ca, "unknown", "n1", "token").exits(1).says("role \"unknown\" could not be found");
    apply(&node, &ca, "node", "n2", "token").exits(1).says("kv/data/n2 answered HTTP 404");
    apply(&node, &ca, "node", "n1", "tokn").exits(3).says("kv/data/n1: the field \"tokn\" is missing");
    // The machine's own store must not stand in for the CA that the plan names.
    node.write("/usr/local/share/ca-certificates/vault.crt", &ca.certificate, 0o644);
    node.offline(
        "cp /usr/local/share/ca-certificates/vault.crt /etc/ssl/certs/$(openssl x509 -hash -noout </etc/ca.pem).0",
    )
    .ok();
    apply(&node, &Ca::new("other"), "node", "n1", "token").exits(1).says("the certificate is not trusted");
    vault.stop();
    apply(&node, &ca, "node", "n1", "token").exits(1).says("the connection was refused");
    vault.start_sealed();
    apply(&node, &ca, "node", "n1", "token").exits(1).says("Vault is sealed");

    vault.unseal();
    let (logins, reads) = vault.logins_and_reads();
    node.offline("swc-boot apply && swc-boot apply").ok();
    assert_eq!(node.read("/out"), "hunter2:6443");
    assert_eq!(vault.logins_and_reads(), (logins + 1, reads + 1));
}

#[test]
fn a_standby_is_followed_to_the_active_node_but_not_to_plain_http() {
    let Some(lab) = Lab::new() else { return };
    let ca = Ca::new("bao");
    let [standby, active] = [8200, 8201].map(|port| Server::https((HOST, port), &ca));
    let plain = Server::http((HOST, 8202));
    active.file("/v1/auth/jwt/login", json!({"auth": {"client_token": "s.token"}}).to_string());
    active.file("/v1/kv/data/n1", json!({"data": {"data": {"token": "t", "port": 1}}}).to_string());
    let send_to = |base: String| {
        standby
            .route("/*", move |request| Response::new(307, "").header("Location", &format!("{base}{}", request.path)));
    };
    let (node, bundle) = (debian(&lab), reading(&standby.url(""), &ca, "the.jwt", "node", "n1", "token"));
    send_to(plain.url(""));
    apply_inside(&node, &bundle, "--patience 0").exits(3);
    assert_eq!(plain.hits("/*"), 0);
    send_to(active.url(""));
    apply_inside(&node, &bundle, "--patience 0").ok();
    let requests = active.requests();
    assert_eq!(serde_json::from_slice::<Value>(&requests[0].body).unwrap(), json!({"role": "node", "jwt": "the.jwt"}));
    assert_eq!(requests[1].headers["x-vault-token"], "s.token");
}
