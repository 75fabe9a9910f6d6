//! Scratch folders with manifests in them, and the programs under test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use swc_tools::namespace::on_host;
use swc_tools::process::{Ran, Run, cargo, workspace};
use tempfile::TempDir;

use crate::Diagnostic;
use crate::files::{read_bytes, read_text, write_file};

/// The two lines that a manifest starts with.
pub const HEAD: &str = "apiVersion: swc/v1\nname: demo\n";

/// A [`Project`] that runs the `swc-gen` under test. It is empty, or has the text given as its `cluster.yaml`.
#[macro_export]
macro_rules! project {
    () => {
        $crate::Project::new(env!("CARGO_BIN_EXE_swc-gen"))
    };
    ($manifest:expr $(,)?) => {{
        let project = $crate::project!();
        project.write("cluster.yaml", $manifest);
        project
    }};
}

/// The path of the `swc-boot` under test.
#[macro_export]
macro_rules! executor {
    () => {
        ::std::path::Path::new(env!("CARGO_BIN_EXE_swc-boot"))
    };
}

/// A folder that goes with the test. Paths are relative to it.
pub struct Project {
    folder: TempDir,
    compiler: PathBuf,
}

impl Project {
    pub fn new(compiler: impl Into<PathBuf>) -> Self {
        Self { folder: TempDir::with_prefix("swc-test.").expect("make a scratch folder"), compiler: compiler.into() }
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        write_file(self.path(path), content, 0o644);
        self
    }

    /// Copies in what a folder of the repository holds, such as `examples/homelab`.
    pub fn copy_from(&self, folder: &str) -> &Self {
        Command::new("cp").arg("-rT").arg(workspace().join(folder)).arg(self.root()).run().ok();
        self
    }

    /// Replaces every `old` in a file, and asserts that there is one.
    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not hold {old:?}");
        self.write(path, text.replace(old, new))
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        read_text(&self.path(path))
    }

    #[track_caller]
    pub fn bytes(&self, path: &str) -> Vec<u8> {
        read_bytes(&self.path(path))
    }

    /// `swc-gen`, in this folder and without colour, for a test that sets more than arguments.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler);
        command.current_dir(self.root()).env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn swc_gen(&self, arguments: &[&str]) -> Ran {
        self.command().args(arguments).run()
    }

    /// Runs a bash script in this folder, with `swc-gen` on `PATH`, and with a git that has no settings but a name.
    pub fn sh(&self, script: &str) -> Ran {
        let programs = self.compiler.parent().expect("a program is in a folder").display();
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).current_dir(self.root()).env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE");
        shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap_or_default()));
        shell.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_SYSTEM", "/dev/null")]);
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.org");
        }
        shell.run()
    }

    /// The number of the first line of `cluster.yaml` that holds `text`.
    #[track_caller]
    pub fn line_of(&self, text: &str) -> usize {
        match self.read("cluster.yaml").lines().position(|line| line.contains(text)) {
            Some(index) => index + 1,
            None => panic!("cluster.yaml does not hold {text:?}"),
        }
    }

    /// `swc-gen check` on `cluster.yaml`.
    pub fn check(&self, flags: &[&str]) -> Ran {
        self.swc_gen(&[&["check", "cluster.yaml"], flags].concat())
    }

    #[track_caller]
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        Diagnostic::parse(self.check(&["--format", "json"]))
    }

    /// `swc-gen golden`, into `golden/`.
    pub fn golden(&self, flags: &[&str]) -> Ran {
        self.swc_gen(&[&["golden", "cluster.yaml", "golden"], flags].concat())
    }

    /// Writes the bundles to `out/`, and asserts success.
    #[track_caller]
    pub fn bundle(&self, flags: &[&str]) {
        self.swc_gen(&[&["bundle", "cluster.yaml", "-o", "out"], flags].concat()).ok();
    }

    /// Makes the secrets, and then does as [`Project::bundle`].
    #[track_caller]
    pub fn compile(&self, flags: &[&str]) {
        self.swc_gen(&["secrets", "cluster.yaml"]).ok();
        self.bundle(flags);
    }
}

/// Builds one of this crate's example programs, once in a run, and gives the program's path.
pub fn stand_in(name: &str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    let build = || {
        // With the whole workspace chosen, dependencies have the features that the tests were built with.
        let arguments = ["build", "--workspace", "--message-format=json-render-diagnostics", "--example", name];
        let messages = cargo().args(arguments).run().ok();
        let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).expect("Cargo names the program")
    };
    built.entry(name.to_owned()).or_insert_with(|| on_host(build)).clone()
}
