//! The steps that fetch a dnf repository's key and check its fingerprint, with the real gpg.

use std::process::Command;

use serde_json::Value;
use swc_lab::{HEAD, LOOPBACK, Ran, Response, Run, Server, need, project};

use crate::{compile, unpack};

const MAKE_KEYS: &str = r#"set -e; mkdir -m700 gnupg; trap 'gpgconf --kill all' EXIT
for name in right other; do gpg -q --batch --passphrase '' --quick-generate-key $name ed25519 sign 1y; done
right=$(gpg -k --with-colons right | awk -F: '$1 == "fpr" { print $10 }')
gpg -a --export right >first; gpg -a --export other >other; gpg -a --export >both
gpg -q --batch --quick-set-expire "$right" 3y; gpg -a --export right >extended
printf %s "$right""#;

#[test]
fn only_the_named_key_is_trusted_however_it_is_extended() {
    let Some(()) = need::packages(&["gpg", "gpg-agent"]) else { return };
    let (project, server) = (project!(), Server::http((LOOPBACK, 0)));
    let mut make = Command::new("sh");
    make.args(["-c", MAKE_KEYS]).env("GNUPGHOME", project.path("gnupg")).current_dir(project.root());
    let fingerprint = make.run().ok().to_lowercase();
    let url = server.url("/key");
    let repository = format!("{{url: '{url}', keyUrl: '{url}', keyFingerprint: '{fingerprint}'}}");
    project.write("cluster.yaml", format!("{HEAD}nodes: {{a: {{os: rhel, repositories: {{tools: {repository}}}}}}}\n"));
    compile(&project, "cluster.yaml", &[]);
    let plan: Value =
        serde_json::from_slice(&std::fs::read(unpack(&project, "nodes/a").join("etc/swc/plan.json")).unwrap()).unwrap();
    let run = |name: &str| -> Ran {
        let step = plan["tasks"]["main"]["steps"].as_array().unwrap().iter().find(|step| step["name"] == name).unwrap();
        let words: Vec<String> = serde_json::from_value(step["do"]["exec"]["command"].clone()).unwrap();
        let words = words.iter().map(|word| word.replace("/etc/pki/rpm-gpg/RPM-GPG-KEY-", "keys/"));
        Command::new("env").args(words).current_dir(project.root()).run()
    };

    assert!(!run("fetch the key of tools").success());
    server.file("/key", project.bytes("other"));
    run("fetch the key of tools").ok();
    run("check the key of tools").exits(1).says("does not have the key");
    assert!(!project.path("keys/tools").exists());
    for (served, trusted) in [("first", "first"), ("both", "first"), ("extended", "extended")] {
        server.file("/key", project.bytes(served));
        run("fetch the key of tools").ok();
        run("check the key of tools").ok();
        assert_eq!(project.read("keys/tools"), project.read(trusted), "{served}");
    }
    server.route("/key", |_| Response::new(503, ""));
    run("fetch the key of tools").ok();
    run("check the key of tools").ok();
    assert_eq!(project.read("keys/tools"), project.read("extended"));
}
