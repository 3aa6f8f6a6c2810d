//! Tiles of the image for display: three bands, stretched to 8 bits, as a PNG.

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use ndarray::{Array3, Axis};
use serde::Deserialize;

use super::images::ViewedImage;
use super::job::Job;
use crate::limits::within;
use crate::preprocess::ValueSample;
use crate::raster::{SampleType, Samples, Source};
use crate::{Engine, Error, Rect, Result, limits};

/// The side of a tile in the screen's pixels.
const SIDE: usize = 512;
/// The most bytes that are read at a time, so that hundreds of bands fit in memory.
const STRIP_BYTES: usize = 4 << 20;
/// The stretch is taken from this many patches down and across.
const PATCHES: usize = 6;

#[derive(Deserialize)]
pub struct ImageTile {
    image: usize,
    /// The image's pixels along the side of one of the tile's.
    step: usize,
    row: usize,
    col: usize,
    red: usize,
    green: usize,
    blue: usize,
    /// The share of each band's values that is clipped at either end. With none, 8-bit values are shown as they are.
    clip: Option<f64>,
}

impl ImageTile {
    pub fn render(&self, job: &Job) -> Result<Vec<u8>> {
        let (image, bands) = (job.images.view(self.image)?, [self.red, self.green, self.blue]);
        bands.iter().try_for_each(|&band| within("a band's index", band, 0..=image.info().bands - 1))?;
        let level = image.overviews()?.pyramid.at(checked_step(self.step)?)?;
        // An overview may be a pixel smaller than this, and what it lacks is left clear.
        let whole = image.info().rect().aligned(self.step).coarser(self.step);
        let rect = tile_rect(whole, self.row, self.col)?;
        let ranges = self.ranges(&job.tile_engine, image)?;
        let mut rgba = vec![[u8::MAX; 4]; rect.area()];
        let rows = (STRIP_BYTES / (rect.width * image.info().pixel_bytes())).max(1);
        for (strip, rgba) in rect.tiles(rows, rect.width).zip(rgba.chunks_mut(rows * rect.width)) {
            job.images.urgency.note();
            let pixels = level.read(strip)?;
            for (channel, band) in bands.into_iter().enumerate() {
                let out = rgba.iter_mut().map(|pixel| &mut pixel[channel]);
                match &pixels.samples {
                    Samples::U8(samples) => stretch(samples, band, ranges[band], out),
                    Samples::U16(samples) => stretch(samples, band, ranges[band], out),
                    Samples::F32(samples) => stretch(samples, band, ranges[band], out),
                    Samples::F64(samples) => stretch(samples, band, ranges[band], out),
                }
            }
            rgba.iter_mut()
                .zip(pixels.valid.iter().flatten())
                .filter(|(_, valid)| **valid == 0)
                .for_each(|(pixel, _)| *pixel = [0; 4]);
        }
        let mut png = Vec::new();
        PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up)
            .write_image(rgba.as_flattened(), rect.width as u32, rect.height as u32, ExtendedColorType::Rgba8)
            .map_err(|error| Error::input(error.to_string()))?;
        Ok(png)
    }

    /// The values of each band that become black and white.
    fn ranges(&self, engine: &Engine, image: &ViewedImage) -> Result<Vec<[f64; 2]>> {
        let as_stored = vec![[0.0, 255.0]; image.info().bands];
        if self.clip.is_none() && image.info().sample_type == SampleType::U8 {
            return Ok(as_stored);
        }
        let values = match image.values.get() {
            Some(values) => values,
            None => ValueSample::grid(engine, image, PATCHES, 1).map(|sample| image.values.get_or_init(|| sample))?,
        };
        let clip = self.clip.filter(|clip| (0.0..0.5).contains(clip)).unwrap_or(0.0);
        Ok(values.ranges_without_fill(clip).unwrap_or(as_stored))
    }
}

fn stretch<'a, T: Copy + Into<f64>>(
    samples: &Array3<T>,
    band: usize,
    [low, high]: [f64; 2],
    out: impl Iterator<Item = &'a mut u8>,
) {
    let (plane, gain) = (samples.index_axis(Axis(0), band), 255.0 / (high - low).max(f64::MIN_POSITIVE.sqrt()));
    let values = plane.to_slice().expect("pixels are in standard layout");
    out.zip(values).for_each(|(out, &value)| *out = ((value.into() - low) * gain + 0.5) as u8);
}

/// Refuses a step that the page would never ask for.
pub fn checked_step(step: usize) -> Result<usize> {
    within("a tile's step", step, 1..=limits::IMAGE_SIDE).map(|()| step)
}

/// The part of `whole` that the tile in this row and column covers.
fn tile_rect(whole: Rect, row: usize, col: usize) -> Result<Rect> {
    within("a tile's row", row, 0..=(whole.height - 1) / SIDE)?;
    within("a tile's column", col, 0..=(whole.width - 1) / SIDE)?;
    let (top, left) = (row * SIDE, col * SIDE);
    Ok(Rect::new(top as isize, left as isize, SIDE.min(whole.height - top), SIDE.min(whole.width - left)))
}
