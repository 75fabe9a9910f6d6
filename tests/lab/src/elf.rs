//! The least that `swc-gen` takes for an executor. None of these can run.

pub const X86_64: u8 = 62;
pub const AARCH64: u8 = 183;

/// The header of a static program for this ELF machine.
pub const fn header(machine: u8) -> [u8; 64] {
    let mut bytes = [0; 64];
    put(&mut bytes, 0, b"\x7fELF\x02\x01");
    bytes[18] = machine;
    bytes
}

/// A program for x86_64 with one segment, which names its loader.
pub const fn dynamic(loader: &[u8]) -> [u8; 256] {
    let mut bytes = [0; 256];
    put(&mut bytes, 0, &header(X86_64));
    // Where the table of segments lies, the size of an entry, and their number.
    (bytes[32], bytes[54], bytes[56]) = (64, 56, 1);
    // PT_INTERP, where its text lies, and that text's length with a NUL.
    (bytes[64], bytes[72], bytes[96]) = (3, 120, loader.len() as u8 + 1);
    put(&mut bytes, 120, loader);
    bytes
}

const fn put(bytes: &mut [u8], at: usize, part: &[u8]) {
    bytes.split_at_mut(at).1.split_at_mut(part.len()).0.copy_from_slice(part);
}
