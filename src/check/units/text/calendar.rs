//! Calendar events, as `OnCalendar=` takes them.

use super::names;
use crate::manifest::TimeZone;

const SHORTHANDS: &str = "minutely hourly daily weekly monthly yearly annually anually quarterly semiannually \
    semi-annually biannually bi-annually";
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The least and the greatest value of a field.
type Bounds = (u32, u32);

pub fn is_event(text: &str) -> bool {
    let is_zone = |word: &str| word.eq_ignore_ascii_case("UTC") || TimeZone::named(word).is_some();
    let text = text.rsplit_once(' ').filter(|(_, last)| is_zone(last)).map_or(text, |(event, _)| event);
    if names::has(SHORTHANDS, &text.to_ascii_lowercase()) {
        return true;
    }
    let mut words = text.split(' ').filter(|word| !word.is_empty()).peekable();
    words.next_if(|word| are_weekdays(word));
    if words.next_if(|word| word.strip_prefix('@').is_some_and(|epoch| epoch.parse::<u32>().is_ok())).is_none() {
        words.next_if(|word| is_date(word));
        words.next_if(|word| is_time(word));
    }
    words.next().is_none()
}

pub fn shorthands() -> impl Iterator<Item = &'static str> {
    SHORTHANDS.split(' ')
}

fn are_weekdays(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let day = |name: &str| WEEKDAYS.iter().position(|day| *day == name || day[..3] == *name);
    word.strip_suffix(',').unwrap_or(&word).split(',').all(|part| {
        let (first, last) = part.split_once("..").or(part.split_once('-')).unwrap_or((part, part));
        day(first).zip(day(last)).is_some_and(|(first, last)| first <= last)
    })
}

fn is_date(word: &str) -> bool {
    let Some(at) = word.rfind(['-', '~']) else { return false };
    let (year, month) = word[..at].split_once('-').unwrap_or(("*", &word[..at]));
    let day = &word[at + 1..];
    let full_year = |year: u32| match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    };
    is_field(year, (1970, 2199), |text| whole(text).map(full_year))
        && is_field(month, (1, 12), whole)
        && if word[at..].starts_with('~') { is_from_the_end(day) } else { is_field(day, (1, 31), whole) }
}

/// `~07/1`: days counted from the month's end repeat towards it.
fn is_from_the_end(days: &str) -> bool {
    match days.split_once('/').and_then(|(start, step)| whole(start).zip(whole(step))) {
        Some((start, step)) => start <= 28 && (1..start).contains(&step),
        None => is_field(days, (1, 28), whole),
    }
}

fn is_time(word: &str) -> bool {
    let micros = |text: &str| {
        let (seconds, fraction) = text.split_once('.').unwrap_or((text, "0"));
        whole(seconds)?.checked_mul(1_000_000)?.checked_add(whole(fraction).map(|part| part.min(1))?)
    };
    let mut fields = word.split(':');
    fields.next().is_some_and(|hour| is_field(hour, (0, 23), whole))
        && fields.next().is_some_and(|minute| is_field(minute, (0, 59), whole))
        && fields.next().is_none_or(|second| is_field_with_steps(second, (0, 59_999_999), micros, micros))
        && fields.next().is_none()
}

fn whole(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn is_field(text: &str, bounds: Bounds, number: impl Fn(&str) -> Option<u32>) -> bool {
    is_field_with_steps(text, bounds, number, whole)
}

/// `*`, or a list of `FIRST[..LAST][/STEP]`.
fn is_field_with_steps(
    text: &str,
    (least, most): Bounds,
    number: impl Fn(&str) -> Option<u32>,
    step: impl Fn(&str) -> Option<u32>,
) -> bool {
    let is_part = |part: &str| {
        let (range, step) = match part.split_once('/') {
            Some((range, text)) => (range, step(text).filter(|&step| step > 0)?),
            None => (part, 0),
        };
        let (first, end) = match range.split_once("..") {
            Some((first, last)) => {
                let first = number(first)?;
                let last = number(last)?;
                // The range is cut at the last value that a step reaches.
                (first, last - last.checked_sub(first)? % step.max(1))
            }
            None => (number(range)?, number(range)?.checked_add(step)?),
        };
        Some(first >= least && end <= most)
    };
    text == "*" || text.split(',').all(|part| is_part(part) == Some(true))
}
