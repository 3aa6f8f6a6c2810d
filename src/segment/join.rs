//! Joins class rasters that were written piece by piece, as on a cluster.

use std::path::PathBuf;

use super::Segmentation;
use super::files::Summary;
use crate::class::NO_CLASS;
use crate::labels::ClassRaster;
use crate::output::Output;
use crate::raster::{Content, Info, WriteOptions, Writer};
use crate::{Error, Rect, Result, workers};

impl Segmentation<'_> {
    /// Joins `pieces` that [`window_to_files`](Self::window_to_files) wrote into one raster on `grid`. Each piece comes
    /// with its first row and column on that grid, which must be multiples of [`Writer::BLOCK`].
    pub fn join(&self, grid: &Info, pieces: &[(PathBuf, isize, isize)], output: Output) -> Result<Summary> {
        let content = Content::Classes(self.classes().to_vec());
        let writer = Writer::create(output, grid.height, grid.width, &grid.georef, content, &WriteOptions::default())?;
        self.engine.observer().begin("Joining", grid.rect().area() as u64);
        workers::map(self.engine.threads(), pieces, |(path, top, left)| {
            let piece = ClassRaster::open(path)?;
            piece.source.set_cache(0);
            let place = Rect { top: *top, left: *left, ..piece.info().rect() };
            if place.aligned(Writer::BLOCK).intersect(&grid.rect()) != Some(place) {
                return Err(Error::in_file(path, "it is not a piece of this map"));
            }
            piece.info().rect().tiles(Writer::BLOCK, Writer::BLOCK).try_for_each(|block| {
                let read = piece.read(block)?;
                let index = |key: &i64| self.classes().binary_search_by_key(key, |class| class.code);
                let mut table = [NO_CLASS; 256];
                table
                    .iter_mut()
                    .zip(&read.values)
                    .for_each(|(to, key)| *to = index(key).map_or(NO_CLASS, |at| at as u8));
                let classes = read.bytes.mapv_into(|byte| table[usize::from(byte)]);
                let block = Rect { top: top + block.top, left: left + block.left, ..block };
                writer.write_classes(block, classes.view())?;
                self.engine.advance(block.area() as u64)
            })
        })?;
        Ok(Summary::of(grid, self.classes(), &self.engine.install(|| writer.finish())?))
    }
}
