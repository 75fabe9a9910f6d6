//! Static network settings, in each system's own form.

use crate::lower::Builder;

pub fn lower(_: &mut Builder<'_>) {}
