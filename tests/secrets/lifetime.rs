//! Fingerprints, expiry, renewal and short-lived kubeconfigs.

use std::process::Command;

use swc_lab::{ApiServer, Ca, HEAD, LOOPBACK, Run, project, sha256};

use crate::{DISTRIBUTIONS, KUBEADM, files, lock, run, with_secrets};

#[test]
fn status_lists_each_secret_with_its_expiry_and_nodes() {
    let project = with_secrets(KUBEADM);
    let year = |ahead: u32| project.sh(&format!("date -u -d '+{ahead} days' +%F")).ok().trim().to_owned();
    let table = project.sh("rm secrets/shop/controller-token; swc-gen secrets --status | tr -s ' '").exits(0);
    table
        .says(&format!("\nca.crt {} cp\n", year(3650)))
        .says(&format!("\nadmin.kubeconfig {} none\n", year(365)))
        .says("\nworker-token never cp, w1, w2\n")
        .says("\nwireguard-w1.key never w1\n")
        .says("\ncontroller-token (missing) cp\n");
}

#[test]
fn rotate_renews_what_is_safe_and_gives_the_order() {
    for (distribution, name, order) in [
        (KUBEADM, "worker-token", "1. cp\nThe old token"),
        (KUBEADM, "wireguard-w1.key", "1. w1\n2. in any order: cp, w2\n"),
        (KUBEADM, "admin.kubeconfig", "No node has"),
        (DISTRIBUTIONS[1], "agent-token", "1. cp\n2. in any order: w1, w2\n"),
    ] {
        let project = with_secrets(distribution);
        let before = files(&project.path("secrets/shop"));
        run(&project, &format!("secrets --rotate {name}")).exits(0).says(order);
        let after = files(&project.path("secrets/shop"));
        assert_eq!(Vec::from_iter(after.keys().filter(|name| before[*name] != after[*name])), [name]);
        run(&project, "bundle --locked").ok();
    }
    let project = with_secrets(DISTRIBUTIONS[1]);
    let before = files(project.root());
    for (name, why) in [
        ("server-ca.key", "would stop working"),
        ("server-token", "k3s token rotate"),
        ("node-password-w1", "delete the Node"),
        ("agent-tokn", "did you mean `agent-token`?"),
    ] {
        run(&project, &format!("secrets --rotate {name}")).exits(1).says(why);
    }
    assert_eq!(files(project.root()), before);
}

#[test]
fn a_fingerprint_shows_a_change_and_lets_nobody_test_a_guess() {
    let manifest = format!(
        "{HEAD}secrets: {{pin: {{build: true}}}}\nnodes: {{a: {{files: {{/etc/a: {{content: '${{{{ secrets.pin }}}}'}}}}}}}}\n"
    );
    let [one, other] = [(); 2].map(|()| {
        let project = project!(&manifest);
        project.write("secrets/demo/pin", "1234").sh("swc-gen secrets; swc-gen golden golden").ok();
        project
    });
    assert_ne!(lock(&one)["public"]["pin.fingerprint"], lock(&other)["public"]["pin.fingerprint"]);
    assert!(!one.read("cluster.lock").contains(&sha256("1234")[..16]));

    one.write("secrets/demo/pin", "4321");
    for command in ["check --locked", "bundle --locked"] {
        run(&one, command).exits(1).says("the secret `pin` is not the one that cluster.lock records");
    }
    one.sh("swc-gen bundle; swc-gen diff golden").exits(1).says("Updated cluster.lock").says("+fingerprint pin ");
    // A deploying job may have the value alone.
    one.sh("rm -r secrets; SWC_SECRET_DEMO_PIN=4321 swc-gen bundle --locked").ok();
}

#[test]
fn check_locked_fails_where_bundle_locked_would() {
    for (distribution, mesh) in [(KUBEADM, "wireguard"), (KUBEADM, "routes"), (DISTRIBUTIONS[1], "routes")] {
        let project = with_secrets(distribution);
        project.replace("cluster.yaml", "wireguard", mesh);
        project.write("cluster.yaml", project.read("cluster.yaml") + "  w3: {addresses: [192.0.2.13]}\n");
        let mut verdicts = Vec::new();
        for step in ["true", "swc-gen lock", "swc-gen secrets"] {
            // A pull request has no secrets.
            let checked =
                project.sh(&format!("{step}; mkdir -p fork; cp cluster.* fork; cd fork; swc-gen check --locked"));
            assert_eq!(checked.code, run(&project, "bundle --locked").code, "after {step}: {checked}");
            verdicts.push(checked.success());
        }
        assert_eq!(verdicts, [false, distribution == KUBEADM && mesh == "routes", true]);
    }
}

#[test]
fn an_expired_admin_kubeconfig_is_renewed() {
    let project = with_secrets(KUBEADM);
    let expired =
        project.sh("swc-gen kubeconfig --ttl 1s >secrets/shop/admin.kubeconfig; sleep 1; swc-gen secrets --status");
    expired.exits(0).says("(expired)");
    run(&project, "secrets").exits(0).says("Renewed admin.kubeconfig");
    assert!(!run(&project, "secrets --status").ok().contains("(expired)"));
    for flags in ["--ttl 2y", "--ttl 0s", "--ttl soon", "--server example.org", "--user="] {
        assert!(!run(&project, &format!("kubeconfig {flags}")).success(), "{flags}");
    }
}

#[test]
fn a_kubeconfig_authenticates_as_its_user_until_it_ends() {
    let project = with_secrets(KUBEADM);
    let ca = Ca { certificate: project.read("secrets/shop/ca.crt"), key: project.read("secrets/shop/ca.key") };
    let Some(api) = ApiServer::with_ca((LOOPBACK, 0), ca) else { return };
    let whoami = |flags: &str| {
        project.write("config", run(&project, &format!("kubeconfig --server {}{flags}", api.url())).ok());
        let mut kubectl = Command::new(api.kubectl_path());
        kubectl.arg("--kubeconfig").arg(project.path("config")).env("HOME", project.root());
        kubectl.args(["auth", "whoami", "-o", "jsonpath={.status.userInfo.username} {.status.userInfo.groups}"]);
        kubectl
    };
    assert_eq!(whoami("").run().ok(), r#"swc-admin ["kubeadm:cluster-admins","system:authenticated"]"#);
    assert_eq!(whoami(" --user ada --group dev").run().ok(), r#"ada ["dev","system:authenticated"]"#);
    assert_eq!(whoami(" --user ada").run().ok(), r#"ada ["system:authenticated"]"#);
    let mut brief = whoami(" --ttl 1s");
    swc_lab::wait_until("the certificate to end", || !brief.run().success());
}
