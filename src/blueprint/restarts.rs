//! Which of the bundle's files a unit reads, so that it restarts when one of them changes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;

use super::Builder;
use super::directives::Merged;
use super::inventory::MOST_LINKS;
use crate::bundle::{
    AbsPath, Action, SEARCH_PATH, UnitName, Written, file_name, folders_above, normal_path, path_below, unit_file_names,
};
use crate::resolve::Node;
use crate::syntax::words::{self, Quoting};

/// The directives that say what a program is run with.
const NAMING: [&str; 11] = [
    "ExecCondition",
    "ExecStartPre",
    "ExecStart",
    "ExecStartPost",
    "Environment",
    "EnvironmentFile",
    "WorkingDirectory",
    "LoadCredential",
    "LoadCredentialEncrypted",
    "StandardInput",
    "BindReadOnlyPaths",
];
/// A program that is given one of these does not read all that lies below.
const TOO_WIDE: [&str; 4] = ["/etc", "/usr", "/usr/local", "/var"];
/// What may stand beside a path inside one word, or in a line for a shell.
const SEPARATORS: &str = "=,:;@'\"`()[]{}<>|&";

/// What the bundle writes.
pub(super) struct Writes<'a> {
    node: &'a Node<'a>,
    /// Files, and links with their targets. One that lies behind a link is here under its real path too.
    paths: BTreeMap<String, (&'a AbsPath, Option<&'a str>)>,
    /// The last part of each of `paths`.
    names: HashSet<&'a str>,
    /// The folders into which archives are unpacked.
    pub archives: Vec<&'a AbsPath>,
}

impl Builder<'_> {
    pub(super) fn writes(&self) -> Writes<'_> {
        let mut written: Vec<_> = self.out.files.keys().map(|path| (path, None)).collect();
        let mut archives = Vec::new();
        for step in self.steps.iter().map(|added| &added.step) {
            match (&step.value.action, step.value.action.writes()) {
                (Action::Link(link), _) => written.push((&link.path, Some(link.target.as_str()))),
                (_, Some((path, Written::Archive))) => archives.push(path),
                (_, Some((_, Written::Directory)) | None) => {}
                (_, Some((path, _))) => written.push((path, None)),
            }
        }
        let names = written.iter().map(|(path, _)| file_name(path)).collect();
        let mut paths = BTreeMap::new();
        for entry @ (path, _) in written {
            let real = self.node.real_path(path);
            if real != **path {
                paths.insert(path.to_string(), entry);
            }
            paths.insert(real, entry);
        }
        Writes { node: self.node, paths, names, archives }
    }

    /// The paths whose change restarts the unit.
    pub(super) fn read_by(&self, name: &UnitName, unit: &Merged<'_>, writes: &Writes<'_>) -> Vec<AbsPath> {
        let known = self.out.units.get(name);
        let mut words: Vec<String> = known.iter().flat_map(|known| known.uses.clone()).collect();
        for value in NAMING.iter().flat_map(|key| unit.values(key)) {
            words.extend(unquoted(&value));
        }
        let settings = &self.node.settings;
        for path in unit.values("EnvironmentFile") {
            let path = path.trim_start_matches('-').parse::<AbsPath>().ok();
            let file = path.filter(|path| settings.files.contains_key(path)).and_then(|path| self.out.files.get(&path));
            let text = file.map(|file| String::from_utf8_lossy(&file.content.shown()).into_owned()).unwrap_or_default();
            words.extend(text.lines().filter(|line| !line.starts_with(['#', ';'])).flat_map(unquoted));
        }
        let outer = words.len();
        let words = with_quoted(words);
        let own_path =
            words[..outer].iter().filter_map(|word| word.strip_prefix("PATH=")).flat_map(|list| list.split(':'));
        let search_path: BTreeSet<&str> = own_path.chain(SEARCH_PATH).collect();
        let folder = unit.values("WorkingDirectory").pop();
        let folder = folder.as_deref().map(|folder| folder.trim_start_matches('-'));
        let commands = unit.values("ExecStart");

        let mut found = BTreeSet::new();
        // Any word could be a member of an archive, so only the program is taken for one.
        let is_program = |piece: &str| commands.iter().any(|line| line.split(' ').next() == Some(piece));
        let may_be_path = |piece: &&str| {
            let name = file_name(piece.trim_end_matches('/'));
            piece.starts_with('/') || is_program(piece) || writes.names.contains(name) || name.ends_with('.')
        };
        for piece in words.iter().flat_map(|word| pieces(word)).filter(may_be_path).collect::<BTreeSet<_>>() {
            if piece.starts_with('/') {
                if !search_path.contains(piece) && !TOO_WIDE.contains(&piece.trim_end_matches('/')) {
                    writes.collect(piece, &mut found);
                }
                continue;
            }
            let programs = search_path.iter().map(|folder| format!("{folder}/{piece}"));
            for path in programs.chain(folder.map(|folder| format!("{folder}/{piece}"))) {
                if is_program(piece) || writes.paths.contains_key(&*normal_path(&path)) {
                    writes.collect(&path, &mut found);
                }
            }
        }
        let own = unit_file_names(name).into_iter().filter_map(|name| settings.units.get(&UnitName::known(name)));
        let asked = own.flat_map(|unit| &unit.restart_on);
        let asked = asked.chain(self.service(name).into_iter().flat_map(|service| &service.restart_on));
        for path in asked {
            // A command or a package may write what the bundle does not.
            if !writes.collect(path, &mut found) {
                found.insert(path.value.clone());
            }
        }
        let mut reads = known.map(|known| known.reads.clone()).unwrap_or_default();
        found.retain(|path| !reads.contains(path));
        reads.extend(found);
        reads
    }
}

