//! nftables scripts.
