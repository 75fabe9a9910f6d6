//! A node's nftables rules.

use super::sections;

sections! {
    pub struct Firewall {}
}
