//! Changing some lines of a file that others write too.

use std::collections::BTreeSet;

use super::{StepResult, Worker};
use crate::boot::fault::{BootError, Result};
use crate::boot::file_state::FileState;
use crate::boot::root::Root;
use crate::boot::state::Lock;
use crate::boot::write::{self, Access, Ids};
use crate::bundle::{Edit, EditLines, Mode, Part, holes_in};

/// A file's lines, without their ends. Bytes that are not UTF-8 survive.
pub type Lines = Vec<Vec<u8>>;

impl Worker<'_> {
    pub(super) fn edit_lines(&mut self, step: &EditLines) -> Result<StepResult> {
        let mut filled = Vec::new();
        for edit in step.edits.iter() {
            filled.push(match edit {
                Edit::Set { line, .. } if !self.holes.can_fill(line) => return Ok(StepResult::Left),
                Edit::Set { line, .. } => self.holes.fill(line)?,
                Edit::CommentOut { .. } => Vec::new(),
            });
        }
        if filled.iter().any(|line| line.contains(&b'\n') || line.contains(&0)) {
            let cause = format!("a line of {} cannot hold a line break or a NUL", step.path);
            return Err(BootError::lasting(cause, "correct the value where it comes from"));
        }
        let _lock = self.baking.is_none().then(|| Lock::take(self.root, Lock::EDIT)).transpose()?;
        let holds_secret = self.plan.hole_graph().secret_among(holes_in(step.set_lines())).is_some();
        rewrite(self.root, &step.path, holds_secret.then_some(Mode::SECRET), |lines| {
            let mut indexed = Indexed::new(std::mem::take(lines));
            step.edits.iter().zip(filled).for_each(|(edit, line)| indexed.apply(edit, line));
            *lines = indexed.into_lines();
        })?;
        Ok(StepResult::made(&step.path, FileState::through(self.root, &step.path)?))
    }
}

pub fn read(root: &Root, path: &str) -> Result<Lines> {
    let bytes = root.read(path)?.unwrap_or_default();
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    Ok(lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line).to_vec()).collect())
}

/// Rewrites a file if `change` alters its lines. It keeps its owner and, unless one is given, its mode.
pub fn rewrite(root: &Root, path: &str, mode: Option<Mode>, change: impl FnOnce(&mut Lines)) -> Result<()> {
    let before = read(root, path)?;
    let mut lines = before.clone();
    change(&mut lines);
    let found = FileState::through(root, path)?;
    let target = root.inside(&root.follow(path)?);
    let access = match found {
        FileState::File { mode: own, uid, gid: Some(gid), .. } => {
            Access { mode: mode.unwrap_or(own), ids: Some(Ids { uid, gid }) }
        }
        _ if lines == before => return Ok(()),
        _ => mode.unwrap_or(Mode::FILE).into(),
    };
    // Flatcar links files of /etc to defaults in its read-only /usr, and there the link itself must go.
    let is_stock = target.starts_with("/usr/share/") && !path.starts_with("/usr/");
    match lines == before {
        true if is_stock => Ok(()),
        true => write::keep(root, &root.follow(path)?, access),
        false => write::ensure_file(root, if is_stock { path } else { &target }, access, &join(&lines)),
    }
}

pub fn join(lines: &Lines) -> Vec<u8> {
    lines.iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect()
}

/// Lines among which an edit finds its own without reading them all, since `/etc/hosts` may have an edit for each node.
pub struct Indexed {
    /// `None` where a line was removed.
    lines: Vec<Option<Vec<u8>>>,
    /// The [`starts`] of every line that has been at a place.
    places: BTreeSet<(Vec<u8>, usize)>,
}

impl Indexed {
    pub fn new(lines: Lines) -> Self {
        let mut indexed = Self { lines: Vec::new(), places: BTreeSet::new() };
        lines.into_iter().for_each(|line| indexed.put(None, line));
        indexed
    }

    pub fn into_lines(self) -> Lines {
        self.lines.into_iter().flatten().collect()
    }

