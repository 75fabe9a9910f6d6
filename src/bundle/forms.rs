//! Forms of values that both the compiler and the executor judge.

use std::net::{IpAddr, Ipv4Addr};

/// Whether the text may be a label's value, or the part of its key after the slash. Only a value may be empty.
pub fn is_label_value(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let fits = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    text.is_empty() || (text.len() <= 63 && fits && text.starts_with(is_edge) && text.ends_with(is_edge))
}

pub fn is_ticket(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
}

pub fn is_unicast(address: IpAddr) -> bool {
    !address.is_multicast() && !address.is_unspecified() && address != Ipv4Addr::BROADCAST
}
