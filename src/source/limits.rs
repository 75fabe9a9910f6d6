//! Bounds on input, far above what real manifests need, so that a bad one fails fast.

/// Bytes in a manifest, include, module or template.
pub const TEXT_FILE_BYTES: u64 = 8 << 20;
/// Bytes in a file copied with `source`.
pub const SOURCE_FILE_BYTES: u64 = 64 << 20;
/// Bytes in all files that a run reads, which it keeps in memory. This is four times what one bundle may hold.
pub const ALL_FILE_BYTES: u64 = 512 << 20;
/// Bytes in another program's file that is checked. YAML may be as long as a manifest.
pub const CHECKED_FILE_BYTES: u64 = 1 << 20;
/// Bytes in all manifests, includes, modules and templates together.
pub const ALL_TEXT_BYTES: u64 = 16 << 20;
/// Keys and values in all YAML files together, with those that merge keys copy. Two bytes of an expression count as one.
pub const WRITTEN_VALUES: u64 = 1_000_000;
/// Commas, colons and brackets that the YAML parser may read before it gives the next value.
pub const READ_AHEAD: usize = 300_000;
/// Levels of maps and lists, through aliases and variables too.
pub const NESTING: usize = 64;
/// A tree's weight counts each value once, and once more for so many bytes of its text.
pub const BYTES_PER_VALUE: usize = 32;
/// The weight of one anchor, variable, node or setting, with aliases and variables at their full size.
pub const VALUE_WEIGHT: u64 = 1_000_000;
/// The weight of a whole file, likewise.
pub const FILE_WEIGHT: u64 = 100_000_000;
pub const INCLUDE_DEPTH: usize = 16;
pub const INCLUDED_FILES: usize = 1000;
/// Bytes in one expression.
pub const EXPRESSION_BYTES: usize = 2048;
/// Operations of which each takes the result of the one before.
pub const EXPRESSION_DEPTH: usize = 100;
/// The weight of all that one node's expressions read and make.
pub const EXPRESSION_WORK: u64 = 3_000_000;
/// Bytes of text that one expression or interpolated value may make.
pub const RESULT_BYTES: usize = 8 << 20;

pub fn text_weight(bytes: usize) -> u64 {
    1 + (bytes / BYTES_PER_VALUE) as u64
}
