//! The bundle whose files a carrier wrote, as it was before anything else changed them.
//!
//! cloud-init's modules and early units run between a carrier and the executor. A file that they changed is found
//! again by its hash: among the spare copies that Ignition wrote, or in the user-data that cloud-init keeps.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::archive::Archive;
use super::fault::{BootError, Result};
use super::root::Root;
use crate::bundle::{LARGEST_CONTENT, Plan, SPARE_DIR, Sha256};

/// As it was given, and as the parts that cloud-init made of it after following any `#include`.
const USER_DATA: [&str; 2] = ["/var/lib/cloud/instance/user-data.txt", "/var/lib/cloud/instance/user-data.txt.i"];

pub fn not_whole(cause: String) -> BootError {
    BootError::not_yet(cause, "see whether the carrier ran, or give the bundle: `swc-boot apply BUNDLE`")
}

pub fn gather(root: &Root, plan: &Plan, plan_bytes: &[u8]) -> Result<Archive> {
    let mut spares = None;
    let mut files = BTreeMap::new();
    for (path, member) in &plan.files {
        let found = if root.follow(path)?.is_file() { root.read(path)? } else { None };
        let flaw = if found.is_some() { "does not match the plan's SHA-256" } else { "is missing" };
        let bytes = match member.sha256 {
            Some(pin) if found.as_ref().is_none_or(|bytes| Sha256::of(bytes) != pin) => {
                spares.get_or_insert_with(|| spare_contents(root)).get(&pin.to_string()).cloned()
            }
            Some(_) => found,
            // Whoever takes a secret's hash says what is wrong with an empty one.
            None => Some(found.unwrap_or_default()),
        };
        files.insert(path.clone(), bytes.ok_or_else(|| not_whole(format!("{path} {flaw}")))?);
    }
    Archive::pack(plan.clone(), plan_bytes.to_vec(), files)
}

/// By hash, so nothing here has to be trusted or even well read.
fn spare_contents(root: &Root) -> BTreeMap<String, Vec<u8>> {
    let read = |path: &str| root.read(path).ok().flatten();
    let mut contents: Vec<_> = root.list(SPARE_DIR).unwrap_or_default().iter().filter_map(|path| read(path)).collect();
    for bytes in USER_DATA.into_iter().filter_map(read) {
        let bytes = BASE64_STANDARD.decode(bytes.trim_ascii()).unwrap_or(bytes);
        contents.extend(written_files(&String::from_utf8_lossy(&gunzip(&bytes).unwrap_or(bytes))));
    }
    // `collect` would bring its own sorting code into the executor.
    let mut by_hash = BTreeMap::new();
    by_hash.extend(contents.into_iter().map(|bytes| (Sha256::of(&bytes).to_string(), bytes)));
    by_hash
}

/// The contents under `write_files`, in the few forms that the compiler gives them.
fn written_files(user_data: &str) -> Vec<Vec<u8>> {
    let mut contents = Vec::new();
    let mut lines = user_data.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(value) = line.strip_prefix("  content: ") else { continue };
        if value.starts_with('|') {
            let mut text = String::new();
            while let Some(line) = lines.next_if(|line| line.is_empty() || line.starts_with("    ")) {
                text.extend([line.get(4..).unwrap_or_default(), "\n"]);
            }
            contents.push(text.into_bytes());
        } else if let Ok(text) = serde_json::from_str::<String>(value) {
            if let Ok(decoded) = BASE64_STANDARD.decode(&text) {
                contents.extend(gunzip(&decoded));
                contents.extend(Archive::read(decoded.clone()).iter().flat_map(|all| all.files.values().cloned()));
                contents.push(decoded);
            }
            contents.push(text.into_bytes());
        }
    }
    contents
}

fn gunzip(packed: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    flate2::bufread::MultiGzDecoder::new(packed).take(LARGEST_CONTENT).read_to_end(&mut bytes).ok().map(|_| bytes)
}
