//! The one error type. Each message names the file and the cause, and is fit to show a user.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is out of range, or two options cannot go together.
    #[error("{0}")]
    Usage(String),
    /// An image, a label layer or a model cannot be used.
    #[error("{0}")]
    Input(String),
    /// The operating system refused to read or write a file.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file, under the name that the user gave.
        path: PathBuf,
        /// What the operating system said.
        source: std::io::Error,
    },
    /// The GPU is missing, was lost or gave a wrong answer.
    #[error("{0}")]
    Device(String),
    /// The [`Observer`](crate::Observer) asked to stop.
    #[error("interrupted")]
    Cancelled,
}

impl Error {
    /// A fault in the contents of the file at `path`.
    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    /// For `map_err`: names the file that an I/O error is about.
    #[doc(hidden)]
    pub fn io(path: &Path) -> impl Fn(std::io::Error) -> Self + '_ {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
