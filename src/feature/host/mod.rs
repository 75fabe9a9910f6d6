//! The settings of any host.

mod accounts;
mod commands;
mod environment;
mod files;
mod fingerprints;
mod firewalld;
mod homes;
mod hosts;
mod identity;
pub mod interfaces;
mod kernel;
pub mod kernel_arguments;
mod keys;
pub mod mounts;
mod packages;
mod proxy;
pub mod rules;
mod services;
mod sshd;
mod time;
mod triggers;
mod trust;
mod units;
pub mod updates;

pub use fingerprints::NamedKey;
pub use packages::{Repository, SigningKey};

use crate::blueprint::Builder;
use crate::blueprint::kubelet::Kubelet;
use crate::diagnostic::Span;

crate::diagnostic::codes! {
    ENVIRONMENT_VALUE = Fatal "environment-value",
        "`/etc/environment` has no escapes: PAM cuts a line at `#` and at a line break, and a shell that reads the file \
         would expand `$`. A service's own `environment` can hold any text.";
    NEED_OVERRIDDEN = Warning "need-overridden",
        "A host setting takes away a sysctl, kernel module, package version or unit that Kubernetes or its network needs.";
    UNIT_NEVER_STARTED = Warning "unit-never-started",
        "A timer, socket or path has no `[Install]` section and no unit wants it, so neither it nor its service ever starts.";
    STAGE_UNREACHABLE = Fatal "stage-unreachable",
        "A command waits for a stage that this node never reaches: `cluster-ready` needs a Kubernetes Node, and \
         `api-ready` a control plane.";
}

/// `kubelet` is `None` on a plain host.
pub fn lower(b: &mut Builder<'_>, kubelet: Option<&Kubelet>) {
    identity::lower(b);
    hosts::lower(b);
    trust::lower(b);
    time::lower(b);
    kernel_arguments::lower(b);
    interfaces::lower(b);
    mounts::lower(b);
    accounts::lower(b);
    files::lower(b);
    keys::lower(b);
    homes::lower(b);
    environment::lower(b);
    kernel::lower(b);
    firewalld::lower(b);
    updates::lower(b, kubelet);
    sshd::lower(b);
    commands::lower(b);
    services::lower(b);
    units::lower(b);
    services::install(b);
    triggers::lower(b);
    proxy::lower(b);
    // These two come last, since they act on every package and unit that the others add.
    packages::lower(b);
    mounts::hold_back_users(b);
}

/// Warns that the setting at `span` undoes what the one at `needed_by` asked for.
fn overridden(b: &mut Builder<'_>, what: &str, span: Span, needed_by: Span) {
    let help = "remove this, or set it to `null` for these nodes";
    b.report.add(NEED_OVERRIDDEN, span, format!("the cluster needs {what}"), help).also(needed_by, "because of this");
}
