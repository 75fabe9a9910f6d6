//! The links that enable a unit, worked out without systemd so that `--root` gives the same ones.

use std::collections::{BTreeMap, BTreeSet};

use crate::boot::fault::Result;
use crate::boot::root::{Root, split};
use crate::bundle::{NameParts, UNIT_DIR, UNIT_DIRS, unit_file_names};

pub const MASK_TARGET: &str = "/dev/null";
const DEPENDENCIES: [(&str, &str); 3] = [("WantedBy", "wants"), ("RequiredBy", "requires"), ("UpheldBy", "upholds")];

fn find(root: &Root, unit: &str) -> Option<String> {
    let names = unit_file_names(unit);
    let mut paths = names.iter().flat_map(|name| UNIT_DIRS.map(|folder| format!("{folder}/{name}")));
    let path = paths.find(|path| root.follow(path).is_ok_and(|place| place.is_file()))?;
    Some(if root.link_target(&path).is_some() { root.inside(&root.follow(&path).ok()?) } else { path })
}

/// The words of each key in the `[Install]` sections of a unit and its drop-ins.
fn install_section(root: &Root, unit: &str, file: &str) -> Result<BTreeMap<String, Vec<String>>> {
    let mut drop_ins = BTreeMap::new();
    for folder in unit_file_names(unit).iter().flat_map(|name| UNIT_DIRS.map(|folder| format!("{folder}/{name}.d"))) {
        for path in root.list(&folder)?.into_iter().filter(|path| path.ends_with(".conf")) {
            drop_ins.entry(split(&path).1.to_owned()).or_insert(path);
        }
    }
    let mut keys = BTreeMap::<String, Vec<String>>::new();
    for path in [file].into_iter().chain(drop_ins.values().map(String::as_str)) {
        let text = root.read_text(path)?;
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])).collect();
        let mut is_inside = false;
        for line in lines.join("\n").replace("\\\n", " ").lines() {
            if line.starts_with('[') {
                is_inside = line == "[Install]";
            } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside) {
                let words = keys.entry(key.trim().to_owned()).or_default();
                if value.trim().is_empty() {
                    words.clear();
                }
                words.extend(value.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned()));
            }
        }
    }
    Ok(keys)
}

/// Each link that enables `unit`, with its target. `None` when the root has no file for the unit.
pub fn links(root: &Root, unit: &str) -> Result<Option<BTreeMap<String, String>>> {
    if find(root, unit).is_none() {
        return Ok(None);
    }
    let (mut links, mut pending, mut seen) = (BTreeMap::new(), vec![unit.to_owned()], BTreeSet::new());
    while let Some(asked) = pending.pop() {
        let Some(file) = find(root, &asked).filter(|_| seen.insert(asked.clone())) else { continue };
        // The unit may have been asked for by an alias.
        let (name, given) = (NameParts::of(split(&file).1), NameParts::of(&asked).instance.unwrap_or_default());
        let keys = install_section(root, &name.with_instance(given), &file)?;
        let usual = keys.get("DefaultInstance").and_then(|words| words.last()).map_or("", String::as_str);
        let instance = if given.is_empty() { usual } else { given };
        let unit = name.with_instance(instance);
        let stem = unit.rsplit_once('.').map_or("", |(stem, _)| stem);
        let expand = |word: &String| {
            word.replace("%i", instance).replace("%n", &unit).replace("%N", stem).replace("%p", name.prefix)
        };
        let words = |key: &str| keys.get(key).into_iter().flatten().map(expand).filter(|word| !word.contains('/'));
        for (key, suffix) in DEPENDENCIES {
            links.extend(words(key).map(|other| (format!("{UNIT_DIR}/{other}.{suffix}/{unit}"), file.clone())));
        }
        let aliases = words("Alias")
            .map(|alias| if given.is_empty() { alias } else { NameParts::of(&alias).with_instance(given) });
        links.extend(aliases.filter(|alias| *alias != unit).map(|alias| (format!("{UNIT_DIR}/{alias}"), file.clone())));
        pending.extend(words("Also"));
    }
    Ok(Some(links))
}

/// Removes the links that enable `unit`, whoever made them, and gives their paths.
pub fn unlink(root: &Root, unit: &str) -> Result<Vec<String>> {
    let is_instance = |name: &str| name == unit || NameParts::of(name).with_instance("") == unit;
    let mut found = Vec::new();
    for path in root.list(UNIT_DIR)? {
        if DEPENDENCIES.iter().any(|(_, suffix)| path.rsplit('.').next() == Some(suffix)) {
            found.extend(root.list(&path)?.into_iter().filter(|link| is_instance(split(link).1)));
        } else if split(&path).1 != unit && root.link_target(&path).is_some_and(|target| split(&target).1 == unit) {
            found.push(path);
        }
    }
    found.iter().try_for_each(|link| root.remove(link).map(drop))?;
    Ok(found)
}
