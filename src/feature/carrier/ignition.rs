//! Raw Ignition config, held to the keys and types of spec 3.3.0.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{FILESYSTEM_UNMOUNTED, RAW_COLLISION, RAW_INVALID, claim};
use crate::blueprint::{Compiled, File, mentions};
use crate::bundle::AbsPath;
use crate::bundle::{UNIT_DIR, UnitName};
use crate::diagnostic::{Report, suggest};
use crate::profile::{FirstBoot, IGNITION_VERSION};
use crate::resolve::Node;
use crate::source::{Tree, Value};

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Flag,
    Number,
    Mode,
    List(&'static Shape),
    /// Groups of keys. A key that starts with `!` is required.
    Map(&'static [Keys]),
}
use Shape::{Flag, List, Map, Mode, Number, Text};

type Keys = &'static [(&'static str, Shape)];

const TEXTS: Shape = List(&Text);
const RESOURCE: Shape = Map(&[&[
    ("source", Text),
    ("compression", Text),
    ("httpHeaders", List(&Map(&[&[("!name", Text), ("value", Text)]]))),
    ("verification", Map(&[&[("hash", Text)]])),
]]);
const ACCOUNT: Shape = Map(&[&[("id", Number), ("name", Text)]]);
const ENTRY: Keys = &[("!path", Text), ("overwrite", Flag), ("user", ACCOUNT), ("group", ACCOUNT)];
const HEADER: Keys = &[
    ("version", Text),
    ("config", Map(&[&[("merge", List(&RESOURCE)), ("replace", RESOURCE)]])),
    ("timeouts", Map(&[&[("httpResponseHeaders", Number), ("httpTotal", Number)]])),
    ("security", Map(&[&[("tls", Map(&[&[("certificateAuthorities", List(&RESOURCE))]]))]])),
    ("proxy", Map(&[&[("httpProxy", Text), ("httpsProxy", Text), ("noProxy", TEXTS)]])),
];
const PARTITION: Keys = &[
    ("label", Text),
    ("number", Number),
    ("sizeMiB", Number),
    ("startMiB", Number),
    ("typeGuid", Text),
    ("guid", Text),
    ("wipePartitionEntry", Flag),
    ("shouldExist", Flag),
    ("resize", Flag),
];
const VOLUME: Keys = &[("!device", Text), ("label", Text), ("uuid", Text), ("options", TEXTS)];
const FILESYSTEM: Keys = &[("format", Text), ("path", Text), ("wipeFilesystem", Flag), ("mountOptions", TEXTS)];
const CLEVIS: Keys = &[
    ("tang", List(&Map(&[&[("!url", Text), ("!thumbprint", Text)]]))),
    ("tpm2", Flag),
    ("threshold", Number),
    ("custom", Map(&[&[("pin", Text), ("config", Text), ("needsNetwork", Flag)]])),
];
const LUKS: Keys = &[("!name", Text), ("keyFile", RESOURCE), ("wipeVolume", Flag), ("clevis", Map(&[CLEVIS]))];
const RAID: Keys = &[("!name", Text), ("!level", Text), ("!devices", TEXTS), ("spares", Number), ("options", TEXTS)];
const STORAGE: Keys = &[
    ("disks", List(&Map(&[&[("!device", Text), ("wipeTable", Flag), ("partitions", List(&Map(&[PARTITION])))]]))),
    ("raid", List(&Map(&[RAID]))),
    ("filesystems", List(&Map(&[VOLUME, FILESYSTEM]))),
    ("luks", List(&Map(&[VOLUME, LUKS]))),
    ("files", List(&Map(&[ENTRY, &[("contents", RESOURCE), ("append", List(&RESOURCE)), ("mode", Mode)]]))),
    ("directories", List(&Map(&[ENTRY, &[("mode", Mode)]]))),
    ("links", List(&Map(&[ENTRY, &[("!target", Text), ("hard", Flag)]]))),
];
const UNIT_FILE: Keys = &[("!name", Text), ("contents", Text)];
const UNIT: Keys = &[("enabled", Flag), ("mask", Flag), ("dropins", List(&Map(&[UNIT_FILE])))];
const LOGIN: Keys = &[("!name", Text), ("passwordHash", Text), ("shouldExist", Flag), ("system", Flag)];
const USER: Keys = &[
    ("sshAuthorizedKeys", TEXTS),
    ("uid", Number),
    ("gecos", Text),
    ("homeDir", Text),
    ("noCreateHome", Flag),
    ("primaryGroup", Text),
    ("groups", TEXTS),
    ("noUserGroup", Flag),
    ("noLogInit", Flag),
    ("shell", Text),
];
const PASSWD: Keys = &[("users", List(&Map(&[LOGIN, USER]))), ("groups", List(&Map(&[LOGIN, &[("gid", Number)]])))];
const CONFIG: Shape = Map(&[&[
    ("ignition", Map(&[HEADER])),
    ("storage", Map(&[STORAGE])),
    ("systemd", Map(&[&[("units", List(&Map(&[UNIT_FILE, UNIT])))]])),
    ("passwd", Map(&[PASSWD])),
    ("kernelArguments", Map(&[&[("shouldExist", TEXTS), ("shouldNotExist", TEXTS)]])),
]]);

