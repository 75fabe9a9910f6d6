//! `--help`, and the manifest that commands take when none is named.

use crate::user::User;

/// Every example but those of `try`, which boots machines, is run in a starter's folder.
#[test]
fn each_command_shows_examples_that_work() {
    let user = User::new();
    user.start("--distribution k3s");
    user.sh(
        "sed 's/worker-1: {/&pools: [web], /; $a pools: {web: {}}' cluster.yaml | tee old.yaml new.yaml >prod.yaml",
    )
    .ok();
    user.sh("for name in old new prod; do cp cluster.lock $name.lock; done; cp -r secrets/work keys").ok();
    let overview = user.sh("swc-gen --help").ok();
    let listed = overview.split("\n\n").find_map(|part| part.strip_prefix("Commands:\n")).unwrap();
    let commands = listed.lines().filter(|line| !line.starts_with("   ")).filter_map(|it| it.split_whitespace().next());
    for command in commands.filter(|command| *command != "help") {
        let help = user.sh(&format!("swc-gen {command} --help")).ok();
        let examples = help.split_once("\nExample").map_or("", |(_, rest)| rest);
        assert!(examples.contains(&format!("swc-gen {command}")), "{help}");
        for example in examples.lines().filter(|line| line.starts_with("  swc-gen ")) {
            match command {
                "try" => {}
                "init" => drop(User::new().sh(example).ok()),
                // The trees are those of the manifest that the example names.
                "golden" => drop(user.sh(&format!("{}; {example}", example.replace(" --check", ""))).ok()),
                "diff" if example.contains("--base") => {
                    let commit = "git init -q; git add -A; git -c user.name=a -c user.email=a@example.org commit -qm a";
                    user.sh(&format!("{commit}; {example}")).ok();
                }
                "diff" => drop(user.sh(&format!("swc-gen golden golden; {example}")).ok()),
                _ => drop(user.sh(example).ok()),
            }
        }
    }
}

#[test]
fn a_missing_manifest_or_argument_is_explained() {
    let user = User::new();
    user.sh("swc-gen check").exits(1).says("run `swc-gen init`");
    user.start("");
    assert_eq!(user.sh("swc-gen explain host-1 os").ok(), user.sh("swc-gen explain cluster.yaml host-1 os").ok());
    user.sh("swc-gen explain cluster.yaml host-1").exits(2).says("PATH");
    user.sh("swc-gen golden cluster.yaml").exits(2).says("DIR");
}
