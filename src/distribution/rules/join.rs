//! Rules over `kubernetes.join`.

use super::{SETTING_IGNORED, WRONG_DISTRIBUTION};
use crate::blueprint::CHOICE_UNCLEAR;
use crate::bundle::Sha256;
use crate::diagnostic::{Report, Span};
use crate::manifest::{Distribution, Role};
use crate::resolve::Node;
use crate::resolve::kubernetes::{JoinKind, Kubernetes};
use crate::source::codes::VALUE_INVALID;

crate::diagnostic::codes! {
    JOIN_SECRET_INLINE = Error "join-secret-inline", "A join token or certificate key is written out in the manifest.";
    JOIN_INCOMPLETE = Error "join-incomplete",
        "To join a cluster made elsewhere, kubeadm needs its CA's hash, and a control plane also needs its certificates.";
}

pub fn check(node: &Node<'_>, kubernetes: &Kubernetes, report: &mut Report) {
    let Some(written) = node.cluster.manifest.kubernetes.as_ref().and_then(|it| it.join.as_ref()) else { return };
    let (span, distribution) = (written.span(), kubernetes.distribution);
    if written.has("token") == written.has("openbao") && (written.has("token") || !report.has_errors()) {
        let help = "keep one of them, or remove `join` to use what `swc-gen secrets` makes";
        report.add(CHOICE_UNCLEAR, span, "`join` takes exactly one of `token` and `openbao`", help);
    }
    let Some(join) = &node.join else { return };
    if let Some(openbao) = join.openbao.as_ref().filter(|_| distribution != Distribution::K3s) {
        let help = "declare a secret with `openbao`, and give it as `token`";
        report.add(WRONG_DISTRIBUTION, openbao.span, "`join.openbao` holds the material of a k3s agent", help);
    }
    for (key, secret) in [("token", &join.token), ("certificateKey", &join.certificate_key)] {
        if let Some(secret) = secret.as_ref().filter(|secret| secret.as_literal().is_some()) {
            written_out(key, secret.span, report);
        }
    }
    if distribution != Distribution::Kubeadm {
        if let Some(key) = &join.certificate_key {
            report.add(SETTING_IGNORED, key.span, "only kubeadm reads `certificateKey`", "remove it");
        }
        return;
    }
    if *kubernetes.join != JoinKind::Token {
        return;
    }
    if !written.has("caHash") {
        let help = "add `caHash`, as `kubeadm token create --print-join-command` prints it";
        report.add(JOIN_INCOMPLETE, span, "without the CA's hash, a node would trust whoever answers", help);
    }
    if let Some((text, span)) = join.ca_hash.as_ref().and_then(|hash| Some((hash.as_literal()?, hash.span)))
        && let Err(invalid) = text.to_lowercase().trim_start_matches("sha256:").parse::<Sha256>()
    {
        report.add(VALUE_INVALID, span, invalid.cause, "copy it from `kubeadm token create --print-join-command`");
    }
    if node.member.role == Role::ControlPlane && !written.has("certificateKey") {
        let help = "add `certificateKey`, from `kubeadm init phase upload-certs --upload-certs`";
        let message = "a control plane cannot get the cluster's certificates with a token alone";
        report.add(JOIN_INCOMPLETE, span, message, help).also(node.member.role_span, "this control plane");
    }
}

pub fn written_out(key: &str, span: Span, report: &mut Report) {
    let help = "declare it under `secrets`, and write `${{ secrets.NAME }}` in its place";
    report.add(JOIN_SECRET_INLINE, span, format!("the `{key}` is written out here"), help).confidential();
}
