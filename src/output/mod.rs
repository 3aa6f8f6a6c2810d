//! Files that appear under their names only when they are complete.
//!
//! An output is built in a locked folder beside it, `NAME.texseg-part`, and then renamed. The folder's name is fixed, so
//! a second run finds the lock, and a killed run's leftovers are reused or cleared.

mod filesystem;
mod format;
mod work_folder;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::filesystem::{remove_if_present, stem, with_suffix};
pub use self::format::OutputFormat;
pub(crate) use self::work_folder::Batch;
use self::work_folder::WorkFolder;
use crate::{Error, Result};

/// A file that describes an output, with its new text, or `None` if it is to be removed.
pub(crate) type Sidecar = (PathBuf, Option<String>);

/// The right to write one file. If it is dropped before the file is complete, only saved progress stays behind.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    overwrite: bool,
    inputs: Vec<PathBuf>,
    folder: Arc<WorkFolder>,
    is_intermediate: bool,
}

impl Output {
    /// Checks at once that `path` can be written, is none of `inputs`, and is new unless `overwrite`.
    pub fn claim(path: impl AsRef<Path>, overwrite: bool, inputs: &[PathBuf]) -> Result<Self> {
        let path = path.as_ref();
        refuse_input(path, inputs)?;
        check_name(path)?;
        if !overwrite && exists(path) && !WorkFolder::was_renamed_to(path) {
            return Err(Error::OutputExists { path: path.to_owned() });
        }
        filesystem::check_replaceable(path).map_err(Error::io(path))?;
        let refusal = |kind, cause: &str| Error::io(path)(io::Error::new(kind, cause));
        let folder = WorkFolder::open(path).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => Error::in_file(path, "is already being written, by this run or another"),
            kind @ ErrorKind::NotFound => refusal(kind, "its folder does not exist"),
            kind => refusal(kind, &format!("cannot write in its folder: {error}")),
        })?;
        Ok(Self {
            path: path.to_owned(),
            overwrite,
            inputs: inputs.to_vec(),
            folder: Arc::new(folder),
            is_intermediate: false,
        })
    }

    /// The name that it will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The files that the job reads.
    pub(crate) fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    /// Where the file is built, until it is complete.
    pub fn temporary(&self) -> PathBuf {
        self.folder.output()
    }

    /// The same output, for a job that first builds a raster in it and then converts that to the format of its name.
    pub(crate) fn into_intermediate(self) -> Self {
        Self { is_intermediate: true, ..self }
    }

    /// Whether what is being built is not yet the file that will get the name.
    pub(crate) fn is_intermediate(&self) -> bool {
        self.is_intermediate
    }

    /// Moves the intermediate raster aside, so that the final file can be built, and returns where it now is.
    pub(crate) fn set_aside(&self) -> Result<PathBuf> {
        let aside = with_suffix(&self.temporary(), ".tif");
        filesystem::rename(&self.temporary(), &aside).map_err(Error::io(&self.path))?;
        Ok(aside)
    }

    /// Whether an interrupted run left work that can be resumed.
    pub fn has_saved_progress(&self) -> bool {
        self.journal().exists()
    }

    /// Writes the whole file and gives it its name.
    pub fn write(self, bytes: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.temporary(), bytes).map_err(Error::io(&self.path))?;
        self.commit()
    }

    /// Gives the [`temporary`](Self::temporary) file its name.
    pub(crate) fn commit(self) -> Result<()> {
        self.commit_with(&[])
    }

    /// Commits, and replaces or removes the sidecar files that describe the old contents.
    pub(crate) fn commit_with(self, sidecars: &[Sidecar]) -> Result<()> {
        self.stage(sidecars).map_err(Error::io(&self.path))?;
        let kept = |cause: &str| format!("{cause}. The finished file is kept as {}", self.temporary().display());
        // A rename that refuses to replace is missing on network shares and exFAT. The lock keeps other runs out
        // between this check and the rename.
        if !self.may_replace() {
            return Err(Error::in_file(&self.path, kept("it appeared during the run, and was left as it is")));
        }
        filesystem::rename(&self.temporary(), &self.path)
            .map_err(|error| Error::io(&self.path)(io::Error::new(error.kind(), kept(&error.to_string()))))?;
        for (index, (sidecar, text)) in sidecars.iter().enumerate() {
            let replaced = if text.is_some() {
                filesystem::rename(&self.staged(index), sidecar)
            } else {
                remove_if_present(sidecar)
            };
            replaced.map_err(Error::io(sidecar))?;
        }
        self.folder.finish().map_err(Error::io(&self.path))
    }

    /// Where the sidecar with this index waits to be renamed.
    fn staged(&self, index: usize) -> PathBuf {
        with_suffix(&self.temporary(), &format!(".sidecar{index}"))
    }

    /// Makes the file and its sidecars ready to be renamed.
    fn stage(&self, sidecars: &[Sidecar]) -> io::Result<()> {
        for (index, (old, text)) in sidecars.iter().enumerate() {
            let Some(text) = text else { continue };
            fs::write(self.staged(index), text)?;
            filesystem::copy_access(if old.exists() { old } else { &self.path }, &self.staged(index));
        }
        // Otherwise a power cut could leave the name on a file whose contents never reached the disk.
        filesystem::sync(&self.temporary())?;
        filesystem::copy_access(&self.path, &self.temporary());
        self.folder.record_complete()
    }

    fn may_replace(&self) -> bool {
        self.overwrite || !exists(&self.path) || WorkFolder::was_renamed_to(&self.path)
    }

    /// For a job that does not go on from the saved progress: it needs leave to replace what the saved job wrote.
    pub(crate) fn check_fresh_start(&self) -> Result<()> {
        if !self.overwrite && exists(&self.path) {
            Err(Error::OutputExists { path: self.path.clone() })
        } else {
            Ok(())
        }
    }

    /// Fails if the sidecar with this suffix is one of the inputs, or could not be replaced.
    pub(crate) fn check_sidecar(&self, suffix: &str) -> Result<()> {
        let sidecar = with_suffix(&self.path, suffix);
        refuse_input(&sidecar, &self.inputs)?;
        filesystem::check_replaceable(&sidecar).map_err(Error::io(&sidecar))
    }

    /// The file of saved tiles. While it exists, the work folder outlives the run.
    pub(crate) fn journal(&self) -> PathBuf {
        self.folder.journal()
    }

    /// The bytes that are free on its disk, if the system tells.
    pub(crate) fn free_space(&self) -> Option<u64> {
        fs4::available_space(self.folder.path()).ok()
    }
}

/// Whether anything has this name, even a broken link.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn refuse_input(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    // Comparing opens both files, which would wait for ever on a pipe.
    let is_same = |input: &&PathBuf| input.is_file() && same_file::is_same_file(path, input).unwrap_or(false);
    match path.is_file().then(|| inputs.iter().find(is_same)).flatten() {
        Some(input) => Err(Error::in_file(path, format!("is the input {}, which is never replaced", input.display()))),
        None => Ok(()),
    }
}

fn check_name(path: &Path) -> Result<()> {
    if path.is_dir() || path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator) {
        Err(Error::in_file(path, "names a folder, not a file"))
    } else if path.exists() && !path.is_file() {
        Err(Error::in_file(path, "is not an ordinary file"))
    } else {
        Ok(())
    }
}
