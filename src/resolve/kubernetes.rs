//! The cluster's Kubernetes settings, with nothing left to default.

use super::Member;
use crate::diagnostic::{Report, Span};
use crate::manifest::{Distribution, Manifest};

pub struct Kubernetes {
    /// The `kubernetes` key.
    pub span: Span,
    pub distribution: Distribution,
}

pub fn resolve(manifest: &Manifest, _members: &[Member], _report: &mut Report) -> Option<Kubernetes> {
    let written = manifest.kubernetes.as_ref()?;
    Some(Kubernetes { span: written.span, distribution: *written.distribution })
}
