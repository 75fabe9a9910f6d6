//! tar, with nothing of the machine or the time in it.

use super::payload::Payload;
use crate::syntax::gzip::{Effort, gzip};

/// It lists no folders, so unpacking it over `/` changes the mode of none that exists.
pub fn tar(payload: &Payload) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::with_capacity(payload.size() + 1024 * (payload.0.len() + 1)));
    let mut common = tar::Header::new_gnu();
    common.set_entry_type(tar::EntryType::Regular);
    common.set_uid(0);
    common.set_gid(0);
    // Some programs take a time of 0 for a missing file.
    common.set_mtime(1);
    for (path, file) in &payload.0 {
        let mut header = common.clone();
        header.set_mode(file.mode.bits());
        header.set_size(file.bytes.len() as u64);
        archive.append_data(&mut header, path.relative(), &*file.bytes).expect("the path is in normal form");
    }
    archive.into_inner().expect("writing to memory succeeds")
}

pub fn tarball(payload: &Payload) -> Vec<u8> {
    gzip(&tar(payload), Effort::Quick)
}
