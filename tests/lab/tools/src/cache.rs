//! What is slow to make is made once, for every checkout and every run.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::{env, process};

use crate::namespace::on_host;

/// `$SWC_LAB`, or `~/.cache/swc-lab`.
pub fn folder() -> PathBuf {
    let home = || env::home_dir().unwrap_or_else(env::temp_dir).join(".cache/swc-lab");
    let folder = path::absolute(env::var_os("SWC_LAB").map_or_else(home, PathBuf::from)).expect("SWC_LAB is a path");
    fs::create_dir_all(&folder).unwrap_or_else(|error| panic!("cannot make {}: {error}", folder.display()));
    folder
}

/// Waits until no other thread or process holds the lock `name`, and holds it until the file is dropped.
pub fn lock(name: &str) -> File {
    let file = File::create(folder().join(format!("{name}.lock"))).expect("make a lock file");
    file.lock().expect("take a lock");
    file
}

/// The folder that `build` fills, on the host, unless an earlier run has done so with the same `recipe`.
///
/// A finished folder is never changed or removed, since another run may have it mounted.
pub fn entry(name: &str, recipe: &str, build: impl FnOnce(&Path) + Send) -> PathBuf {
    let name = format!("{name}-{:016x}", fingerprint(recipe));
    // Built in place and marked afterwards, as a conda environment cannot be moved.
    let (entry, mark) = (folder().join(&name), folder().join(format!("{name}.done")));
    let is_done = || mark.exists() && entry.exists();
    if !is_done() {
        let _lock = lock(&name);
        if !is_done() {
            announce(&format!("lab: building {} (process {})", entry.display(), process::id()));
            fs::remove_file(&mark).ok();
            fs::remove_dir_all(&entry).ok();
            fs::create_dir(&entry).expect("make a cache entry");
            on_host(|| build(&entry));
            fs::write(&mark, recipe).expect("mark a cache entry");
        }
    }
    entry
}

/// FNV-1a, because the standard hasher may differ between Rust releases.
fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Prints a line past the test runner's capture, which only hooks the printing macros.
pub fn announce(line: &str) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
}
