//! The boundaries that `docs/architecture.md` states hold in the source.

use std::path::Path;

use swc_lab::workspace;

struct SourceFile {
    /// From `src`, without `.rs` or a final `mod`.
    module: Vec<String>,
    path: String,
    /// Without comments.
    code: String,
}

impl SourceFile {
    fn new(path: &str, text: &str) -> Self {
        let module = path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(str::to_owned).collect();
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        Self { module, path: path.to_owned(), code: lines.join("\n") }
    }

    /// What comes before its unit tests.
    fn product(&self) -> &str {
        self.code.split("#[cfg(test)]\nmod ").next().unwrap()
    }

    /// Every path that it spells with `crate::` or `super::`, from the crate's root.
    fn imports(&self) -> Vec<Vec<String>> {
        let mut found = Vec::new();
        for start in ["crate::", "super::"] {
            for (at, _) in self.code.match_indices(start).filter(|(at, _)| !self.code[..*at].ends_with("::")) {
                let mut base = if start == "crate::" { Vec::new() } else { self.module.clone() };
                if start == "super::" && at > self.product().len() {
                    base.push("tests".to_owned());
                }
                read_paths(&mut &self.code[at..], base, &mut found);
            }
        }
        found
    }
}

/// Reads a path, which may end in a `{ }` group of further ones.
fn read_paths(rest: &mut &str, mut path: Vec<String>, found: &mut Vec<Vec<String>>) {
    loop {
        *rest = rest.trim_start();
        if let Some(group) = rest.strip_prefix('{') {
            *rest = group;
            while !rest.trim_start().starts_with('}') {
                read_paths(rest, path.clone(), found);
                *rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
            }
            *rest = &rest.trim_start()[1..];
            return;
        }
        let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        match word {
            "super" => drop(path.pop()),
            "crate" | "self" | "" => {}
            _ => path.push(word.to_owned()),
        }
        *rest = after;
        match rest.strip_prefix("::") {
            Some(more) => *rest = more,
            None => return found.push(path),
        }
    }
}

fn sources() -> Vec<SourceFile> {
    fn add(folder: &Path, root: &Path, found: &mut Vec<SourceFile>) {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                add(&path, root, found);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let name = path.strip_prefix(root).unwrap().to_str().unwrap();
                found.push(SourceFile::new(name, &std::fs::read_to_string(&path).unwrap()));
            }
        }
    }
    let mut found = Vec::new();
    add(&workspace().join("src"), &workspace().join("src"), &mut found);
    found.retain(|file| !["lib.rs", "bin/", "feature/mod.rs"].iter().any(|start| file.path.starts_with(start)));
    found
}

/// The folders of the document's table, lowest first.
fn layers() -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(workspace().join("docs/architecture.md")).unwrap();
    let folders = text.lines().filter_map(|line| line.strip_prefix("| `src/")?.split_once("/`"));
    folders.map(|(folder, _)| folder.split('/').map(str::to_owned).collect()).collect()
}

/// The imports of a file that the order of the layers forbids.
fn upward_imports(file: &SourceFile, layers: &[Vec<String>]) -> Vec<String> {
    let rank = |path: &[String]| layers.iter().position(|layer| path.starts_with(layer));
    let own = rank(&file.module).unwrap_or_else(|| panic!("the architecture's table has no row for {}", file.path));
    let upward = file.imports().into_iter().filter(|import| rank(import).is_some_and(|other| other > own));
    upward.map(|import| format!("{} imports {}", file.path, import.join("::"))).collect()
}

#[test]
fn each_folder_imports_only_those_before_it() {
    let layers = layers();
    let upward: Vec<String> = sources().iter().flat_map(|file| upward_imports(file, &layers)).collect();
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn an_upward_import_is_seen_however_it_is_written() {
    for (path, code, is_upward) in [
        ("syntax/nft.rs", "use crate::manifest::Role;", true),
        ("syntax/nft.rs", "use crate::{bundle::{Mode as M, Plan}, manifest};", true),
        ("syntax/nft.rs", "fn f() { super::super::manifest::reference(); }", true),
        ("syntax/mod.rs", "use super::manifest::*;", true),
        ("feature/network/cni.rs", "use crate::feature::{host, socialweb};", true),
        ("feature/network/cni.rs", "use crate::distribution::Setup;", true),
        ("syntax/nft.rs", "use super::manifest; use crate::bundle::Mode;\n// crate::cli", false),
    ] {
        assert_eq!(!upward_imports(&SourceFile::new(path, code), &layers()).is_empty(), is_upward, "{code}");
    }
}

#[test]
fn the_executor_and_the_carriers_see_only_bundles() {
    let allowed: [(&str, &[&str]); 2] =
        [("boot", &["boot", "bundle"]), ("emit", &["emit", "bundle", "diagnostic", "syntax", "profile"])];
    for file in sources() {
        let Some((_, allowed)) = allowed.iter().find(|(folder, _)| file.module[0] == *folder) else { continue };
        for import in file.imports() {
            assert!(allowed.contains(&import[0].as_str()), "{} imports {}", file.path, import.join("::"));
        }
    }
}

#[test]
fn compiling_reads_no_environment_and_writes_no_file() {
    let edges = ["boot/", "secrets/", "pipeline/", "review/", "trial/", "cli/", "check/tools.rs"];
    let effects = ["env::var", "env::current", "process::", "SystemTime", "getrandom", "tempfile", "OpenOptions"];
    let writes = ["fs::write", "fs::create", "fs::remove", "fs::rename", "File::create"];
    for file in sources().iter().filter(|file| !edges.iter().any(|edge| file.path.starts_with(edge))) {
        for word in effects.iter().chain(&writes) {
            assert!(!file.product().contains(word), "{} uses {word}", file.path);
        }
    }
}

#[test]
fn only_the_tables_name_a_distribution_a_system_or_a_platform() {
    for file in sources() {
        let words: Vec<&str> = file.code.split(|c: char| !c.is_alphanumeric() && !"_:*{".contains(c)).collect();
        for kind in ["Distribution", "Os", "Platform"] {
            let is_variant = |word: &str| {
                let rest = word.rsplit_once(&format!("{kind}::")).map_or("", |(_, rest)| rest);
                rest.starts_with(|first: char| first.is_uppercase() || "*{".contains(first))
            };
            let is_home = ["profile/", "distribution/mod.rs"].iter().any(|home| file.path.starts_with(home));
            assert!(is_home || !words.iter().any(|word| is_variant(word)), "{} names a variant of {kind}", file.path);
        }
    }
}
