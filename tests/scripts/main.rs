//! The shell that the compiler writes, read by ShellCheck and run by `sh`.

mod etcd;
mod founding;
mod kernel_arguments;
mod keys;
mod lint;
mod watches;

use std::path::PathBuf;
use std::process::Command;

use swc_lab::{Project, Run, elf};

/// Everything that the shell treats specially and a path may hold.
const AWKWARD: &str = r#"/srv/bob's "$HOME" `id` \ *;#"#;

/// Makes the secrets, and the bundles in `out`.
#[track_caller]
fn compile(project: &Project, manifest: &str, arguments: &[&str]) {
    project.write("executor", elf::header(elf::X86_64));
    project.command().args(["secrets", manifest]).args(arguments).run().ok();
    project
        .command()
        .args(["bundle", manifest, "-o", "out", "--emit=tar,cloud-init", "--executor=executor"])
        .args(arguments)
        .run()
        .ok();
}

/// Unpacks the bundle of `member`, such as `nodes/a`, and gives its root.
fn unpack(project: &Project, member: &str) -> PathBuf {
    let root = project.path(&format!("roots/{member}"));
    std::fs::create_dir_all(&root).unwrap();
    let bundle = project.path(&format!("out/{member}/bundle.tar.gz"));
    Command::new("tar").arg("-xzf").arg(bundle).arg("-C").arg(&root).run().ok();
    root
}

/// `text` as a YAML string.
fn yaml(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}