/// The node's raw settings, with each value as the type that Ignition wants.
pub fn settings(node: &Node<'_>) -> Option<Json> {
    node.settings.ignition.as_ref().map(|raw| read(&raw.0, CONFIG, &mut Report::default()))
}

fn read(tree: &Tree, shape: Shape, report: &mut Report) -> Json {
    let text = tree.as_str();
    let (value, wanted) = match (shape, &tree.value) {
        (_, Value::Null | Value::Blank | Value::Failed) => return Json::Null,
        (Text, _) => (text.map(Json::from), "a text"),
        (Flag, _) => (text.and_then(|text| text.parse::<bool>().ok()).map(Json::from), "`true` or `false`"),
        (Number, _) => (text.and_then(|text| text.parse::<i64>().ok()).map(Json::from), "a whole number"),
        (Mode, _) => (text.and_then(mode).map(Json::from), "a mode up to 0777, such as 0644, or 420 in decimal"),
        (List(_), Value::Map(_)) => (None, "a list"),
        (List(item), _) => return tree.items().iter().map(|each| read(each, *item, report)).collect(),
        (Map(groups), Value::Map(_)) => return read_map(tree, groups, report),
        (Map(_), _) => (None, "a map"),
    };
    value.unwrap_or_else(|| {
        report.add(RAW_INVALID, tree.span, "Ignition cannot read this value", format!("write {wanted}"));
        Json::Null
    })
}

pub(super) fn mode(text: &str) -> Option<u32> {
    let is_octal = text.starts_with('0');
    let bits = if is_octal { text.parse::<crate::bundle::Mode>().ok()?.bits() } else { text.parse().ok()? };
    (bits <= 0o777).then_some(bits)
}

fn read_map(tree: &Tree, groups: &[Keys], report: &mut Report) -> Json {
    let keys = || groups.iter().copied().flatten().map(|(key, shape)| (key.trim_start_matches('!'), *shape));
    for required in groups.iter().copied().flatten().filter_map(|(key, _)| key.strip_prefix('!')) {
        if tree.get(required).is_none() {
            report.add(RAW_INVALID, tree.span, format!("Ignition needs `{required}` here"), "add it");
        }
    }
    let mut map = serde_json::Map::new();
    for entry in tree.entries() {
        let Some(key) = entry.key.as_str() else { continue };
        match keys().find(|(known, _)| *known == key) {
            Some((_, shape)) => drop(map.insert(key.to_owned(), read(&entry.value, shape, report))),
            None => {
                let help = suggest(key, keys().map(|(known, _)| known), "use a key of that specification");
                let message = format!("Ignition {IGNITION_VERSION} has no key `{}` here", key.replace('\0', ""));
                report.add(RAW_INVALID, entry.key.span, message, help);
            }
        }
    }
    map.into()
}

/// The entries of a list, each with the value and the text of its key `name`.
fn named<'a>(tree: &'a Tree, keys: &[&str], name: &'a str) -> impl Iterator<Item = (&'a Tree, &'a Tree, &'a str)> {
    let items = tree.get_in(keys.iter().copied()).map_or(&[][..], Tree::items);
    items.iter().filter_map(move |item| Some((item, item.get(name)?, item.get(name)?.as_str()?)))
}

