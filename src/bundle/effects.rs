//! What each kind of step reads, writes and undoes. No match here has a catch-all, so a new kind must answer them all.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::{AbsPath, Action, Edit, EditLines, Fetch, Template, Units, User, own_unit_paths, template_path};

/// What a step leaves at its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Directory,
    Link,
    /// A downloaded file.
    Download,
    /// A folder, with the members of a downloaded archive in it.
    Archive,
    /// A file from a template of the bundle.
    Rendered,
    /// Some lines of a file that others write too.
    Lines,
}

/// What an update takes back when it drops a step.
#[derive(Clone, Copy)]
pub enum Undo<'a> {
    /// What the step made may hold data, or is not known.
    Nothing,
    /// The file or link.
    File(&'a AbsPath),
    /// The members of the archive, unless they have changed.
    Members(&'a Fetch),
    /// The lines that it set. Those that it commented out stay so.
    Lines(&'a EditLines),
    /// The account's keys and groups. The account stays.
    Access(&'a User),
    /// Its masks, and the links and processes of the bundle's own units.
    Units(&'a Units),
}

impl Action {
    /// The one path that the step writes, and what it leaves there.
    pub fn writes(&self) -> Option<(&AbsPath, Written)> {
        match self {
            Self::Directory(directory) => Some((&directory.path, Written::Directory)),
            Self::Link(link) => Some((&link.path, Written::Link)),
            Self::Fetch(fetch) if fetch.unpack.is_some() => Some((&fetch.path, Written::Archive)),
            Self::Fetch(fetch) => Some((&fetch.path, Written::Download)),
            Self::Render(render) => Some((&render.path, Written::Rendered)),
            Self::EditLines(lines) => Some((&lines.path, Written::Lines)),
            Self::User(_) | Self::Exec(_) | Self::Packages(_) | Self::Filesystem(_) | Self::Units(_) => None,
        }
    }

    /// The path of [`Self::writes`].
    pub fn path(&self) -> Option<&AbsPath> {
        self.writes().map(|(path, _)| path)
    }

    /// Whether it runs programs, so that the plan does not say which files it changes.
    pub fn is_opaque(&self) -> bool {
        match self {
            Self::User(_) | Self::Exec(_) | Self::Packages(_) => true,
            Self::Directory(_)
            | Self::Link(_)
            | Self::Fetch(_)
            | Self::Render(_)
            | Self::EditLines(_)
            | Self::Filesystem(_)
            | Self::Units(_) => false,
        }
    }

    /// Whether it may change what the bundle or another step has written.
    pub fn amends(&self) -> bool {
        self.is_opaque() || matches!(self.writes(), Some((_, Written::Lines)))
    }

    /// Whether it only writes its path, from what is on the node. Such a step is quick, and harmless to repeat.
    pub fn is_quick(&self) -> bool {
        match self {
            Self::Directory(_) | Self::Link(_) | Self::Render(_) | Self::EditLines(_) => true,
            Self::User(_)
            | Self::Fetch(_)
            | Self::Exec(_)
            | Self::Packages(_)
            | Self::Filesystem(_)
            | Self::Units(_) => false,
        }
    }

    /// The templates that are written in the step itself.
    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Exec(exec) => exec.words().chain(exec.environment.values()).collect(),
            Self::EditLines(lines) => lines.set_lines().collect(),
            Self::User(_)
            | Self::Directory(_)
            | Self::Link(_)
            | Self::Fetch(_)
            | Self::Render(_)
            | Self::Packages(_)
            | Self::Filesystem(_)
            | Self::Units(_) => Vec::new(),
        }
    }

    /// The file of the bundle that holds the step's template.
    pub fn template_file(&self) -> Option<String> {
        let (path, written) = self.writes()?;
        (written == Written::Rendered).then(|| template_path(path))
    }

    /// The files and folders that it is known to read, besides its template. A step's `watch` adds to them.
    pub fn reads(&self) -> Vec<String> {
        match self {
            Self::Units(units) => {
                let listed = units.restart.values().flatten().map(ToString::to_string);
                let named = units.enable.iter().chain(&units.start).chain(units.restart.keys());
                listed.chain(named.flat_map(|unit| own_unit_paths(unit))).collect()
            }
            Self::User(_)
            | Self::Directory(_)
            | Self::Link(_)
            | Self::Fetch(_)
            | Self::Render(_)
            | Self::EditLines(_)
            | Self::Exec(_)
            | Self::Packages(_)
            | Self::Filesystem(_) => Vec::new(),
        }
    }

    pub fn undo(&self) -> Undo<'_> {
        match self {
            Self::Link(link) => Undo::File(&link.path),
            Self::Render(render) => Undo::File(&render.path),
            Self::Fetch(fetch) if fetch.unpack.is_some() => Undo::Members(fetch),
            Self::Fetch(fetch) => Undo::File(&fetch.path),
            Self::EditLines(lines) => Undo::Lines(lines),
            Self::User(user) => Undo::Access(user),
            Self::Units(units) => Undo::Units(units),
            Self::Directory(_) | Self::Exec(_) | Self::Packages(_) | Self::Filesystem(_) => Undo::Nothing,
        }
    }
}

impl super::Plan {
    /// The paths at which it puts a whole file or a link of its own.
    pub fn own_files(&self) -> BTreeSet<&str> {
        let written = self.steps().filter_map(|step| match step.action.writes()? {
            (path, Written::Link | Written::Download | Written::Rendered) => Some(path),
            (_, Written::Directory | Written::Archive | Written::Lines) => None,
        });
        self.files.keys().chain(written).map(|path| &**path).collect()
    }

    /// Whether it needs a folder at `folder`.
    pub fn writes_below(&self, folder: &str) -> bool {
        let is_below = |(path, written): (&AbsPath, Written)| {
            path.is_under(folder) || &**path == folder && matches!(written, Written::Directory | Written::Archive)
        };
        let start = format!("{folder}/");
        let mut later = self.files.range::<str, _>((Bound::Included(&*start), Bound::Unbounded));
        later.next().is_some_and(|(path, _)| path.is_under(folder))
            || self.steps().filter_map(|step| step.action.writes()).any(is_below)
    }
}

impl super::Step {
    /// The files and folders that count as part of the step.
    pub fn reads(&self) -> Vec<String> {
        self.watch.iter().map(ToString::to_string).chain(self.action.reads()).collect()
    }
}

impl super::Exec {
    /// The words of all its command lines.
    pub fn words(&self) -> impl Iterator<Item = &Template> {
        self.command.iter().chain(&self.unless).chain(&self.recover)
    }
}

impl EditLines {
    pub fn set_lines(&self) -> impl Iterator<Item = &Template> {
        self.edits.iter().filter_map(|edit| match edit {
            Edit::Set { line, .. } => Some(line),
            Edit::CommentOut { .. } => None,
        })
    }
}
