//! Whether a unit started before something that it reads was written.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::fetch;
use super::systemd::{self, Loads, UnitState};
use crate::boot::calendar::{self, changed_at};
use crate::boot::fault::Result;
use crate::boot::paths::DROPPED_PATH;
use crate::boot::root::Root;
use crate::bundle::{AbsPath, Action, Plan, Written, own_unit_paths, path_below};

/// Notes which files an update is about to take away, and which units read them: what is gone has no time of its own.
pub fn note_dropped(old: &Plan, files: &BTreeSet<String>) -> Result<()> {
    let old = old.outline();
    let readers = old.readers_of(files);
    let now = calendar::now().as_micros();
    let lines: String = readers.chain(files.iter().map(String::as_str)).map(|it| format!("{now} {it}\n")).collect();
    if lines.is_empty() { Ok(()) } else { systemd::append(DROPPED_PATH, &lines) }
}

/// When files last changed.
pub struct Changes<'a> {
    root: &'a Root,
    loads: Loads,
    /// What the plan writes, other than folders and the members of archives.
    written: BTreeSet<&'a str>,
    /// The folder of each archive, and its members.
    archives: Vec<(&'a AbsPath, Vec<String>)>,
    /// By path or by unit.
    dropped: BTreeMap<String, Duration>,
}

impl<'a> Changes<'a> {
    pub fn read(root: &'a Root, plan: &'a Plan) -> Result<Self> {
        let mut written: BTreeSet<&str> = plan.files.keys().map(|path| &**path).collect();
        let mut archives = Vec::new();
        for step in plan.steps() {
            match (&step.action, step.action.writes()) {
                (Action::Fetch(fetch), Some((folder, Written::Archive))) => {
                    let members = fetch::unpacked(root, fetch, plan).unwrap_or_default().into_keys();
                    archives.push((folder, members.collect()));
                }
                (_, Some((_, Written::Directory)) | None) => {}
                (_, Some((path, _))) => drop(written.insert(path)),
            }
        }
        let mut dropped = BTreeMap::new();
        for (time, subject) in root.read_text(DROPPED_PATH)?.lines().filter_map(|line| line.split_once(' ')) {
            dropped.insert(subject.to_owned(), Duration::from_micros(time.parse().unwrap_or(0)));
        }
        Ok(Self { root, loads: Loads::read()?, written, archives, dropped })
    }

    /// For a unit of the plan, which lists what it reads.
    pub fn is_stale(&self, unit: &str, state: &UnitState, listed: &[AbsPath]) -> Result<bool> {
        let mut own = Duration::ZERO;
        for path in own_unit_paths(unit) {
            own = own.max(self.of_folder(&path)?);
        }
        let mut last = self.loads.in_force(own).max(self.dropped.get(unit).copied().unwrap_or_default());
        for path in listed {
            last = last.max(self.of_listed(path)?);
        }
        Ok(last > state.since() || self.has_new_program(unit, state)?)
    }

    /// The last change among the files that the bundle writes or has dropped, and that `is_read` chooses.
    pub fn among(&self, is_read: impl Fn(&str) -> bool) -> Result<Duration> {
        let members = self.archives.iter().flat_map(|(_, members)| members).map(String::as_str);
        let dropped = self.dropped.iter().filter(|(path, _)| is_read(path));
        let mut last = dropped.map(|(_, time)| *time).max().unwrap_or_default();
        for path in self.written.iter().copied().chain(members).filter(|path| is_read(path)) {
            last = last.max(self.of_file(path)?);
        }
        Ok(last)
    }

    /// The plan does not say which files a package or a command replaces.
    fn has_new_program(&self, unit: &str, state: &UnitState) -> Result<bool> {
        let Some(since) = state.program_since() else { return Ok(false) };
        let Some(program) = systemd::command_words(unit)?.into_iter().next() else { return Ok(false) };
        let changed = if program.starts_with('/') { self.of_file(&program)? } else { Duration::ZERO };
        // An image that was built after what the clock says has not changed since.
        Ok(changed > since && changed <= calendar::now())
    }

    fn of_listed(&self, path: &str) -> Result<Duration> {
        if self.written.contains(path) {
            return self.of_file(path);
        }
        if !self.archives.iter().any(|(folder, _)| ***folder == *path || path_below(path, folder).is_some()) {
            return self.of_folder(path);
        }
        // Beside an archive's members lies what the program itself writes.
        let real = self.root.inside(&self.root.follow(path)?);
        self.among(|member| [path, &real].iter().any(|at| member == *at || path_below(member, at).is_some()))
    }

    /// A link counts, and so does the file that it leads to.
    fn of_file(&self, path: &str) -> Result<Duration> {
        let target = self.root.follow(path)?.metadata().ok().filter(|found| !found.is_dir());
        Ok(self.root.stat(path)?.iter().chain(&target).map(changed_at).max().unwrap_or_default())
    }

    /// A folder's own time tells when a file was removed from it.
    fn of_folder(&self, path: &str) -> Result<Duration> {
        let mut last = Duration::ZERO;
        for path in self.root.list(path)?.iter().map(String::as_str).chain([path]) {
            last = last.max(self.root.follow(path)?.metadata().map_or(Duration::ZERO, |found| changed_at(&found)));
        }
        Ok(last)
    }
}
