//! The output folder: the same bytes anywhere, whole or not at all, and never at the cost of another's files.

use std::process::Command;

use swc_lab::Run;

use crate::{SECRET, demo, index, sh, snapshot, swc_gen};

const FLEET: &str = "\
pools: {web: {}, burst: {elastic: true}}
nodes:
  a: {pools: [web]}
  b: {os: flatcar}
  c: {}
";

#[test]
fn two_compiles_give_the_same_bytes_in_any_folder_time_zone_and_umask() {
    let compile = |setup: &str, manifest: &str| {
        let project = swc_lab::project!();
        project.copy_from("examples/socialweb");
        let (program, root) = (env!("CARGO_BIN_EXE_swc-gen"), project.root().display());
        let manifest = manifest.replace("ROOT", &root.to_string());
        let bundle = format!("{program} bundle {manifest} -o {root}/result/out --emit cloud-init,ignition,iso");
        sh(&project, &format!("{setup} && {bundle} && {program} golden {manifest} {root}/result/golden"));
        snapshot(&project, "result")
    };
    let first = compile("umask 022 && export TZ=UTC", "cluster.yaml");
    let elsewhere = "touch -d 2001-01-01 * && chmod 600 * && cd / && umask 077";
    let second =
        compile(&format!("{elsewhere} && export TZ=NZST-12 LC_ALL=C RAYON_NUM_THREADS=1"), "ROOT/cluster.yaml");
    assert!(first.contains("seed.iso") && first.contains("INDEX"), "{first}");
    assert_eq!(first, second);
}

#[test]
fn each_node_gets_the_carrier_of_its_system_and_the_sums_cover_every_file() {
    let project = demo(FLEET);
    swc_gen(&project, "bundle cluster.yaml").exits(0).says("nodes/b/config.ign").says("Wrote 4 bundles");
    let files = "index.json nodes/a/bundle.tar.gz nodes/a/user-data nodes/b/bundle.tar.gz nodes/b/config.ign \
                 nodes/c/bundle.tar.gz nodes/c/user-data pools/burst/bundle.tar.gz pools/burst/user-data ";
    assert_eq!(sh(&project, "cd out && sha256sum --check SHA256SUMS | cut -d: -f1 | tr '\\n' ' '"), files);
    assert_eq!(sh(&project, "find out -type f ! -name .gitignore | wc -l"), "10\n");
    assert_eq!(index(&project)["nodes"]["a"]["pools"][0], "web");
    assert!(project.read("out/nodes/a/user-data").contains("preserve_hostname: true"));
    assert!(!project.read("out/pools/burst/user-data").contains("preserve_hostname"));

    swc_gen(&project, "bundle cluster.yaml --emit tar").ok();
    assert_eq!(sh(&project, "ls out/nodes/a"), "bundle.tar.gz\n");
}

#[test]
fn a_fault_names_its_place_and_leaves_the_output_as_it_was() {
    let project = swc_lab::project!();
    project.copy_from("examples/socialweb");
    swc_gen(&project, "bundle cluster.yaml").ok();
    let manifest = project.read("cluster.yaml");
    let before = snapshot(&project, ".");
    for (old, new, cause, fix) in [
        ("  os: debian", "  oss: debian", "`oss`", "did you mean `os`"),
        ("10.42.0.0/16", "10.42.0.0/33", "10.42.0.0/33", "help: "),
        ("Source: openbao-ca.pem", "Source: missing.pem", "missing.pem", "help: "),
    ] {
        let line = manifest.lines().position(|line| line.contains(old)).unwrap() + 1;
        project.replace("cluster.yaml", old, new);
        for folder in ["out", "new/out"] {
            let ran = swc_gen(&project, &format!("bundle cluster.yaml -o {folder}"));
            ran.exits(1).says(&format!("cluster.yaml:{line}:")).says(cause).says(fix);
        }
        project.write("cluster.yaml", &manifest);
        assert_eq!(snapshot(&project, "."), before, "after {new}");
    }
}

#[test]
fn stale_nodes_go_unless_only_some_are_chosen() {
    let project = demo(FLEET);
    swc_gen(&project, "bundle cluster.yaml").ok();
    project.write("out/notes.txt", "mine").replace(
        "cluster.yaml",
        "  c: {}\n",
        "defaults: {files: {/etc/new: {content: x}}}\n",
    );
    let has_new_file =
        || sh(&project, "cd out && sha256sum --quiet --check SHA256SUMS && grep -rl /etc/new nodes pools | sort");

    swc_gen(&project, "bundle cluster.yaml --node b").ok();
    assert_eq!(has_new_file(), "nodes/b/config.ign\n");
    swc_gen(&project, "bundle cluster.yaml --pool web --pool burst").ok();
    assert_eq!(has_new_file(), "nodes/a/user-data\nnodes/b/config.ign\npools/burst/user-data\n");
    assert!(index(&project)["nodes"]["c"].is_object() && project.path("out/nodes/c/user-data").exists());

    swc_gen(&project, "bundle cluster.yaml").ok();
    assert_eq!(sh(&project, "ls -A . out/nodes | tr '\\n' ' '"), ".: cluster.yaml out  out/nodes: a b ");
    assert_eq!(project.read("out/notes.txt"), "mine");
    swc_gen(&project, "bundle cluster.yaml --pool wep").exits(2).says("did you mean `web`");
}

