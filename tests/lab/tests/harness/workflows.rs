use std::process::Command;

use swc_lab::{Run, need, workspace};

#[test]
fn the_projects_workflows_pass_actionlint() {
    let Some(actionlint) = need::conda("actionlint", "actionlint=1.7.12") else { return };
    let workflows = std::fs::read_dir(workspace().join(".github/workflows")).unwrap().map(|file| file.unwrap().path());
    Command::new(actionlint).args(workflows).current_dir(workspace()).run().ok();
}
