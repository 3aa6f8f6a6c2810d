//! A small picture of a class raster.

use std::collections::BTreeMap;
use std::path::Path;

use super::read::file::RasterFile;
use super::read::tiff;
use super::write::encode_png;
use crate::class::Class;
use crate::output::Output;
use crate::{Error, Rect, Result};

/// The most pixels along a preview's side.
const SIDE: usize = 2048;

/// Writes a PNG of at most 2048 pixels a side from the overviews of a class raster that a [`Writer`](super::Writer)
/// made. Pixels with no class are transparent.
pub fn write_preview(raster: &Path, classes: &[Class], output: Output) -> Result<()> {
    let overview = tiff::overview(&RasterFile::new(raster)?, SIDE)?;
    let (height, width) = (overview.layout.height, overview.layout.width);
    let opaque = |[red, green, blue]: [u8; 3]| [red, green, blue, u8::MAX];
    let colours: BTreeMap<i64, [u8; 4]> = classes.iter().map(|class| (class.code, opaque(class.colour))).collect();
    let mut pixels = Vec::with_capacity(height * width);
    for rows in Rect::of_size(height, width).tiles(64, width) {
        let codes = overview.read(rows)?.to_f64();
        for run in super::sample::flat(&codes)[..rows.area()].chunk_by(|a, b| a == b) {
            pixels.resize(pixels.len() + run.len(), colours.get(&(run[0] as i64)).copied().unwrap_or_default());
        }
    }
    let png =
        encode_png(height, width, pixels.as_flattened(), image::ColorType::Rgba8).map_err(Error::io(output.path()))?;
    output.write(png)
}
