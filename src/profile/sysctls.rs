//! The kernel's parameters: those of Linux 6.18, and those that the systems' own kernels add.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Each folder, followed by indented lines of its parameters. `*` is an interface. All but `NAME=text` take numbers.
const TABLE: &str = include_str!("data/sysctls.txt");

/// The top folders. Modules add folders below them that the table lacks.
pub const GROUPS: [&str; 11] =
    ["abi", "crypto", "debug", "dev", "fs", "fscache", "kernel", "net", "sunrpc", "user", "vm"];

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Numbers,
    Text,
}

static FOLDERS: LazyLock<BTreeMap<&str, BTreeMap<&str, Takes>>> = LazyLock::new(|| {
    let mut folders: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    let mut folder = "";
    for line in TABLE.lines() {
        if !line.starts_with(' ') {
            folder = line;
            continue;
        }
        let read =
            |word: &'static str| word.strip_suffix("=text").map_or((word, Takes::Numbers), |it| (it, Takes::Text));
        folders.entry(folder).or_default().extend(line.split_ascii_whitespace().map(read));
    }
    folders
});

/// A parameter's name, as the table spells it.
pub struct Parameter<'a> {
    pub folder: String,
    pub name: &'a str,
}

impl<'a> Parameter<'a> {
    /// The first separator counts, so that the other can stand in an interface's name.
    pub fn of(written: &'a str) -> Self {
        let separator = written.chars().find(|c| "./".contains(*c)).unwrap_or('.');
        let (folder, name) = written.rsplit_once(separator).unwrap_or(("", written));
        let mut parts: Vec<&str> = folder.split(separator).collect();
        if let ["net", _, "conf" | "neigh", interface] = &mut parts[..] {
            *interface = "*";
        }
        Self { folder: parts.join("."), name }
    }

    pub fn takes(&self) -> Option<Takes> {
        FOLDERS.get(&*self.folder)?.get(self.name).copied()
    }

    /// The parameters of its folder, if the table has that.
    pub fn neighbours(&self) -> Option<impl Iterator<Item = &'static str>> {
        FOLDERS.get(&*self.folder).map(|names| names.keys().copied())
    }

    /// The folders that have a parameter of this name.
    pub fn folders_with_its_name(&self) -> impl Iterator<Item = &'static str> {
        FOLDERS.iter().filter(|(_, names)| names.contains_key(self.name)).map(|(folder, _)| *folder)
    }

    /// `value` as the kernel takes it: a switch is 1 or 0.
    pub fn spell<'v>(&self, value: &'v str) -> &'v str {
        match (self.takes(), &*value.to_ascii_lowercase()) {
            (Some(Takes::Numbers) | None, "true") | (Some(Takes::Numbers), "yes" | "on") => "1",
            (Some(Takes::Numbers) | None, "false") | (Some(Takes::Numbers), "no" | "off") => "0",
            _ => value,
        }
    }
}
