//! All that the executor prints, with every secret that it knows masked.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use super::fault::BootError;

const MASK: &str = "[secret]";
/// A shorter line of a longer secret, such as a lone brace, gives nothing away.
const SHORTEST_LINE: usize = 4;

/// Longest first, so that a secret which holds another is masked whole.
static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps `value` out of everything printed or journalled from now on.
pub fn conceal(value: &[u8]) {
    let text = String::from_utf8_lossy(value);
    let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
    let mut secrets = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    for piece in lines.chain([text.trim()]) {
        if !piece.is_empty() && !secrets.iter().any(|known| known == piece) {
            let after_longer = secrets.partition_point(|known| known.len() >= piece.len());
            secrets.insert(after_longer, piece.to_owned());
        }
    }
}

/// Masks secrets, and the control characters with which outside text could garble a console.
pub fn mask(mut rest: &str) -> String {
    let secrets = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut out = String::with_capacity(rest.len());
    loop {
        // Text may be masked twice on its way out.
        if let Some(after) = secrets.iter().map(String::as_str).chain([MASK]).find_map(|text| rest.strip_prefix(text)) {
            out.push_str(MASK);
            rest = after;
            continue;
        }
        let Some(c) = rest.chars().next() else { return out };
        out.push(if c.is_control() && c != '\n' && c != '\t' { ' ' } else { c });
        rest = &rest[c.len_utf8()..];
    }
}

pub fn masked(fault: &BootError) -> BootError {
    let mut masked = fault.clone();
    masked.cause = mask(&fault.cause);
    masked
}

/// Reports progress. A console that cannot be written must not stop a boot.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("swc-boot: {}\n", mask(&message.to_string())).as_bytes());
}

/// Prints a line of a command's result.
pub fn answer(line: impl Display) {
    let _ = io::stdout().write_all(format!("{line}\n").as_bytes());
}
