//! What went wrong, and whether trying again can cure it.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind};
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, BootError>;

/// One pointer wide, since each `?` has its own code to move it, and the executor must be small.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BootError(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub cause: String,
    /// The next thing to try.
    pub help: String,
    /// Only a person can cure it.
    #[serde(rename = "final")]
    pub is_final: bool,
    /// How long a server asked to be left alone.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
    /// Trying again costs nothing, so it is done often.
    #[serde(skip)]
    pub is_local: bool,
}

impl BootError {
    pub fn passing(cause: impl Into<String>, help: impl Into<String>) -> Self {
        let (cause, help) = (cause.into(), help.into());
        Self(Box::new(Fault { cause, help, is_final: false, retry_after: None, is_local: false }))
    }

    /// Something on this machine is not there yet.
    pub fn not_yet(cause: impl Into<String>, help: impl Into<String>) -> Self {
        let mut fault = Self::passing(cause, help);
        fault.is_local = true;
        fault
    }

    pub fn lasting(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self::passing(cause, help).final_if(true)
    }

    pub fn final_if(mut self, is_final: bool) -> Self {
        self.is_final = is_final;
        self
    }

    /// Says what the cause concerns.
    pub fn about(mut self, subject: impl Display) -> Self {
        self.cause = format!("{subject}: {}", self.cause);
        self
    }

    /// `action` completes "cannot".
    pub fn of_io(action: impl Display, error: &io::Error) -> Self {
        let cause = format!("cannot {action}: {error}");
        match error.kind() {
            ErrorKind::PermissionDenied => Self::lasting(cause, "run swc-boot as root"),
            ErrorKind::ReadOnlyFilesystem => Self::lasting(cause, "choose a path that this system lets you write"),
            ErrorKind::IsADirectory
            | ErrorKind::NotADirectory
            | ErrorKind::DirectoryNotEmpty
            | ErrorKind::InvalidFilename
            | ErrorKind::InvalidInput => Self::lasting(cause, "move away what is in the way, or choose another path"),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::passing(cause, "make room on the disk"),
            ErrorKind::NotFound => Self::not_yet(cause, "check what should have put it there"),
            _ => Self::passing(cause, "look for disk or memory errors in `dmesg`"),
        }
    }
}

impl Deref for BootError {
    type Target = Fault;

    fn deref(&self) -> &Fault {
        &self.0
    }
}

impl DerefMut for BootError {
    fn deref_mut(&mut self) -> &mut Fault {
        &mut self.0
    }
}

impl Display for BootError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  help: {}", self.cause.replace('\n', "\n  | "), self.help)
    }
}

/// Turns a failed system call into a fault.
pub trait Doing<T> {
    fn doing(self, verb: &str, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    fn doing(self, verb: &str, subject: impl Display) -> Result<T> {
        self.map_err(|error| BootError::of_io(format_args!("{verb} {subject}"), &error.into()))
    }
}

/// Makes the absence of a file an answer rather than an error.
pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// The bundle is not as the compiler writes one.
pub fn damaged(cause: impl Into<String>) -> BootError {
    BootError::lasting(cause, "compile the bundle again, and copy it without changing it")
}
