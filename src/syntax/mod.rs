//! One writer for each output language. All escaping lives here.

pub mod data;
pub mod env;
pub mod gzip;
pub mod nft;
mod ports;
pub mod quoted;
pub mod shell;
pub mod templates;
mod text;
pub mod toml;
pub mod unit;
pub mod words;

pub use ports::Ports;
pub use text::{MARK, Piece, Text};
