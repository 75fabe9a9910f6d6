//! Finds the most readable form of user-data that the node's platform takes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::cloud_config::{Files, cloud_config};
use super::payload::Payload;
use super::{Carrier, Shipment, Target, ignition, startup_script, stub};
use crate::bundle::AbsPath;
use crate::profile::{Gzip, UserDataLimit};
use crate::syntax::gzip::{Effort, gunzip, gzip};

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
    /// The archive to publish, when `bytes` is only a stub.
    pub published: Option<Vec<u8>>,
    /// When no form is within the limit: the largest files, each with its compressed size.
    pub too_large: Option<Vec<(usize, AbsPath)>>,
}

impl Fitted {
    pub(super) fn new(bytes: Vec<u8>, form: Form) -> Self {
        Self { bytes, form, published: None, too_large: None }
    }

    /// The user-data as the node's program reads it, once any outer compression is undone.
    pub fn unpacked(self) -> Option<Vec<u8>> {
        match self.form {
            Form::Gzip => gunzip(&self.bytes),
            Form::GzipBase64 => gunzip(&BASE64_STANDARD.decode(&self.bytes).ok()?),
            Form::Plain | Form::CompressedFiles | Form::Wrapped => Some(self.bytes),
        }
    }
}

pub(super) fn fit(shipment: &Shipment, carrier: Carrier) -> Fitted {
    let Shipment { target, payload, .. } = shipment;
    let Some(limit) = target.limit else { return first_form(target, payload, carrier, true) };
    let judged = |fitted: Fitted, payload: &Payload| {
        let too_large = (fitted.bytes.len() > limit.bytes).then(|| largest_files(payload));
        Fitted { too_large, ..fitted }
    };
    let whole = shrink(target, payload, carrier, limit);
    match &target.base_url {
        Some(base_url) if whole.bytes.len() > limit.bytes => {
            let (stub, published) = stub::split(shipment, base_url);
            judged(Fitted { published: Some(published), ..shrink(target, &stub, carrier, limit) }, &stub)
        }
        _ => judged(whole, payload),
    }
}

/// The most readable form that the carrier has.
fn first_form(target: &Target, payload: &Payload, carrier: Carrier, with_guards: bool) -> Fitted {
    match carrier {
        Carrier::Ignition => Fitted::new(ignition::config(target, payload, false, with_guards), Form::Plain),
        Carrier::StartupScript => Fitted::new(startup_script::script(target, payload, with_guards), Form::Wrapped),
        _ => Fitted::new(cloud_config(target, payload, Files::Readable, with_guards), Form::Plain),
    }
}

/// A node boots without what guards it against other writers and an early power cut, so that gives way to the limit.
fn shrink(target: &Target, payload: &Payload, carrier: Carrier, limit: UserDataLimit) -> Fitted {
    let guarded = best_form(target, payload, carrier, limit, true);
    if guarded.bytes.len() <= limit.bytes { guarded } else { best_form(target, payload, carrier, limit, false) }
}

/// The first form that fits, or else the smallest.
fn best_form(target: &Target, payload: &Payload, carrier: Carrier, limit: UserDataLimit, with_guards: bool) -> Fitted {
    let plain = first_form(target, payload, carrier, with_guards);
    if plain.bytes.len() <= limit.bytes || carrier == Carrier::StartupScript {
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
            Form::CompressedFiles if is_ignition => ignition::config(target, payload, true, with_guards),
            Form::CompressedFiles => cloud_config(target, payload, Files::Compressed, with_guards),
            Form::Gzip => gzip(&plain.bytes, Effort::Thorough),
            Form::GzipBase64 => BASE64_STANDARD.encode(gzip(&plain.bytes, Effort::Thorough)).into_bytes(),
            Form::Wrapped if is_ignition => ignition::wrapped(&plain.bytes),
            Form::Wrapped => cloud_config(target, payload, Files::Archived, with_guards),
        };
        let fitted = Fitted::new(bytes, form);
        if fitted.bytes.len() <= limit.bytes {
            return fitted;
        }
        smallest = smallest.into_iter().chain([fitted]).min_by_key(|fitted| fitted.bytes.len());
    }
    smallest.unwrap_or(plain)
}

fn largest_files(payload: &Payload) -> Vec<(usize, AbsPath)> {
    const NAMED: usize = 3;
    let mut sizes: Vec<_> =
        payload.0.iter().map(|(path, file)| (gzip(&file.bytes, Effort::Quick).len(), path.clone())).collect();
    sizes.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    sizes.truncate(NAMED);
    sizes
}
