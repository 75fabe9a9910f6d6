//! Reads the executors that are to be delivered.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use goblin::elf::Elf;
use goblin::elf::header::{EM_AARCH64, EM_X86_64};
use goblin::elf::symver::VER_FLG_WEAK;

use crate::blueprint::executor::{CLibrary, Executor, file_name};
use crate::bundle::{Arch, Invalid};

/// Reads one file for each architecture. With none named, it takes those beside this program.
pub fn load(paths: &[PathBuf]) -> Result<BTreeMap<Arch, Executor>, Invalid> {
    if paths.is_empty() {
        return Ok(beside_this_program());
    }
    let mut executors = BTreeMap::new();
    for path in paths {
        let (arch, executor) = read(path)?;
        if executors.insert(arch, executor).is_some() {
            let cause = format!("{} is a second executor for {arch}", path.display());
            return Err(Invalid::new(cause, "pass --executor once for each architecture"));
        }
    }
    Ok(executors)
}

/// `swc-boot`, as Cargo installs it, or else the files of a release.
pub fn beside_this_program() -> BTreeMap<Arch, Executor> {
    let Ok(program) = std::env::current_exe() else { return BTreeMap::new() };
    let beside = |name: &str| read(&program.with_file_name(name)).ok();
    match beside("swc-boot") {
        Some(installed) => BTreeMap::from([installed]),
        None => Arch::ALL.into_iter().filter_map(|arch| beside(&file_name(arch))).collect(),
    }
}

fn read(path: &Path) -> Result<(Arch, Executor), Invalid> {
    let invalid = |cause: String| {
        Invalid::new(
            format!("{}: {cause}", path.display()),
            "pass a swc-boot that is built for x86_64 or aarch64 Linux",
        )
    };
    let bytes = std::fs::read(path).map_err(|error| invalid(error.to_string()))?;
    let elf = Elf::parse(&bytes).ok().filter(|elf| elf.is_64 && elf.little_endian);
    let elf = elf.ok_or_else(|| invalid("this is no 64-bit Linux program, or it is cut short".into()))?;
    let (arch, glibc_loader) = match elf.header.e_machine {
        EM_X86_64 => (Arch::X86_64, "/lib64/ld-linux-x86-64.so.2"),
        EM_AARCH64 => (Arch::Aarch64, "/lib/ld-linux-aarch64.so.1"),
        _ => return Err(invalid("this program is for another architecture".into())),
    };
    let library = match elf.interpreter {
        None => CLibrary::Nothing,
        Some(loader) if loader == glibc_loader => CLibrary::Glibc(least_glibc(&elf)),
        Some(loader) => CLibrary::Other(loader.to_owned()),
    };
    Ok((arch, Executor::new(bytes, library)))
}

/// The loader refuses a program that needs a version which glibc lacks, unless that need is weak.
fn least_glibc(elf: &Elf<'_>) -> u32 {
    let mut least = 0;
    for library in elf.verneed.iter().flatten() {
        for need in library.iter().filter(|need| need.vna_flags & VER_FLG_WEAK == 0) {
            least = least.max(elf.dynstrtab.get_at(need.vna_name).and_then(glibc_minor).unwrap_or(0));
        }
    }
    least
}

fn glibc_minor(version: &str) -> Option<u32> {
    match version {
        "GLIBC_ABI_DT_RELR" => Some(36),
        _ => version.strip_prefix("GLIBC_2.")?.split('.').next()?.parse().ok(),
    }
}
