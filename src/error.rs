//! The one error type. Each message names the file and the cause, and is fit to show a user.

use std::fmt;
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::message::{Message, message, option};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job stopped.
///
/// It displays options as Rust names them. A front end with its own names for them calls [`Error::message`] and
/// [`Message::spelled`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An option has a value that makes no sense, or two options cannot go together.
    Usage {
        /// What is wrong. [`Message::options`] lists the options involved.
        message: Message,
    },
    /// A number is outside its limits.
    OutOfRange {
        /// The option or quantity.
        what: Message,
        /// The number that was given.
        value: usize,
        /// The numbers that are allowed.
        limits: RangeInclusive<usize>,
    },
    /// An image, a label layer, a model or an output's name cannot be used.
    Input {
        /// The file at fault, or the name of data in memory, where a single one is to blame.
        path: Option<PathBuf>,
        /// What is wrong with it.
        message: Message,
    },
    /// The operating system refused to read or write a file.
    Io {
        /// The file, under the name that the user gave.
        path: PathBuf,
        /// What the operating system said.
        source: io::Error,
        /// The file that refers to `path`, such as the VRT that lists it.
        named_in: Option<PathBuf>,
    },
    /// An output exists, and the caller did not allow replacing it.
    OutputExists {
        /// The output.
        path: PathBuf,
    },
    /// The job does not fit in the memory budget.
    Memory {
        /// The image or other input that the job was for.
        name: String,
        /// The bytes that it needs.
        needed: usize,
        /// The bytes that it may use.
        budget: usize,
    },
    /// The GPU is missing, was lost or gave a wrong answer.
    Device {
        /// What happened.
        message: Message,
    },
    /// The [`Observer`](crate::Observer) asked to stop.
    Cancelled,
}

impl Error {
    /// An [`Error::Usage`].
    pub fn usage(message: impl Into<Message>) -> Self {
        Self::Usage { message: message.into() }
    }

    /// An [`Error::Input`] that blames no single file.
    pub fn input(message: impl Into<Message>) -> Self {
        Self::Input { path: None, message: message.into() }
    }

    /// An [`Error::Input`] about the file, or the data in memory, that has this name.
    pub fn in_file(path: impl AsRef<Path>, cause: impl Into<Message>) -> Self {
        Self::Input { path: Some(path.as_ref().to_owned()), message: cause.into() }
    }

    /// An [`Error::Device`].
    pub fn device(message: impl Into<Message>) -> Self {
        Self::Device { message: message.into() }
    }

    /// For `map_err`: makes an [`Error::Io`] about the file at `path`.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |source| Self::Io { path: path.to_owned(), source, named_in: None }
    }

    /// Sorts the error of a parser or library that worked on the file at `path`. A refusal by the operating system
    /// becomes [`Error::Io`], and anything else is blamed on the file's contents.
    pub(crate) fn from_boxed(path: impl AsRef<Path>, cause: Box<dyn std::error::Error + Send + Sync>) -> Self {
        let path = path.as_ref();
        let cause = match cause.downcast::<Self>() {
            Ok(error) => return error.inside(path),
            Err(other) => other,
        };
        match cause.downcast::<io::Error>() {
            Ok(error) if error.raw_os_error().is_some() => Self::io(path)(*error),
            Ok(error) => Self::in_file(path, error.to_string()),
            Err(other) => Self::in_file(
                path,
                other.downcast::<Message>().map_or_else(|other| other.to_string().into(), |own| *own),
            ),
        }
    }

    /// Adds the name of the file that was being read when this error arose. An I/O error stays an I/O error.
    pub(crate) fn inside(self, outer: impl AsRef<Path>) -> Self {
        let outer = outer.as_ref();
        match self {
            Self::Io { path, source, named_in: None } if path != outer => {
                Self::Io { path, source, named_in: Some(outer.to_owned()) }
            }
            Self::Usage { .. } | Self::OutOfRange { .. } | Self::Input { .. } => Self::in_file(outer, self.message()),
            other => other,
        }
    }

    /// Whether the caller's options are at fault, and not the data or the machine.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Usage { .. } | Self::OutOfRange { .. })
    }

    /// All that a user should be told.
    pub fn message(&self) -> Message {
        let about = |path: &Path, cause: Message| message!("{}: {}", path.display().to_string(), cause);
        match self {
            Self::Usage { message } | Self::Device { message } | Self::Input { path: None, message } => message.clone(),
            Self::OutOfRange { what, value, limits } => {
                let (least, most) = (limits.start(), limits.end());
                message!("{} must be from {least} to {most}, not {value}", what)
            }
            Self::Input { path: Some(path), message } => about(path, message.clone()),
            Self::Io { path, source, named_in: None } => about(path, source.to_string().into()),
            Self::Io { path, source, named_in: Some(outer) } => about(outer, about(path, source.to_string().into())),
            Self::OutputExists { path } => {
                about(path, message!("already exists; add {} to replace it", option("overwrite").on()))
            }
            Self::Memory { name, needed, budget } => {
                let [needed, budget] = [needed, budget].map(|bytes| format!("{}M", bytes.div_ceil(1 << 20)));
                message!("{name}: this job needs {}, and has {budget}", option("memory").set_to(needed))
            }
            Self::Cancelled => "interrupted".into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.message().fmt(formatter)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::Io { source, .. } = self { Some(source) } else { None }
    }
}
