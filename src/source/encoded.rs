//! `b64encode`. What it makes of a boot-time value is another hole, whose name says what is to be encoded.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

use super::limits;
use crate::syntax::Text;

pub(super) const FILTER: &str = "b64encode";
const SUFFIX: &str = "[base64";

/// One hole alone gives `NAME[base64]`. Any other text with holes is spelt out after that word.
pub(super) fn encode(text: &Text) -> Text {
    let Some(first) = text.holes().next() else { return BASE64_STANDARD.encode(text.as_marked()).into() };
    let spelt = format!("-{}", BASE64_URL_SAFE_NO_PAD.encode(text.as_marked()));
    Text::hole(&format!("{first}{SUFFIX}{}]", if *text == Text::hole(first) { "" } else { &spelt }))
}

/// The text that such a hole encodes.
pub fn encoded_text(hole: &str) -> Option<Text> {
    let (first, spelt) = hole.strip_suffix(']')?.rsplit_once(SUFFIX)?;
    if spelt.is_empty() {
        return Some(Text::hole(first));
    }
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(spelt.strip_prefix('-')?).ok()?).ok().map(Text::from)
}

/// Whether `hole` is one of `given`, or encodes only those. Adds each that encodes to `made`.
pub(super) fn comes_from(hole: &str, given: &[String], made: &mut Vec<String>) -> bool {
    if given.iter().any(|known| known == hole) {
        return true;
    }
    let is_shallow = hole.matches(SUFFIX).count() <= limits::EXPRESSION_DEPTH;
    let Some(text) = encoded_text(hole).filter(|_| is_shallow) else { return false };
    made.push(hole.to_owned());
    encode(&text) == Text::hole(hole) && text.is_whole() && text.holes().all(|inner| comes_from(inner, given, made))
}
