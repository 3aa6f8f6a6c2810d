//! Files that appear under their names only when they are complete.
//!
//! An output is built in a locked folder beside it, `NAME.texseg-part`. The name is fixed so that a second run finds
//! the lock, and so that what a killed run left is reused or cleared, never piled up.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::{Error, Result};

/// The right to write one file. Dropped before the file is complete, it leaves nothing but saved progress.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    overwrite: bool,
    inputs: Vec<PathBuf>,
    folder: PathBuf,
    _lock: Handle,
}

impl Output {
    /// Checks at once that `path` can be written, is none of `inputs`, and is new unless `overwrite`.
    pub fn claim(path: impl AsRef<Path>, overwrite: bool, inputs: &[PathBuf]) -> Result<Self> {
        let path = path.as_ref();
        refuse_input(path, inputs)?;
        check_name(path, overwrite)?;
        let folder = with_suffix(path, ".texseg-part");
        let _lock = lock(&folder).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => Error::in_file(path, "is already being written, by this run or another"),
            ErrorKind::NotFound => Error::io(path)(io::Error::new(error.kind(), "its folder does not exist")),
            _ => Error::io(path)(io::Error::new(error.kind(), format!("cannot write in its folder: {error}"))),
        })?;
        let output = Self { path: path.to_owned(), overwrite, inputs: inputs.to_vec(), folder, _lock };
        if !output.has_saved_progress() {
            remove_if_present(&output.temporary()).map_err(Error::io(path))?;
        }
        Ok(output)
    }

    /// The name that it will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where to build it before [`commit`](Self::commit).
    pub fn temporary(&self) -> PathBuf {
        self.folder.join("output")
    }

    /// Whether an interrupted run left work that can be resumed.
    pub fn has_saved_progress(&self) -> bool {
        self.journal().exists()
    }

    /// Writes the whole file and commits it.
    pub fn write(self, bytes: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.temporary(), bytes).map_err(Error::io(&self.path))?;
        self.commit()
    }

    /// Gives the [`temporary`](Self::temporary) file its name.
    pub(crate) fn commit(self) -> Result<()> {
        self.commit_with(&[])
    }

    /// Commits, and replaces or removes the files named by each suffix, which describe the old contents.
    pub(crate) fn commit_with(self, sidecars: &[(&str, Option<String>)]) -> Result<()> {
        self.publish(sidecars).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Error::in_file(&self.path, "appeared during the run, and was left as it is"),
            _ => Error::io(&self.path)(error),
        })
    }

    fn publish(&self, sidecars: &[(&str, Option<String>)]) -> io::Result<()> {
        let staged = |suffix| with_suffix(&self.temporary(), suffix);
        for (suffix, text) in sidecars {
            text.as_ref().map_or(Ok(()), |text| fs::write(staged(suffix), text))?;
        }
        // Otherwise a power cut could leave the name on a file whose contents never reached the disk.
        File::options().write(true).open(self.temporary())?.sync_data()?;
        let mut file = tempfile::TempPath::try_from_path(self.temporary())?;
        file.disable_cleanup(true);
        if self.overwrite { file.persist(&self.path) } else { file.persist_noclobber(&self.path) }?;
        for (suffix, text) in sidecars {
            let sidecar = with_suffix(&self.path, suffix);
            if text.is_some() { fs::rename(staged(suffix), sidecar) } else { remove_if_present(&sidecar) }?;
        }
        remove_if_present(&self.journal())
    }

    /// Fails if the sidecar with this suffix is one of the inputs.
    pub(crate) fn check_sidecar(&self, suffix: &str) -> Result<()> {
        refuse_input(&with_suffix(&self.path, suffix), &self.inputs)
    }

    /// While this file exists, the work folder outlives the run.
    pub(crate) fn journal(&self) -> PathBuf {
        self.folder.join("journal")
    }

    /// The bytes that are free on its disk, if the system tells.
    pub(crate) fn free_space(&self) -> Option<u64> {
        fs4::available_space(&self.folder).ok()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if !self.has_saved_progress() {
            // Nobody is left to tell of a failure, and the next claim reuses what stays.
            fs::remove_dir_all(&self.folder).ok();
        }
    }
}

/// `path` with more text after its whole name.
pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(crate) fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn refuse_input(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    // Comparing opens both files, which would wait for ever on a pipe.
    let is_same = |input: &&PathBuf| input.is_file() && same_file::is_same_file(path, input).unwrap_or(false);
    match path.is_file().then(|| inputs.iter().find(is_same)).flatten() {
        Some(input) => Err(Error::in_file(path, format!("is the input {}, which is never replaced", input.display()))),
        None => Ok(()),
    }
}

fn check_name(path: &Path, overwrite: bool) -> Result<()> {
    let cause =
        if path.is_dir() || path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator) {
            "names a folder, not a file"
        } else if path.exists() && !path.is_file() {
            "is not an ordinary file"
        } else if !overwrite && path.symlink_metadata().is_ok() {
            return Err(Error::OutputExists { path: path.to_owned() });
        } else {
            return Ok(());
        };
    Err(Error::in_file(path, cause))
}

/// Makes `folder` and locks it until the handle is dropped or the process ends.
fn lock(folder: &Path) -> io::Result<Handle> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists || folder.is_symlink() => return Err(error),
        _ => {}
    }
    let path = folder.join("lock");
    let file = File::options().append(true).create(true).open(&path)?;
    match file.try_lock() {
        Err(TryLockError::Error(error)) if error.kind() == ErrorKind::Unsupported => {}
        locked => locked?,
    }
    // A run that was just ending may have removed the file between our opening and locking it.
    let handle = Handle::from_file(file)?;
    if Handle::from_path(&path).is_ok_and(|named| named == handle) {
        Ok(handle)
    } else {
        Err(ErrorKind::WouldBlock.into())
    }
}
