//! Changing some lines of a file that others write too.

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
        for edit in &step.edits {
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
            for (edit, line) in step.edits.iter().zip(filled) {
                apply(edit, line, lines);
            }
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

fn apply(edit: &Edit, new: Vec<u8>, lines: &mut Lines) {
    match edit {
        Edit::Set { .. } => {
            let is_replaced = |line: &Vec<u8>| concerns(edit, line) || *line == new;
            let at = lines.iter().position(is_replaced).unwrap_or(lines.len());
            lines.retain(|line| !is_replaced(line));
            lines.insert(at, new);
        }
        Edit::CommentOut { .. } => {
            for line in lines.iter_mut().filter(|line| concerns(edit, line)) {
                line.insert(0, b'#');
            }
        }
    }
}

/// Whether `line` is one that `edit` replaces or comments out.
pub fn concerns(edit: &Edit, line: &[u8]) -> bool {
    let bare = line.trim_ascii_start();
    match edit {
        Edit::Set { prefix, .. } => {
            let exported =
                bare.strip_prefix(b"export").filter(|rest| rest.first().is_some_and(u8::is_ascii_whitespace));
            [bare, exported.unwrap_or(bare).trim_ascii_start()].iter().any(|text| text.starts_with(prefix.as_bytes()))
        }
        Edit::CommentOut { field, equals } => {
            let mut fields = bare.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
            !bare.starts_with(b"#") && fields.nth(*field) == Some(equals.as_bytes())
        }
    }
}

/// Whether `edit` has nothing to do. A line with holes need only be there.
pub fn is_in_force(edit: &Edit, lines: &Lines) -> bool {
    match edit {
        Edit::Set { line, .. } => match line.parts() {
            [Part::Literal(text)] => {
                lines.contains(text) && lines.iter().all(|line| line == text || !concerns(edit, line))
            }
            _ => lines.iter().any(|line| concerns(edit, line)),
        },
        Edit::CommentOut { .. } => !lines.iter().any(|line| concerns(edit, line)),
    }
}
