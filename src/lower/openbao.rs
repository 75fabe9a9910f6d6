//! How a node reaches OpenBao.

use crate::lower::Builder;

pub fn lower(_: &mut Builder<'_>) {}
