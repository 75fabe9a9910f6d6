//! The files that a node's raw settings have its carrier write.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::bundle::{Mode, Owner, UNIT_DIR, normal_path};
use crate::diagnostic::{Span, Spanned};
use crate::profile::FirstBoot;
use crate::resolve::Node;
use crate::source::Tree;
use crate::source::shape::flag;

pub struct CarriedFile<'a> {
    pub path: Spanned<String>,
    /// `None` if it is fetched or compressed.
    pub content: Option<Cow<'a, [u8]>>,
    /// Where the content is written.
    pub place: Span,
    pub mode: Mode,
    pub owner: Owner,
    pub is_appended: bool,
}

impl<'a> CarriedFile<'a> {
    fn new(path: &str, named_at: Span, written: Option<&'a Tree>) -> Self {
        Self {
            path: Spanned::new(normal_path(path), named_at),
            content: written.and_then(Tree::as_str).map(|text| text.as_bytes().into()),
            place: written.map_or(named_at, |written| written.span),
            mode: Mode::FILE,
            owner: Owner::default(),
            is_appended: false,
        }
    }

    /// The lines of a decoded text are not those that were written.
    fn decode(&mut self, decode: impl FnOnce(&[u8]) -> Option<Vec<u8>>) {
        self.content = self.content.as_deref().and_then(decode).map(Cow::Owned);
        self.place.verbatim = false;
    }
}

/// Those of the carrier that the node's system reads.
pub fn files<'a>(node: &'a Node<'_>) -> Vec<CarriedFile<'a>> {
    match (node.system().first_boot, &node.settings.cloud_init, &node.settings.ignition) {
        (FirstBoot::CloudInit, Some(raw), _) => list(&raw.0, &["write_files"]).filter_map(of_cloud_init).collect(),
        (FirstBoot::Ignition, _, Some(raw)) => {
            let units = list(&raw.0, &["systemd", "units"]).flat_map(of_unit);
            list(&raw.0, &["storage", "files"]).filter_map(of_ignition).chain(units).collect()
        }
        _ => Vec::new(),
    }
}

fn list<'a>(tree: &'a Tree, keys: &[&str]) -> std::slice::Iter<'a, Tree> {
    tree.get_in(keys.iter().copied()).map_or(&[][..], Tree::items).iter()
}

fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>()).ok()
}

fn unless_root(name: &str) -> Option<String> {
    (!["", "root", "0"].contains(&name)).then(|| name.to_owned())
}

fn of_cloud_init(entry: &Tree) -> Option<CarriedFile<'_>> {
    let text = |key: &str| entry.get(key).and_then(Tree::as_str);
    let mut file = CarriedFile::new(text("path")?, entry.get("path")?.span, entry.get("content"));
    match text("encoding") {
        None | Some("text/plain") => {}
        Some("b64" | "base64") => file.decode(from_base64),
        Some(_) => file.content = None,
    }
    let owner = text("owner").unwrap_or_default();
    let (user, group) = owner.split_once(':').unwrap_or((owner, ""));
    Some(CarriedFile {
        mode: text("permissions").and_then(|mode| mode.parse().ok()).unwrap_or(Mode::FILE),
        owner: Owner { user: unless_root(user), group: unless_root(group) },
        is_appended: text("append").and_then(flag) == Some(true),
        ..file
    })
}

fn of_ignition(entry: &Tree) -> Option<CarriedFile<'_>> {
    let text = |keys: &[&str]| entry.get_in(keys.iter().copied()).and_then(Tree::as_str);
    let resource = entry.get("contents").or_else(|| list(entry, &["append"]).next());
    let mut file =
        CarriedFile::new(text(&["path"])?, entry.get("path")?.span, resource.and_then(|it| it.get("source")));
    let is_compressed = resource.and_then(|it| it.get("compression")?.as_str()).is_some_and(|it| !it.is_empty());
    file.decode(|url| from_data_url(std::str::from_utf8(url).ok()?).filter(|_| !is_compressed));
    let account = |key: &str| text(&[key, "name"]).or(text(&[key, "id"])).and_then(unless_root);
    Some(CarriedFile {
        mode: text(&["mode"]).and_then(super::ignition::mode).map_or(Mode::FILE, Mode::from_bits),
        owner: Owner { user: account("user"), group: account("group") },
        is_appended: entry.get("contents").is_none(),
        ..file
    })
}

fn from_data_url(url: &str) -> Option<Vec<u8>> {
    let (kind, data) = url.strip_prefix("data:")?.split_once(',')?;
    let mut pieces = data.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
        bytes.extend(piece[2..].bytes());
    }
    if kind.ends_with(";base64") { from_base64(&bytes) } else { Some(bytes) }
}

fn of_unit<'a>(unit: &'a Tree) -> Vec<CarriedFile<'a>> {
    let file = |entry: &'a Tree, folder: &str| {
        let name = entry.get("name")?;
        Some(CarriedFile::new(&format!("{folder}/{}", name.as_str()?), name.span, Some(entry.get("contents")?)))
    };
    let drop_ins = format!("{UNIT_DIR}/{}.d", unit.get("name").and_then(Tree::as_str).unwrap_or_default());
    file(unit, UNIT_DIR).into_iter().chain(list(unit, &["dropins"]).filter_map(|it| file(it, &drop_ins))).collect()
}
