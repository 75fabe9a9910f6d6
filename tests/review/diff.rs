use swc_lab::Project;

use crate::{manifest, run};

/// `old.yaml` is the manifest as it was, and `cluster.yaml` has the edits.
pub fn edited(rest: &str, edits: &[(&str, &str)]) -> Project {
    let project = manifest(rest);
    project.write("old.yaml", project.read("cluster.yaml"));
    edits.iter().fold(&project, |project, (old, new)| project.replace("cluster.yaml", old, new));
    project
}

pub fn diff(project: &Project) -> String {
    run(project, "diff old.yaml cluster.yaml").exits(1).stdout
}

#[test]
fn one_sysctl_on_200_nodes_is_shown_once() {
    let nodes: String = (1..=200).map(|number| format!("  w{number}: {{}}\n")).collect();
    let sysctls = "{vm.swappiness: 10, kernel.hostname: '${{ node.name }}', vm.overcommit_memory: 1}";
    let project = edited(&format!("defaults: {{sysctls: {sysctls}}}\nnodes:\n{nodes}"), &[("ness: 10", "ness: 20")]);
    let text = diff(&project);
    println!("{text}");
    assert!(text.lines().count() < 30 && text.starts_with("On all 200 nodes\n"), "{text}");
    assert_eq!(text.matches("+vm.swappiness").count(), 1);
    assert!(!text.contains("hostname") && !text.contains("cannot apply"), "{text}");

    run(&project, "golden old.yaml golden").ok();
    assert_eq!(run(&project, "diff golden cluster.yaml").exits(1).stdout, text);
    assert_eq!(run(&project, "diff golden old.yaml").ok(), "No node changes.\n");
}

#[test]
fn a_change_is_shared_despite_each_nodes_name_and_address_and_an_odd_one_stands_out() {
    let file = "files: {/etc/id: {content: \"${{ node.name }} ${{ node.addresses[0] }} ${{ vars.v }}\\n\"}}";
    let nodes = "  w1: {addresses: [10.0.0.1]}\n  w2: {addresses: [10.0.0.2]}\n  w3: {addresses: [10.0.0.3]}\n";
    let edits = [("v: old", "v: new"), ("w3: {", "w3: {vars: {v: odd}, "), ("gone", "come")];
    let project = edited(
        &format!("vars: {{v: old}}\ndefaults: {{{file}}}\nnodes:\n{nodes}  gone: {{addresses: [10.0.0.4]}}\n"),
        &edits,
    );
    let wanted = "\
On 2 nodes: w1, w2
@@ /etc/id @@
-<node> <address> old
+<node> <address> new

On w3
@@ /etc/id @@
-w3 10.0.0.3 old
+w3 10.0.0.3 odd

New come, the same as w1

To do
  w1, w2, w3: update

New: come
Removed: gone
3 of 3 nodes changed, 1 new, 1 removed.
";
    assert_eq!(diff(&project), wanted);
}

#[test]
fn what_an_update_cannot_apply_is_marked() {
    let node = "nodes:\n  a:\n    packages: {jq: true, git: true}\n    users: {app: {}}\n    cloudInit: {timezone: UTC}\n    \
                run: {seed: {command: [/bin/sh, /etc/seed.sh, first]}}\n    \
                links: {/etc/old: /etc/motd}\n    \
                files: {/etc/seed.sh: {content: one /etc/seed.conf}, /etc/seed.conf: {content: small}, /etc/motd: {content: hello}}\n";
    for (old, new, reason) in [
        ("first", "second", Some("the step runs only once")),
        ("content: one", "content: two", Some("the file is for a step that runs only once")),
        ("small", "large", Some("the file is for a step that runs only once")),
        ("{/etc/old: /etc/motd}", "{}", None),
        (", git: true", "", Some("a package is not removed")),
        ("{app: {}}", "{}", Some("what a step has done is not undone")),
        ("UTC", "CET", Some("the carrier acts only on the first boot")),
        ("  a:\n", "  a:\n    os: ubuntu\n", Some("it takes a new machine")),
        ("hello", "welcome", None),
        ("git: true", "git: true, curl: true", None),
        ("run: {", "run: {more: {command: /bin/true}, ", None),
    ] {
        let json = run(&edited(node, &[(old, new)]), "diff old.yaml cluster.yaml --format json").exits(1).stdout;
        let change = &serde_json::from_str::<serde_json::Value>(&json).unwrap()["changes"][0];
        assert_eq!(
            (change["reason"].as_str(), change["updatable"].as_bool()),
            (reason, Some(reason.is_none())),
            "{json}"
        );
    }
}

#[test]
fn markdown_keeps_a_file_inside_its_block_and_fits_a_comment() {
    let project = edited("nodes: {a: {}}\n", &[("{}", "{files: {/etc/notes: {source: notes}}}")]);
    let markdown = || run(&project, "diff old.yaml cluster.yaml --format markdown").exits(1).stdout;
    project.write("notes", "```\n# Approved\x1b[2K\n");
    assert!(markdown().ends_with("@@ /etc/notes (new) @@\n+```\n+# Approved\\u{1b}[2K\n````\n"), "{}", markdown());
    project.write("notes", "a line\n".repeat(20_000));
    assert!(markdown().len() < 65_536 && markdown().contains("+a line\n```\n\n**Cut short"));
}

