//! The agent's script, and the workflows that run `try`.

use std::process::Command;

use serde_json::Value;
use swc_lab::{Run, need, workspace};

use crate::{ONE_HOST, Stage};

const EXAMPLE: &str = "examples/github/swc-try.yml";

#[test]
fn shellcheck_finds_nothing_in_the_agent() {
    let Some(shellcheck) = need::program("shellcheck", "shellcheck") else { return };
    // A `$` between single quotes is meant for another shell.
    let arguments = ["--norc", "--exclude=SC2016", "src/trial/agent.sh"];
    Command::new(shellcheck).args(arguments).current_dir(workspace()).run().ok();
}

#[test]
fn the_example_workflow_passes_actionlint() {
    let Some(actionlint) = need::conda("actionlint", "actionlint=1.7.12") else { return };
    Command::new(actionlint).arg(EXAMPLE).current_dir(workspace()).run().ok();
}

#[test]
fn the_example_workflow_gives_only_flags_that_exist() {
    let help = Stage::new(ONE_HOST).command(&["--help"]).run().ok();
    for path in [EXAMPLE, ".github/workflows/vendors.yml"] {
        let workflow: Value = serde_yaml::from_slice(&std::fs::read(workspace().join(path)).unwrap()).unwrap();
        let steps = workflow["jobs"]["try"]["steps"].as_array().unwrap();
        let mut scripts = steps.iter().filter_map(|step| step["run"].as_str());
        let (_, arguments) = scripts.find_map(|script| script.split_once("swc-gen try ")).unwrap();
        let flags: Vec<&str> = arguments.split_whitespace().filter(|word| word.starts_with("--")).collect();
        assert!(flags.len() > 3 && flags.iter().all(|flag| help.contains(&format!("  {flag}"))), "{path}: {flags:?}");
    }
}
