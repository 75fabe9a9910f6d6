//! Command lines.

use super::values::Checked;
use super::{Item, names, specifiers};
use crate::check::units::codes::*;
use crate::syntax::words::{Quoting, Word};

const SHELLS: &str = "sh bash dash ash zsh ksh";
/// Programs that take a wildcard for a file's name, where `find`, `tar` and the like match it themselves.
const WITHOUT_WILDCARDS: &str = "rm rmdir cp mv ln ls cat chmod chown chgrp touch gzip install truncate";

pub fn check(checked: &mut Checked, value: &str) {
    let words = checked.words(value, Quoting::C);
    for command in words.split(|word| &value[word.place.clone()] == ";") {
        let Some((first, arguments)) = command.split_first() else { continue };
        let Some(program) = program(checked, first, arguments) else { continue };
        for word in command.iter().filter(|word| &value[word.place.clone()] != "\\;") {
            if let Some(place) = word.unknown_escape.clone() {
                let message = format!("systemd knows no escape `{}`", &value[place.clone()]);
                checked.problem(UNIT_VALUE_IGNORED, place, message, "write `\\\\` for a backslash");
            }
        }
        let name = program.text.rsplit('/').next().unwrap_or_default();
        shell_syntax(checked, value, name, command);
        date_formats(checked, value, name, arguments);
        if names::has(SHELLS, name) && !first.text[..first.text.len() - program.text.len()].contains(':') {
            for script in arguments {
                script_variables(checked, value, script);
            }
        }
        checked.items.push(program);
    }
}

fn program(checked: &mut Checked, first: &Word, arguments: &[Word]) -> Option<Item> {
    let mut prefixes = String::new();
    for c in first.text.chars() {
        let is_prefix = match c {
            '-' | '@' | ':' => !prefixes.contains(c),
            '+' => !prefixes.contains(['+', '!']),
            '!' => !prefixes.contains('+') && prefixes.matches('!').count() < 2,
            _ => false,
        };
        if !is_prefix {
            break;
        }
        prefixes.push(c);
    }
    let written = &first.text[prefixes.len()..];
    let path = specifiers::with_stand_ins(written);
    let (cause, fix) = if path.is_empty() {
        ("names no program", "write the program's path right after any prefix")
    } else if path.starts_with('$') {
        ("takes its program from a variable", "write the path itself, or run `/usr/bin/env $NAME`")
    } else if path.split_once('=').is_some_and(|(name, _)| names::is_variable(name)) {
        ("starts with an assignment, as only a shell allows", "set the variable with `Environment=`")
    } else if path.contains(|c: char| c.is_ascii_control() || "\"'\\".contains(c)) {
        ("has a quote, backslash or control character in its program's name", "rename the program")
    } else if path.ends_with('/') {
        ("names a directory as its program", "add the program's name")
    } else if !(path.starts_with('/') && path.split('/').all(|part| part.len() <= 255) || names::is_file_name(&path)) {
        ("names its program by neither an absolute path nor a bare name", "write the path from /")
    } else if prefixes.contains('@') && arguments.is_empty() {
        ("has the prefix `@`, but no name to give the program", "remove the `@`")
    } else {
        return Some(Item { text: written.to_owned(), place: first.place.clone(), optional: prefixes.contains('-') });
    };
    checked.reject(first.place.clone(), cause, fix);
    None
}

fn shell_syntax(checked: &mut Checked, value: &str, program: &str, command: &[Word]) {
    let is_for_a_shell = |word: &&Word| {
        let bare = word.bare.as_str();
        let starts_bare = !value[word.place.clone()].starts_with(['"', '\'', '\\']);
        let redirection = bare.trim_start_matches(|c: char| c.is_ascii_digit() || c == '&');
        matches!(bare, "|" | "||" | "&" | "&&" | "|&" | "#") && bare == word.text
            || starts_bare && redirection.starts_with(['>', '<']) && !redirection[1..].starts_with('=')
            || bare.contains("$(")
            || bare.contains('`')
            || bare.ends_with(';') && word.text.ends_with(';')
            || bare.contains('*') && names::has(WITHOUT_WILDCARDS, program)
    };
    let builtin = command.first().filter(|first| crate::profile::stock::needs_a_shell(&first.text));
    // `find -exec sh -c ...` and the like quote what is meant for the shell, so they pass.
    if let Some(word) = builtin.or_else(|| command.iter().find(is_for_a_shell)) {
        let message = format!("no shell reads this line, so `{}` has no special meaning", &value[word.place.clone()]);
        let help = match word.bare.as_str() {
            "#" => "put the comment on a line of its own",
            "cd" => "set `WorkingDirectory=`",
            _ => "ask for a shell, as in `/bin/sh -c 'COMMAND'`; or quote the word if the program is to get it",
        };
        checked.problem(UNIT_SHELL_SYNTAX, word.place.clone(), message, help);
    }
}

/// `date +%Y-%m-%d` holds only valid specifiers, and so prints a folder, the machine ID and another folder.
fn date_formats(checked: &mut Checked, value: &str, program: &str, arguments: &[Word]) {
    for word in arguments {
        let written = &value[word.place.clone()];
        let format = match program {
            "date" => word.text.starts_with('+').then_some(0),
            _ => written.find("date ").and_then(|date| Some(date + written[date..].find('+')?)),
        };
        let Some(start) = format else { continue };
        let end = written[start..].find([')', '`', ';', '|', '>']).map_or(written.len(), |length| start + length);
        if let Some((at, letter)) = specifiers::find(&written[start..end]).next() {
            let at = word.place.start + start + at;
            let message = format!("systemd replaces the specifier %{letter} before `date` sees it");
            checked.problem(UNIT_EXPANSION, at..at + 2, message, format!("write %%{letter}, and so on"));
        }
    }
}

/// systemd empties `${name}` in a script that means its own variable.
fn script_variables(checked: &mut Checked, value: &str, script: &Word) {
    let written = &value[script.place.clone()];
    let found = written.match_indices("${").take(100).find_map(|(at, _)| {
        let (name, _) = written[at + 2..].split_once('}')?;
        let is_set_by = |before: &str, after: &str| {
            let starts_a_word =
                |at: usize| !written[..at].ends_with(|c: char| c.is_alphanumeric() || "_-?&".contains(c));
            written[..at].match_indices(&format!("{before}{name}{after}")).any(|(set, text)| {
                // `PATH=${PATH}:/opt` reads the unit's variable.
                starts_a_word(set) && written[set + text.len()..at].contains([' ', ';'])
            })
        };
        let is_own = names::is_variable(name) && (is_set_by("", "=") || is_set_by("for ", " in"));
        (is_own && !written[..at].ends_with('$')).then_some((script.place.start + at, name))
    });
    if let Some((at, name)) = found {
        let message = format!("systemd replaces ${{{name}}} before the shell sets it");
        checked.problem(UNIT_EXPANSION, at..at + name.len() + 3, message, format!("write $${{{name}}}"));
    }
}
