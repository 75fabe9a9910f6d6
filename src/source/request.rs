//! What a command asks to have read.

use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Request {
    pub manifest: PathBuf,
    pub variables: Vec<Variable>,
    /// No file outside this folder is read.
    pub confine: Option<PathBuf>,
    /// Files and folders of secrets that the command names.
    pub secrets: Vec<PathBuf>,
    pub sight: Sight,
    /// In place of the disk.
    pub store: Option<Arc<dyn FileStore>>,
}

/// What a run sees of private files. Whatever comes out the same without them cannot tell anything of them.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sight {
    #[default]
    Whole,
    /// A private include or module is empty.
    NoPrivateDocuments,
    /// So is a private `source` or `template`.
    NothingPrivate,
}

/// Another state of the files, such as a commit.
pub trait FileStore: Send + Sync {
    /// The real path to which `path` leads there.
    fn locate(&self, path: &Path) -> PathBuf;
    /// `None` leaves the file to the disk.
    fn read(&self, real: &Path) -> Option<io::Result<Vec<u8>>>;
}

/// `--var NAME=VALUE`.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

impl FromStr for Variable {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=VALUE")?;
        Ok(Self { name: name.into(), value: value.into() })
    }
}
