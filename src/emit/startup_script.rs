//! A bundle as a shell script, for Google's images that have no cloud-init.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::context;

use super::Target;
use super::archive::tar;
use super::payload::Payload;
use crate::bundle::RECEIVED_PATH;
use crate::syntax::gzip::{Effort, gzip};
use crate::syntax::templates::builtin;

/// `with_copies` has it keep the image's files that the bundle replaces.
pub fn script(target: &Target, payload: &Payload, with_copies: bool) -> Vec<u8> {
    let script = builtin!("startup-script.sh").render_literal(context! {
        received => RECEIVED_PATH,
        unit => target.bootstrap.unit,
        keep_replaced => target.keep_replaced(payload).filter(|_| with_copies),
        archive => BASE64_STANDARD.encode(gzip(&tar(payload), Effort::Thorough)),
    });
    script.into_bytes()
}

/// The archive that such a script holds, in base64.
pub fn archive(script: &str) -> Option<&str> {
    script.lines().find_map(|line| line.strip_prefix("archive=")).map(|word| word.trim_matches('\''))
}
