//! Rules over `kubernetes.join`.

use super::{SETTING_IGNORED, WRONG_DISTRIBUTION};
use crate::blueprint::CHOICE_UNCLEAR;
use crate::diagnostic::{Report, Span};
use crate::resolve::Node;
use crate::resolve::kubernetes::Kubernetes;
use crate::secrets::inline::DECLARE_IT;

crate::diagnostic::codes! {
JOIN_SECRET_INLINE = Error "join-secret-inline", "A join token or certificate key is written out in the manifest.";
}

pub fn check(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let Some(written) = node.cluster.manifest.kubernetes.as_ref().and_then(|it| it.join.as_ref()) else { return };
    let span = written.span();
    let keys = kubernetes.profile().join_keys;
    if written.has("token") == written.has("openbao") && (written.has("token") || !report.has_errors()) {
        let help = "keep one of them, or remove `join` to use what `swc-gen secrets` makes";
        report.add(CHOICE_UNCLEAR, span, "`join` takes exactly one of `token` and `openbao`", help);
    }
    let Some(join) = &node.join else { return };
    if let Some(openbao) = join.openbao.as_ref().filter(|_| !keys.contains(&"openbao")) {
        let help = "declare a secret with `openbao`, and give it as `token`";
        report.add(WRONG_DISTRIBUTION, openbao.span, "`join.openbao` holds the material of a k3s agent", help);
    }
    for (key, secret) in [("token", &join.token), ("certificateKey", &join.certificate_key)] {
        if let Some(secret) = secret.as_ref().filter(|secret| secret.as_literal().is_some()) {
            written_out(key, secret.span, report);
        }
    }
    if let Some(key) = join.certificate_key.as_ref().filter(|_| !keys.contains(&"certificateKey")) {
        report.add(SETTING_IGNORED, key.span, "only kubeadm reads `certificateKey`", "remove it");
    }
}

pub fn written_out(key: &str, span: Span, report: &mut Report) {
    report.add(JOIN_SECRET_INLINE, span, format!("the `{key}` is written out here"), DECLARE_IT).confidential();
}
