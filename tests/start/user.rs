//! Someone with a shell, a home folder, and `swc-gen` on their `PATH`.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use swc_lab::process::cargo;
use swc_lab::{HOST, Project, Ran, Run, elf, executor, namespace, project, sha256, workspace, write_file};

pub const PUBLIC_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org";

pub const RELEASE_PORT: u16 = 8080;
pub const RELEASE_FOLDER: &str = "/releases/download/v1";

/// Gives each URL that `swc-gen lock` asks for a body of its own, and reaches no network.
const OFFLINE_CURL: &str = "cat";

/// Paths start at the home folder. Commands run in `work`, which starts empty.
pub struct User {
    pub home: Project,
}

impl User {
    /// As after `cargo install`, but with an executor that cannot run and is quick to embed.
    pub fn new() -> Self {
        let user = Self::with_compiler(Path::new(env!("CARGO_BIN_EXE_swc-gen")));
        user.home.write("bin/swc-boot", elf::header(elf::X86_64));
        user
    }

    /// With both programs side by side, as `cargo install` leaves them.
    pub fn with_real_executor() -> Self {
        let user = Self::with_compiler(Path::new(env!("CARGO_BIN_EXE_swc-gen")));
        user.home.write("bin/swc-boot", std::fs::read(executor!()).unwrap());
        user
    }

    /// With nothing but a `swc-gen` whose release is at the lab's [`HOST`]. Call it before making a lab.
    pub fn with_release() -> Self {
        static COMPILER: LazyLock<PathBuf> = LazyLock::new(|| namespace::on_host(build_release));
        Self::with_compiler(&COMPILER)
    }

    fn with_compiler(compiler: &Path) -> Self {
        let user = Self { home: project!() };
        user.home.write(".ssh/id_ed25519.pub", format!("{PUBLIC_KEY}\n"));
        std::fs::create_dir(user.home.path("work")).unwrap();
        user.program("curl", OFFLINE_CURL);
        // A symbolic link would make it look for swc-boot in the build folder.
        let install = r#"ln "$0" bin/swc-gen 2>/dev/null || cp "$0" bin/swc-gen"#;
        Command::new("sh").args(["-c", install]).arg(compiler).current_dir(user.home.root()).run().ok();
        user
    }

    /// Puts a script ahead of the system's own program of this name.
    pub fn program(&self, name: &str, script: &str) {
        let source = self.home.path(&format!("bin/{name}.source"));
        write_file(&source, format!("#!/bin/bash\nset -e\n{script}\n"), 0o755);
        // Another test's fork may still hold what this process wrote, which could then not be run.
        Command::new("cp").arg(source).arg(self.home.path(&format!("bin/{name}"))).run().ok();
    }

    pub fn sh(&self, script: &str) -> Ran {
        let mut shell = Command::new("bash");
        shell.args(["-euo", "pipefail", "-c", script]).current_dir(self.home.path("work")).env_clear();
        shell.env("HOME", self.home.root()).env("PATH", format!("{}:/usr/bin:/bin", self.home.path("bin").display()));
        shell.run()
    }

    /// Runs `swc-gen init`, and then the `swc-gen` commands that it prints. Gives the other command, for after the boot.
    #[track_caller]
    pub fn start(&self, flags: &str) -> Option<String> {
        let mut later = None;
        for command in printed_commands(&self.sh(&format!("swc-gen init {flags}")).exits(0)) {
            if command.starts_with("swc-gen ") {
                let ran = self.sh(&command).exits(0);
                assert!(!ran.stderr.contains("warning"), "{flags}\n{ran}");
            } else {
                later = Some(command);
            }
        }
        later
    }

    pub fn manifest(&self) -> Value {
        serde_yaml::from_str(&self.home.read("work/cluster.yaml")).unwrap()
    }
}

pub fn printed_commands(init: &Ran) -> Vec<String> {
    let advice = init.stderr.split_once("Wrote ").expect("init says what it wrote").1;
    advice.lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned).collect()
}

/// Compiles the program's own `main` as `cargo xtask dist` does, against the library under test.
fn build_release() -> PathBuf {
    let messages = cargo().args(["build", "--workspace", "--test", "start", "--message-format=json"]).run().ok();
    let mut artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let library = artifacts.find(|artifact| artifact["target"]["name"] == "swc_gen").expect("Cargo names the library");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("release");
    // The linker would otherwise write through the hard links of an earlier run.
    std::fs::remove_dir_all(&folder).ok();
    std::fs::create_dir_all(&folder).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.current_dir(workspace()).args(["--edition=2024", "src/bin/swc-gen.rs", "--out-dir"]).arg(&folder);
    rustc.arg(format!("--extern=swc_gen={}", library["filenames"][0].as_str().unwrap()));
    rustc.arg(format!("-Ldependency={}", executor!().with_file_name("deps").display()));
    rustc.env("SWC_RELEASE_URL", format!("http://{HOST}:{RELEASE_PORT}{RELEASE_FOLDER}"));
    rustc.env("SWC_RELEASE_SUMS", format!("{}  swc-boot-{ARCH}\n", sha256(std::fs::read(executor!()).unwrap())));
    rustc.run().ok();
    folder.join("swc-gen")
}
