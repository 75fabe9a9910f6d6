//! What a test needs. Each function gives it, installing it where the [`Mode`] allows, or says why not and gives `None`.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::mode::{self, Mode};
use crate::namespace::on_host;
use crate::process::Run;
use crate::{cache, skips};

const BACKPORTS: &str = "bookworm-backports";

/// Says that this test cannot run, and why. When `CI` is set, the test fails instead.
#[track_caller]
pub fn skip<T>(reason: &str) -> Option<T> {
    full_run()?;
    skips::skip(reason);
    None
}

/// Leaves this test out of the quick tier, as every other need does.
fn full_run() -> Option<()> {
    if Mode::current() == Mode::Quick {
        skips::leave_out();
        return None;
    }
    Some(())
}

pub fn is_root() -> bool {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

pub fn root() -> Option<()> {
    full_run()?;
    if is_root() { Some(()) } else { skip("it needs root") }
}

/// Looks on `PATH`, then in the folders that only root's `PATH` has.
pub fn which(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin", "/sbin"].map(PathBuf::from));
    folders.map(|folder| folder.join(program)).find(|file| file.is_file())
}

/// A program on the host, from the Debian package `package` unless it is there already.
pub fn program(name: &str, package: &str) -> Option<PathBuf> {
    full_run()?;
    which(name).or_else(|| {
        packages(&[package])?;
        Some(which(name).unwrap_or_else(|| panic!("the package {package} has no program {name}")))
    })
}

/// Debian packages on the host.
pub fn packages(names: &[&str]) -> Option<()> {
    full_run()?;
    install(names, Vec::new)
}

/// As [`program`], but Debian 12 takes the package from its backports. The host's list of sources stays as it is.
pub fn backport(name: &str, package: &str) -> Option<PathBuf> {
    full_run()?;
    let options = || {
        let is_bookworm = fs::read_to_string("/etc/os-release").is_ok_and(|os| os.contains("CODENAME=bookworm"));
        let Some(mirror) = debian_mirror().filter(|_| is_bookworm) else { return Vec::new() };
        let list = cache::folder().join("backports.list");
        let own = fs::read_to_string("/etc/apt/sources.list").unwrap_or_default();
        let source =
            format!("deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {BACKPORTS} main");
        fs::write(&list, format!("{own}\n{source}\n")).expect("write a list of sources");
        let list = format!("-oDir::Etc::SourceList={}", list.display());
        vec![list, format!("--target-release={BACKPORTS}")]
    };
    which(name).or_else(|| install(&[package], options).and_then(|()| program(name, package)))
}

/// The mirror that the host's apt uses for Debian itself.
pub fn debian_mirror() -> Option<String> {
    let targets = ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"];
    apt_get().args(targets).run().stdout.lines().next().map(str::to_owned)
}

fn install(names: &[&str], options: impl FnOnce() -> Vec<String> + Send) -> Option<()> {
    if are_installed(names) {
        return Some(());
    }
    if Mode::current() != Mode::Install {
        let ask = format!("`cargo xtask test` or {}={}", mode::VARIABLE, Mode::Install.name());
        return skip(&format!("it needs {}, which {ask} installs", names.join(", ")));
    }
    if !is_root() || which("apt-get").is_none() {
        return skip(&format!("it needs root and apt to install {}", names.join(", ")));
    }
    let _lock = cache::lock("apt");
    if !are_installed(names) {
        cache::announce(&format!("lab: installing {}", names.join(", ")));
        on_host(|| {
            // One unreachable source fails the update, though the others serve.
            apt_get().arg("update").run();
            let options = options();
            if let Some(sources) = options.first() {
                apt_get().args(["update", sources]).run();
            }
            // Recommended packages would bring dracut, and with it a new initramfs.
            apt_get().args(["install", "--no-install-recommends"]).args(options).args(names).run().ok();
        });
    }
    Some(())
}

fn apt_get() -> Command {
    let mut command = Command::new("apt-get");
    command.args(["-qq", "-o", "DPkg::Lock::Timeout=600"]).env("DEBIAN_FRONTEND", "noninteractive");
    command
}

fn are_installed(names: &[&str]) -> bool {
    which("dpkg-query").is_some_and(|query| {
        let states = Command::new(query).args(["-W", "-f", "${db:Status-Status}\n"]).args(names).run().stdout;
        states.lines().filter(|state| *state == "installed").count() >= names.len()
    })
}

/// A program from conda-forge. `package` holds its version, as in `actionlint=1.7.7`.
pub fn conda(name: &str, package: &str) -> Option<PathBuf> {
    let program = conda_environment(&[package])?.join("bin").join(name);
    assert!(program.exists(), "the package {package} has no program {name}");
    Some(program)
}

/// The prefix of an environment with these conda-forge packages, each with its version.
pub fn conda_environment(packages: &[&str]) -> Option<PathBuf> {
    assert!(packages.iter().all(|package| package.contains('=')), "pin each of {packages:?}: NAME=VERSION");
    full_run()?;
    let Some(micromamba) = which("micromamba") else {
        return skip(&format!("it needs micromamba on PATH to install {}", packages.join(", ")));
    };
    let name = format!("conda-{}", packages[0].split('=').next().unwrap_or_default());
    let entry = cache::entry(&name, &packages.join(" "), |entry| {
        let _lock = cache::lock("mamba");
        let home = mamba_home();
        let mut create = Command::new(micromamba);
        create.args(["create", "-qy", "--override-channels", "-c", "conda-forge"]).env("HOME", &home);
        create.arg("-r").arg(&home).arg("-p").arg(entry.join("env")).args(packages).run().ok();
    });
    Some(entry.join("env"))
}

/// micromamba leaves files in its home, so it gets one of its own, with the user's settings.
fn mamba_home() -> PathBuf {
    let home = cache::folder().join("mamba");
    fs::create_dir_all(&home).expect("make micromamba's home");
    if let Some(own) = env::home_dir() {
        fs::copy(own.join(".condarc"), home.join(".condarc")).ok();
    }
    home
}
