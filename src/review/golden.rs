//! A golden folder: one review tree for each node, to commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::hunks::{hunks, printable};
use super::tree::{INDEX, ReviewTree};
use crate::bundle::Invalid;
use crate::pipeline::folder::{Layout, Stage, cannot};

const HEADING: &str = "swc-gen golden trees, format 1\ncluster ";
const ATTRIBUTES: &str = ".gitattributes";
const CONTEXT_LINES: usize = 3;

pub const LAYOUT: Layout = Layout { entries: &["nodes", "pools", ATTRIBUTES, INDEX], owner, is_newer: |_| false };

fn owner(marker: &[u8]) -> Option<String> {
    Some(String::from_utf8_lossy(marker).replace('\r', "").strip_prefix(HEADING)?.trim_end().to_owned())
}

/// The cluster whose trees the folder holds.
pub fn cluster_of(folder: &Path) -> Option<String> {
    owner(&fs::read(folder.join(INDEX)).ok()?)
}

/// Every file has the same mode, since git keeps next to none. The real ones are in the index.
pub fn write_tree(stage: &Stage, member: &str, tree: &ReviewTree) -> Result<(), Invalid> {
    tree.0.iter().try_for_each(|(name, bytes)| stage.write(&format!("{member}/{name}"), bytes, false))
}

pub fn finish(stage: Stage, cluster: &str) -> Result<(), Invalid> {
    stage.write(ATTRIBUTES, b"# Keeps git from converting line ends.\n* -text\n", false)?;
    stage.write(INDEX, format!("{HEADING}{cluster}\n").as_bytes(), false)?;
    stage.commit()
}

/// `nodes/NAME` and `pools/NAME`, for each tree in the folder.
pub fn members(folder: &Path) -> BTreeSet<String> {
    let of_kind = |kind: &'static str| {
        let entries = fs::read_dir(folder.join(kind)).into_iter().flatten().flatten();
        entries.map(move |entry| format!("{kind}/{}", entry.file_name().to_string_lossy()))
    };
    of_kind("nodes").chain(of_kind("pools")).collect()
}

pub fn read_tree(folder: &Path, member: &str) -> Result<ReviewTree, Invalid> {
    let folder = folder.join(member);
    ReviewTree::read(&folder).map_err(|error| cannot("read", &folder, &error))
}

/// A unified diff from what the folder holds for `member` to `wanted`. It is empty when they agree.
pub fn compare(folder: &Path, member: &str, wanted: &ReviewTree) -> Result<String, Invalid> {
    let stored = read_tree(folder, member)?;
    let mut diff = String::new();
    if stored == *wanted {
        return Ok(diff);
    }
    for name in stored.0.keys().chain(wanted.0.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [&stored, wanted].map(|tree| tree.0.get(name).map(|bytes| &**bytes));
        if old != new {
            let path = printable(&folder.join(member).join(name).to_string_lossy());
            let [before, after] = [old, new].map(|side| side.map_or("/dev/null", |_| &path));
            let hunks = hunks(old.unwrap_or_default(), new.unwrap_or_default(), CONTEXT_LINES);
            diff += &format!("--- {before}\n+++ {after}\n{hunks}");
        }
    }
    Ok(diff)
}
