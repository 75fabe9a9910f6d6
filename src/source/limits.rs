//! Bounds on input, far above what real manifests need, so that a bad one fails fast.

/// Bytes in a manifest, include, module or template.
pub const TEXT_FILE_BYTES: u64 = 8 << 20;
/// Bytes in a file copied with `source`.
pub const SOURCE_FILE_BYTES: u64 = 64 << 20;
/// Levels of maps and lists, through aliases and variables too.
pub const NESTING: usize = 64;
/// Values in one file, with each alias counted at its full size.
pub const EXPANDED_VALUES: u64 = 10_000_000;
pub const INCLUDE_DEPTH: usize = 16;
pub const INCLUDED_FILES: usize = 1000;
/// Bytes in one expression.
pub const EXPRESSION_BYTES: usize = 2048;
/// Instructions that one expression may run.
pub const EXPRESSION_STEPS: u64 = 100_000;
/// Bytes of text that one expression or interpolated value may make.
pub const RESULT_BYTES: usize = 8 << 20;
