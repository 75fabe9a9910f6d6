//! What the example compiles to, and the mistakes that its OpenBao settings can hold.

use crate::world::example;

#[test]
fn units_have_the_names_and_order_of_socialwebs_own() {
    let project = example();
    project.golden(&[]).ok();
    let expected = [
        ("node-bootstrap.service", "network-online.target"),
        ("node-prep.service", "network-online.target setup-secrets.service socialweb-guest-secrets.service"),
        (
            "k3s-agent.service",
            "network-online.target +node-prep.service +node-dns-link.service +pod-masquerade.service",
        ),
        ("pod-cni.service", "+node-prep.service"),
        ("meshd-install.service", "network-online.target"),
        ("meshd.service", "network-online.target"),
        ("meshd.service.d/10-socialweb-node.conf", "+meshd-install.service +node-prep.service"),
        ("node-diagnose.service", ""),
    ];
    for (name, earlier) in expected {
        let text = project.read(&format!("golden/nodes/node-1/etc/systemd/system/socialweb-{name}"));
        assert!(!text.contains("Requires="), "{name}");
        for key in ["After=", "Wants="] {
            let named: Vec<&str> =
                text.lines().filter_map(|line| line.strip_prefix(key)).flat_map(|it| it.split(' ')).collect();
            for unit in earlier.replace('+', "socialweb-").split_whitespace() {
                assert!(named.contains(&unit), "{name} lacks {key}{unit}");
            }
        }
    }
}

#[test]
fn mistakes_are_reported_at_their_line() {
    let address = "address: https://127.0.0.1:18200";
    for (old, new, code) in [
        (address, "address: https://0.0.0.0:18200", "openbao-link-address"),
        (address, "address: https://localhost:18200", "openbao-link-address"),
        (address, "address: https://127.0.0.1", "openbao-link-address"),
        (address, "address: 127.0.0.1:18200", "value-invalid"),
        (address, "address: http://bao.example.org", "openbao-plain-http"),
        (address, "address: https://bao.example.org/v1", "openbao-api-path"),
        ("ticket: exampleticketforopenbao", "ticket: dumbpipe connect-tcp abc", "value-invalid"),
        ("caSource: openbao-ca.pem", "caSource: cluster.yaml", "value-invalid"),
        ("caSource: openbao-ca.pem", "caSource: missing.pem", "file-unreadable"),
        ("mount: jwt", "mount: auth/jwt", "openbao-api-path"),
        ("{mount: socialweb-nodes,", "{mount: socialweb-nodes/data,", "openbao-api-path"),
        ("{mount: socialweb-nodes,", "{mount: ../sys,", "value-invalid"),
        ("{mount: socialweb-nodes,", "{  ", "key-missing"),
    ] {
        let project = example();
        let line = project.line_of(old);
        project.replace("cluster.yaml", old, new);
        project.check(&["--deny-warnings"]).exits(1);
        let found = project.diagnostics();
        assert!(found.iter().any(|it| it.code == code && it.line == line), "{new}: {found:#?}");
    }
}
