//! A manifest can name any file of the machine. No command shows one that lies outside the repository.

use swc_lab::{Project, assert_none, project};

use crate::HEAD;

const MARKER: &str = "hunter2marker";

/// Each path leads, from `repo/`, to a private file that holds `text`.
fn runner(text: &str) -> (Project, [&'static str; 7]) {
    let project = project!();
    project.sh("git init -q repo; ln -s ../token repo/link; ln -s ../home repo/folder").ok();
    for path in ["token", "home/token", "repo/.git/token", "repo/secrets/demo/token", "repo/keys/token"] {
        project.write(path, text);
    }
    project
        .write("repo/keys/.swc-secrets.json", "{}")
        .write("repo/cluster.yaml", format!("{HEAD}nodes: {{a: {{}}}}\n"));
    project.sh("cd repo; git add cluster.yaml; git commit -qm first; swc-gen golden before").ok();
    (
        project,
        ["../token", "link", "folder/token", ".git/token", "secrets/demo/token", "keys/token", "/proc/self/environ"],
    )
}

/// What every command prints and writes for review, in small letters.
fn shown(project: &Project, rest: &str) -> String {
    project.write("repo/cluster.yaml", format!("{HEAD}{rest}\n"));
    let script = format!(
        "cd repo; export TOKEN={MARKER}; exec 2>&1; set +e; rm -rf golden out
        swc-gen check; swc-gen check --format sarif; swc-gen graph --node a
        swc-gen golden before --check; swc-gen golden golden; swc-gen diff before; swc-gen diff --base HEAD --format json
        for subject in /etc/a files vars /etc/x; do swc-gen explain a $subject; done
        swc-gen bundle; swc-gen inspect out/nodes/a --all; swc-gen inspect out/nodes/a/user-data
        grep -ra '' golden; true"
    );
    project.sh(&script).ok().to_lowercase()
}

fn leak(shown: &str, what: &str) -> Option<String> {
    shown.lines().find(|line| line.contains(MARKER)).map(|line| format!("{what}: {line}"))
}

#[test]
fn no_command_shows_a_private_file() {
    let uses = [
        "nodes: {a: {files: {/etc/a: {source: PATH}, /etc/b: {template: PATH}}}}",
        "nodes: {a: {files: {/etc/systemd/system/a.service: {source: PATH}, /etc/ssh/sshd_config: {template: PATH}}}}",
        "include: PATH\nnodes: {a: {modules: {m: {source: PATH}}}}",
    ];
    let (project, paths) = runner(&format!("{MARKER}: {MARKER}\n"));
    let manifests = paths.iter().flat_map(|path| uses.map(|rest| rest.replace("PATH", path)));
    assert_none(manifests.filter_map(|rest| leak(&shown(&project, &rest), &rest)));
    // The same manifest shows a file of the repository.
    project.write("repo/own", MARKER);
    assert!(shown(&project, &uses[0].replace("PATH", "own")).contains(&format!("golden/nodes/a/etc/a:{MARKER}")));
}

#[test]
fn no_expression_brings_out_a_value_of_a_private_include() {
    let (project, _) =
        runner(&format!("vars: {{word: {MARKER}}}\ndefaults: {{run: {{r: {{command: [/bin/echo, {MARKER}]}}}}}}\n"));
    let settings = [
        "files: {/etc/a: {content: '${{ vars.word | upper }}'}, /etc/public: {content: plain}}",
        "files: {'/etc/${{ vars.word }}': {content: a}, /etc/a: {content: a, owner: '${{ vars.word }}'}}, users: {'${{ vars.word }}': {}}",
        "services: {'${{ vars.word }}': {command: [/bin/true]}}, cloudInit: {timezone: '${{ vars.word }}'}",
        "files: {/etc/a: {source: '${{ vars.word }}'}}, os: '${{ vars.word }}'",
    ];
    let all = settings.map(|each| shown(&project, &format!("include: ../token\nnodes: {{a: {{{each}}}}}")));
    assert!(
        all[0].contains("golden/nodes/a/etc/public:plain")
            && all[0].contains("golden/nodes/a/etc/a:(private, sha-256 ")
    );
    assert!(all[3].contains("error[value-invalid]") && all[3].contains("come from a private file"), "{}", all[3]);
    assert_none(all.iter().zip(settings).filter_map(|(shown, what)| leak(shown, what)));
}

#[test]
fn a_private_file_still_bundles_and_its_change_still_shows() {
    let (project, _) = runner(MARKER);
    project.write("repo/cluster.yaml", format!("{HEAD}nodes: {{a: {{files: {{/etc/a: {{source: ../token}}}}}}}}\n"));
    let carried =
        project.sh("cd repo; swc-gen golden golden; swc-gen bundle; tar -xOf out/nodes/a/bundle.tar.gz etc/a");
    assert_eq!(carried.ok(), MARKER);
    let hash = swc_lab::sha256("another");
    project
        .write("token", "another")
        .sh("cd repo; swc-gen diff golden")
        .exits(1)
        .says(&format!("+(private, SHA-256 {hash})"));
    // A carrier holds secrets.
    assert_eq!(leak(&shown(&project, "nodes: {a: {}}"), "nothing"), None);
    project
        .write("token", MARKER)
        .write("repo/other.yaml", format!("{HEAD}nodes: {{a: {{files: {{/etc/a: {{source: ../token}}}}}}}}"));
    project.sh("cd repo; swc-gen bundle other.yaml -o built").ok();
    assert_eq!(
        leak(&shown(&project, "nodes: {a: {files: {/etc/a: {source: built/nodes/a/user-data}}}}"), "output"),
        None
    );
}

#[test]
fn a_link_in_place_of_a_tree_a_lock_file_or_the_manifest_shows_nothing() {
    let (project, _) = runner(&format!("\"{MARKER}\"\n"));
    for link in [
        "../../../home before/nodes/a",
        "../../../home before/nodes/b",
        "../../home before/pools",
        "../token cluster.lock",
        "../token cluster.yaml",
    ] {
        let script = format!(
            "cd repo; rm -rf {}; ln -s {link}; set +e; exec 2>&1; swc-gen golden before --check; swc-gen diff before; true",
            link.split(' ').nth(1).unwrap()
        );
        assert_eq!(leak(&project.sh(&script).ok(), link), None);
    }
}

#[test]
fn without_a_repository_the_folders_of_the_includes_count() {
    let project = project!();
    project.write("common/base.yaml", "defaults: {files: {/etc/a: {source: a}, /etc/b: {source: ../b}}}\n");
    project.write("common/a", "shared").write("b", MARKER).write("creds.yaml", format!("password: {MARKER}\n"));
    project.write("prod/cluster.yaml", format!("{HEAD}include: ../common/base.yaml\nnodes: {{a: {{}}}}\n"));
    project.sh("cd prod; swc-gen golden golden").ok();
    assert_eq!(project.read("prod/golden/nodes/a/etc/a"), "shared");
    assert!(project.read("prod/golden/nodes/a/etc/b").starts_with("(private"));
    project.replace("prod/cluster.yaml", "common/base", "creds");
    assert_eq!(leak(&project.sh("cd prod; swc-gen check").exits(1).output(), "creds"), None);
}

#[test]
fn confine_makes_it_an_error_that_no_waiver_lifts() {
    let (project, paths) = runner("vars: {}\n");
    for path in paths.into_iter().chain(["../absent"]) {
        for rest in ["nodes: {a: {files: {/etc/a: {source: PATH}}}}", "include: PATH\nnodes: {a: {}}"] {
            project.write(
                "repo/cluster.yaml",
                format!("{HEAD}waive: {{file-outside: why}}\n{}\n", rest.replace("PATH", path)),
            );
            for command in ["check", "bundle", "golden golden", "diff before"] {
                project.sh(&format!("cd repo; swc-gen {command} --confine .")).exits(1).says("error[file-outside]");
            }
        }
    }
    project.write("repo/cluster.yaml", format!("{HEAD}include: parts/../own.yaml\nnodes: {{a: {{}}}}\n"));
    project
        .write("repo/own.yaml", "vars: {}\n")
        .sh("mkdir repo/parts; swc-gen check repo/cluster.yaml --confine repo")
        .ok();
    project.sh("cd repo; swc-gen check --confine absent").exits(2);
}
