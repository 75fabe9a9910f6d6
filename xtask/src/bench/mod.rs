//! `cargo xtask bench`: the released programs against their floors and peers, as ratios in one run.

mod compiler;
mod executor;
mod fleet;
mod measure;

use std::path::Path;

use crate::{Outcome, dist};

pub fn run(arguments: &[&str]) -> Outcome {
    let wants = |part: &str| arguments.is_empty() || arguments.contains(&part);
    if let Some(unknown) = arguments.iter().find(|part| !["fleet", "mesh", "executor"].contains(part)) {
        return Err(format!("there is no benchmark `{unknown}`: choose among fleet, mesh and executor"));
    }
    let compiler = dist::compiler()?;
    let executor = wants("executor").then(|| dist::executor(std::env::consts::ARCH)).transpose()?;
    let folder = dist::target_folder().join("bench");
    dist::empty_folder(&folder)?;
    if wants("fleet") {
        compiler::fleets(&compiler, &folder)?;
    }
    if wants("mesh") {
        compiler::meshes(&compiler, &folder)?;
    }
    if let Some(executor) = executor {
        executor::run(&compiler, &executor, &folder)?;
    }
    dist::empty_folder(&folder)
}

fn write(path: &Path, text: &str) -> Outcome {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| std::fs::write(path, text))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}

fn table(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}
