//! The pass over an image that counts its grey values, for levels that depend on all of it.

use parking_lot::Mutex;

use super::tiling::{Demand, Tiling};
use crate::preprocess::{Grey, HistogramAccumulator};
use crate::raster::Source;
use crate::texture::{Histogram, Texture};
use crate::{Engine, Rect, Result};

/// `texture` with any levels that wait for the whole image's histogram.
pub fn fitted(engine: &Engine, image: &dyn Source, texture: &Texture) -> Result<Texture> {
    if !texture.needs_histogram() {
        return Ok(texture.clone());
    }
    Ok(texture.fitted(&histogram(engine, image, &Grey::of(image.info(), texture.band)?)?))
}

/// The histogram of a whole image's grey values.
pub fn histogram(engine: &Engine, image: &dyn Source, grey: &Grey) -> Result<Histogram> {
    Ok(accumulate_histogram(engine, image, grey, image.info().rect())?.histogram())
}

/// Counts the grey values of `area`, in one streamed pass.
pub fn accumulate_histogram(
    engine: &Engine,
    image: &dyn Source,
    grey: &Grey,
    area: Rect,
) -> Result<HistogramAccumulator> {
    let info = image.info();
    // One for each worker, since a count of 16-bit values is too large to make for every tile.
    let idle = Mutex::new(Vec::new());
    Tiling::new(engine, image, area, Demand::READING)?.run(engine, "Counting grey values", |tile| {
        let mut accumulator = idle.lock().pop().unwrap_or_else(|| HistogramAccumulator::new(info.sample_type));
        accumulator.add(grey, &image.read(tile)?, None, (tile.top, tile.left));
        idle.lock().push(accumulator);
        Ok(())
    })?;
    Ok(HistogramAccumulator::merged(info.sample_type, idle.into_inner()))
}
