//! What the manifest's own commands and scripts seem to do with a path. Only their text can tell.

use std::collections::BTreeSet;
use std::ops::Bound;

/// The words after which a command names a file to write.
const BEFORE_OUTPUT: [&str; 9] = ["-o", "-O", "-out", "--out", "--output", "of", "tee", "touch", "--output-file"];
/// Programs that write their last argument.
const COPIERS: [&str; 4] = ["cp", "mv", "install", "ln"];

fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || "._-/".contains(c)
}

/// Every word that can be a path or a program's name.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_path(c) && !"@+".contains(c)).filter(|word| !word.is_empty())
}

/// Whether one of the words is `name`, or a path that ends in it.
pub fn has_name(text: &str, name: &str) -> bool {
    words(text).any(|word| crate::bundle::file_name(word) == name)
}

/// Whether a word or value holds `path`, or a path below it, as a whole.
pub fn names(text: &str, path: &str) -> bool {
    text.match_indices(path).any(|(at, _)| {
        // systemd's `-` before a path means that it may be missing.
        let before = text[..at].trim_end_matches('-');
        let after = &text[at + path.len()..];
        !before.ends_with(is_in_path) && (after.starts_with('/') || !after.starts_with(is_in_path))
    })
}

/// Those of `paths` that the text [`names`], found without trying each.
pub fn named<'p>(text: &str, paths: &'p BTreeSet<String>) -> BTreeSet<&'p str> {
    let mut held = BTreeSet::new();
    for rest in text.match_indices('/').map(|(at, _)| &text[at..]) {
        let ends = rest.match_indices(|c| c == '/' || !is_in_path(c)).map(|(at, _)| at).chain([rest.len()]);
        for start in ends.map(|end| &rest[..end]) {
            let next = paths.range::<str, _>((Bound::Included(start), Bound::Unbounded)).next();
            let Some(path) = next.filter(|path| path.starts_with(start)) else { break };
            held.extend((path == start).then_some(path.as_str()));
        }
    }
    held.retain(|path| names(text, path));
    held
}

/// Whether a command or script plainly makes the file at `path`. To empty it or add to it is no sign of that.
pub fn writes(text: &str, path: &str) -> bool {
    const QUOTING: [char; 3] = [' ', '"', '\''];
    text.split(['\n', ';', '|', '&']).any(|command| {
        command.match_indices(path).any(|(at, _)| {
            let (before, after) = (&command[..at], &command[at + path.len()..]);
            if before.ends_with(is_in_path) || after.starts_with(is_in_path) {
                return false;
            }
            let giver = before.trim_end_matches(QUOTING).strip_suffix('>');
            if giver.is_some_and(|giver| giver.ends_with('>') || gives_nothing(giver)) || names(before, "/dev/null") {
                return false;
            }
            let is_copied = after.trim_matches(QUOTING).is_empty()
                && words(before).any(|word| COPIERS.contains(&crate::bundle::file_name(word)));
            giver.is_some()
                || words(before).last().is_some_and(|word| BEFORE_OUTPUT.contains(&crate::bundle::file_name(word)))
                || is_copied
        })
    })
}

fn gives_nothing(command: &str) -> bool {
    let command = command.rsplit(" -c ").next().unwrap_or(command);
    !command.contains('$') && words(command).all(|word| ["true", "echo", "printf", "-n"].contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_only_as_a_whole() {
        for line in ["ExecStart=/data/run", "EnvironmentFile=-/data/env", "ExecStart=app --dir=/data", "X=\"/data\" y"]
        {
            assert!(names(line, "/data"), "{line}");
        }
        for line in ["ExecStart=/database/run", "X=/srv/data", "X=/data-old", "X=https://example.org/data"] {
            assert!(!names(line, "/data"), "{line}");
        }
    }

    #[test]
    fn searching_many_paths_gives_what_trying_each_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |most| -> String {
            (0..random.usize(1..most)).map(|_| random.choice(["/", "/", "a", "é", " ", "-", "="]).unwrap()).collect()
        };
        let mut hits = 0;
        for _ in 0..2000 {
            let (line, paths) = (text(20), BTreeSet::from_iter((0..12).map(|_| format!("/{}", text(4)))));
            let each: BTreeSet<_> = paths.iter().map(String::as_str).filter(|path| names(&line, path)).collect();
            assert_eq!(named(&line, &paths), each, "{line}");
            hits += each.len();
        }
        assert!(hits > 500, "{hits}");
    }

    #[test]
    fn only_a_plain_write_is_one() {
        for text in [
            "echo t >/run/t; x",
            "x > '/run/t'",
            "x | tee /run/t",
            "curl -o /run/t u",
            "/bin/cp /a /run/t && x",
            "dd of=/run/t",
        ] {
            assert!(writes(text, "/run/t"), "{text}");
        }
        for text in [
            "rm /run/t",
            "x >>/run/t",
            "sh -c : >/run/t",
            "echo -n '' > /run/t",
            "cp /dev/null /run/t",
            "cat /run/t >/a",
            "cp /run/t /a",
            "x >/run/t.new",
            "x >/var/run/t",
            "x --token=/run/t",
            "x </run/t",
        ] {
            assert!(!writes(text, "/run/t"), "{text}");
        }
    }
}
