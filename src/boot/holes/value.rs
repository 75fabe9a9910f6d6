//! Transforms, checks and encodings. No message here quotes a secret.

use std::io::Write;

use base64::Engine;
use ipnet::IpNet;
use serde_json::Value;

use super::Holes;
use crate::boot::fault::{BootError, Doing, Result};
use crate::bundle::{Check, Encoding, Family, Transform, certificate, is_label_value, is_ticket, is_unicast};

fn bad(cause: impl Into<String>) -> BootError {
    BootError::lasting(cause, "correct the value where it comes from")
}

pub fn text(value: &[u8]) -> Result<&str> {
    std::str::from_utf8(value).map_err(|_| bad("the value is not UTF-8 text"))
}

pub fn refuse_nul(value: &[u8]) -> Result<()> {
    if value.contains(&0) { Err(bad("the value holds a NUL, which no argument or variable can")) } else { Ok(()) }
}

pub fn encode(value: Vec<u8>, encoding: Encoding) -> Result<Vec<u8>> {
    match encoding {
        Encoding::Raw => return Ok(value),
        Encoding::Env => refuse_nul(&value)?,
        Encoding::Json => {}
    }
    let mut out = String::new();
    encoding.escape(text(&value)?, &mut out);
    Ok(out.into_bytes())
}

pub fn json_field(object: &Value, name: &str) -> Result<Vec<u8>> {
    match object.get(name) {
        Some(Value::String(text)) => Ok(text.clone().into_bytes()),
        Some(Value::Number(number)) => Ok(number.to_string().into_bytes()),
        Some(_) => Err(bad(format!("the field {name:?} is neither a string nor a number"))),
        None => Err(bad(format!("the field {name:?} is missing"))),
    }
}

pub fn transform(mut value: Vec<u8>, transform: &Transform, holes: &mut Holes) -> Result<Vec<u8>> {
    match transform {
        Transform::Trim => value = value.trim_ascii().to_vec(),
        Transform::StripWhitespace => value.retain(|byte| !byte.is_ascii_whitespace()),
        Transform::StripNewlines => value.retain(|byte| !b"\r\n".contains(byte)),
        Transform::Lowercase => value.make_ascii_lowercase(),
        Transform::JsonField(name) => match serde_json::from_slice(&value) {
            Ok(object) => value = json_field(&object, name)?,
            Err(error) if error.is_eof() => {
                return Err(BootError::not_yet("the JSON ends early", "check what writes it"));
            }
            Err(error) => return Err(bad(format!("the value is not JSON, from line {}", error.line()))),
        },
        Transform::EnvField(name) => {
            let found = text(&value)?.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            value = found.ok_or_else(|| bad(format!("no line sets {name}")))?.into();
        }
        Transform::OfFamily(family) => {
            let address = |word: &str| word.split('/').next()?.parse().ok();
            let mut words = text(&value)?.split(|c: char| c.is_whitespace() || c == ',');
            let found = words.find(|word| address(word).map(Family::of) == Some(*family));
            value = found.ok_or_else(|| bad(format!("the value holds no {} address or range", label(*family))))?.into();
        }
        Transform::CertificateHash => {
            let hash = certificate::hash(&value).ok_or_else(|| bad("the value is not a PEM certificate"))?;
            value = hash.to_string().into_bytes();
        }
        Transform::UnlessPrefixed { prefix, .. } if value.starts_with(prefix.as_bytes()) => {}
        Transform::UnlessPrefixed { .. } if value.is_empty() => return Err(bad("the value is empty")),
        Transform::UnlessPrefixed { prepend, .. } => value = [holes.fill(prepend)?, value].concat(),
        Transform::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            value = encoder.write_all(&value).and_then(|()| encoder.finish()).doing("compress", "the value")?;
        }
        Transform::Base64 => value = base64::engine::general_purpose::STANDARD.encode(&value).into_bytes(),
    }
    Ok(value)
}

pub fn label(family: Family) -> &'static str {
    match family {
        Family::Ipv4 => "IPv4",
        Family::Ipv6 => "IPv6",
    }
}

pub fn check(value: &[u8], check: &Check, is_secret: bool) -> Result<()> {
    let text = text(value)?;
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let has_plain_ends = |text: &str| text.trim_matches(|c: char| !c.is_ascii_alphanumeric()) == text;
    let (holds, wanted) = match check {
        Check::Range(outer) => (
            text.parse::<IpNet>().is_ok_and(|range| range == range.trunc() && outer.contains(&range)),
            &*format!("a range inside {outer}, with no host bits"),
        ),
        Check::Address(family) => (
            text.parse().is_ok_and(|address| Family::of(address) == *family && is_unicast(address)),
            &*format!("a unicast {} address", label(*family)),
        ),
        Check::Port => (!text.starts_with(['+', '0']) && text.parse::<u16>().is_ok(), "a port from 1 to 65535"),
        Check::Name => (
            text.len() <= 64
                && text.chars().all(|c| is_plain(c) || ".-".contains(c))
                && text.split('.').all(|part| !part.is_empty() && has_plain_ends(part)),
            "a name of at most 64 lower-case letters and digits, with inner `.` and `-`",
        ),
        Check::Label => (is_label_value(text), "a label of at most 63 letters and digits, with inner `.`, `_` and `-`"),
        Check::Token => (
            !text.is_empty() && text.chars().all(|c| c.is_ascii_graphic() && !"\"'`".contains(c)),
            "a token of printable ASCII with no space or quote",
        ),
        Check::Ticket => (is_ticket(text), "a ticket of lower-case letters and digits"),
        Check::Certificate => (certificate::hash(value).is_some(), "a PEM certificate"),
    };
    match holds {
        true => Ok(()),
        false if is_secret || text.len() > 100 => Err(bad(format!("the value is not {wanted}"))),
        false => Err(bad(format!("{text:?} is not {wanted}"))),
    }
}
