use std::process::Command;

use swc_lab::{Run, need};

use crate::{manifest, run};

const HOSTS: &str = r#"
secrets: {key: {build: true}}
defaults:
  users: {app: {}}
  links: {/etc/current: /etc/app}
  files:
    /etc/app/key: {content: "key=${{ secrets.key }}\n", owner: app}
    /usr/local/bin/tool: {content: "one\r\ntwo\n", mode: 0755}
    /srv/.gitignore: {content: "*\n"}
    /srv/.git/config: {content: x}
    /INDEX: {content: mine}
nodes: {a: {}, b: {}}
"#;

#[test]
fn a_tree_shows_files_at_their_real_paths_and_needs_no_secret() {
    let project = manifest(HOSTS);
    run(&project, "golden cluster.yaml golden").ok();
    assert_eq!(project.read("golden/nodes/a/etc/app/key"), "key=${{ secrets.key }}\n");
    assert_eq!(project.read("golden/nodes/a/%INDEX"), "mine");
    assert!(!project.path("golden/nodes/a/etc/swc/plan.json").exists());
    let index = project.read("golden/nodes/a/INDEX");
    for line in [
        "file 0600 app:root /etc/app/key",
        "file 0755 root:root /usr/local/bin/tool",
        "secret key travels with the bundle",
        "step main \"link /etc/current\" link: {path: /etc/current, target: /etc/app}",
    ] {
        assert!(index.lines().any(|each| each == line), "no {line:?} in\n{index}");
    }
}

#[test]
fn trees_survive_a_commit_and_a_clone_that_converts_line_ends() {
    let Some(_) = need::program("git", "git") else { return };
    let project = manifest(HOSTS);
    run(&project, "golden cluster.yaml golden").ok();
    let git = "git -c core.autocrlf=true -c user.name=test -c user.email=test@example.org";
    let script =
        format!("git init -q && {git} add golden && {git} commit -qm trees && umask 077 && {git} clone -q . clone");
    Command::new("sh").args(["-c", &script]).current_dir(project.root()).run().ok();
    run(&project, "golden cluster.yaml clone/golden --check").ok();
}

#[test]
fn check_prints_a_diff_for_every_kind_of_drift_and_writes_nothing() {
    let project = manifest(HOSTS);
    let check = || run(&project, "golden cluster.yaml golden --check");
    check().exits(1).says("+++ golden/nodes/a/INDEX");
    assert!(!project.path("golden").exists());
    for (old, new, shown) in [
        ("key=", "token=", "-key=${{ secrets.key }}\n+token=${{ secrets.key }}"),
        ("0755", "0700", "+file 0700 root:root /usr/local/bin/tool"),
        (r"one\r", "one", "-one\\r\n+one\n"),
        (", b: {}", "", "--- golden/nodes/b/etc/hostname\n+++ /dev/null"),
        ("a: {}", "a: {}, c: {}", "--- /dev/null\n+++ golden/nodes/c/etc/hostname"),
    ] {
        run(&project, "golden cluster.yaml golden").ok();
        assert_eq!(check().ok(), "");
        project.replace("cluster.yaml", old, new);
        check().exits(1).says(shown).says("run `swc-gen golden cluster.yaml golden`");
    }
    run(&project, "golden cluster.yaml golden").ok();
    project.write("golden/nodes/a/etc/extra", "by hand\n");
    check().exits(1).says("-by hand");
}

#[test]
fn the_socialweb_trees_are_text_with_the_conflist_and_env_files_in_place() {
    let project = swc_lab::project!();
    run(project.copy_from("examples/socialweb"), "golden cluster.yaml golden").ok();
    let find = |arguments: &str| Command::new("sh").args(["-c", arguments]).current_dir(project.path("golden")).run();
    assert_eq!(find("grep -rIL . .").stdout, "");
    find("grep -r 'node.podRanges' */*/etc/cni/net.d/10-socialweb-bridge.conflist").ok();
    find("grep -r '^NODE_NAME=' */*/etc/socialweb/node/apiserver.env").ok();
    project.replace("cluster.yaml", "169.254.20.10", "169.254.20.11");
    run(&project, "golden cluster.yaml golden --check").exits(1).says("169.254.20.11");
}