pub(super) fn check(raw: &Tree, compiled: &Compiled<'_>, report: &mut Report) {
    read(raw, CONFIG, report);
    if let Some(version) =
        raw.get_in(["ignition", "version"]).filter(|version| version.as_str() != Some(IGNITION_VERSION))
    {
        report.add(
            RAW_COLLISION,
            version.span,
            format!("the generated config has version {IGNITION_VERSION}"),
            "remove this",
        );
    }
    if let Some(replace) = raw.get_in(["ignition", "config", "replace"]) {
        report.add(RAW_COLLISION, replace.span, "`replace` would discard the whole bundle", "use `merge`");
    }
    unmounted_filesystems(raw, compiled, report);
    let mut seen = BTreeSet::new();
    for kind in ["files", "directories", "links"] {
        for (_, value, path) in named(raw, &["storage", kind], "path") {
            match path.parse::<crate::bundle::AbsPath>() {
                Err(invalid) => drop(report.add(RAW_INVALID, value.span, invalid.cause, invalid.fix)),
                Ok(_) if !seen.insert(path) => {
                    report.add(RAW_INVALID, value.span, format!("{path} is listed twice"), "keep one entry");
                }
                Ok(_) => claim(compiled, path, kind == "directories", value.span, report),
            }
        }
    }
    for (unit, value, name) in named(raw, &["systemd", "units"], "name") {
        if let Err(invalid) = name.parse::<crate::bundle::UnitName>() {
            report.add(RAW_INVALID, value.span, invalid.cause, invalid.fix);
        } else if let Some(own) = compiled.blueprint.units.get(name) {
            let help = format!("change it through `units.{name}`");
            report
                .add(RAW_COLLISION, value.span, format!("the bundle also sets up {name}"), help)
                .also(own.origin, "because of this");
        } else if unit.get("contents").is_some() {
            claim(compiled, &format!("{UNIT_DIR}/{name}"), false, value.span, report);
        }
        for (_, value, drop_in) in named(unit, &["dropins"], "name") {
            claim(compiled, &format!("{UNIT_DIR}/{name}.d/{drop_in}"), false, value.span, report);
        }
    }
}

/// Ignition mounts a filesystem only while it writes files. Without a unit, those are gone when the system starts.
fn unmounted_filesystems(raw: &Tree, Compiled { node, blueprint, .. }: &Compiled<'_>, report: &mut Report) {
    /// The systems mount these themselves.
    const MOUNTED: [&str; 3] = ["/boot", "/oem", "/usr/share/oem"];
    if node.system().first_boot != FirstBoot::Ignition {
        return;
    }
    for (_, value, path) in named(raw, &["storage", "filesystems"], "path") {
        let Ok(path) = path.trim_end_matches('/').parse::<AbsPath>() else { continue };
        let Some(unit) = UnitName::of_mount(&path) else { continue };
        let in_fstab = |file: &File| mentions::names(&String::from_utf8_lossy(&file.content.shown()), &path);
        let is_mounted = MOUNTED.iter().any(|folder| path.is_within(folder))
            || named(raw, &["systemd", "units"], "name").any(|(_, _, name)| *name == *unit)
            || blueprint.units.contains_key(&unit)
            || blueprint.files.contains_key(&*format!("{UNIT_DIR}/{unit}"))
            || node.settings.provided.units.iter().any(|provided| provided.value == unit)
            || blueprint.files.get("/etc/fstab").is_some_and(in_fstab)
            || named(raw, &["storage", "files"], "path").any(|(_, _, file)| file == "/etc/fstab");
        let mut carried = blueprint.files.iter().filter(|(_, file)| file.written_in.is_none());
        if let Some((hidden, file)) = carried.find(|(file, _)| file.is_under(&path)).filter(|_| !is_mounted) {
            let message = format!("Ignition writes {hidden} on a filesystem that nothing mounts afterwards");
            let help = format!("use `mounts` for the disk, or add {unit} under `units`");
            report.add(FILESYSTEM_UNMOUNTED, file.origin, message, help).also(value.span, "the filesystem");
        }
    }
}
