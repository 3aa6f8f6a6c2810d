//! An image at every scale, for display. The file's own overviews are used, and missing ones are built.

use std::fs::File;
use std::io;
use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::positioned::Positioned;
use super::sample::{flat, flat_mut, with_array};
use super::{Averaged, Info, Pixels, Samples, Source};
use crate::{Error, Rect, Result};

/// A level with no side over this is small enough to average as it is read.
const SMALL_SIDE: usize = 4096;
/// Each level that is built is this many times coarser than the one before, so all take a fifteenth of the raw image.
const STEP: usize = 4;
/// The rows of one piece of the building, and about its bytes.
const PIECE_ROWS: usize = 256;
const PIECE_BYTES: usize = 8 << 20;

/// An image and its overviews.
pub struct Pyramid {
    /// Finest first, each with the image's rows and columns in one of its pixels.
    levels: Vec<([f64; 2], Arc<dyn Source>)>,
    /// The last of the levels, which are blank until they are built.
    built: Vec<Arc<TemporaryRaster>>,
}

impl Pyramid {
    /// Takes the `overviews` that exist, and adds blank ones until the coarsest is small.
    pub fn new(image: Arc<dyn Source>, mut overviews: Vec<Box<dyn Source>>) -> Result<Self> {
        let Info { height, width, .. } = *image.info();
        // An overview's size is rounded, so a factor that is nearly whole is whole.
        let factor = |full: usize, reduced: usize| {
            let exact = full as f64 / reduced as f64;
            if (exact.round() * reduced as f64 - full as f64).abs() < exact.round() { exact.round() } else { exact }
        };
        overviews.sort_by_key(|overview| std::cmp::Reverse(overview.info().width));
        let (mut levels, mut built) = (vec![([1.0; 2], image)], Vec::new());
        for overview in overviews {
            let factors = [factor(height, overview.info().height), factor(width, overview.info().width)];
            levels.push((factors, overview.into()));
        }
        while let Some((factors, finer)) = levels.last().filter(|(_, level)| is_large(level.info())) {
            let level = Arc::new(TemporaryRaster::new(reduced(finer)?.info().clone()).map_err(in_temporary_folder)?);
            levels.push((factors.map(|factor| factor * STEP as f64), level.clone()));
            built.push(level);
        }
        Ok(Self { levels, built })
    }

    /// The image with `factor` by `factor` pixels averaged into one. Parts that are not built yet are invalid.
    pub fn at(&self, factor: usize) -> Result<Arc<dyn Source>> {
        let factor = factor as f64;
        let is_fine_enough = |(own, _): &&([f64; 2], _)| own.iter().all(|&own| own <= factor);
        let ([rows, columns], level) = self.levels.iter().rfind(is_fine_enough).unwrap_or(&self.levels[0]);
        if [*rows, *columns] == [factor; 2] {
            return Ok(level.clone());
        }
        Ok(Arc::new(Averaged::new(level.clone(), factor / rows, factor / columns)?))
    }

    /// The pieces to [`build`](Self::build), in reading order. There are none if the file's overviews are enough.
    pub fn pieces(&self) -> Vec<Rect> {
        let base = self.levels[self.levels.len() - self.built.len() - 1].1.info();
        let columns = (PIECE_BYTES / (PIECE_ROWS * base.pixel_bytes())).max(1).next_multiple_of(PIECE_ROWS);
        base.rect().tiles(PIECE_ROWS, columns).filter(|_| !self.built.is_empty()).collect()
    }

    /// Fills in one piece at every level that is built.
    pub fn build(&self, mut piece: Rect) -> Result<()> {
        let finer = &self.levels[self.levels.len() - self.built.len() - 1..];
        for (level, (_, finer)) in self.built.iter().zip(finer) {
            piece = piece.aligned(STEP).coarser(STEP);
            level.write(piece, &reduced(finer)?.read(piece)?).map_err(in_temporary_folder)?;
        }
        Ok(())
    }
}

fn is_large(info: &Info) -> bool {
    info.height.max(info.width) > SMALL_SIDE
}

fn reduced(level: &Arc<dyn Source>) -> Result<Averaged<&Arc<dyn Source>>> {
    Averaged::new(level, STEP as f64, STEP as f64)
}

fn in_temporary_folder(error: io::Error) -> Error {
    Error::io(&std::env::temp_dir())(error)
}

/// Raw pixels in a file with no name, which the system removes when the program ends. It holds the validity plane and
/// then each band, so what was never written is invalid.
struct TemporaryRaster {
    info: Info,
    file: File,
}

impl TemporaryRaster {
    fn new(info: Info) -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        file.set_len(info.rect().area() as u64 * (1 + info.pixel_bytes() as u64))?;
        Ok(Self { info, file })
    }

    /// Where a row of `rect` starts in the file: in a band, or in the validity plane if that is `None`.
    fn offset(&self, band: Option<usize>, row: usize, rect: Rect) -> u64 {
        let (area, pixel) = (self.info.rect().area(), row * self.info.width + rect.left as usize);
        band.map_or(pixel, |band| area + (band * area + pixel) * (self.info.pixel_bytes() / self.info.bands)) as u64
    }

    /// `rect` lies within the raster. Validity is written last, so that no reader sees a pixel half done.
    fn write(&self, rect: Rect, pixels: &Pixels) -> io::Result<()> {
        let bytes: &[u8] = with_array!(&pixels.samples, array => bytemuck::cast_slice(flat(array)));
        for (index, line) in bytes.chunks(bytes.len() / (self.info.bands * rect.height)).enumerate() {
            let row = rect.top as usize + index % rect.height;
            self.file.write_all_at(line, self.offset(Some(index / rect.height), row, rect))?;
        }
        let valid = pixels.valid.clone().unwrap_or_else(|| Array2::ones((rect.height, rect.width)));
        let mut lines = rect.rows().zip(flat(&valid).chunks(rect.width));
        lines.try_for_each(|(row, line)| self.file.write_all_at(line, self.offset(None, row, rect)))
    }
}

impl Source for TemporaryRaster {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let mut samples = Samples::zeros(self.info.sample_type, (self.info.bands, rect.height, rect.width));
        let mut valid = Array2::zeros((rect.height, rect.width));
        if let Some(inside) = rect.intersect(&self.info.rect()) {
            let part = inside.within(&rect);
            let read_plane = |band: Option<usize>, plane: &mut [u8]| {
                let size = plane.len() / rect.area();
                for (row, line) in inside.rows().zip(plane.chunks_mut(rect.width * size).skip(part.top as usize)) {
                    let line = &mut line[part.cols().start * size..part.cols().end * size];
                    self.file.read_exact_at(line, self.offset(band, row, inside)).map_err(in_temporary_folder)?;
                }
                Ok::<(), Error>(())
            };
            read_plane(None, flat_mut(&mut valid))?;
            with_array!(&mut samples, array => for (band, plane) in array.axis_iter_mut(Axis(0)).enumerate() {
                read_plane(Some(band), bytemuck::cast_slice_mut(plane.into_slice().expect("a new array is contiguous")))?;
            });
        }
        let mut pixels = Pixels { samples, valid: None };
        pixels.keep(valid);
        Ok(pixels)
    }
}
