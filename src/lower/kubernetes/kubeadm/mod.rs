//! kubeadm.

use crate::lower::Builder;
use crate::resolve::kubernetes::Kubernetes;

pub(super) fn lower(_: &mut Builder<'_>, _: &Kubernetes) {}
