//! Folders of Kubernetes objects, and the kubelet's environment file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Parse, STAND_IN, data};
use crate::check::files::holes::ENCODED_STAND_IN;
use crate::check::files::{OBJECT_SECRET_ENCODING, OBJECT_SECRET_INLINE};
use crate::diagnostic::{Report, Span};
use crate::secrets::inline::{DECLARE_IT, holds_private_key, url_holds_password};
use crate::source::shape::shown_key;
use crate::source::{Entry, Tree, foreign_documents};

pub fn objects(parse: &mut Parse<'_>) {
    for document in data::yaml(parse).iter().flatten().filter(|document| !document.is_null()) {
        if let Some(key) = ["apiVersion", "kind"].into_iter().find(|key| document.get(key).is_none()) {
            let message =
                format!("{} applies this folder, and this is no Kubernetes object: it has no `{key}`", parse.program);
            parse.add(parse.code, document.span, message, "add it, or move the file out of the folder");
        }
        check_secret(parse, document);
    }
}

pub fn static_pod(parse: &mut Parse<'_>) {
    let documents = data::yaml(parse).unwrap_or_default();
    let Some(pod) = documents.first() else { return };
    let kind = pod.get("kind");
    if kind.and_then(Tree::as_str) != Some("Pod") {
        let help = "write a Pod, and put other objects under `kubernetes.manifests`";
        return parse.add(parse.code, kind.unwrap_or(pod).span, "the kubelet runs only Pods from this folder", help);
    }
    if let Some(second) = documents.get(1) {
        parse.add(parse.code, second.span, "the kubelet reads only a file's first object", "give each Pod a file");
    }
    let mut need = |tree: &Tree, path: &str| {
        if tree.get_in(path.split('.')).is_none_or(|value| value.items().is_empty()) {
            parse.add(parse.code, tree.span, format!("the kubelet skips this Pod for want of `{path}`"), "add it");
        }
    };
    for path in ["apiVersion", "metadata.name", "spec.containers"] {
        need(pod, path);
    }
    for container in pod.get_in(["spec", "containers"]).into_iter().flat_map(Tree::items) {
        need(container, "name");
        need(container, "image");
    }
    let volumes = pod.get_in(["spec", "volumes"]).into_iter().flat_map(Tree::items);
    for source in volumes.flat_map(|volume| ["configMap", "secret"].map(|kind| volume.get(kind))).flatten() {
        parse.add(parse.code, source.span, "a static Pod cannot use an object of the API", "use a `hostPath`");
    }
}

/// The rules over `kubernetes.manifests` report what is not YAML.
pub fn secrets(parse: &mut Parse<'_>) {
    if parse.text.contains("Secret") {
        for document in foreign_documents(parse.text, &mut Report::default()).iter().flatten() {
            check_secret(parse, document);
        }
    }
}

fn check_secret(parse: &mut Parse<'_>, object: &Tree) {
    for item in object.get("items").into_iter().flat_map(Tree::items) {
        check_secret(parse, item);
    }
    if object.get("kind").and_then(Tree::as_str) != Some("Secret") {
        return;
    }
    for (section, is_encoded) in [("data", true), ("stringData", false)] {
        for Entry { key, value } in object.get(section).into_iter().flat_map(Tree::entries) {
            let (Some(name), Some(text)) = (key.as_str(), value.as_str()) else { continue };
            // At the key, since a finding on a stand-in is dropped.
            let span = Span { end_column: key.span.column, ..key.span };
            let has_hole = text.contains(STAND_IN);
            if is_encoded
                && text != ENCODED_STAND_IN
                && (has_hole || BASE64_STANDARD.decode(text.replace('\n', "")).is_err())
            {
                let message =
                    format!("a Secret's `data` takes base64, and the key {} is filled in as it is", shown_key(name));
                parse.add(
                    OBJECT_SECRET_ENCODING,
                    span,
                    message,
                    "move it to `stringData`, or add `| b64encode`, unless the value is base64 already",
                );
            } else if !has_hole && !text.is_empty() && is_secret(name, text) && !holds_private_key(text) {
                parse.out.may_hold_secret = true;
                let message = format!("the value of the Secret's key {} is written out here", shown_key(name));
                parse.add(OBJECT_SECRET_INLINE, span, message, DECLARE_IT);
            }
        }
    }
}

/// A Secret also holds what belongs with its secrets, such as an account's name or a certificate.
fn is_secret(key: &str, value: &str) -> bool {
    const PUBLIC: &str = "account bucket cert crt database domain email endpoint host hosts id name namespace network \
        port project pub region server type uri url user version zone";
    let key = key.to_ascii_lowercase();
    let is_public = PUBLIC.split(' ').any(|ending| key.ends_with(ending)) || value.starts_with("-----BEGIN CERT");
    !is_public && !["true", "false"].contains(&value) || url_holds_password(value)
}

/// Gives the words of `KUBELET_EXTRA_ARGS` as a document.
pub fn arguments(parse: &mut Parse<'_>) {
    parse.each_joined_line(&['#'], |parse, line| {
        let Some(value) = line.strip_prefix("KUBELET_EXTRA_ARGS=") else { return };
        let words = value.split_ascii_whitespace().map(|word| word.trim_matches(['"', '\'', '\\']));
        let words = words.take(1000).map(|word| Tree::text(word, parse.span(word)));
        parse.out.documents = vec![Tree::list(words, parse.span(value))];
    });
}
