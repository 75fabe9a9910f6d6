//! The changes of one node: in its files, and in its index.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::upgrade::Upgrade;
use super::{Change, Kind, Sides, fields, update, warnings};
use crate::bundle::{RELEASE_PATH, Refusal};
use crate::resolve::Recent;
use crate::review::hunks::{edits, hunk_list, printable};
use crate::review::index::Entry;
use crate::review::tree::{INDEX, real_path};

const CONTEXT_LINES: usize = 2;

/// Lets nodes share a change, so that a list of all of them is compared and held once.
#[derive(Default)]
pub struct Shared {
    /// For the old side and the new.
    pub(super) entries: [Recent<String, Entry>; 2],
    files: Recent<ChangedFile, Vec<Arc<Change>>>,
    /// From the step's two whole lines to its fields.
    steps: Recent<Change, Arc<Change>>,
}

/// All that decides the changes of the file at some path.
#[derive(PartialEq)]
struct ChangedFile {
    kind: Kind,
    before: Arc<[u8]>,
    after: Arc<[u8]>,
    obstacle: Option<&'static str>,
    upgrade: Option<Upgrade>,
    is_manifest: bool,
}

impl ChangedFile {
    fn changes(&self, path: &str) -> Vec<Arc<Change>> {
        let mut hunks = hunk_list(&self.before, &self.after, CONTEXT_LINES);
        // An empty file has no lines to show.
        hunks.resize(hunks.len().max(1), Vec::new());
        let mut changes = Vec::new();
        for lines in hunks {
            let obstacle = match &self.upgrade {
                Some(upgrade) if upgrade.explains(&lines) => {
                    upgrade.refusal.filter(|_| path == RELEASE_PATH).map(Refusal::cause)
                }
                _ => self.obstacle,
            };
            changes.push(Change { path: printable(path), kind: self.kind, lines, obstacle, warning: None });
        }
        if let Some(last) = changes.last_mut().filter(|_| self.is_manifest && self.kind != Kind::Added) {
            last.warning = warnings::for_manifest(&self.before, &self.after);
        }
        changes.into_iter().map(Arc::new).collect()
    }
}

impl Sides<'_> {
    pub(super) fn file_changes(&mut self, upgrade: Option<&Upgrade>, shared: &Shared) -> Vec<Arc<Change>> {
        let (old, new) = (self.old, self.new);
        let once_only = update::OnceOnly::of(self);
        let mut changes = Vec::new();
        for name in old.0.keys().chain(new.0.keys()).filter(|name| *name != INDEX).collect::<BTreeSet<_>>() {
            let [before, after] = [old, new].map(|tree| tree.0.get(name));
            let kind = match (before, after) {
                _ if before == after => continue,
                (None, _) => Kind::Added,
                (_, None) => Kind::Removed,
                _ => Kind::Changed,
            };
            let path = real_path(name);
            let file = ChangedFile {
                kind,
                before: before.cloned().unwrap_or_default(),
                after: after.cloned().unwrap_or_default(),
                obstacle: once_only.obstacle(&path, kind),
                upgrade: upgrade.cloned(),
                is_manifest: warnings::is_manifest(self, &path),
            };
            changes.extend(shared.files.answer(&path, file, |file| file.changes(&path)));
            self.changed_files.push(path);
        }
        changes
    }

    /// The old and the new form of an entry make one change.
    pub(super) fn index_changes(&mut self, old: &[&str], new: &[&str], shared: &Shared) -> Vec<Arc<Change>> {
        let mut places = HashMap::new();
        let mut changes = Vec::new();
        for line in edits(old, new).iter().flat_map(|edit| edit.iter_changes(old, new)) {
            let (entry, is_old) = match (line.old_index(), line.new_index()) {
                (Some(at), None) => (&self.old_entries[at], true),
                (None, Some(at)) => (&self.new_entries[at], false),
                _ => continue,
            };
            let at = *places.entry(entry.subject()).or_insert(changes.len());
            if at == changes.len() {
                changes.push(Change {
                    path: INDEX.to_owned(),
                    kind: Kind::Changed,
                    lines: Vec::new(),
                    obstacle: None,
                    warning: None,
                });
                self.changed_entries.push((None, None));
            }
            let (change, forms) = (&mut changes[at], &mut self.changed_entries[at]);
            *(if is_old { &mut forms.0 } else { &mut forms.1 }) = Some(entry);
            change.lines.push(format!("{}{}", line.tag(), printable(line.value())));
            change.obstacle = change.obstacle.or(update::for_entry(self, entry, is_old));
            if is_old {
                change.warning = warnings::for_entry(self, entry);
            }
        }
        let finish = |(change, forms): (Change, &(Option<&Entry>, Option<&Entry>))| match *forms {
            (Some(Entry::Step(task, before)), Some(Entry::Step(_, after))) if change.lines.len() == 2 => {
                shared.steps.answer(&after.name, change, |change| {
                    let fields = fields::lines(task, before, after);
                    Change { lines: if fields.is_empty() { change.lines.clone() } else { fields }, ..change.clone() }
                        .into()
                })
            }
            (Some(before), Some(after @ Entry::Fingerprint(name, _))) if before != after => {
                Change { obstacle: update::for_value(self, name), ..change }.into()
            }
            _ => change.into(),
        };
        changes.into_iter().zip(&self.changed_entries).map(finish).collect()
    }
}
