//! tar and gzip, with nothing of the machine or the time in them.

use std::cell::RefCell;

use libdeflater::{CompressionLvl, Compressor};

use super::payload::Payload;

#[derive(Clone, Copy)]
pub enum Effort {
    Quick,
    /// For a size limit.
    Thorough,
}

pub fn gzip(bytes: &[u8], effort: Effort) -> Vec<u8> {
    fn compressor(level: i32) -> RefCell<Compressor> {
        RefCell::new(Compressor::new(CompressionLvl::new(level).expect("the level exists")))
    }
    // Making a compressor costs more than compressing a bundle.
    thread_local! {
        static QUICK: RefCell<Compressor> = compressor(1);
        static THOROUGH: RefCell<Compressor> = compressor(9);
    }
    let compressor = match effort {
        Effort::Quick => &QUICK,
        Effort::Thorough => &THOROUGH,
    };
    compressor.with_borrow_mut(|compressor| {
        let mut out = vec![0; compressor.gzip_compress_bound(bytes.len())];
        let length = compressor.gzip_compress(bytes, &mut out).expect("the bound is enough");
        out.truncate(length);
        out
    })
}

/// It lists no folders, so unpacking it over `/` changes the mode of none that exists.
pub fn tar(payload: &Payload) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::with_capacity(payload.size() + 1024 * (payload.0.len() + 1)));
    for (path, file) in &payload.0 {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_mode(file.mode.bits());
        header.set_uid(0);
        header.set_gid(0);
        // Some programs take a time of 0 for a missing file.
        header.set_mtime(1);
        header.set_size(file.bytes.len() as u64);
        archive.append_data(&mut header, path.relative(), &*file.bytes).expect("the path is in normal form");
    }
    archive.into_inner().expect("writing to memory succeeds")
}

pub fn tarball(payload: &Payload) -> Vec<u8> {
    gzip(&tar(payload), Effort::Quick)
}
