//! From bytes to a tree that keeps file, line and column: includes, layers, expressions, and typed reading.

pub mod codes;
mod cost;
mod document;
mod encoded;
mod expression;
mod files;
mod filters;
mod interpolation;
mod layers;
pub mod limits;
mod misplaced;
mod misreading;
pub mod privacy;
mod program;
mod read;
mod request;
mod scope;
pub mod shape;
mod statements;
mod tree;
mod unmarked;
mod yaml;

pub use document::{load_documents, load_module};
pub use encoded::encoded_text;
pub use files::{Sources, decode};
pub use layers::{Evaluator, Layer, MergeLevel, Stack};
pub use read::{Raw, read, read_partial};
pub use request::{FileStore, Request, Sight, Variable};
pub use scope::Scope;
pub use tree::{Entry, Key, Tree, Value};
pub use yaml::foreign_documents;
