//! One writer for each output language. All escaping lives here.

pub mod data;
pub mod env;
pub mod nft;
pub mod quoted;
pub mod shell;
pub mod templates;
pub mod toml;
pub mod unit;
