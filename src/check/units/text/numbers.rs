//! Booleans, numbers, sizes and time spans, as systemd spells them.

pub fn boolean(text: &str) -> Option<bool> {
    let among = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let yes = among(["1", "yes", "y", "true", "t", "on"]);
    (yes || among(["0", "no", "n", "false", "f", "off"])).then_some(yes)
}

/// Decimal, or with `0x`, `0o`, `0b` or a leading zero for another base.
pub fn integer(text: &str) -> Option<i128> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text).to_ascii_lowercase();
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let (digits, radix) = prefixes
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, radix)))?;
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Some(if text.starts_with('-') { -size } else { size })
}

pub fn is_between(text: &str, least: i128, most: i128) -> bool {
    integer(text).is_some_and(|number| (least..=most).contains(&number))
}

pub fn is_mode(text: &str) -> bool {
    !text.starts_with('+') && u32::from_str_radix(text, 8).is_ok_and(|bits| bits <= 0o7777)
}

/// Adds up terms such as `1h 30min`. `unit` gives the factor for the letters after a number.
fn sum_of_terms(text: &str, mut unit: impl FnMut(&str) -> Option<f64>) -> Option<f64> {
    let mut rest = text.trim_ascii_start();
    let mut total = None;
    while !rest.is_empty() {
        rest = rest.strip_prefix('+').unwrap_or(rest);
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let after = after.trim_ascii_start();
        let (letters, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let number: f64 = number.parse().ok().filter(|_| !number.ends_with('.'))?;
        *total.get_or_insert(0.0) += number * unit(letters)?;
        rest = after.trim_ascii_start();
    }
    total
}

/// A time span in seconds.
pub fn seconds(text: &str) -> Option<f64> {
    if text == "infinity" {
        return Some(f64::INFINITY);
    }
    sum_of_terms(text, time_unit).filter(|total| total * 1e6 < u64::MAX as f64)
}

pub fn is_nanoseconds(text: &str) -> bool {
    let unit = |letters: &str| if matches!(letters, "" | "ns" | "nsec") { Some(1e-9) } else { time_unit(letters) };
    text == "infinity" || sum_of_terms(text, unit).is_some_and(|total| total * 1e9 < u64::MAX as f64)
}

fn time_unit(letters: &str) -> Option<f64> {
    Some(match letters {
        "us" | "usec" | "\u{b5}s" | "\u{3bc}s" => 1e-6,
        "ms" | "msec" => 1e-3,
        "" | "s" | "sec" | "second" | "seconds" => 1.0,
        "m" | "min" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hour" | "hours" => 3600.0,
        "d" | "day" | "days" => 86_400.0,
        "w" | "week" | "weeks" => 604_800.0,
        "M" | "month" | "months" => 2_629_800.0,
        "y" | "year" | "years" => 31_557_600.0,
        _ => return None,
    })
}

/// A size in bytes. Its terms go from the largest unit down, as in `1G 512M`.
pub fn bytes(text: &str) -> Option<f64> {
    let mut units = ["E", "P", "T", "G", "M", "K", "B", ""].into_iter().zip([6, 5, 4, 3, 2, 1, 0, 0]);
    let unit = |letters: &str| units.find(|&(name, _)| name == letters).map(|(_, power)| 1024_f64.powi(power));
    sum_of_terms(text, unit).filter(|&total| total <= u64::MAX as f64 && !text.starts_with('.'))
}

/// A share in percent, which may be over 100.
pub fn percent(text: &str) -> Option<f64> {
    let signs = [("%", 2, 1.0), ("\u{2030}", 1, 0.1), ("\u{2031}", 0, 0.01)];
    signs.into_iter().find_map(|(sign, places, factor)| {
        let number = text.strip_suffix(sign)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let plain = is_between(whole, 0, 21_474_836) && fraction.len() <= places && !number.ends_with('.');
        Some(number.parse::<f64>().ok().filter(|_| plain)? * factor)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_spans_add_up() {
        for (text, total) in [("90", 90.0), ("1min 30s", 90.0), ("1.5 h", 5400.0), ("1h30m", 5400.0)] {
            assert_eq!(seconds(text), Some(total), "{text}");
        }
        for text in ["", "5 secs", "-1", "1.2.3", "s", "5S"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
