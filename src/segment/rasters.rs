//! The rasters of one job, which are resumed, finished or given up together.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use crate::message::{message, option};
use crate::output::Output;
use crate::raster::{Content, Info, Resume, Sealed, WriteOptions, Writer};
use crate::{Engine, Error, Rect, Result};

/// What a job's pixels come from, so that saved progress is only used for the same job.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// The files of the image and the region. Their sizes and times of change stand for their contents.
    pub files: Vec<PathBuf>,
    /// Whatever else changes how they are read, in any words.
    pub settings: String,
    /// Whether to go on from saved progress.
    pub resume: bool,
}

impl Provenance {
    pub(super) fn resume(&self, job: &str) -> Result<Resume> {
        let mut hasher = DefaultHasher::new();
        (job, &self.settings).hash(&mut hasher);
        for file in &self.files {
            let metadata = file.metadata().map_err(Error::io(file))?;
            (file.file_name(), metadata.len(), metadata.modified().ok()).hash(&mut hasher);
        }
        Ok(Resume { fingerprint: format!("{:016x}", hasher.finish()), go_on: self.resume })
    }
}

/// Rasters on one grid.
pub(super) struct Rasters {
    /// Each with whether it goes on from an earlier run.
    writers: Vec<(Writer, bool)>,
    /// Whether a later run could use what this one leaves.
    worth_keeping: bool,
}

impl Rasters {
    pub fn create(
        engine: &Engine,
        grid: &Info,
        outputs: Vec<(Output, Content)>,
        options: &WriteOptions,
    ) -> Result<Self> {
        let go_on = options.resume.as_ref().is_some_and(|resume| resume.go_on);
        let mut rasters = Self { writers: Vec::new(), worth_keeping: false };
        for (output, content) in outputs {
            let saved = output.has_saved_progress();
            if saved && !go_on {
                engine.warn(message!(
                    "{}: an interrupted run saved its progress, which {} would use; starting again",
                    output.path().display().to_string(),
                    option("resume").on()
                ));
            }
            let writer = Writer::create(output, grid.height, grid.width, &grid.georef, content, options)?;
            writer.space_warning().inspect(|warning| engine.warn(&**warning));
            rasters.writers.push((writer, saved && go_on));
        }
        Ok(rasters)
    }

    pub fn get(&self, index: usize) -> &Writer {
        &self.writers[index].0
    }

    /// Whether every raster has all of `rect`.
    pub fn have(&self, rect: Rect) -> bool {
        self.writers.iter().all(|(writer, _)| writer.has(rect))
    }

    /// Completes them all once `fill` has written every pixel. None has its name yet.
    pub fn seal(mut self, engine: &Engine, fill: impl FnOnce(&Self) -> Result<()>) -> Result<Vec<Sealed>> {
        let filled = fill(&self);
        // Faulty input fails again until it is changed, and then the progress is of no use.
        self.worth_keeping =
            !matches!(filled, Err(Error::Input { .. } | Error::Usage { .. } | Error::OutOfRange { .. }));
        filled?;
        let writers = std::mem::take(&mut self.writers);
        engine.install(|| writers.into_iter().map(|(writer, _)| writer.seal()).collect())
    }
}

impl Drop for Rasters {
    fn drop(&mut self) {
        for (writer, resumed) in self.writers.drain(..) {
            if !resumed && !self.worth_keeping {
                writer.discard();
            }
        }
    }
}
