//! Finds the most readable form of user-data that the node's platform takes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::archive::{Effort, gzip};
use super::cloud_config::{Files, cloud_config};
use super::payload::{Payload, is_secret};
use super::{Carrier, ignition, stub};
use crate::blueprint::{Compiled, Published};
use crate::bundle::{PLAN_PATH, TEMPLATE_DIR};
use crate::diagnostic::Report;
use crate::manifest::ExecutorDelivery;
use crate::profile::{Gzip, UserDataLimit};
use crate::resolve::Node;

crate::diagnostic::codes! {
    USER_DATA_TOO_LARGE = Error "user-data-too-large",
        "The node's user-data is over its platform's limit even when compressed, so the machine could not be created. \
         With `delivery.baseUrl`, the user-data becomes a small stub that fetches the bundle by its hash.";
}

/// How user-data is packed, from the most readable to the least.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Plain,
    /// Each file is compressed where that is shorter.
    CompressedFiles,
    /// The whole is gzipped, so it is not text.
    Gzip,
    /// The whole is gzipped, then in base64.
    GzipBase64,
    /// A short config holds everything else in one compressed piece.
    Wrapped,
}

impl Form {
    pub fn description(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::CompressedFiles => "files compressed",
            Self::Gzip => "gzip",
            Self::GzipBase64 => "gzip in base64",
            Self::Wrapped => "wrapped",
        }
    }
}

pub struct Fitted {
    pub bytes: Vec<u8>,
    pub form: Form,
    /// The bundle to publish, when `bytes` is only a stub.
    pub published: Option<Published>,
}

impl Fitted {
    pub(super) fn plain(bytes: Vec<u8>) -> Self {
        Self { bytes, form: Form::Plain, published: None }
    }
}

pub(super) fn fit(compiled: &Compiled<'_>, payload: &Payload, carrier: Carrier, report: &mut Report) -> Fitted {
    let node = &compiled.node;
    let Some(limit) = node.platform().user_data else { return Fitted::plain(plain(node, payload, carrier)) };
    let delivery = &node.cluster.manifest.delivery;
    let whole = shrink(node, payload, carrier, limit);
    if whole.bytes.len() <= limit.bytes {
        return whole;
    }
    let Some(base_url) = &delivery.base_url else {
        let fix = "set `delivery.baseUrl`, so that a small stub fetches the bundle, or move large files to `downloads`";
        too_large(compiled, payload, whole.bytes.len(), limit, fix, report);
        return whole;
    };
    let (small, published) = stub::split(compiled, payload, base_url);
    let stub = Fitted { published: Some(published), ..shrink(node, &small, carrier, limit) };
    if stub.bytes.len() > limit.bytes {
        let fix = "secrets and raw settings stay in the stub that fetches from `delivery.baseUrl`: read large secrets \
                   at boot, and move raw files to `files`";
        too_large(compiled, &small, stub.bytes.len(), limit, fix, report);
    }
    stub
}

fn plain(node: &Node<'_>, payload: &Payload, carrier: Carrier) -> Vec<u8> {
    match carrier {
        Carrier::Ignition => ignition::config(node, payload, false),
        _ => cloud_config(node, payload, Files::Readable),
    }
}

/// The first form that fits, or else the smallest.
fn shrink(node: &Node<'_>, payload: &Payload, carrier: Carrier, limit: UserDataLimit) -> Fitted {
    let plain = Fitted::plain(plain(node, payload, carrier));
    if plain.bytes.len() <= limit.bytes {
        return plain;
    }
    let is_ignition = carrier == Carrier::Ignition;
    let whole = match limit.gzip {
        Gzip::Binary if !is_ignition => Some(Form::Gzip),
        Gzip::Base64 if !is_ignition => Some(Form::GzipBase64),
        _ => None,
    };
    let mut smallest: Option<Fitted> = None;
    for form in [Some(Form::CompressedFiles), whole, Some(Form::Wrapped)].into_iter().flatten() {
        let bytes = match form {
            Form::Plain => continue,
            Form::CompressedFiles if is_ignition => ignition::config(node, payload, true),
            Form::CompressedFiles => cloud_config(node, payload, Files::Compressed),
            Form::Gzip => gzip(&plain.bytes, Effort::Thorough),
            Form::GzipBase64 => BASE64_STANDARD.encode(gzip(&plain.bytes, Effort::Thorough)).into_bytes(),
            Form::Wrapped if is_ignition => ignition::wrapped(&plain.bytes),
            Form::Wrapped => cloud_config(node, payload, Files::Archived),
        };
        let fitted = Fitted { bytes, form, published: None };
        if fitted.bytes.len() <= limit.bytes {
            return fitted;
        }
        smallest = smallest.into_iter().chain([fitted]).min_by_key(|fitted| fitted.bytes.len());
    }
    smallest.unwrap_or(plain)
}

fn too_large(
    compiled: &Compiled<'_>,
    payload: &Payload,
    size: usize,
    limit: UserDataLimit,
    fix: &str,
    report: &mut Report,
) {
    const NAMED: usize = 3;
    let node = &compiled.node;
    let mut largest: Vec<_> =
        payload.0.iter().map(|(path, file)| (gzip(&file.bytes, Effort::Quick).len(), path)).collect();
    largest.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    largest.truncate(NAMED);
    let real = |path: &str| path.strip_prefix(TEMPLATE_DIR).unwrap_or(path).to_owned();
    let names = largest.iter().map(|(size, path)| match &***path {
        PLAN_PATH => format!("the plan ({size})"),
        // Its size would tell something of the secret.
        _ if is_secret(path) => path.to_string(),
        path => format!("{} ({size})", real(path)),
    });
    let message = format!(
        "the user-data takes {size} bytes even when compressed, and {} allows {}; the largest files are {}",
        node.platform().name,
        limit.bytes,
        names.collect::<Vec<_>>().join(", "),
    );
    let embedded = node.cluster.manifest.delivery.executor.filter(|it| it.value == ExecutorDelivery::Embed);
    let fix = match embedded {
        Some(_) => "an embedded executor fits no platform: use `delivery.executor: download` with `delivery.baseUrl`",
        None => fix,
    };
    let span = node.settings.platform.map_or(node.span(), |platform| platform.span);
    let diagnostic = report.add(USER_DATA_TOO_LARGE, span, message, fix);
    let file = largest.first().and_then(|(_, path)| compiled.blueprint.files.get(real(path).as_str()));
    if let Some(file) = file.filter(|file| file.origin.line == file.origin.end_line && file.origin != node.span()) {
        diagnostic.also(file.origin, "the largest comes from here");
    }
}
