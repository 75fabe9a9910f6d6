//! `cargo xtask install-check`: both ways of installing from source give programs that work outside the checkout.

use std::path::Path;
use std::process::{self, Command};
use std::{env, fs};

use swc_tools::process::workspace;

use crate::dist::{empty_folder, target_folder};
use crate::{Outcome, cargo, step};

pub fn run() -> Outcome {
    let scratch = env::temp_dir().join(format!("swc-install.{}", process::id()));
    empty_folder(&scratch)?;
    let outcome = install_both(&scratch);
    fs::remove_dir_all(&scratch).ok();
    outcome
}

fn install_both(scratch: &Path) -> Outcome {
    step(cargo("package --locked --no-verify --allow-dirty --package swc-gen --target-dir").arg(scratch))?;
    let unpack = "mkdir crate && tar -C crate --strip-components=1 -xzf package/swc-gen-*.crate";
    step(Command::new("sh").args(["-c", unpack]).current_dir(scratch))?;
    let repository = format!("file://{}", workspace().display());
    for (name, source) in [("from-crate", ["--path", "crate"]), ("from-git", ["--git", &repository])] {
        let prefix = scratch.join(name);
        // Without optimisation, and with one folder for both builds, the dependencies are compiled once and quickly.
        let mut install = cargo("install --locked --debug --config profile.dev.debug=false");
        install.args(source).arg("--root").arg(&prefix).arg("--target-dir").arg(target_folder().join("install-check"));
        step(install.current_dir(scratch))?;
        try_programs(&prefix)?;
    }
    Ok(())
}

fn try_programs(prefix: &Path) -> Outcome {
    let script = r#"set -e
        PATH=$PWD/bin:$PATH
        mkdir project node && cd project
        swc-gen init 2>../advice
        grep '^  swc-gen ' ../advice | sh -e
        swc-boot apply out/nodes/host-1/bundle.tar.gz --root ../node
        swc-boot verify --root ../node
        swc-gen inspect out/nodes/host-1/user-data /etc/swc/executor.sh | grep -q "$(sha256sum <../bin/swc-boot | cut -c-64)""#;
    step(Command::new("sh").args(["-c", script]).current_dir(prefix))
}
