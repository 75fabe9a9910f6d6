//! `cargo xtask bench`: the released programs against their floors and peers, as ratios in one run.

mod compiler;
mod executor;
mod fleet;
mod measure;
mod programs;
mod sweep;

use std::path::Path;

use self::programs::Programs;
use crate::{Outcome, cargo, dist, step};

const PARTS: [&str; 6] = ["install", "fleet", "mesh", "sweep", "executor", "waits"];

pub fn run(arguments: &[&str]) -> Outcome {
    let wants = |part: &str| arguments.is_empty() || arguments.contains(&part);
    if let Some(unknown) = arguments.iter().find(|part| !PARTS.contains(part)) {
        return Err(format!("there is no benchmark `{unknown}`: choose among {}", PARTS.join(", ")));
    }
    let folder = dist::target_folder().join("bench");
    dist::empty_folder(&folder)?;
    let installed = wants("install").then(|| programs::installs(&folder)).transpose()?;
    let (today, last) = (Programs::today(&folder)?, Programs::last_release()?);
    if wants("fleet") {
        let mut others = vec![("the last release", last.compiler())];
        others.extend(installed.map(|programs| ("from `cargo install`", programs.compiler())));
        compiler::fleets(&today.compiler(), &others, &folder)?;
    }
    if wants("mesh") {
        compiler::meshes(&today.compiler(), &folder)?;
    }
    if wants("sweep") {
        sweep::run(&today, &last, &folder.join("sweep"))?;
    }
    if wants("executor") {
        executor::run(&today.compiler(), &today.executor(), &last.executor(), &folder)?;
    }
    if wants("waits") {
        // Booting takes the test harness, which this program does without.
        let mut command = cargo("test --workspace --test waits -- --ignored --nocapture --test-threads=1");
        step(command.env("SWC_BENCH_TODAY", &today.0).env("SWC_BENCH_LAST", &last.0))?;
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
