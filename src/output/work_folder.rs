//! The locked folder in which an output is built.
//!
//! It holds `lock`, `output` (the file so far), `journal` (saved tiles) and `complete`. That last file lists the size
//! and time of each finished `output`, just before it is renamed. If the run is then killed while it renames its other
//! outputs, the next run can tell that the file under the output's name is the job's own, and may replace it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::UNIX_EPOCH;

use same_file::Handle;

use super::Output;
use super::filesystem::{self, remove_if_present, with_suffix};
use crate::{Error, Result};

const SUFFIX: &str = ".texseg-part";
const COMPLETE: &str = "complete";

#[derive(Debug)]
pub(super) struct WorkFolder {
    path: PathBuf,
    /// `None` only while it is being dropped.
    lock: Option<Handle>,
    /// Whether a [`Batch`] keeps the saved progress until the job's other outputs have their names too.
    in_batch: AtomicBool,
}

impl WorkFolder {
    /// Makes or reuses the folder for the output `target`, and locks it. Fails with `WouldBlock` if another run has it.
    pub fn open(target: &Path) -> io::Result<Self> {
        let path = with_suffix(target, SUFFIX);
        match fs::create_dir(&path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists || path.is_symlink() => return Err(error),
            _ => {}
        }
        let folder = Self { lock: Some(filesystem::lock(&path.join("lock"))?), path, in_batch: false.into() };
        filesystem::hide_if_private(target, &folder.path);
        if !Self::was_renamed_to(target) {
            remove_if_present(&folder.path.join(COMPLETE))?;
        }
        if !folder.journal().exists() {
            remove_if_present(&folder.output())?;
        }
        Ok(folder)
    }

    /// Whether the file at `target` came from its work folder, in a run that did not get to its end.
    pub fn was_renamed_to(target: &Path) -> bool {
        let listed = fs::read_to_string(with_suffix(target, SUFFIX).join(COMPLETE));
        listed.is_ok_and(|listed| stamp(target).is_ok_and(|stamp| listed.lines().any(|line| line == stamp)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn output(&self) -> PathBuf {
        self.path.join("output")
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    /// Notes that the output is complete. From now on the folder outlives a failure.
    pub fn record_complete(&self) -> io::Result<()> {
        let mut list = File::options().append(true).create(true).open(self.path.join(COMPLETE))?;
        writeln!(list, "{}", stamp(&self.output())?)
    }

    /// Lets go of the saved progress, once the output has its name.
    pub fn finish(&self) -> io::Result<()> {
        if self.in_batch.load(Ordering::Relaxed) {
            return Ok(());
        }
        remove_if_present(&self.path.join(COMPLETE)).and_then(|()| remove_if_present(&self.journal()))
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        if !self.journal().exists() && !self.path.join(COMPLETE).exists() {
            // A failure cannot be reported from here, and the next run reuses whatever stays.
            fs::remove_dir_all(&self.path).ok();
            // On NFS, SMB and FAT a deleted file stays in its folder until it is closed, so try again after that.
            self.lock = None;
            fs::remove_dir(&self.path).ok();
        }
    }
}

/// A file's size and time of change, which renaming does not alter.
fn stamp(path: &Path) -> io::Result<String> {
    let metadata = path.symlink_metadata()?;
    Ok(format!("{} {:?}", metadata.len(), metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default()))
}

/// The outputs of one job. Each keeps its saved progress until all have their names, so that a run which stops
/// between two renames can be resumed.
pub(crate) struct Batch(Vec<Arc<WorkFolder>>);

impl Batch {
    pub fn of<'a>(outputs: impl IntoIterator<Item = &'a Output>) -> Self {
        let folders = Vec::from_iter(outputs.into_iter().map(|output| Arc::clone(&output.folder)));
        folders.iter().for_each(|folder| folder.in_batch.store(true, Ordering::Relaxed));
        Self(folders)
    }

    /// To be called once every output is committed.
    pub fn finish(self) -> Result<()> {
        self.0.iter().try_for_each(|folder| {
            folder.in_batch.store(false, Ordering::Relaxed);
            folder.finish().map_err(Error::io(&folder.path))
        })
    }
}