    /// With no place, the line comes last.
    fn put(&mut self, place: Option<usize>, line: Vec<u8>) {
        let place = place.unwrap_or(self.lines.len());
        self.places.extend(starts(&line).map(|start| (start.to_vec(), place)));
        self.lines.resize(self.lines.len().max(place + 1), None);
        self.lines[place] = Some(line);
    }

    fn find(&self, prefix: &[u8], is_meant: impl Fn(&[u8]) -> bool) -> BTreeSet<usize> {
        let near = self.places.range((prefix.to_vec(), 0)..).take_while(|(start, _)| start.starts_with(prefix));
        near.map(|(_, place)| *place).filter(|place| self.lines[*place].as_deref().is_some_and(&is_meant)).collect()
    }

    fn equal_to(&self, line: &[u8]) -> BTreeSet<usize> {
        self.find(line.trim_ascii_start(), |found| found == line)
    }

    /// The lines that `edit` replaces or comments out.
    fn concerned(&self, edit: &Edit) -> BTreeSet<usize> {
        match edit {
            Edit::Set { prefix, .. } => {
                self.find(prefix.as_bytes(), |line| starts(line).iter().any(|it| it.starts_with(prefix.as_bytes())))
            }
            Edit::CommentOut { field, equals } => self.find(b"", |line| {
                let mut fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
                !line.trim_ascii_start().starts_with(b"#") && fields.nth(*field) == Some(equals.as_bytes())
            }),
        }
    }

    fn apply(&mut self, edit: &Edit, new: Vec<u8>) {
        let mut places = self.concerned(edit);
        match edit {
            Edit::Set { .. } => {
                places.extend(self.equal_to(&new));
                places.iter().for_each(|place| self.lines[*place] = None);
                self.put(places.first().copied(), new);
            }
            Edit::CommentOut { .. } => {
                for place in places {
                    let line = [b"#", self.lines[place].as_deref().unwrap_or_default()].concat();
                    self.put(Some(place), line);
                }
            }
        }
    }

    /// Removes the lines that `edit` concerns.
    pub fn remove(&mut self, edit: &Edit) {
        self.concerned(edit).into_iter().for_each(|place| self.lines[place] = None);
    }

    /// Whether `edit` has nothing to do. A line with holes need only be there.
    pub fn is_in_force(&self, edit: &Edit) -> bool {
        let concerned = self.concerned(edit);
        match edit {
            Edit::Set { line, .. } => match line.parts() {
                [Part::Literal(text)] => {
                    let right = self.equal_to(text);
                    !right.is_empty() && concerned.is_subset(&right)
                }
                _ => !concerned.is_empty(),
            },
            Edit::CommentOut { .. } => concerned.is_empty(),
        }
    }
}

/// The line from where a prefix may stand: after its indent, and after any `export`.
fn starts(line: &[u8]) -> [&[u8]; 2] {
    let bare = line.trim_ascii_start();
    let exported = bare.strip_prefix(b"export").filter(|rest| rest.first().is_some_and(u8::is_ascii_whitespace));
    [bare, exported.unwrap_or(bare).trim_ascii_start()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_finds_what_reading_every_line_would() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |most| -> String {
            (0..random.usize(..most)).map(|_| random.choice(["a", "b", "=", " ", "#", "export "]).unwrap()).collect()
        };
        for _ in 0..2000 {
            let mut lines: Lines = (0..6).map(|_| text(5).into_bytes()).collect();
            let mut indexed = Indexed::new(lines.clone());
            for _ in 0..4 {
                let (prefix, new) = (text(3), text(5) + "a");
                let edit = Edit::Set { prefix: prefix.clone(), line: new.as_str().into() };
                let is_replaced = |line: &Vec<u8>| {
                    line == new.as_bytes() || starts(line).iter().any(|start| start.starts_with(prefix.as_bytes()))
                };
                let at = lines.iter().position(is_replaced).unwrap_or(lines.len());
                lines.retain(|line| !is_replaced(line));
                lines.insert(at, new.clone().into());
                indexed.apply(&edit, new.into());
                assert!(indexed.is_in_force(&edit));
            }
            assert_eq!(indexed.into_lines(), lines);
        }
    }
}
