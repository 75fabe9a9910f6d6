//! gzip, with nothing of the machine or the time in it.

use std::cell::RefCell;
use std::io::Read;

use libdeflater::{CompressionLvl, Compressor};

const MOST_BYTES: u64 = 1 << 30;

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

/// `None` for what is damaged, or unpacks to a gigabyte.
pub fn gunzip(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    let length = flate2::read::GzDecoder::new(bytes).take(MOST_BYTES).read_to_end(&mut out).ok()?;
    ((length as u64) < MOST_BYTES).then_some(out)
}
