//! `diff --base`.

use crate::{manifest, run};

const NODE: &str = "include: parts/more.yaml\nnodes: {a: {files: {/etc/a: {source: current}}}}\n";

fn committed() -> swc_lab::Project {
    let project = manifest(NODE);
    project
        .write("parts/more.yaml", "defaults: {sysctls: {vm.swappiness: 1}}\n")
        .write("one", "one\n")
        .write("two", "two\n");
    project.sh("ln -s one current; git init -q; git add -A; git commit -qm first").ok();
    project
}

#[test]
fn every_file_is_read_as_the_revision_has_it() {
    let project = committed();
    assert_eq!(run(&project, "diff --base HEAD").ok(), "No node changes.\n");
    project.sh("git clone -q . old; ln -sf two current; rm one").ok();
    project.replace("parts/more.yaml", "ness: 1", "ness: 2");
    let wanted = run(&project, "diff old/cluster.yaml cluster.yaml")
        .exits(1)
        .says("-one\n+two")
        .says("+vm.swappiness = 2")
        .stdout;
    assert_eq!(run(&project, "diff --base HEAD").exits(1).stdout, wanted);
    let from_below =
        project.sh("rm -rf old; git commit -qam second; cd parts; swc-gen diff --base HEAD~1 ../cluster.yaml");
    assert_eq!(from_below.exits(1).stdout, wanted);
    assert_eq!(project.sh("git status --porcelain").ok(), "");
}

#[test]
fn a_checkout_with_other_line_ends_is_no_change() {
    let project = committed();
    project
        .sh("git config core.autocrlf true; rm one; git checkout one; grep -q $'\\r' one; swc-gen diff --base HEAD")
        .ok();
}

#[test]
fn what_the_revision_lacks_is_said() {
    let project = committed();
    project.sh("cp cluster.yaml new.yaml; swc-gen diff --base HEAD new.yaml").exits(1).says("New: a\n");
    project
        .sh("git rm -q --cached one; git commit -qm less; swc-gen diff --base HEAD")
        .exits(0)
        .says("the revision lacks")
        .says("/one");
    for name in ["nowhere", "--output=a"] {
        run(&project, &format!("diff --base={name}")).exits(1).says("git cannot read the revision");
    }
    project.sh("echo 'oss: 1' >>cluster.yaml; git commit -qam bad; git checkout -q HEAD~1 cluster.yaml; swc-gen diff --base HEAD").exits(1).says("in the revision of --base");
    run(&manifest(NODE), "diff --base HEAD").exits(1).says("no git repository");
}
