//! The names of the boot-time values that more than one module refers to.

pub const NODE_NAME: &str = "node.name";
pub const JOIN_TOKEN: &str = "join.token";
pub const JOIN_CA_HASH: &str = "join.caHash";
pub const JOIN_CERTIFICATE_KEY: &str = "join.certificateKey";
const POD_RANGES: &str = "node.podRanges";

pub fn address(index: usize) -> String {
    format!("node.addresses[{index}]")
}

pub fn pod_range(index: usize) -> String {
    format!("{POD_RANGES}[{index}]")
}

pub fn is_pod_range(name: &str) -> bool {
    name.starts_with(POD_RANGES)
}

/// Whether the manifest declares it under `secrets`.
pub fn is_secret(name: &str) -> bool {
    name.starts_with("secrets.")
}
