//! Which secrets reach which bundle, and that they reach nothing else.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use swc_lab::{Project, Run, project};

use crate::{DISTRIBUTIONS, KUBEADM, files, manifest, private_pieces, run, with_secrets};

fn bundle(project: &Project, node: &str) -> BTreeMap<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let tarball = project.path(&format!("out/nodes/{node}/bundle.tar.gz"));
    Command::new("tar").arg("-xzf").arg(tarball).arg("-C").arg(folder.path()).run().ok();
    files(folder.path())
}

/// The names of the private files that turn up anywhere in `files`.
fn found_in(project: &Project, files: &BTreeMap<String, String>) -> Vec<String> {
    let pieces = private_pieces(&project.path("secrets/shop")).into_iter();
    pieces.filter(|(_, piece)| files.values().any(|text| text.contains(piece))).map(|(name, _)| name).collect()
}

#[test]
fn a_worker_gets_only_its_own_secrets_and_reviewers_none() {
    let expected: [&[&str]; 3] = [
        &["wireguard-w1.key", "worker-token"],
        &["agent-token", "node-password-w1", "wireguard-w1.key"],
        &["wireguard-w1.key", "worker-token"],
    ];
    for (distribution, expected) in DISTRIBUTIONS.into_iter().zip(expected) {
        let project = with_secrets(distribution);
        let said = run(&project, "bundle").exits(0).output() + &run(&project, "golden golden").exits(0).output();
        assert_eq!(found_in(&project, &bundle(&project, "w1")), expected);
        let on_control_plane = found_in(&project, &bundle(&project, "cp"));
        assert!(on_control_plane.iter().any(|name| name.ends_with("ca.key")), "{on_control_plane:?}");
        assert!(on_control_plane.iter().all(|name| !name.starts_with("wireguard-w")), "{on_control_plane:?}");

        let mut public = files(&project.path("golden"));
        public.extend(["cluster.lock", "out/index.json"].map(|name| (name.to_owned(), project.read(name))));
        public.insert("output".to_owned(), said);
        assert_eq!(found_in(&project, &public), [""; 0]);
    }
}

#[test]
fn a_declared_secret_stays_out_of_the_bundle() {
    let project = with_secrets(KUBEADM);
    project.write(
        "cluster.yaml",
        manifest(KUBEADM) + "secrets: {ca.key: {file: /run/ca.key}, worker-token: {credential: join}}",
    );
    run(&project, "bundle").ok();
    assert_eq!(found_in(&project, &bundle(&project, "w1")), ["wireguard-w1.key"]);
    let carried = found_in(&project, &bundle(&project, "cp"));
    assert!(!carried.contains(&"ca.key".to_owned()) && carried.contains(&"etcd-ca.key".to_owned()), "{carried:?}");
}

#[test]
fn the_environment_serves_as_well_as_the_folder() {
    for distribution in DISTRIBUTIONS {
        let project = with_secrets(distribution);
        run(&project, "bundle").ok();
        let mut command = project.command();
        for (name, text) in files(&project.path("secrets/shop")) {
            // As a shell's `$(cat FILE)` gives it.
            command.env(format!("SWC_SECRET_SHOP_{}", name.to_uppercase().replace(['.', '-'], "_")), text.trim_end());
        }
        fs::remove_dir_all(project.path("secrets")).unwrap();
        command.args(["bundle", "cluster.yaml", "--locked", "-o", "again"]).run().ok();
        assert_eq!(project.read("again/SHA256SUMS"), project.read("out/SHA256SUMS"));
    }
}

const OWN_SECRET: &str = "apiVersion: swc/v1
name: web-1
delivery: {executor: image}
secrets: {apiKey: {build: true}}
nodes:
  host: {platform: aws, files: {/etc/key: {content: '${{ secrets.apiKey }}'}}}
";

#[test]
fn a_build_secret_of_the_users_keeps_every_byte_and_counts_at_its_real_size() {
    let project = project!();
    run(project.write("cluster.yaml", OWN_SECRET), "check").ok();
    run(&project, "bundle").exits(1).says("SWC_SECRET_WEB_1_APIKEY");
    for (blank, command) in [("", "bundle"), ("\n", "bundle"), ("", "check")] {
        run(project.write("secrets/web-1/apiKey", blank), command).exits(1).says("secret-empty");
    }
    run(project.write("secrets/web-1/apiKey", " from\r\nfile\n"), "bundle").ok();
    assert_eq!(bundle(&project, "host")["etc/swc/secrets/apiKey"], " from\r\nfile\n");
    project.command().env("SWC_SECRET_WEB_1_APIKEY", "above").args(["bundle", "cluster.yaml"]).run().ok();
    assert_eq!(bundle(&project, "host")["etc/swc/secrets/apiKey"], "above");

    let mut random = fastrand::Rng::with_seed(1);
    project.write("secrets/web-1/apiKey", (0..20_000).map(|_| random.u8(..)).collect::<Vec<_>>());
    run(&project, "check").exits(1).says("user-data-too-large");
}