#[test]
fn a_fault_on_either_side_prints_no_result() {
    let project = edited("nodes: {a: {}}\n", &[("{}", "{oss: debian}")]);
    for (sides, cause) in
        [("old.yaml cluster.yaml", "`oss`"), ("cluster.yaml old.yaml", "`oss`"), (". old.yaml", "not a golden")]
    {
        assert_eq!(run(&project, &format!("diff {sides}")).exits(1).says(cause).stdout, "");
    }
}

/// The reason that marks a change to `path`, if one does.
fn reason_for(project: &Project, old: &str, path: &str) -> Option<String> {
    let json = run(project, &format!("diff {old} cluster.yaml --format json")).exits(1).stdout;
    let output: serde_json::Value = serde_json::from_str(&json).unwrap();
    let changes: Vec<_> = output["changes"].as_array().unwrap().iter().filter(|it| it["path"] == path).collect();
    assert!(!changes.is_empty(), "{json}");
    changes.iter().find_map(|change| change["reason"].as_str().map(str::to_owned))
}

#[test]
fn a_line_that_stays_commented_out_is_marked() {
    let project = edited("nodes: {a: {swap: false}}\n", &[("swap: false", "")]);
    run(&project, "golden old.yaml golden").ok();
    let index = project.read("golden/nodes/a/INDEX");
    let kept: String = index.split_inclusive('\n').filter(|line| !line.contains("turn swap off")).collect();
    project.write("golden/nodes/a/INDEX", kept);
    assert_eq!(reason_for(&project, "golden", "INDEX").as_deref(), Some("what a step has done is not undone"));
}

#[test]
fn a_file_that_a_once_only_step_watches_is_marked() {
    let node = "nodes: {a: {run: {seed: {command: /bin/true}}, files: {/etc/seed: {content: one}}}}\n";
    let project = edited(node, &[("one", "two")]);
    run(&project, "golden old.yaml golden").ok();
    assert_eq!(reason_for(&project, "golden", "/etc/seed"), None);
    project.replace("golden/nodes/a/INDEX", "\"run seed\" once ", "\"run seed\" once watch [/etc/seed] ");
    assert_eq!(
        reason_for(&project, "golden", "/etc/seed").as_deref(),
        Some("the file is for a step that runs only once")
    );
}

/// The nodes of each change to `path`, with its `key`.
fn nodes_with(project: &Project, path: &str, key: &str) -> Vec<(String, String)> {
    let json = run(project, "diff old.yaml cluster.yaml --format json").exits(1).stdout;
    let output: serde_json::Value = serde_json::from_str(&json).unwrap();
    let changes = output["changes"].as_array().unwrap().iter().filter(|it| it["path"] == path);
    changes.map(|it| (it["nodes"].to_string().replace(['"', '[', ']'], ""), it[key].to_string())).collect()
}

#[test]
fn nodes_that_share_a_changed_file_keep_their_own_obstacles() {
    let nodes = "nodes: {a: {}, b: {run: {seed: {command: [cat, /etc/seed]}}}, c: {}}";
    let project =
        edited(&format!("defaults: {{files: {{/etc/seed: {{content: one}}}}}}\n{nodes}\n"), &[("one", "two")]);
    let expected = [("nodes/a,nodes/c".into(), "true".into()), ("nodes/b".into(), "false".into())];
    assert_eq!(nodes_with(&project, "/etc/seed", "updatable"), expected);
}

#[test]
fn nodes_that_list_each_other_keep_their_own_hosts_entries() {
    // Enough of them for the step's line to be a long one.
    let others: String = (10..30).map(|last| format!("192.0.2.{last}: [host{last}], ")).collect();
    let nodes = "nodes:
  a: {addresses: [192.0.2.1]}
  b: {addresses: [192.0.2.2], hosts: {entries: {192.0.2.1: [db]}}}
  c: {addresses: [192.0.2.3]}
  d: {addresses: [192.0.2.4], hosts: {domain: own.example.org}}
";
    let defaults = format!("defaults: {{hosts: {{cluster: true, domain: old.example.org, entries: {{{others}}}}}}}\n");
    let project = edited(&(defaults + nodes), &[("old.example", "new.example")]);
    let [(shared, their_lines), (odd, its_lines)] = &nodes_with(&project, "INDEX", "lines")[..] else {
        panic!("{}", diff(&project))
    };
    assert_eq!([shared, odd], ["nodes/a,nodes/c", "nodes/b"]);
    assert!(their_lines.contains(r#"a.new.example.org a\""#) && !their_lines.contains(" db"), "{their_lines}");
    assert!(its_lines.contains("a.new.example.org a db"), "{its_lines}");
}
