//! `golden --per-pool`, and what `golden` leaves in its folder.

use crate::{manifest, run};

fn fleet(kubernetes: &str, network: &str) -> swc_lab::Project {
    let worker =
        |n| format!("  w{n}: {{pools: [{}], addresses: [10.0.1.{n}]}}\n", if n % 2 == 0 { "web" } else { "db" });
    manifest(&format!(
        "kubernetes: {{{kubernetes}, install: image}}\nnetwork: {{{network}}}
pools:\n  web: {{sysctls: {{vm.swappiness: 1}}}}\n  db: {{}}
nodes:\n  cp: {{role: control-plane, addresses: [10.0.0.1]}}\n{}",
        (1..=24).map(worker).collect::<String>()
    ))
}

#[test]
fn nodes_that_differ_by_name_and_address_share_a_tree_and_nothing_is_lost() {
    for (kubernetes, network) in [
        ("distribution: kubeadm, version: 1.34.3", "mesh: wireguard"),
        ("distribution: kubeadm, version: 1.34.3", ""),
        ("distribution: k3s, version: 1.34.3+k3s1", ""),
        ("distribution: k0s, version: 1.34.3+k0s.0", ""),
    ] {
        let project = fleet(kubernetes, network);
        project.sh("swc-gen secrets; swc-gen golden each; swc-gen golden golden --per-pool").ok();
        let trees = project.sh("cd golden; echo */*").ok();
        assert_eq!(trees, "nodes/cp shared/db shared/web\n", "{kubernetes} {network}");
        assert!(project.read("golden/shared/web/%NODES").contains("node=w2 "));
        assert_eq!(project.read("golden/shared/web/etc/hostname"), "<node>\n");
        assert_eq!(run(&project, "diff each golden").ok(), "No node changes.\n");
        run(&project, "golden golden --check").ok();

        project.replace("cluster.yaml", "w4: {", "w4: {files: {/etc/odd: {content: <node>}}, ");
        run(&project, "golden golden --check --per-pool").exits(1).says("nodes/w4/etc/odd").says("golden --per-pool`");
        assert_eq!(run(&project, "diff golden").exits(1).stdout, run(&project, "diff each").exits(1).stdout);
        assert_eq!(
            project.sh("swc-gen golden golden --per-pool; cd golden; echo */*").ok(),
            "nodes/cp nodes/w4 shared/db shared/web\n"
        );
        project.sh("swc-gen golden each; swc-gen golden golden; diff -r each golden").ok();
    }
}

#[test]
fn golden_removes_only_what_it_wrote() {
    let project = manifest("nodes: {a: {files: {/etc/app/old: {content: a}}}, b: {}}\n");
    run(&project, "golden golden").ok();
    for path in ["README.md", "nodes/a/etc/notes", "nodes/b/notes"] {
        project.write(&format!("golden/{path}"), "mine");
    }
    run(&project, "golden golden --check").exits(1).says("nodes/a/etc/notes");
    project.replace("cluster.yaml", "/etc/app/old: {content: a}}}, b: {}", "/etc/app: {content: a}}}");
    run(&project, "golden golden").exits(0).says("kept what swc-gen did not write");
    assert_eq!(
        project.sh("cd golden; grep -rlx mine | sort; ls nodes/b").ok(),
        "README.md\nnodes/a/etc/notes\nnodes/b/notes\nnotes\n"
    );
    assert_eq!(project.read("golden/nodes/a/etc/app"), "a");
    project.sh("swc-gen golden golden --check; swc-gen diff golden").ok();

    project
        .write("elsewhere/hostname", "mine")
        .sh("rm -r golden/nodes/a/etc; ln -s ../../../elsewhere golden/nodes/a/etc")
        .ok();
    run(&project, "golden golden").exits(1).says("is in the way");
    assert_eq!(project.read("elsewhere/hostname"), "mine");
}