#[test]
fn a_folder_of_a_later_format_is_refused_by_name() {
    let project = demo(FLEET);
    project.write("out/index.json", r#"{"format": 2, "cluster": "demo"}"#);
    swc_gen(&project, "bundle cluster.yaml").exits(1).says("a later release of swc-gen");
}

#[test]
fn anothers_folder_is_never_touched() {
    let project = demo(FLEET);
    project.write("site/index.json", r#"{"cluster": "demo"}"#).write("site/nodes/a", "mine");
    swc_gen(&project, "bundle cluster.yaml").ok();
    swc_gen(&project, "golden cluster.yaml golden").ok();
    project.replace("cluster.yaml", "name: demo", "name: other");
    let before = snapshot(&project, ".");
    for folder in ["site", "golden", "."] {
        swc_gen(&project, &format!("bundle cluster.yaml -o {folder}")).exits(1).says("did not make it");
    }
    swc_gen(&project, "bundle cluster.yaml -o cluster.yaml").exits(1).says("Not a directory");
    swc_gen(&project, "bundle cluster.yaml").exits(1).says("belongs to the cluster `demo`");
    swc_gen(&project, "golden cluster.yaml golden").exits(1).says("belongs to the cluster `demo`");
    swc_gen(&project, "golden cluster.yaml out").exits(1).says("did not make it");
    assert_eq!(snapshot(&project, "."), before);
}

#[test]
fn the_folder_may_be_a_link_or_the_current_one_and_a_killed_runs_remains_go() {
    let project = demo(FLEET);
    project.write(".swc-gen-partial-abc/nodes/a/user-data", SECRET);
    let program = env!("CARGO_BIN_EXE_swc-gen");
    let twice = |arguments: &str| format!("{program} bundle {arguments} && {program} bundle {arguments}");
    sh(&project, &format!("mkdir real && ln -s real link && {} && test -L link", twice("cluster.yaml -o link")));
    sh(&project, &format!("cd real && {} && sha256sum --check SHA256SUMS", twice("../cluster.yaml -o .")));
    assert_eq!(sh(&project, "ls -A"), "cluster.yaml\nlink\nreal\n");
}

#[test]
fn a_mount_point_serves_and_a_full_disk_leaves_it_as_it_was() {
    let Some(()) = swc_lab::need::root() else { return };
    let project = demo("nodes: {a: {files: {/etc/blob: {source: blob}}}}\n");
    project.write("blob", "small").write("large", crate::noise(400_000));
    let script = r#"mkdir out && mount -t tmpfs -o size=256k test out && "$0" bundle cluster.yaml &&
        "$0" bundle cluster.yaml && cp -a out before && cp large blob && ! "$0" bundle cluster.yaml && diff -r before out"#;
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_swc-gen")]).current_dir(project.root());
    command.run().exits(0).says("No space left on device");
}

#[test]
fn outputs_that_hold_a_secret_are_private() {
    let project = demo(
        "secrets: {key: {build: true}}\nnodes:\n  a: {files: {/etc/key: {content: '${{ secrets.key }}'}}}\n  b: {}\n",
    );
    let ran = swc_gen(&project, "bundle cluster.yaml --emit cloud-init,ignition,iso").exits(0);
    assert!(!ran.output().contains(SECRET));
    assert_eq!(sh(&project, "stat -c %a out/nodes/a/* | sort -u"), "600\n");
    assert_eq!(sh(&project, &format!("grep -rl {SECRET} out | cut -d/ -f2,3 | sort -u")), "nodes/a\n");
    project.swc_gen(&["bundle", "cluster.yaml"]).exits(1).says("`key`");
}

#[test]
fn locked_refuses_to_write_the_lock_file() {
    let project = swc_lab::project!();
    project.copy_from("examples/kubeadm-wireguard");
    swc_gen(&project, "secrets cluster.yaml").ok();
    swc_gen(&project, "bundle cluster.yaml").ok();
    swc_gen(&project, "bundle cluster.yaml --locked").ok();
    let lock = project.read("cluster.lock");
    project.replace("cluster.yaml", "\nnodes:\n", "\nnodes:\n  late: {addresses: [203.0.113.99]}\n");
    swc_gen(&project, "bundle cluster.yaml --locked").exits(1).says("cluster.lock");
    assert_eq!(project.read("cluster.lock"), lock);
    assert!(!project.path("out/nodes/late").exists());
}
