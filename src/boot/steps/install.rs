//! The links that enable a unit, worked out without systemd so that `--root` gives the same ones.

use std::collections::{BTreeMap, BTreeSet};

use crate::boot::fault::Result;
use crate::boot::root::{Root, split};
use crate::bundle::{Install, LINK_FOLDERS, NameParts, UNIT_DIR, UNIT_DIRS, unit_file_names};

pub const MASK_TARGET: &str = "/dev/null";

fn find(root: &Root, unit: &str) -> Option<String> {
    let names = unit_file_names(unit);
    let mut paths = names.iter().flat_map(|name| UNIT_DIRS.map(|folder| format!("{folder}/{name}")));
    let path = paths.find(|path| root.follow(path).is_ok_and(|place| place.is_file()))?;
    Some(if root.link_target(&path).is_some() { root.inside(&root.follow(&path).ok()?) } else { path })
}

/// The `[Install]` sections of a unit and its drop-ins, wherever they lie.
fn install_section(root: &Root, unit: &str, file: &str) -> Result<Install> {
    let mut drop_ins = BTreeMap::new();
    for folder in unit_file_names(unit).iter().flat_map(|name| UNIT_DIRS.map(|folder| format!("{folder}/{name}.d"))) {
        for path in root.list(&folder)?.into_iter().filter(|path| path.ends_with(".conf")) {
            drop_ins.entry(split(&path).1.to_owned()).or_insert(path);
        }
    }
    let mut texts = vec![root.read_text(file)?];
    for path in drop_ins.values() {
        texts.push(root.read_text(path)?);
    }
    Ok(Install::read(texts.iter().map(String::as_str)))
}

/// Each link that enables `unit`, with its target. `None` when the root has no file for the unit.
pub fn links(root: &Root, unit: &str) -> Result<Option<BTreeMap<String, String>>> {
    if find(root, unit).is_none() {
        return Ok(None);
    }
    let mut links = BTreeMap::new();
    let mut pending = vec![unit.to_owned()];
    let mut seen = BTreeSet::new();
    while let Some(asked) = pending.pop() {
        let Some(file) = find(root, &asked).filter(|_| seen.insert(asked.clone())) else { continue };
        // The unit may have been asked for by an alias.
        let name = NameParts::of(split(&file).1);
        let given = NameParts::of(&asked).instance.unwrap_or_default();
        let install = install_section(root, &name.with_instance(given), &file)?;
        let instance = if given.is_empty() { install.default_instance.as_deref().unwrap_or_default() } else { given };
        let unit = name.with_instance(instance);
        let stem = unit.rsplit_once('.').map_or("", |(stem, _)| stem);
        let expand = |word: &str| {
            let word = word.replace("%i", instance).replace("%n", &unit).replace("%N", stem).replace("%p", name.prefix);
            (!word.contains('/')).then_some(word)
        };
        for (other, ending) in install.dependents() {
            if let Some(other) = expand(other) {
                links.insert(format!("{UNIT_DIR}/{other}.{ending}/{unit}"), file.clone());
            }
        }
        for alias in install.alias.iter().filter_map(|alias| expand(alias)) {
            let alias = if given.is_empty() { alias } else { NameParts::of(&alias).with_instance(given) };
            if alias != unit {
                links.insert(format!("{UNIT_DIR}/{alias}"), file.clone());
            }
        }
        pending.extend(install.also.iter().filter_map(|other| expand(other)));
    }
    Ok(Some(links))
}

/// Removes the links that enable `unit`, whoever made them, and gives their paths.
pub fn unlink(root: &Root, unit: &str) -> Result<Vec<String>> {
    let is_instance = |name: &str| name == unit || NameParts::of(name).with_instance("") == unit;
    let mut found = Vec::new();
    for path in root.list(UNIT_DIR)? {
        if path.rsplit_once('.').is_some_and(|(_, ending)| LINK_FOLDERS.contains(&ending)) {
            found.extend(root.list(&path)?.into_iter().filter(|link| is_instance(split(link).1)));
        } else if split(&path).1 != unit && root.link_target(&path).is_some_and(|target| split(&target).1 == unit) {
            found.push(path);
        }
    }
    found.iter().try_for_each(|link| root.remove(link).map(drop))?;
    Ok(found)
}
