//! Reads any carrier back into its files.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use saphyr_parser::{Event, Parser};
use serde_json::Value;

use super::cloud_config::ARCHIVE_PATH;
use super::{iso, startup_script};
use crate::bundle::{Mode, SPARE_DIR, UNIT_DIR, path_below};
use crate::syntax::gzip::gunzip;

/// A seed holds user-data, which is in base64, which is gzipped, which holds an archive, which is gzipped.
const DEEPEST: usize = 8;

/// Mode and contents by path on the node. A seed's own files have no leading slash.
pub type Files = BTreeMap<String, (Mode, Vec<u8>)>;

/// `None` for what is no carrier, or is damaged.
pub fn files(bytes: &[u8]) -> Option<Files> {
    let mut files = Files::new();
    add(bytes, DEEPEST, &mut files)?;
    files.retain(|path, _| path_below(path, SPARE_DIR).is_none());
    (!files.is_empty()).then_some(files)
}

fn add(bytes: &[u8], depth: usize, files: &mut Files) -> Option<()> {
    let depth = depth.checked_sub(1)?;
    if bytes.starts_with(b"\x1f\x8b") {
        add(&gunzip(bytes)?, depth, files)
    } else if bytes.starts_with(b"H4sI") {
        add(&BASE64_STANDARD.decode(bytes.trim_ascii()).ok()?, depth, files)
    } else if bytes.starts_with(b"#cloud-config") {
        add_cloud_config(std::str::from_utf8(bytes).ok()?, depth, files)
    } else if bytes.starts_with(b"#!/bin/sh\n") {
        add(startup_script::archive(std::str::from_utf8(bytes).ok()?)?.as_bytes(), depth, files)
    } else if bytes.get(257..262) == Some(b"ustar") {
        add_tar(bytes, files)
    } else if bytes.starts_with(b"{") {
        add_ignition(&serde_json::from_slice(bytes).ok()?, depth, files)
    } else {
        iso::read(bytes)?.into_iter().try_for_each(|(name, bytes)| match name.as_str() {
            "user-data" => add(bytes, depth, files),
            _ => files.insert(name, (Mode::FILE, bytes.into())).is_none().then_some(()),
        })
    }
}

fn add_tar(bytes: &[u8], files: &mut Files) -> Option<()> {
    for entry in tar::Archive::new(bytes).entries().ok()? {
        let mut entry = entry.ok()?;
        let mut contents = Vec::new();
        if entry.header().entry_type().is_file() {
            entry.read_to_end(&mut contents).ok()?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let path = format!("/{}", path.trim_start_matches("./").trim_start_matches('/'));
            files.insert(path, (Mode::from_bits(entry.header().mode().ok()?), contents));
        }
    }
    Some(())
}

fn add_cloud_config(text: &str, depth: usize, files: &mut Files) -> Option<()> {
    for entry in write_files(text)? {
        let field = |key: &str| entry.get(key).map_or("", String::as_str);
        let mut contents = field("content").as_bytes().to_vec();
        if field("encoding").contains("64") {
            contents.retain(|byte| !byte.is_ascii_whitespace());
            contents = BASE64_STANDARD.decode(contents).ok()?;
        }
        if field("encoding").contains("gz") {
            contents = gunzip(&contents)?;
        }
        match field("path") {
            ARCHIVE_PATH => add(&contents, depth, files)?,
            path => drop(files.insert(path.to_owned(), (field("permissions").parse().unwrap_or(Mode::FILE), contents))),
        }
    }
    Some(())
}

/// The scalar fields of each entry of the top-level `write_files`.
fn write_files(text: &str) -> Option<Vec<BTreeMap<String, String>>> {
    let mut entries: Vec<BTreeMap<String, String>> = Vec::new();
    // For each open collection: whether it is a map, and the key whose value comes next.
    let mut open: Vec<(bool, Option<String>)> = Vec::new();
    for event in Parser::new_from_str(text) {
        let is_inside = open.first().is_some_and(|(_, key)| key.as_deref() == Some("write_files"));
        let depth = open.len();
        match (event.ok()?.0, open.last_mut()) {
            (Event::Scalar(text, ..), Some((true, key))) => match key.take() {
                None => *key = Some(text.into()),
                Some(key) if is_inside && depth == 3 => drop(entries.last_mut()?.insert(key, text.into())),
                Some(_) => {}
            },
            (Event::MappingStart(..), _) => {
                entries.extend((is_inside && depth == 2).then(BTreeMap::new));
                open.push((true, None));
            }
            (Event::SequenceStart(..), _) => open.push((false, None)),
            (Event::MappingEnd | Event::SequenceEnd, _) => {
                open.pop();
                if let Some((_, key)) = open.last_mut() {
                    *key = None;
                }
            }
            _ => {}
        }
    }
    Some(entries)
}

fn add_ignition(config: &Value, depth: usize, files: &mut Files) -> Option<()> {
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    let replacement = &config.get("ignition")?["config"]["replace"];
    if replacement.is_object() {
        return add(&resource(replacement)?, depth, files);
    }
    for file in items(&config["storage"]["files"]) {
        let mode = file["mode"].as_u64().map_or(Mode::FILE, |bits| Mode::from_bits(bits as u32));
        files.insert(file["path"].as_str()?.to_owned(), (mode, resource(&file["contents"])?));
    }
    for unit in items(&config["systemd"]["units"]) {
        let path = format!("{UNIT_DIR}/{}", unit["name"].as_str()?);
        let drop_ins =
            items(&unit["dropins"]).map(|it| (format!("{path}.d/{}", it["name"].as_str().unwrap_or("")), it));
        for (path, file) in drop_ins.chain([(path.clone(), unit)]) {
            files.extend(file["contents"].as_str().map(|text| (path, (Mode::FILE, text.into()))));
        }
    }
    Some(())
}

fn resource(resource: &Value) -> Option<Vec<u8>> {
    let source = resource["source"].as_str().unwrap_or("data:,");
    let Some(url) = source.strip_prefix("data:") else { return Some(format!("(fetched from {source})\n").into()) };
    let (kind, data) = url.split_once(',')?;
    let bytes = if kind.ends_with(";base64") { BASE64_STANDARD.decode(data).ok()? } else { percent_decode(data)? };
    if resource["compression"] == "gzip" { gunzip(&bytes) } else { Some(bytes) }
}

fn percent_decode(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split('%');
    let mut out = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        out.push(u8::from_str_radix(digits, 16).ok()?);
        out.extend_from_slice(rest.as_bytes());
    }
    Some(out)
}
