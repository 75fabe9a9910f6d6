//! Nothing secret is left where `git add -A` would find it.

use swc_lab::{HEAD, project};

use crate::{KUBEADM, manifest};

const STAGED: &str = "git add -A; git ls-files";

#[test]
fn the_output_and_the_secrets_ignore_themselves_whatever_their_folders_said() {
    let project = project!(manifest(KUBEADM));
    project.write("secrets/shop/.gitignore", "*\n!*.key\n*.log");
    project.sh("git init -q; swc-gen secrets; swc-gen bundle -o build").exits(0).says("git ignores it");
    project.write("build/.gitignore", "# mine\n").sh("swc-gen bundle -o build").ok();
    assert_eq!(project.sh(STAGED).ok(), "cluster.lock\ncluster.yaml\n");
    assert_eq!(project.read("build/.gitignore"), "# mine\n*\n");

    let tracked = project.sh("git add -f secrets/shop/ca.key; rm secrets/shop/worker-token; swc-gen secrets").exits(0);
    assert!(!tracked.says("git tracks ca.key").output().contains("git ignores it"));
}

#[test]
fn a_folder_of_other_files_is_not_taken_over() {
    let project = project!(manifest(KUBEADM));
    for folder in ["docs", "."] {
        project
            .write("docs/guide", "a")
            .sh(&format!("swc-gen secrets --secrets {folder}"))
            .exits(1)
            .says("holds other things than secrets");
    }
    assert_eq!(project.sh("ls -A . docs").ok(), ".:\ncluster.yaml\ndocs\n\ndocs:\nguide\n");
    project.write("keys/worker-token", "0123456789abcdef").sh("swc-gen secrets --secrets keys").ok();
}

#[test]
fn an_interrupted_run_leaves_nothing_to_stage() {
    // The last node's file is a pipe, which holds the run once the others are written.
    let nodes =
        "nodes:\n  a: {files: {/etc/a: {content: '${{ secrets.k }}'}}}\n  z: {files: {/etc/z: {source: pipe}}}\n";
    let project = project!(format!("{HEAD}secrets: {{k: {{build: true}}}}\n{nodes}"));
    for (signal, command, file) in
        [("INT", "bundle", "user-data"), ("KILL", "bundle -o a/b", "user-data"), ("INT", "golden golden", "INDEX")]
    {
        let script = format!(
            "git init -q; rm -f pipe; mkfifo pipe; set -m; SWC_SECRET_DEMO_K=hunter2 RAYON_NUM_THREADS=2 \
            env --default-signal=INT swc-gen {command} &
            for try in $(seq 600); do find .swc-gen-partial-* -name {file} 2>/dev/null | grep -q . && break; sleep 0.05; done
            kill -{signal} $!; wait || true; rm pipe; find . -name {file} | grep -q partial; {STAGED}; rm -r .swc-gen-partial-*"
        );
        assert_eq!(project.sh(&script).ok(), "cluster.yaml\n");
    }
}
