//! A bundle as an Ignition config.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::Value;

use super::Target;
use super::payload::Payload;
use crate::bundle::{AbsPath, BundleFile, Mode, SPARE_DIR, UNIT_DIR, UnitName, path_below};
use crate::profile::IGNITION_VERSION;
use crate::syntax::gzip::{Effort, gzip};

/// What other programs write is configuration, and that is small.
const LARGEST_SPARE: usize = 64 << 10;

#[derive(Serialize)]
struct Config<'a> {
    ignition: Header,
    storage: Storage<'a>,
    systemd: Systemd<'a>,
}

#[derive(Serialize)]
struct Header {
    version: &'static str,
}

#[derive(Serialize)]
struct Storage<'a> {
    files: Vec<File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    mode: u32,
    overwrite: bool,
    contents: Resource,
}

#[derive(Clone, Serialize)]
pub struct Resource {
    #[serde(skip_serializing_if = "Option::is_none")]
    compression: Option<&'static str>,
    source: String,
}

#[derive(Serialize)]
struct Systemd<'a> {
    units: Vec<UnitEntry<'a>>,
}

/// Never `enabled`: the bundle has a preset of its own.
#[derive(Default, Serialize)]
struct UnitEntry<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    contents: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dropins: Vec<UnitEntry<'a>>,
}

/// With `compress`, each file is compressed where that is shorter. `with_copies` adds a spare copy of each small file
/// that a unit might change before the executor has seen it.
pub fn config(target: &Target, payload: &Payload, compress: bool, with_copies: bool) -> Vec<u8> {
    let small = target.exposed(payload).filter(|(_, file)| with_copies && file.bytes.len() <= LARGEST_SPARE);
    let spares: BTreeMap<_, _> =
        small.zip(1..).map(|((path, _), number)| (path, format!("{SPARE_DIR}/{number}"))).collect();
    let mut files = Vec::new();
    let mut units = BTreeMap::new();
    for (path, file) in &payload.0 {
        let Some((name, drop_in, text)) = as_unit(path, file) else {
            let contents = Resource::new(&file.bytes, compress);
            // Next to its twin, it costs almost nothing once the config is compressed.
            let spare = spares.get(path).map(|path| File {
                path,
                mode: Mode::SECRET.bits(),
                overwrite: true,
                contents: contents.clone(),
            });
            files.push(File { path, mode: file.mode.bits(), overwrite: true, contents });
            files.extend(spare);
            continue;
        };
        let unit = units.entry(name).or_insert_with(|| UnitEntry { name, ..UnitEntry::default() });
        match drop_in {
            Some(name) => unit.dropins.push(UnitEntry { name, contents: Some(text), dropins: Vec::new() }),
            None => unit.contents = Some(text),
        }
    }
    let systemd = Systemd { units: units.into_values().collect() };
    let config = Config { ignition: Header { version: IGNITION_VERSION }, storage: Storage { files }, systemd };
    match target.ignition.clone() {
        None => json(&config, payload.size()),
        Some(raw) => {
            let mut merged = serde_json::to_value(&config).expect("a config's keys are strings");
            merge(&mut merged, raw);
            json(&merged, payload.size())
        }
    }
}

/// Ignition does not unpack gzipped user-data, but it unpacks a config that replaces this one.
pub fn wrapped(config: &[u8]) -> Vec<u8> {
    let replace = Resource::compressed(config);
    json(&serde_json::json!({"ignition": {"version": IGNITION_VERSION, "config": {"replace": replace}}}), 0)
}

fn json(value: &impl Serialize, size: usize) -> Vec<u8> {
    let mut out = Vec::with_capacity(size * 2);
    serde_json::to_writer(&mut out, value).expect("a config's keys are strings");
    out.push(b'\n');
    out
}

