//! A NoCloud seed: an ISO 9660 volume labelled `cidata`, with Joliet names and no dates but a fixed one.

use serde_json::json;

use super::Target;
use super::cloud_config::{Files, cloud_config};
use super::payload::Payload;
use crate::syntax::data::yaml;

const SECTOR: usize = 2048;
pub const NETWORK_CONFIG: &str = "network-config";
const LABEL: &str = "cidata";
/// After the system area come the two descriptors and their terminator.
const FIRST_DESCRIPTOR: usize = 16;
/// Each of the two trees has a little-endian path table, a big-endian one, and its root folder.
const FIRST_TABLE: usize = 19;
const FIRST_FILE: usize = 25;
/// Some kernels read ahead past the last file, and fail on a volume that ends there.
const PADDING_SECTORS: usize = 32;

pub(super) fn seed(target: &Target, payload: &Payload) -> Vec<u8> {
    seed_of(target, cloud_config(target, payload, Files::Readable, true), None)
}

pub fn seed_of(target: &Target, user_data: Vec<u8>, vendor_data: Option<Vec<u8>>) -> Vec<u8> {
    let mut meta_data = json!({"instance-id": target.instance_id});
    if let Some(name) = &target.host_name {
        meta_data["local-hostname"] = name.as_str().into();
    }
    let mut files = vec![("meta-data", yaml([&meta_data]).to_bytes())];
    files.extend(target.network_config_file().map(|config| (NETWORK_CONFIG, config)));
    files.push(("user-data", user_data));
    files.extend(vendor_data.map(|data| ("vendor-data", data)));
    volume(&files)
}

/// The files in the root folder of a volume with Joliet names.
pub(super) fn read(image: &[u8]) -> Option<Vec<(String, &[u8])>> {
    let extent = |record: &[u8]| {
        let number = |at: usize| Some(u32::from_le_bytes(record.get(at..at + 4)?.try_into().ok()?) as usize);
        image.get(number(2)? * SECTOR..)?.get(..number(10)?)
    };
    let joliet = image.chunks(SECTOR).skip(FIRST_DESCRIPTOR).take(8).find(|it| it.starts_with(b"\x02CD001"))?;
    let mut records = extent(joliet.get(156..)?)?;
    let mut files = Vec::new();
    while let Some(length) = records.first().filter(|length| **length > 0) {
        let (record, rest) = records.split_at_checked(usize::from(*length))?;
        let name = record.get(33..33 + usize::from(*record.get(32)?))?;
        let units: Vec<u16> = name.as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair)).collect();
        if !units.is_empty() {
            files.push((String::from_utf16_lossy(&units), extent(record)?));
        }
        records = rest;
    }
    Some(files)
}

#[derive(Clone, Copy, PartialEq)]
enum Names {
    Primary,
    Joliet,
}

impl Names {
    fn text(self, text: &str) -> Vec<u8> {
        match self {
            Self::Primary => text.into(),
            Self::Joliet => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }

    fn file(self, name: &str) -> Vec<u8> {
        match self {
            Self::Primary => format!("{}.;1", name.to_uppercase().replace('-', "_")).into(),
            Self::Joliet => self.text(name),
        }
    }
}

/// `files` are few, and sorted by name.
fn volume(files: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut image = vec![0; FIRST_FILE * SECTOR];
    let mut placed = Vec::new();
    for (name, bytes) in files {
        placed.push((*name, image.len() / SECTOR, bytes.len()));
        image.extend(bytes);
        image.resize(image.len().next_multiple_of(SECTOR), 0);
    }
    image.resize(image.len() + PADDING_SECTORS * SECTOR, 0);
    let sectors = image.len() / SECTOR;
    let mut put = |sector: usize, bytes: &[u8]| image[sector * SECTOR..][..bytes.len()].copy_from_slice(bytes);
    for (index, names) in [Names::Primary, Names::Joliet].into_iter().enumerate() {
        let table = FIRST_TABLE + 3 * index;
        let root = table + 2;
        put(FIRST_DESCRIPTOR + index, &descriptor(names, sectors, table, root));
        put(table, &[&[1, 0], &(root as u32).to_le_bytes()[..], &[1, 0, 0, 0]].concat());
        put(table + 1, &[&[1, 0], &(root as u32).to_be_bytes()[..], &[0, 1, 0, 0]].concat());
        let itself = [[0], [1]].map(|name| record(&name, root, SECTOR, true));
        let entries = placed.iter().map(|&(name, sector, size)| record(&names.file(name), sector, size, false));
        put(root, &itself.into_iter().chain(entries).flatten().collect::<Vec<u8>>());
    }
    put(FIRST_DESCRIPTOR + 2, b"\xffCD001\x01");
    image
}

fn both_endian_32(value: usize) -> Vec<u8> {
    [(value as u32).to_le_bytes(), (value as u32).to_be_bytes()].concat()
}

fn both_endian_16(value: usize) -> Vec<u8> {
    [(value as u16).to_le_bytes(), (value as u16).to_be_bytes()].concat()
}

/// ECMA-119, 9.1.
fn record(name: &[u8], sector: usize, size: usize, is_folder: bool) -> Vec<u8> {
    let length = (33 + name.len()).next_multiple_of(2);
    let mut record = vec![length as u8, 0];
    record.extend([both_endian_32(sector), both_endian_32(size)].concat());
    record.extend([70, 1, 1, 0, 0, 0, 0, if is_folder { 2 } else { 0 }, 0, 0]);
    record.extend(both_endian_16(1));
    record.push(name.len() as u8);
    record.extend(name);
    record.resize(length, 0);
    record
}

/// ECMA-119, 8.4 and 8.5.
fn descriptor(names: Names, sectors: usize, table: usize, root: usize) -> Vec<u8> {
    const PATH_TABLE_BYTES: usize = 10;
    let mut out = vec![0; SECTOR];
    let mut put = |at: usize, bytes: &[u8]| out[at..at + bytes.len()].copy_from_slice(bytes);
    let padded = |text: &str, length: usize| names.text(&format!("{text:length$}"))[..length].to_vec();
    put(0, if names == Names::Primary { b"\x01CD001\x01" } else { b"\x02CD001\x01" });
    put(40, &padded(LABEL, 32));
    for (at, length) in [(8, 32), (190, 512), (702, 37), (739, 37), (776, 37)] {
        put(at, &padded("", length));
    }
    put(80, &both_endian_32(sectors));
    if names == Names::Joliet {
        put(88, b"%/E");
    }
    put(
        120,
        &[both_endian_16(1), both_endian_16(1), both_endian_16(SECTOR), both_endian_32(PATH_TABLE_BYTES)].concat(),
    );
    put(140, &(table as u32).to_le_bytes());
    put(148, &(table as u32 + 1).to_be_bytes());
    put(156, &record(&[0], root, SECTOR, true));
    for date in [813, 830, 847, 864] {
        put(date, &[b'0'; 16]);
    }
    put(881, &[1]);
    out
}
