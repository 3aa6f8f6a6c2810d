//! The rasters of one job, which are resumed, finished or given up together.

use crate::output::Output;
use crate::raster::{Content, Info, Sealed, WriteOptions, Writer};
use crate::{Engine, Error, Rect, Result};

/// Rasters on one grid.
pub(crate) struct Rasters {
    writers: Vec<Writer>,
    /// Whether the job was stopped from outside, as by Ctrl-C or a full disk, so that a rerun is to be expected.
    interrupted: bool,
}

impl Rasters {
    pub fn create(
        engine: &Engine,
        grid: &Info,
        outputs: Vec<(Output, Content)>,
        options: &WriteOptions,
    ) -> Result<Self> {
        let mut rasters = Self { writers: Vec::new(), interrupted: false };
        for (output, content) in outputs {
            // A class map compresses so well that it can fit the disk while its index does not fit in memory.
            if let Content::Classes(classes) = &content {
                engine.check_memory(&grid.name, Writer::class_index_bytes(grid.height, grid.width, classes.len()))?;
            }
            let writer = Writer::create(output, grid.height, grid.width, &grid.georef, content, options)?;
            writer.warnings().for_each(|warning| engine.warn(warning));
            rasters.writers.push(writer);
        }
        Ok(rasters)
    }

    pub fn get(&self, index: usize) -> &Writer {
        &self.writers[index]
    }

    /// Whether every raster has all of `rect`.
    pub fn have(&self, rect: Rect) -> bool {
        self.writers.iter().all(|writer| writer.has(rect))
    }

    /// Completes all the rasters once `fill` has written every pixel. They keep their temporary names until they are
    /// committed.
    pub fn seal(mut self, engine: &Engine, fill: impl FnOnce(&Self) -> Result<()>) -> Result<Vec<Sealed>> {
        let filled = fill(&self);
        self.interrupted = matches!(filled, Err(Error::Cancelled | Error::Io { .. } | Error::Device { .. }));
        filled?;
        let writers = std::mem::take(&mut self.writers);
        engine.install(|| writers.into_iter().map(Writer::seal).collect())
    }
}

impl Drop for Rasters {
    /// Finished tiles are always kept. A job that was refused before it finished one leaves nothing behind.
    fn drop(&mut self) {
        self.writers.drain(..).filter(|writer| !self.interrupted && writer.is_empty()).for_each(Writer::discard);
    }
}
