//! /etc/crontab and /etc/cron.d.

use super::{Parse, STAND_IN};
use crate::diagnostic::suggest;

/// Each field's name, its least and greatest number, and the words that stand for numbers.
const FIELDS: [(&str, u32, u32, &str); 5] = [
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day", 1, 31, ""),
    ("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    ("weekday", 0, 7, "sun mon tue wed thu fri sat"),
];
const NICKNAMES: [&str; 8] =
    ["@reboot", "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
/// Words that start commands, and that nobody names an account.
const PROGRAMS: &str =
    "bash cd curl echo env find flock nice php python python3 rm run-parts sh sleep sudo systemctl test wget";

pub fn read(parse: &mut Parse<'_>) {
    parse.each_line(&['#'], |parse, line| {
        let is_variable = line.split_once('=').is_some_and(|(name, _)| !name.trim_ascii().contains([' ', '\t']));
        // A boot-time value may be several fields.
        if !is_variable && !line.starts_with(STAND_IN) {
            job(parse, line);
        }
    });
    let last = parse.text.rsplit('\n').next().unwrap_or_default().trim_ascii();
    if !last.is_empty() && !last.starts_with('#') {
        let help = "end the text with a line end, as a `|` block does";
        parse.fault(&last[last.len()..], "cron skips a file, or its last line, when that has no line end", help);
    }
}

fn job(parse: &mut Parse<'_>, line: &str) {
    // cronie takes a minus for "do not log this".
    let mut words = line.trim_start_matches('-').split_ascii_whitespace();
    if line.starts_with('@') {
        let nickname = words.next().unwrap_or(line);
        if !NICKNAMES.contains(&nickname) {
            return parse.fault(nickname, "cron has no such time", suggest(nickname, NICKNAMES, ""));
        }
    } else {
        for (name, least, most, names) in FIELDS {
            let word = words.next().unwrap_or(line);
            if !word.split(',').all(|item| is_range(item, least, most, names)) {
                let help = format!("write five fields of time; the {name} is `*`, or from {least} to {most}");
                return parse.fault(word, format!("cron cannot read this as the {name}"), help);
            }
        }
    }
    let user = words.next().unwrap_or(line);
    if words.next().is_none() || user.contains(['/', '*', '=']) || PROGRAMS.split(' ').any(|program| program == user) {
        return parse.fault(
            user,
            "in this file, a user stands between the time and the command",
            "add one, such as `root`",
        );
    }
    // Sending the rest of the line to the command's input is rarely meant within a word.
    let is_cut = |(at, _): &(usize, &str)| {
        line[..*at].ends_with(['+', '"', '\'']) && line[at + 1..].starts_with(char::is_alphabetic)
    };
    if let Some((_, sign)) = line.match_indices('%').find(is_cut) {
        parse.fault(sign, "cron ends the command at `%`", "write `\\%`");
    }
}

fn is_range(item: &str, least: u32, most: u32, names: &str) -> bool {
    let (range, step) = item.split_once('/').unwrap_or((item, "1"));
    let is_name =
        |word: &str| word.get(..3).is_some_and(|start| names.split(' ').any(|it| it.eq_ignore_ascii_case(start)));
    let is_value = |word: &str| word.parse().is_ok_and(|number| (least..=most).contains(&number)) || is_name(word);
    let is_span = match range.split_once('~') {
        // cronie picks one at random.
        Some((first, last)) => [first, last].iter().all(|end| end.is_empty() || is_value(end)),
        None => range == "*" || range.splitn(2, '-').all(is_value),
    };
    is_span && step.parse::<u32>().is_ok_and(|step| step > 0)
}
