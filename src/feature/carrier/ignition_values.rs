//! Raw Ignition settings that have the right keys and types, and on which Ignition still stops the boot.

use std::collections::BTreeSet;

use super::RAW_INVALID;
use crate::diagnostic::{Report, suggest};
use crate::source::Tree;

/// Each format, and the longest label that it takes.
const FORMATS: [(&str, usize); 6] =
    [("ext4", 16), ("xfs", 12), ("btrfs", 256), ("vfat", 11), ("swap", 15), ("none", usize::MAX)];
const LEVELS: &str = "linear raid0 stripe raid1 mirror raid4 raid5 raid6 raid10 0 1 4 5 6 10";
const SCHEMES: [&str; 6] = ["http", "https", "tftp", "s3", "gs", "data"];

pub(super) fn check(raw: &Tree, report: &mut Report) {
    let list = |tree, path: &str| Tree::get_in(tree, path.split('.')).map_or(&[][..], Tree::items);
    let mut rules = Rules(report);
    for (kind, key) in [("filesystems", "device"), ("disks", "device"), ("raid", "name"), ("luks", "name")] {
        rules.unique(list(raw, &format!("storage.{kind}")), key);
    }
    for path in ["systemd.units", "passwd.users", "passwd.groups"] {
        rules.unique(list(raw, path), "name");
    }
    for filesystem in list(raw, "storage.filesystems") {
        rules.filesystem(filesystem);
    }
    for disk in list(raw, "storage.disks") {
        rules.unique(list(disk, "partitions"), "label");
        for partition in list(disk, "partitions") {
            if text(partition, "label").is_none() && text(partition, "number").is_none_or(|(number, _)| number == "0") {
                rules.refuse(partition, "a partition needs a `label` or a `number`", "add one");
            }
        }
    }
    for (level, written) in list(raw, "storage.raid").iter().filter_map(|array| text(array, "level")) {
        if !LEVELS.split(' ').any(|known| known == level) {
            rules.refuse(written, "Ignition has no such level", &suggest(level, LEVELS.split(' '), ""));
        }
    }
    for file in list(raw, "storage.files").iter().filter(|file| file.get_in(["contents", "source"]).is_none()) {
        if let Some(("true", written)) = text(file, "overwrite") {
            rules.refuse(
                written,
                "Ignition refuses `overwrite` for a file without `contents.source`",
                "add `source: \"data:,\"`",
            );
        }
    }
    for drop_in in list(raw, "systemd.units").iter().flat_map(|unit| list(unit, "dropins")) {
        if let Some((_, written)) = text(drop_in, "name").filter(|(name, _)| !name.ends_with(".conf")) {
            rules.refuse(written, "Ignition refuses a drop-in of this name", "end it with `.conf`");
        }
    }
    raw.any(&mut |tree| {
        rules.anywhere(tree);
        false
    });
}

/// A value that is not empty.
fn text<'a>(tree: &'a Tree, key: &str) -> Option<(&'a str, &'a Tree)> {
    tree.get(key).and_then(|value| Some((value.as_str().filter(|text| !text.is_empty())?, value)))
}

struct Rules<'a>(&'a mut Report);

impl Rules<'_> {
    fn refuse(&mut self, tree: &Tree, message: &str, help: &str) {
        self.0.add(RAW_INVALID, tree.span, message, help);
    }

    fn unique(&mut self, entries: &[Tree], key: &str) {
        let mut seen = BTreeSet::new();
        for (_, written) in entries.iter().filter_map(|entry| text(entry, key)).filter(|(name, _)| !seen.insert(*name))
        {
            self.refuse(written, &format!("Ignition refuses two entries with one `{key}`"), "join them");
        }
    }

    fn filesystem(&mut self, filesystem: &Tree) {
        let Some((format, written)) = text(filesystem, "format") else {
            let is_given = |key: &&str| {
                filesystem.get(key).is_some_and(|it| !it.items().is_empty() && it.as_str() != Some("false"))
            };
            if let Some(key) =
                ["path", "label", "uuid", "wipeFilesystem", "options", "mountOptions"].into_iter().find(is_given)
            {
                self.refuse(
                    filesystem,
                    &format!("Ignition refuses a filesystem with `{key}` and no `format`"),
                    "add `format`",
                );
            }
            return;
        };
        match (FORMATS.iter().find(|(known, _)| *known == format), text(filesystem, "label")) {
            (None, _) => {
                self.refuse(written, "Ignition has no such format", &suggest(format, FORMATS.map(|it| it.0), ""))
            }
            (Some((_, most)), Some((label, written))) if label.len() > *most => {
                self.refuse(
                    written,
                    &format!("this label is too long for {format}"),
                    &format!("use at most {most} characters"),
                );
            }
            _ => {}
        }
        if let Some((_, written)) = text(filesystem, "path").filter(|(path, _)| !path.starts_with('/')) {
            self.refuse(written, "Ignition takes only an absolute path", "start it with `/`");
        }
    }

    /// These keys mean the same wherever they stand.
    fn anywhere(&mut self, tree: &Tree) {
        if let Some((_, written)) = text(tree, "device").filter(|(device, _)| !device.starts_with('/')) {
            self.refuse(
                written,
                "Ignition takes a device only by its path",
                "write one such as /dev/disk/by-label/NAME",
            );
        }
        let has_scheme =
            |url: &str| url.split_once(':').is_some_and(|(scheme, _)| SCHEMES.contains(&&*scheme.to_lowercase()));
        if let Some((_, written)) = text(tree, "source").filter(|(url, _)| !has_scheme(url)) {
            self.refuse(
                written,
                "Ignition cannot fetch this source",
                &format!("start it with one of `{}:`", SCHEMES.join(":`, `")),
            );
        }
        if let Some((_, written)) = text(tree, "compression").filter(|(kind, _)| *kind != "gzip") {
            self.refuse(written, "Ignition has no such compression", "write `gzip`");
        }
        let is_hash = |hash: &str| {
            matches!(hash.split_once('-'), Some(("sha256", sum)) if sum.len() == 64)
                || matches!(hash.split_once('-'), Some(("sha512", sum)) if sum.len() == 128)
        };
        if let Some((_, written)) = text(tree, "hash").filter(|(hash, _)| !is_hash(hash)) {
            self.refuse(
                written,
                "Ignition cannot read this hash",
                "write `sha256-` or `sha512-`, and then all its digits",
            );
        }
        if let Some(((_, written), _)) = text(tree, "id").zip(text(tree, "name")) {
            self.refuse(written, "Ignition refuses an account with both `id` and `name`", "keep one");
        }
    }
}
