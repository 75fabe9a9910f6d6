//! Runs at the same time give what they would in turn, and remove only what they wrote.

use swc_lab::{HEAD, LOOPBACK, Server, project};

use crate::{KUBEADM, files, lock, manifest};

/// Starts the commands together, and fails if one does.
fn together(commands: impl IntoIterator<Item = String>) -> String {
    commands.into_iter().map(|command| format!("swc-gen {command} & all+=($!)\n")).collect::<String>()
        + "for one in ${all[@]}; do wait $one; done"
}

#[test]
fn parallel_bundles_images_and_goldens_keep_every_node() {
    let nodes: String = (1..=8).map(|number| format!("  n{number}: {{}}\n")).collect();
    let project = project!(format!("{HEAD}nodes:\n{nodes}"));
    project.write("swc-boot", swc_lab::elf::header(swc_lab::elf::X86_64));
    let commands = |place: &str| {
        let bundles = (1..=8).map(|number| format!("bundle --node n{number} -o {place}/out"));
        let images = (1..=2).map(|number| format!("image --node n{number} --executor swc-boot -o {place}/out"));
        bundles.chain(images).chain(vec![format!("golden {place}/golden"); 3]).collect::<Vec<_>>()
    };
    project.sh(&together(commands("parallel"))).ok();
    project.sh(&commands("serial").iter().map(|command| format!("swc-gen {command}\n")).collect::<String>()).ok();
    assert_eq!(files(&project.path("parallel")), files(&project.path("serial")));
    assert!(project.path("parallel/out/nodes/n8/user-data").exists());
    assert_eq!(project.sh("for n in 1 2 3 4; do (swc-gen init new 2>&- && echo made) & done; wait").ok(), "made\n");
}

#[test]
fn lock_beside_secrets_loses_neither_hashes_nor_public_halves() {
    let server = Server::http((LOOPBACK, 0));
    server.file("/tool", "a");
    for _ in 0..4 {
        let download = format!("defaults: {{downloads: {{/opt/tool: {{url: '{}'}}}}}}\n", server.url("/tool"));
        let project = project!(manifest(KUBEADM) + &download);
        project.sh(&together(["lock", "secrets", "lock", "secrets"].map(str::to_owned))).ok();
        let lock = lock(&project);
        assert!(lock["public"]["ca.hash"].is_string() && lock["hashes"].is_object(), "{lock}");
        project.sh("swc-gen bundle --locked").ok();
    }
}

#[test]
fn bundle_removes_only_what_it_wrote() {
    let project = project!(format!("{HEAD}nodes: {{a: {{}}, b: {{}}, c: {{}}}}\n"));
    project.bundle(&["--emit", "cloud-init,iso"]);
    project.sh("cd out; touch nodes/{a,b}/disk.qcow2 notes; mkdir nodes/a/empty; ln -s /nowhere nodes/link").ok();
    let inode = project.sh("ls -i out/nodes/a/disk.qcow2").ok();
    project.replace("cluster.yaml", ", b: {}, c: {}", "").bundle(&[]);
    let left = project.sh("cd out; sha256sum --quiet -c SHA256SUMS; echo nodes/* nodes/*/* notes").ok();
    let of_a = "nodes/a/bundle.tar.gz nodes/a/disk.qcow2 nodes/a/empty nodes/a/user-data";
    assert_eq!(left, format!("nodes/a nodes/b nodes/link {of_a} nodes/b/disk.qcow2 notes\n"));
    assert_eq!(project.sh("ls -i out/nodes/a/disk.qcow2").ok(), inode);
}
