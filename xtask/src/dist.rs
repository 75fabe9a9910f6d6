//! `cargo xtask dist`: what a release holds, built and then tried.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use swc_tools::need;
use swc_tools::process::{Run, workspace};

use crate::{Outcome, cargo, step};

const ARCHITECTURES: [&str; 2] = ["x86_64", "aarch64"];

/// The executor travels in images and in user-data.
const EXECUTOR_LIMIT: u64 = 1_500_000;

/// `src/bin/swc-gen.rs` reads both as it is compiled.
const RELEASE_URL: &str = "SWC_RELEASE_URL";
const RELEASE_SUMS: &str = "SWC_RELEASE_SUMS";

/// The release of Rust to take from conda-forge where the installed one lacks a target.
const RUST: &str = "1.94.0";

pub fn run() -> Outcome {
    let (stage, dist) = (target_folder().join("dist.new"), target_folder().join("dist"));
    empty_folder(&stage)?;
    for arch in ARCHITECTURES {
        copy(&executor(arch)?, &stage.join(format!("swc-boot-{arch}")))?;
    }
    let release = Release::of(&stage)?;
    copy(&build_compiler(release.as_ref())?, &stage.join("swc-gen"))?;
    if let Some(release) = &release {
        try_release(&stage, release)?;
    }
    step(Command::new(stage.join("swc-gen")).args(["man", "man"]).current_dir(&stage))?;
    let tar = "--sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --mtime=@0 -czf man.tar.gz man";
    step(Command::new("tar").args(tar.split(' ')).current_dir(&stage))?;
    for arch in ARCHITECTURES {
        try_executor(&stage, arch)?;
    }
    let sums = "sha256sum swc-boot-* swc-gen man.tar.gz >SHA256SUMS";
    step(Command::new("sh").args(["-c", sums]).current_dir(&stage))?;

    fs::remove_dir_all(&dist).ok();
    fs::rename(&stage, &dist).map_err(|error| format!("cannot make {}: {error}", dist.display()))?;
    step(Command::new("ls").arg("-l").arg(&dist))
}

/// Builds the compiler as it is released, and gives its path. It keeps glibc, whose allocator is faster.
pub fn compiler() -> Outcome<PathBuf> {
    build_compiler(None)
}

fn build_compiler(release: Option<&Release>) -> Outcome<PathBuf> {
    build_static(&format!("{ARCH}-unknown-linux-gnu"), "swc-gen", "dist", &[], |command| {
        match release {
            Some(release) => command.env(RELEASE_SUMS, &release.sums),
            None => command.env_remove(RELEASE_SUMS),
        };
        Some(())
    })
}

/// Where the executors will be published, and their hashes as `sha256sum` prints them.
struct Release {
    url: String,
    sums: String,
}

impl Release {
    fn of(stage: &Path) -> Outcome<Option<Self>> {
        let Ok(url) = env::var(RELEASE_URL) else {
            eprintln!("xtask: WARNING: without {RELEASE_URL}, this swc-gen cannot bundle `delivery.executor: release`");
            return Ok(None);
        };
        let names = ARCHITECTURES.map(|arch| format!("swc-boot-{arch}"));
        let hashed = Command::new("sha256sum").args(names).current_dir(stage).run();
        if hashed.success() { Ok(Some(Self { url, sums: hashed.stdout })) } else { Err(hashed.to_string()) }
    }
}

/// Sees that a bundle by the new compiler pins the very executors that are released with it.
fn try_release(stage: &Path, release: &Release) -> Outcome {
    let folder = target_folder().join("dist.trial");
    empty_folder(&folder)?;
    let swc_gen = |arguments: &str| {
        let ran = Command::new(stage.join("swc-gen")).args(arguments.split(' ')).current_dir(&folder).run();
        if ran.success() { Ok(ran.stdout) } else { Err(ran.to_string()) }
    };
    swc_gen("init --platform aws")?;
    swc_gen("bundle")?;
    let installer = swc_gen("inspect out/nodes/host-1 /etc/swc/executor.sh")?;
    let hashes = release.sums.lines().filter_map(|line| line.split(' ').next());
    match hashes.chain([release.url.trim_end_matches('/')]).find(|pinned| !installer.contains(pinned)) {
        Some(missing) => Err(format!("the bundles of the new swc-gen do not name {missing}")),
        None => Ok(()),
    }
}

