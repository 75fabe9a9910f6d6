//! The pod network and the firewall.

use crate::lower::Builder;

pub fn lower(_: &mut Builder<'_>) {}
