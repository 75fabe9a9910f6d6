//! socialweb nodes, from the example's manifest to a node that has joined.

mod boots;
mod failures;
mod manifest;
mod world;