impl Writes<'_> {
    /// Adds what the bundle writes at or below `path`, and each link on the way. Tells whether there is any.
    fn collect(&self, path: &str, found: &mut BTreeSet<AbsPath>) -> bool {
        let mut seen = BTreeSet::new();
        let path = normal_path(path);
        let mut open = vec![(self.node.real_path(&path), 0), (path, 0)];
        open.dedup();
        while let Some((path, depth)) = open.pop() {
            let Ok(named) = path.parse::<AbsPath>() else { continue };
            let above = folders_above(&path).chain([&*path]);
            let above = above.filter_map(|part| self.paths.get_key_value(part));
            let first = format!("{path}/");
            let below = self.paths.range::<str, _>((Bound::Included(&*first), Bound::Unbounded));
            for (key, &(written, target)) in above.chain(below.take_while(|(key, _)| key.starts_with(&first))) {
                let is_new = seen.insert(written.clone());
                if let Some(target) = target.filter(|_| is_new && depth < MOST_LINKS) {
                    let start = if target.starts_with('/') { String::new() } else { format!("{key}/..") };
                    let rest = path_below(&path, key).unwrap_or_default();
                    open.push((normal_path(&format!("{start}/{target}/{rest}")), depth + 1));
                }
            }
            for &archive in &self.archives {
                if named == *archive || named.is_under(archive) {
                    seen.insert(named.clone());
                } else if archive.is_under(&named) {
                    seen.insert(archive.clone());
                }
            }
        }
        let has_any = !seen.is_empty();
        found.extend(seen);
        has_any
    }
}

fn unquoted(value: &str) -> Vec<String> {
    if !value.bytes().any(|byte| matches!(byte, b'"' | b'\'' | b'\\')) {
        return value.split_ascii_whitespace().map(str::to_owned).collect();
    }
    words::split(value, Quoting::C).into_iter().flatten().map(|word| word.text).collect()
}

/// Adds the words of each script, as in `sh -c "cat '/etc/a b'"`.
fn with_quoted(mut words: Vec<String>) -> Vec<String> {
    let scripts = words.iter().filter(|word| word.contains(['"', '\'']));
    words.extend(scripts.flat_map(|script| unquoted(script)).collect::<Vec<_>>());
    words
}

/// The parts of a word that may be paths: all of it, a flag's value, the items of a list, the words of a script.
fn pieces(word: &str) -> impl Iterator<Item = &str> {
    let values = word.match_indices('=').map(|(at, _)| &word[at + 1..]);
    let parts = word.split(|c: char| !c.is_ascii_alphanumeric() && (c.is_whitespace() || SEPARATORS.contains(c)));
    [word].into_iter().chain(values).chain(parts.filter(|part| part.len() < word.len())).filter_map(|piece| {
        // systemd's prefixes, and a short flag that is joined to its value, as in `-c/etc/x`.
        let start = piece.find('/').filter(|_| piece.starts_with(['-', '+', '!'])).unwrap_or(0);
        let piece = &piece[start..];
        // A pattern names the folder in which it looks.
        let end = piece.find(['*', '?']).map_or(piece.len(), |at| piece[..at].rfind('/').unwrap_or(0));
        (end > 0).then(|| &piece[..end])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_inside_a_word() {
        for word in [
            "--config=/etc/x",
            "-c/etc/x",
            "-/etc/x",
            "@/etc/x",
            "OPTIONS=-v -f /etc/x",
            "--files=/a,/etc/x",
            "file:///etc/x",
            "exec app <'/etc/x'; true",
            "/etc/x/*.conf",
            "/etc/y/../x/",
        ] {
            assert!(pieces(word).any(|piece| piece.starts_with('/') && normal_path(piece) == "/etc/x"), "{word}");
        }
        assert!(with_quoted(vec!["cat '/etc/a b'".into()]).iter().any(|word| pieces(word).any(|it| it == "/etc/a b")));
        assert!(!pieces("https://example.org/etc/x").any(|piece| piece == "/etc/x"));
    }
}