/// The unit, the drop-in and the text of a file that `systemd.units` would write exactly.
fn as_unit<'a>(path: &'a AbsPath, file: &'a BundleFile) -> Option<(&'a str, Option<&'a str>, &'a str)> {
    let name = path_below(path, UNIT_DIR).filter(|_| file.mode == Mode::FILE)?;
    let (unit, drop_in) = match name.split_once('/') {
        None => (name, None),
        Some((_, drop_in)) if drop_in.contains('/') || !drop_in.ends_with(".conf") => return None,
        Some((folder, drop_in)) => (folder.strip_suffix(".d")?, Some(drop_in)),
    };
    let text = std::str::from_utf8(&file.bytes).ok()?;
    (unit.parse::<UnitName>().is_ok() && ignition_can_parse(text)).then_some((unit, drop_in, text))
}

/// Ignition's unit parser is stricter than systemd, and it skips an empty unit.
fn ignition_can_parse(text: &str) -> bool {
    const LONGEST_LINE: usize = 2000;
    let is_section = |line: &str| line.starts_with('[') && line.find(']') == Some(line.len() - 1);
    let is_plain = |line: &str| {
        line.len() < LONGEST_LINE
            && !line.trim_end().ends_with('\\')
            && (line.is_empty()
                || is_section(line)
                || (line.starts_with('#') && !line.contains('['))
                || (line.starts_with(|first: char| first.is_ascii_alphabetic()) && line.contains('=')))
    };
    text.ends_with('\n') && text.split('\n').all(is_plain)
}

impl Resource {
    fn new(bytes: &[u8], compress: bool) -> Self {
        const MARK_BYTES: usize = r#""compression":"gzip","#.len();
        let source = if std::str::from_utf8(bytes).is_ok() { percent_url(bytes) } else { base64_url(bytes) };
        let compressed = compress.then(|| Self::compressed(bytes));
        compressed
            .filter(|it| it.source.len() + MARK_BYTES < source.len())
            .unwrap_or(Self { compression: None, source })
    }

    pub fn compressed(bytes: &[u8]) -> Self {
        Self { compression: Some("gzip"), source: base64_url(&gzip(bytes, Effort::Thorough)) }
    }
}

fn base64_url(bytes: &[u8]) -> String {
    let mut url = String::from("data:;base64,");
    BASE64_STANDARD.encode_string(bytes, &mut url);
    url
}

fn percent_url(bytes: &[u8]) -> String {
    /// Each byte's form, padded to three, and its length. A branch on each byte would be mispredicted too often.
    static FORMS: LazyLock<[([u8; 3], u8); 256]> = LazyLock::new(|| {
        let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value)];
        std::array::from_fn(|byte| match byte as u8 {
            byte if byte.is_ascii_alphanumeric() || b"-_.~/:=,".contains(&byte) => ([byte, 0, 0], 1),
            byte => ([b'%', digit(byte >> 4), digit(byte & 15)], 3),
        })
    });
    let forms = &*FORMS;
    let mut url = b"data:,".to_vec();
    let mut end = url.len();
    url.resize(end + 3 * bytes.len(), 0);
    for &byte in bytes {
        let (form, length) = &forms[usize::from(byte)];
        url[end..end + 3].copy_from_slice(form);
        end += usize::from(*length);
    }
    url.truncate(end);
    String::from_utf8(url).expect("only ASCII was written")
}

/// Maps merge by key and lists append. Ignition takes each unit once, so two entries of one name become one.
fn merge(generated: &mut Value, raw: Value) {
    match (generated, raw) {
        (_, Value::Null) => {}
        (Value::Object(generated), Value::Object(raw)) => {
            for (key, value) in raw {
                merge(generated.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(generated), Value::Array(raw)) => {
            for item in raw {
                match generated.iter_mut().find(|each| item["name"].is_string() && each["name"] == item["name"]) {
                    Some(same) => merge(same, item),
                    None => generated.push(item),
                }
            }
        }
        (generated, raw) => *generated = raw,
    }
}
