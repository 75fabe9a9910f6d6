//! The Kubernetes distributions.

use crate::lower::Builder;

pub fn lower(_: &mut Builder<'_>) {}
