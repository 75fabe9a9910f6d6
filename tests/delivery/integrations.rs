//! The files that users copy: Terraform, the GitHub workflow and the pre-commit hooks.

use std::path::Path;
use std::process::Command;

use base64::Engine;
use serde_yaml::Value;
use swc_lab::{Project, Ran, Run, need, workspace};

use crate::{demo, sh, swc_gen};

const WORKFLOW: &str = "examples/github/swc-gen.yml";

fn yaml(path: &str) -> Value {
    serde_yaml::from_slice(&std::fs::read(workspace().join(path)).unwrap()).unwrap()
}

/// Runs a script with the `swc-gen` under test on `PATH`, and with a runner's variables.
fn as_runner(project: &Project, script: &str) -> Ran {
    let programs = Path::new(env!("CARGO_BIN_EXE_swc-gen")).parent().unwrap();
    let mut command = Command::new("bash");
    command.args(["-ec", script]).current_dir(project.root());
    command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    command.envs([("MANIFEST", "cluster.yaml"), ("GOLDEN", "golden")]).env("RUNNER_TEMP", project.path(".git/temp"));
    command.env("GITHUB_STEP_SUMMARY", project.path(".git/summary")).run()
}

#[test]
fn terraform_reads_the_index_and_binary_user_data() {
    let Some(()) = need::root() else { return };
    let Some(terraform) = need::conda("terraform", "terraform=1.15.5") else { return };
    let project = demo("nodes:\n  a: {platform: aws, files: {/etc/blob: {source: blob}}}\n  b: {os: flatcar}\n");
    project.write("blob", crate::noise(11_000)).copy_from("examples/terraform");
    swc_gen(&project, "bundle cluster.yaml").exits(0).says("(gzip)");
    let terraform = |arguments: &[&str], input: &str| {
        let mut command = Command::new("unshare");
        command.arg("--net").arg(&terraform).args(arguments).current_dir(project.root());
        command.env("CHECKPOINT_DISABLE", "1").env("HOME", project.root()).run_with(input).ok()
    };
    terraform(&["fmt", "-check", "-diff"], "");
    // The provider cannot be installed without a network.
    std::fs::remove_file(project.path("aws.tf")).unwrap();
    let user_data = project.bytes("out/nodes/a/user-data");
    let read = terraform(&["console"], "nonsensitive(local.user_data.a)");
    assert_eq!(read.trim().trim_matches('"'), base64::prelude::BASE64_STANDARD.encode(&user_data));
    let applied = terraform(&["apply", "-auto-approve", "-no-color"], "");
    assert!(applied.contains(&format!("\"a\" = {}", 16_384 - user_data.len())), "{applied}");
}

#[test]
fn the_workflow_passes_actionlint() {
    let Some(actionlint) = need::conda("actionlint", "actionlint=1.7.12") else { return };
    Command::new(actionlint).arg(WORKFLOW).current_dir(workspace()).run().ok();
}

#[test]
fn the_workflows_steps_review_a_change_and_refuse_stale_trees() {
    let Some(_) = need::program("git", "git") else { return };
    let workflow = yaml(WORKFLOW);
    let scripts =
        workflow["jobs"]["review"]["steps"].as_sequence().unwrap().iter().filter_map(|step| step["run"].as_str());
    // The first step installs, and the last comments.
    let steps = scripts.collect::<Vec<_>>()[1..4].join("\n");
    let commit = "git add -A && git -c user.name=test -c user.email=test@example.org commit -qm change";
    let project = demo("nodes: {a: {sysctls: {vm.swappiness: 10}}}\n");
    as_runner(&project, &format!("git init -q && swc-gen golden cluster.yaml golden && {commit}")).ok();
    project.replace("cluster.yaml", "10", "20");
    as_runner(&project, &format!("{commit}\n{steps}")).exits(1).says("golden is out of date");
    as_runner(&project, &format!("swc-gen golden cluster.yaml golden && {commit}\n{steps}")).ok();
    let summary = sh(&project, "cat .git/summary");
    assert!(summary.contains("#### On a") && summary.contains("+vm.swappiness"), "{summary}");
}

#[test]
fn the_hooks_are_valid_and_stop_a_faulty_commit() {
    let Some(pre_commit) = need::conda("pre-commit", "pre-commit=4.7.0") else { return };
    let project = demo("nodes: {a: {}}\n");
    let mut validate = Command::new(pre_commit);
    validate.arg("validate-manifest").arg(workspace().join(".pre-commit-hooks.yaml"));
    validate.env("PRE_COMMIT_HOME", project.path("cache")).current_dir(project.root()).run().ok();
    swc_gen(&project, "golden cluster.yaml golden").ok();
    let hooks = yaml(".pre-commit-hooks.yaml");
    let command = |hook: &Value| {
        let words = [&hook["entry"]].into_iter().chain(hook["args"].as_sequence().unwrap());
        words.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    };
    let commands: Vec<String> = hooks.as_sequence().unwrap().iter().map(command).collect();
    as_runner(&project, &commands.join("\n")).ok();
    project.replace("cluster.yaml", "{}", "{oss: debian}");
    for command in commands {
        as_runner(&project, &command).exits(1).says("did you mean `os`");
    }
}
