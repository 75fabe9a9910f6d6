//! Places in the files that were read.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;

/// A file in `Sources`. The manifest named on the command line is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// The files that spans point into.
pub trait SourceLines {
    fn name(&self, file: FileId) -> String;
    /// One line, counted from 0.
    fn line(&self, file: FileId, line: u32) -> Option<String>;
}

/// A stretch of a file. Lines and columns count characters from 0, and the end is exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    /// The value's lines are the file's lines, each indented by `column`: a `|` block, or a whole file.
    pub verbatim: bool,
}

impl Span {
    /// The place of a piece of the text that this span holds, or the span itself where that cannot be told.
    pub fn within(self, line: usize, column: usize, length: usize) -> Self {
        let add = |base: u32, more: usize| base.saturating_add(u32::try_from(more).unwrap_or(u32::MAX));
        let line = add(self.line, line);
        let column = add(self.column, column);
        if !self.verbatim || line > self.end_line {
            return self;
        }
        Self { file: self.file, line, column, end_line: line, end_column: add(column, length), verbatim: false }
    }

    /// Whether `other` starts in this stretch.
    pub fn holds(self, other: Self) -> bool {
        let ends = (self.line, self.column)..=(self.end_line, self.end_column);
        self.file == other.file && ends.contains(&(other.line, other.column))
    }

    /// Like `within`, for `length` bytes at `offset` of `text`.
    pub fn at_offset(self, text: &str, offset: usize, length: usize) -> Self {
        let before = text.get(..offset).unwrap_or_default();
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        self.within(before.matches('\n').count(), column, length)
    }
}

/// A value and where it was written. It compares and sorts as the value alone, so it serves as a map's key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    pub fn new(value: T, span: Span) -> Self {
        Self { value, span }
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Borrow<T> for Spanned<T> {
    fn borrow(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for Spanned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Spanned<T> {}

impl<T: Ord> PartialOrd for Spanned<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Ord> Ord for Spanned<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.value.cmp(&other.value)
    }
}

impl<T: fmt::Display> fmt::Display for Spanned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
