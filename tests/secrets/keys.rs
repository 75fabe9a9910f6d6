//! What is made, read by the programs that will use it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use swc_lab::{Project, Ran, Run, need, project, sha256};

use crate::{DISTRIBUTIONS, KUBEADM, files, lock, manifest, private_pieces, run, with_secrets};

fn shell(project: &Project, script: &str) -> Ran {
    Command::new("sh").args(["-ec", script]).current_dir(project.path("secrets/shop")).run()
}

#[test]
fn secrets_are_private_and_never_overwritten() {
    let project = with_secrets(KUBEADM);
    let folder = project.path("secrets/shop");
    let mode = |name: &str| fs::metadata(folder.join(name)).unwrap().permissions().mode() & 0o777;
    let (before, first_lock) = (files(&folder), project.read("cluster.lock"));
    assert_eq!(mode("."), 0o700);
    assert!(before.keys().all(|name| mode(name) == 0o600));
    assert_eq!(before[".gitignore"], "*\n");

    assert_eq!(run(&project, "secrets").ok(), "");
    assert_eq!((&files(&folder), project.read("cluster.lock")), (&before, first_lock));

    project.write("cluster.yaml", manifest(KUBEADM) + "  w3: {addresses: [192.0.2.13]}\n");
    run(&project, "bundle").exits(1).says("wireguard-w3.key").says("swc-gen secrets");
    assert_eq!(run(&project, "secrets").ok(), "secrets/shop/wireguard-w3.key\n");
    let after = files(&folder);
    assert!(before.iter().all(|(name, text)| after[name] == *text));
}

#[test]
fn openssl_and_wg_agree_with_the_public_halves() {
    let (Some(_), Some(_)) = (need::program("openssl", "openssl"), need::program("wg", "wireguard-tools")) else {
        return;
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    for (distribution, signer) in DISTRIBUTIONS.into_iter().zip(["ca", "client-ca", "ca"]) {
        let project = with_secrets(distribution);
        let public = &lock(&project)["public"];
        assert_eq!(public["wireguard-w1.pub"], shell(&project, "wg pubkey <wireguard-w1.key").ok().trim());
        if signer == "ca" {
            let key = "openssl x509 -pubkey -noout -in ca.crt | openssl pkey -pubin -outform der | sha256sum";
            assert_eq!(public["ca.hash"], format!("sha256:{}", &shell(&project, key).ok()[..64]));
        } else {
            assert_eq!(public["server-ca.hash"], sha256(project.bytes("secrets/shop/server-ca.crt")));
        }
        // A machine's clock may be behind, and a machine may come late.
        for at in [now - 2 * 86_400, now + 300 * 86_400] {
            let admin = r#"sed -n 's/.*client-certificate-data: "\(.*\)"/\1/p' admin.kubeconfig | base64 -d"#;
            shell(&project, &format!("{admin} | openssl verify -purpose sslclient -attime {at} -CAfile {signer}.crt"))
                .ok();
        }
    }
}

#[test]
fn a_ca_made_elsewhere_is_used_as_it_is() {
    let Some(_) = need::program("openssl", "openssl") else { return };
    let project = project!();
    project.write("cluster.yaml", manifest(KUBEADM)).write("secrets/shop/.keep", "");
    shell(&project, "openssl req -x509 -newkey rsa:2048 -nodes -subj /O=own/CN=root -keyout ca.key -out ca.crt").ok();
    let own = project.read("secrets/shop/ca.crt");
    run(&project, "secrets").exits(0).says("admin.kubeconfig");
    run(&project, "bundle").ok();
    assert_eq!(project.read("secrets/shop/ca.crt"), own);
}

#[test]
fn a_fresh_clone_passes_review_and_makes_no_second_ca() {
    for distribution in DISTRIBUTIONS {
        let project = with_secrets(distribution);
        run(&project, "golden golden").ok();
        let recorded = project.read("cluster.lock");
        fs::remove_dir_all(project.path("secrets")).unwrap();

        run(&project, "golden golden --check").ok();
        run(&project, "check").ok();
        run(&project, "secrets").exits(1).says("a second CA");
        run(&project, "bundle").exits(1).says("secret-missing");
        assert!(!project.path("secrets").exists() && !project.path("out").exists());
        assert_eq!(project.read("cluster.lock"), recorded);
    }
}

#[test]
fn damaged_secrets_and_those_of_another_cluster_are_refused_unquoted() {
    let (project, other) = (with_secrets(KUBEADM), with_secrets(KUBEADM));
    let theirs = |name: &str| other.read(&format!("secrets/shop/{name}"));
    for (name, text, complaint) in [
        ("ca.key", theirs("ca.key"), "its own key"),
        ("sa.key", theirs("sa.key"), "its own public key"),
        ("etcd-ca.crt", theirs("etcd-ca.crt")[..200].to_owned(), "PEM certificate"),
        ("wireguard-w1.key", theirs("wireguard-w1.key"), "does not match `wireguard-w1.pub`"),
        ("wireguard-w2.key", "not-quite-a-key".to_owned(), "WireGuard key"),
        ("worker-token", "Not-Quite-A-Token".to_owned(), "bootstrap token"),
    ] {
        let path = format!("secrets/shop/{name}");
        let own = project.read(&path);
        project.write(&path, &text);
        for command in ["bundle", "secrets"] {
            let said = run(&project, command).exits(1).says(name).says(complaint).output();
            assert!(text.lines().all(|line| !said.contains(line)), "{said}");
        }
        project.write(&path, own);
    }
    run(&project, &format!("bundle --secrets {}", other.path("secrets/shop").display()))
        .exits(1)
        .says("does not match");
    run(&project, "bundle").ok();
}

#[test]
fn two_clusters_in_one_folder_share_nothing() {
    let project = with_secrets(KUBEADM);
    project.write("other.yaml", manifest(KUBEADM).replace("shop", "other"));
    project.swc_gen(&["secrets", "other.yaml"]).ok();
    let (ours, theirs) =
        (private_pieces(&project.path("secrets/shop")), private_pieces(&project.path("secrets/other")));
    assert!(ours.len() > 5 && ours.iter().all(|(name, piece)| theirs[name] != *piece));
    assert!(!project.read("other.lock").contains(lock(&project)["public"]["ca.hash"].as_str().unwrap()));

    for command in ["secrets", "bundle"] {
        project
            .swc_gen(&[command, "other.yaml", "--secrets", "secrets/shop"])
            .exits(1)
            .says("belong to the cluster \"shop\"");
    }
    project.write("other.lock", project.read("cluster.lock"));
    for command in ["check", "secrets", "lock", "bundle"] {
        project.swc_gen(&[command, "other.yaml"]).exits(1).says("belongs to the cluster \"shop\"");
    }
}

#[test]
fn runs_at_the_same_time_make_one_set() {
    let project = project!();
    project.write("cluster.yaml", manifest(KUBEADM));
    let start =
        |_| project.command().args(["secrets", "cluster.yaml"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let runs: Vec<_> = (0..4).map(start).map(Result::unwrap).collect();
    let ended: Vec<_> = runs.into_iter().map(|run| run.wait_with_output().unwrap()).collect();
    assert!(ended.iter().all(|run| run.status.success()));
    assert_eq!(ended.iter().filter(|run| !run.stdout.is_empty()).count(), 1);
    run(&project, "bundle --locked").ok();
}

#[test]
fn the_manifests_own_folder_is_not_taken_for_secrets() {
    let project = project!();
    run(project.write("cluster.yaml", manifest(KUBEADM)), "secrets --secrets .").exits(1).says("a folder of its own");
    assert_eq!(files(project.root()).len(), 1);
}
