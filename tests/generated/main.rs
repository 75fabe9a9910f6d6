//! What is generated and committed is fresh, and what the examples and the docs show compiles.
//!
//! With `SWC_BLESS` set, as `cargo xtask generate` does, stale files are rewritten.

mod docs;
mod examples;
mod hashes;
mod systems;

use swc_lab::{project, workspace};

fn is_blessing() -> bool {
    std::env::var_os("SWC_BLESS").is_some()
}

#[test]
fn schemas_and_references_are_fresh() {
    let files: [(&str, &[&str]); 5] = [
        ("schemas/manifest.json", &["schema"]),
        ("schemas/module.json", &["schema", "module"]),
        ("schemas/plan.json", &["schema", "plan"]),
        ("docs/manifest.md", &["schema", "--markdown"]),
        ("docs/diagnostics.md", &["explain", "--format", "markdown"]),
    ];
    for (path, arguments) in files {
        let fresh = project!().swc_gen(arguments).exits(0).stdout;
        let path = workspace().join(path);
        if is_blessing() {
            swc_lab::write_file(&path, &fresh, 0o644);
        }
        let committed = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(committed == fresh, "{} is stale: run `cargo xtask generate`", path.display());
    }
}
