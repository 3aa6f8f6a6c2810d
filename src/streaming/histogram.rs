//! The histogram pass over a whole image, for quantizers whose thresholds depend on all of its grey values.

use parking_lot::Mutex;

use super::tiling::{Demand, Tiling};
use crate::preprocess::{Grey, HistogramAccumulator};
use crate::raster::Source;
use crate::texture::{Histogram, Texture};
use crate::{Engine, Rect, Result};

/// Fits the grey levels of `texture` to the whole image's histogram, if its quantizer needs that.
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
    // Each worker reuses one accumulator, since a histogram of 16-bit values is too large to allocate for every tile.
    let idle = Mutex::new(Vec::new());
    Tiling::new(engine, image, area, Demand::READING)?.run(engine, "Counting grey values", |tile| {
        let mut accumulator = idle.lock().pop().unwrap_or_else(|| HistogramAccumulator::new(info.sample_type));
        accumulator.add(grey, &image.read(tile)?, None, (tile.top, tile.left));
        idle.lock().push(accumulator);
        Ok(())
    })?;
    Ok(HistogramAccumulator::merged(info.sample_type, idle.into_inner()))
}
