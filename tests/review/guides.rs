//! Each guide, followed as a new user would from an empty folder.

use std::path::Path;
use std::process::Command;

use swc_lab::{Run, workspace};

/// Writes the page's first manifest, runs its `sh` blocks in order, and looks for each `text` block in their output.
fn follow(page: &str) {
    let text = std::fs::read_to_string(workspace().join("docs").join(page)).unwrap();
    let blocks =
        |language: &'static str| text.split("```").skip(1).step_by(2).filter_map(move |it| it.strip_prefix(language));
    let project = swc_lab::project!();
    project.write("cluster.yaml", blocks("yaml\n").next().unwrap());
    let programs = Path::new(env!("CARGO_BIN_EXE_swc-gen")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-ec", &blocks("sh\n").collect::<String>()]).current_dir(project.root());
    shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).env("NO_COLOR", "1");
    blocks("text\n").fold(shell.run().exits(0), |ran, shown| ran.says(shown));
    assert!(project.path("out/index.json").exists());
}

#[test]
fn the_guide_to_images() {
    follow("images.md");
}

#[test]
fn the_guide_to_ci() {
    follow("ci.md");
}

#[test]
fn the_guide_to_reviewing() {
    follow("review.md");
}
