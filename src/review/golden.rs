//! A golden folder: one review tree for each node, to commit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::hunks::{hunks, printable};
use super::identity::Identity;
use super::index::Entry;
use super::sharing::{NODES, SHARED};
use super::tree::{INDEX, ReviewTree, stored_name};
use crate::bundle::Invalid;
use crate::pipeline::folder::{Layout, Stage, cannot, leaves};

const HEADING: &str = "swc-gen golden trees, format ";
/// The second has shared trees.
const FORMATS: [&str; 2] = ["1", "2"];
const ATTRIBUTES: &str = ".gitattributes";
/// Lists the files among the trees that swc-gen did not write, so that nobody takes them for a node's.
const OTHERS: &str = "OTHERS";
const KINDS: [&str; 3] = ["nodes", "pools", SHARED];
const CONTEXT_LINES: usize = 3;

pub const LAYOUT: Layout = Layout { marker: INDEX, owner, is_newer: |marker| marker.starts_with(HEADING.as_bytes()) };

fn owner(marker: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(marker).replace('\r', "");
    let (format, cluster) = text.strip_prefix(HEADING)?.split_once("\ncluster ")?;
    FORMATS.contains(&format).then(|| cluster.trim_end().to_owned())
}

/// Every file has the same mode, since git keeps next to none. The real ones are in the index.
pub fn write_tree(stage: &Stage, folder: &str, tree: &ReviewTree) -> Result<(), Invalid> {
    tree.0.iter().try_for_each(|(name, bytes)| stage.write(&format!("{folder}/{name}"), bytes, false))
}

/// Gives the files of others that it has kept among the trees.
pub fn finish(stage: Stage, before: &Golden, cluster: &str) -> Result<Vec<String>, Invalid> {
    let written = before.written();
    let is_kept = |path: &&String| !written.contains(*path) && !stage.has(path);
    let others: Vec<String> = before.files.iter().filter(is_kept).cloned().collect();
    if !others.is_empty() {
        stage.write(OTHERS, (others.join("\n") + "\n").as_bytes(), false)?;
    }
    stage.write(ATTRIBUTES, b"# Keeps git from converting line ends.\n* -text\n", false)?;
    let format = FORMATS[usize::from(stage.has(SHARED))];
    stage.write(INDEX, format!("{HEADING}{format}\ncluster {cluster}\n").as_bytes(), false)?;
    stage.commit(&written).map(|()| others)
}

/// A folder as it is stored. No link in it is followed: that could bring any file of the machine into a diff.
pub struct Golden {
    folder: PathBuf,
    /// `None` for a folder that `golden` has not written.
    pub cluster: Option<String>,
    /// Everything among the trees, by its path from the folder.
    files: BTreeSet<String>,
    others: BTreeSet<String>,
    /// By `nodes/NAME` and `pools/NAME`: the folder of the tree and, if that is shared, what fills it.
    members: BTreeMap<String, (String, Option<Identity>)>,
}

impl Golden {
    /// A folder that is not there has no trees.
    pub fn open(folder: &Path) -> Result<Self, Invalid> {
        let mut golden =
            Self { folder: folder.into(), cluster: None, files: [].into(), others: [].into(), members: [].into() };
        let is_folder = |path: &str| folder.join(path).symlink_metadata().is_ok_and(|found| found.is_dir());
        for kind in KINDS.into_iter().filter(|kind| is_folder(kind)) {
            let found = leaves(&folder.join(kind)).map_err(|error| cannot("read", &folder.join(kind), &error))?;
            golden.files.extend(found.iter().map(|path| format!("{kind}/{path}")).filter(|path| !is_folder(path)));
        }
        golden.cluster = owner(golden.text(INDEX).as_bytes());
        golden.others = golden.text(OTHERS).lines().map(str::to_owned).collect();
        for tree in golden.trees() {
            if !tree.starts_with(SHARED) {
                golden.members.insert(tree.clone(), (tree, None));
                continue;
            }
            for line in golden.text(&format!("{tree}/{NODES}")).lines() {
                golden
                    .members
                    .extend(Identity::from_line(line).map(|(name, identity)| (name, (tree.clone(), Some(identity)))));
            }
        }
        Ok(golden)
    }

    fn trees(&self) -> BTreeSet<String> {
        let tree_of = |path: &String| Some(path[..path.match_indices('/').nth(1)?.0].to_owned());
        self.files.difference(&self.others).filter_map(tree_of).collect()
    }

    fn bytes(&self, path: &str) -> std::io::Result<Vec<u8>> {
        let path = self.folder.join(path);
        if path.symlink_metadata()?.is_file() { fs::read(path) } else { Ok(b"(not a regular file)\n".into()) }
    }

    fn text(&self, path: &str) -> String {
        String::from_utf8_lossy(&self.bytes(path).unwrap_or_default()).into_owned()
    }

    /// The files that `golden` wrote, by each tree's own index.
    fn written(&self) -> BTreeSet<String> {
        let mut written = BTreeSet::from([INDEX, ATTRIBUTES, OTHERS].map(str::to_owned));
        for tree in self.trees() {
            let index = self.text(&format!("{tree}/{INDEX}"));
            let listed =
                index.lines().filter(|line| line.starts_with("file ")).filter_map(|line| match Entry::read(line) {
                    Entry::File { path, .. } => Some(stored_name(&path)),
                    _ => None,
                });
            written.extend(listed.chain([INDEX, NODES].map(str::to_owned)).map(|name| format!("{tree}/{name}")));
        }
        written
    }

    pub fn members(&self) -> impl Iterator<Item = &String> {
        self.members.keys()
    }

    pub fn tree(&self, member: &str) -> Result<Option<ReviewTree>, Invalid> {
        let Some((folder, identity)) = self.members.get(member) else { return Ok(None) };
        let start = format!("{folder}/");
        let mut tree = ReviewTree::default();
        for path in self.files.range(start.clone()..).take_while(|path| path.starts_with(&start)) {
            if !self.others.contains(path) {
                let bytes = self.bytes(path).map_err(|error| cannot("read", &self.folder.join(path), &error))?;
                tree.0.insert(path[start.len()..].to_owned(), bytes.into());
            }
        }
        Ok(Some(match identity {
            Some(identity) => {
                tree.0.remove(NODES);
                identity.fill(&tree)
            }
            None => tree,
        }))
    }

    /// A unified diff from what the folder holds for `member` to `wanted`. It is empty when they agree.
    pub fn compare(&self, member: &str, wanted: &ReviewTree) -> Result<String, Invalid> {
        let stored = self.tree(member)?.unwrap_or_default();
        let mut diff = String::new();
        for name in stored.0.keys().chain(wanted.0.keys()).collect::<BTreeSet<_>>() {
            let [old, new] = [&stored, wanted].map(|tree| tree.0.get(name).map(|bytes| &**bytes));
            if old != new {
                let path = printable(&self.folder.join(member).join(name).to_string_lossy());
                let [before, after] = [old, new].map(|side| side.map_or("/dev/null", |_| &path));
                let hunks = hunks(old.unwrap_or_default(), new.unwrap_or_default(), CONTEXT_LINES);
                diff += &format!("--- {before}\n+++ {after}\n{hunks}");
            }
        }
        Ok(diff)
    }
}
