//! What a machine has printed, made safe to show.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::boot::console::mask;

const TAIL_BYTES: u64 = 256 << 10;
/// With this, systemd writes over its last line, several times a second.
const CURSOR_UP: &str = "\x1bM";

pub const IGNITION_FAILED: &str = "Ignition has failed";
pub const INITRAMFS_STOPPED: &str = "the initramfs has stopped in its emergency shell";

/// Words after which a boot goes no further, each with what it means.
const DEAD_ENDS: [(&str, &str); 9] = [
    ("Kernel panic - not syncing", "the kernel has panicked"),
    ("No bootable device", "the BIOS finds nothing to boot"),
    ("No bootable option or device was found", "UEFI finds nothing to boot"),
    ("UEFI Interactive Shell", "UEFI finds nothing to boot"),
    ("grub rescue>", "GRUB cannot find its files"),
    ("Ignition has failed", IGNITION_FAILED),
    ("Entering emergency mode", INITRAMFS_STOPPED),
    ("Press Enter for emergency shell", INITRAMFS_STOPPED),
    ("Dropping to a shell", INITRAMFS_STOPPED),
];

/// Without secrets, colours or other control characters.
pub fn plain(text: &str) -> String {
    mask(&anstream::adapter::strip_str(text).to_string().replace('\r', ""))
}

/// The last `count` lines that are not empty.
pub fn last_lines(text: &str, count: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.lines() {
        if line.contains(CURSOR_UP) {
            lines.pop();
        }
        lines.push(plain(line).trim_end().to_owned());
    }
    lines.retain(|line| !line.is_empty());
    lines.split_off(lines.len().saturating_sub(count))
}

/// The end of a log, as it is.
pub fn tail(path: &Path) -> String {
    let read = || {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
}

/// Why the boot will go no further, if the console says so.
pub fn dead_end(console: &str) -> Option<&'static str> {
    DEAD_ENDS.iter().find(|(words, _)| console.contains(words)).map(|(_, meaning)| *meaning)
}

/// Rewrites a log that is kept, so that it holds no secret.
pub fn clean(path: &Path) {
    if let Ok(bytes) = std::fs::read(path) {
        std::fs::write(path, last_lines(&String::from_utf8_lossy(&bytes), usize::MAX).join("\n") + "\n").ok();
    }
}
