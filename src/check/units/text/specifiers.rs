//! `%i` and its kin.

use std::borrow::Cow;

use super::names::split_instance;

pub const ALL: &str = "aAbBCdDEfgGhHiIjJlLmMnNopPqsStTuUvVwWyY";
/// Those whose values can be part of a unit's name.
pub const IN_UNIT_NAMES: &str = "aAbBgGHijlmMnNopquUvwW";
pub const DEPRECATED: &str = "crR";
const FOLDERS: &str = "CdDEhLStTVY";
/// Those that give an absolute path, or may.
const PATHS: &str = "CdDEfhIJLPsStTVyY";

/// The offset and letter of each specifier. Before anything but a letter or digit, `%` is itself.
pub fn find(value: &str) -> impl Iterator<Item = (usize, char)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let at = from + value[from..].find('%')?;
            let letter = value[at + 1..].chars().next()?;
            from = at + 1 + letter.len_utf8();
            if letter.is_ascii_alphanumeric() {
                return Some((at, letter));
            }
        }
    })
}

/// Whether nothing can be said of `value`'s form, because a specifier in it may stand for anything.
pub fn is_open(value: &str) -> bool {
    find(value).any(|(_, letter)| !FOLDERS.contains(letter))
}

fn replace<'a>(value: &str, meaning: impl Fn(char) -> Option<&'a str>) -> Option<String> {
    let mut out = String::new();
    let mut done = 0;
    for (at, letter) in find(value) {
        out.push_str(&value[done..at].replace("%%", "%"));
        out.push_str(meaning(letter)?);
        done = at + 2;
    }
    Some(out + &value[done..].replace("%%", "%"))
}

/// `value` with a harmless stand-in for each specifier, so that its form can be checked.
pub fn with_stand_ins(value: &str) -> Cow<'_, str> {
    if !value.contains('%') {
        return value.into();
    }
    replace(value, |letter| Some(if PATHS.contains(letter) { "/x" } else { "x" })).unwrap_or_default().into()
}

/// `value` as the unit `name` reads it, unless that depends on the machine or on an instance not yet chosen.
pub fn expand_name(value: &str, name: &str) -> Option<String> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let (prefix, instance) =
        split_instance(name).map_or((stem, None), |(prefix, instance, _)| (prefix, Some(instance)));
    replace(value, |letter| match (letter, instance) {
        ('p', _) => Some(prefix),
        ('j', _) => prefix.rsplit('-').next(),
        (_, Some("")) => None,
        ('i', _) => Some(instance.unwrap_or_default()),
        ('n', _) => Some(name),
        ('N', _) => Some(stem),
        _ => None,
    })
}
