//! What a node can have besides a Kubernetes distribution. Each feature holds its lowering and its rules.

pub mod carrier;
pub mod host;
pub mod network;
pub mod openbao;
pub mod socialweb;
