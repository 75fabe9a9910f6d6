//! gzip, with nothing of the machine or the time in it.

use std::cell::RefCell;
use std::io::Read;

use flate2::{Compress, Compression, FlushCompress, Status};
use libdeflater::{CompressionLvl, Compressor};

const MOST_BYTES: u64 = 1 << 30;
/// Up to here, fitting codes to the data more than doubles the time, and saves a few kilobytes.
const MOST_FOR_FIXED_CODES: usize = 64 << 10;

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
        Effort::Quick if bytes.len() <= MOST_FOR_FIXED_CODES => return with_fixed_codes(bytes),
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

fn with_fixed_codes(bytes: &[u8]) -> Vec<u8> {
    const WINDOW_BITS: u8 = 15;
    thread_local! {
        static FIXED: RefCell<Compress> = RefCell::new(Compress::new_gzip(Compression::fast(), WINDOW_BITS));
    }
    FIXED.with_borrow_mut(|compressor| {
        compressor.reset();
        // No byte takes more than 9 bits.
        let mut out = Vec::with_capacity(bytes.len() * 9 / 8 + 64);
        let status = compressor.compress_vec(bytes, &mut out, FlushCompress::Finish);
        assert!(matches!(status, Ok(Status::StreamEnd)), "the bound is enough");
        out
    })
}

/// `None` for what is damaged, or unpacks to a gigabyte.
pub fn gunzip(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    let length = flate2::read::GzDecoder::new(bytes).take(MOST_BYTES).read_to_end(&mut out).ok()?;
    ((length as u64) < MOST_BYTES).then_some(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_and_pack_alike_whatever_came_before() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [MOST_FOR_FIXED_CODES + 1, MOST_FOR_FIXED_CODES, 0, 1, 300, 5000, 40_000] {
            // High bytes have the longest codes.
            for values in [144..=255, 0..=1, 0..=255] {
                let bytes: Vec<u8> = (0..length).map(|_| random.u8(values.clone())).collect();
                let packed = gzip(&bytes, Effort::Quick);
                assert_eq!(gunzip(&packed).as_ref(), Some(&bytes));
                assert_eq!(std::thread::spawn(move || gzip(&bytes, Effort::Quick)).join().unwrap(), packed);
            }
        }
    }
}
