//! k3s's SELinux policy. It comes from a repository whose key needs a pin, so the manifest has to ask for it.

use crate::diagnostic::Report;
use crate::distribution::flags;
use crate::manifest::Install;
use crate::profile::SelinuxPolicy;
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;

crate::diagnostic::codes! {
    POLICY_MISSING = Warning "selinux-policy-missing",
        "k3s would run under SELinux without `k3s-selinux`, the policy that labels its programs and folders. Its own \
         installer refuses that on RHEL, and `selinux: true` depends on those labels.";
}

pub(super) fn check(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let Some(SelinuxPolicy { package, url, key_url }) = kubernetes.profile().selinux_policy else { return };
    // Whoever put k3s in the image may have added the policy, unless that was `swc-gen image`.
    let has_pin = node.cluster.manifest.kubernetes.as_ref().is_some_and(|written| written.download.is_some());
    let is_ours = *kubernetes.install == Install::Download || has_pin;
    let Some(os) = node.settings.os.filter(|os| os.profile().enforces_selinux && is_ours) else { return };
    if node.mentions_any(&[package]) {
        return;
    }
    let help = if os.profile().packages.is_some() {
        format!(
            "add `packages: {{{package}: true}}` and `repositories: {{k3s: {{url: {url:?}, keyUrl: {key_url:?}}}}}`, or \
             `packages: {{{package}: false}}` to do without"
        )
    } else if flags::is_on(node.settings.k3s.as_ref(), "selinux") == Some(true) {
        format!("remove `selinux: true`, or put {package} in the image and waive this")
    } else {
        // Layering the package takes a reboot, and k3s's installer too goes on without it here.
        return;
    };
    let message = format!("{} enforces SELinux, and nothing installs k3s's policy", os.profile().title);
    report.add(POLICY_MISSING, os.span, message, help);
}
