//! Reads the executors that are to be delivered.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::blueprint::executor::Executor;
use crate::bundle::{Arch, Invalid};

/// Reads one file for each architecture. With none named, it takes the `swc-boot` beside this program, if any.
pub fn load(paths: &[PathBuf]) -> Result<BTreeMap<Arch, Executor>, Invalid> {
    let mut executors = BTreeMap::new();
    for path in paths {
        let (arch, executor) = read(path)?;
        if executors.insert(arch, executor).is_some() {
            let cause = format!("{} is a second executor for {arch}", path.display());
            return Err(Invalid::new(cause, "pass --executor once for each architecture"));
        }
    }
    if paths.is_empty() {
        let beside = std::env::current_exe().ok().map(|program| program.with_file_name("swc-boot"));
        executors.extend(beside.and_then(|path| read(&path).ok()));
    }
    Ok(executors)
}

fn read(path: &Path) -> Result<(Arch, Executor), Invalid> {
    let invalid = |cause: String| {
        Invalid::new(
            format!("{}: {cause}", path.display()),
            "pass a swc-boot that is built for x86_64 or aarch64 Linux",
        )
    };
    let bytes = std::fs::read(path).map_err(|error| invalid(error.to_string()))?;
    let (arch, is_static) = inspect_elf(&bytes).ok_or_else(|| invalid("this is no 64-bit Linux program".into()))?;
    Ok((arch, Executor::new(bytes, is_static)))
}

/// The architecture of a little-endian ELF64 file, and whether it does without a loader.
fn inspect_elf(bytes: &[u8]) -> Option<(Arch, bool)> {
    const PT_INTERP: u64 = 3;
    let number = |at: u64, size: usize| {
        let field = bytes.get(usize::try_from(at).ok()?..)?.get(..size)?;
        Some(field.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    };
    let arch = match bytes.starts_with(b"\x7fELF\x02\x01").then(|| number(18, 2))?? {
        62 => Arch::X86_64,
        183 => Arch::Aarch64,
        _ => return None,
    };
    let table = number(32, 8)?;
    let size = number(54, 2)?;
    let count = number(56, 2)?;
    Some((arch, (0..count).all(|index| number(table.saturating_add(index * size), 4) != Some(PT_INTERP))))
}