/// Builds the static executor as it is released, and gives its path.
pub fn executor(arch: &str) -> Outcome<PathBuf> {
    let (musl, gnu) = (format!("{arch}-unknown-linux-musl"), format!("{arch}-unknown-linux-gnu"));
    if !has_target(&musl) {
        step(Command::new("rustup").args(["target", "add", &musl])).unwrap_or_else(|error| eprintln!("xtask: {error}"));
    }
    if !has_target(&musl) {
        eprintln!("xtask: WARNING: without the target {musl}, swc-boot gets glibc and is too large to release");
        return build_static(&gnu, "swc-boot", "executor", &[], |command| {
            command.arg("--no-default-features");
            if arch == ARCH { Some(()) } else { prepare_cross(command, arch, &gnu) }
        });
    }
    // Rust brings musl and a linker, and the executor has no C in it, so no cross compiler is needed.
    let script = format!("--script={}", workspace().join("xtask/executor.ld").display());
    // The linker meets the unwinder before the script has replaced it, and so finds the stand-in's name twice.
    let linker =
        [&script, "--allow-multiple-definition", "--no-eh-frame-hdr", "--icf=all", "-zpack-relative-relocs", "-O2"];
    let mut small = vec!["--cfg=without_unwinder".to_owned()];
    small.extend(linker.map(|argument| format!("-Clink-arg={argument}")));
    let program = build_static(&musl, "swc-boot", "executor", &small, |command| {
        command.arg("--no-default-features").env(linker_variable(&musl), "rust-lld");
        Some(())
    })?;
    match program.metadata().map_err(|error| format!("cannot read {}: {error}", program.display()))?.len() {
        size if size > EXECUTOR_LIMIT => Err(format!("swc-boot for {arch} has {size} bytes, over {EXECUTOR_LIMIT}")),
        _ => Ok(program),
    }
}

/// `prepare` adds to Cargo's command, or gives `None` after saying what is missing.
fn build_static(
    target: &str,
    program: &str,
    profile: &str,
    for_rustc: &[String],
    prepare: impl FnOnce(&mut Command) -> Option<()>,
) -> Outcome<PathBuf> {
    let mut command = cargo(&format!("rustc --locked --bin {program} --profile {profile} --target {target}"));
    // Messages of panics name source files, which would otherwise show the builder's home.
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let remap = cargo_home.map(|home| format!("--remap-path-prefix={}=cargo", home.display()));
    let flags: Vec<String> = ["-Ctarget-feature=+crt-static".to_owned()].into_iter().chain(remap).collect();
    command.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    prepare(&mut command).ok_or(format!("cannot build for {target}: install what is named above"))?;
    step(command.arg("--").args(for_rustc))?;
    Ok(target_folder().join(target).join(profile).join(program))
}

fn has_target(target: &str) -> bool {
    let libraries = Command::new("rustc").args(["--print", "target-libdir", "--target", target]).run().stdout;
    Path::new(libraries.trim()).exists()
}

fn linker_variable(target: &str) -> String {
    format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_"))
}

/// Sets up a build with glibc for the other architecture.
fn prepare_cross(command: &mut Command, arch: &str, target: &str) -> Option<()> {
    let debian_arch = if arch == "aarch64" { "arm64" } else { "amd64" };
    let gcc = format!("gcc-{}-linux-gnu", arch.replace('_', "-"));
    need::packages(&[&gcc, &format!("libc6-dev-{debian_arch}-cross")])?;
    command.env(linker_variable(target), format!("{arch}-linux-gnu-gcc"));
    if !has_target(target) {
        let prefix = need::conda_environment(&[&format!("rust={RUST}"), &format!("rust-std-{target}={RUST}")])?;
        // conda's rustc would link build scripts with conda's own C compiler.
        command.env("RUSTC", prefix.join("bin/rustc")).env(linker_variable(&format!("{ARCH}-unknown-linux-gnu")), "cc");
    }
    Some(())
}

/// Applies and verifies a bundle: natively in a root that holds nothing else, and otherwise under qemu-user.
fn try_executor(stage: &Path, arch: &str) -> Outcome {
    let root = target_folder().join("dist.trial");
    empty_folder(&root)?;
    empty_folder(&root.join("node"))?;
    copy(&stage.join(format!("swc-boot-{arch}")), &root.join("swc-boot"))?;
    let manifest = "apiVersion: swc/v1\nname: trial\nnodes:\n  a:\n    files: {/etc/motd: {content: hello}}\n    \
                    links: {/etc/issue: motd}\n";
    fs::write(root.join("cluster.yaml"), manifest).map_err(|error| format!("cannot write a manifest: {error}"))?;
    step(Command::new(stage.join("swc-gen")).args(["bundle", "cluster.yaml", "--emit=tar"]).current_dir(&root))?;

    let runner = if arch == ARCH {
        "--root=.".into()
    } else {
        need::program(&format!("qemu-{arch}"), "qemu-user").ok_or("cannot try the executor without qemu-user")?
    };
    for arguments in ["apply out/nodes/a/bundle.tar.gz --root node", "verify --root node"] {
        let mut command = Command::new("unshare");
        command.args((!need::is_root()).then_some("--map-root-user")).arg(&runner).arg("./swc-boot");
        step(command.args(arguments.split(' ')).current_dir(&root))?;
    }
    match fs::read_to_string(root.join("node/etc/issue")) {
        Ok(text) if text.trim_end() == "hello" => Ok(()),
        other => Err(format!("swc-boot for {arch} did not apply the bundle: /etc/issue is {other:?}")),
    }
}

pub fn target_folder() -> PathBuf {
    workspace().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub fn empty_folder(folder: &Path) -> Outcome {
    fs::remove_dir_all(folder).ok();
    fs::create_dir_all(folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))
}

pub fn copy(from: &Path, to: &Path) -> Outcome {
    fs::copy(from, to).map(drop).map_err(|error| format!("cannot copy {}: {error}", from.display()))
}
