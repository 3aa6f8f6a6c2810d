//! A small picture of a class raster.

use std::collections::BTreeMap;
use std::path::Path;

use super::read::input::Input;
use super::read::tiff;
use super::write::encode_png;
use crate::class::{Class, NO_CLASS};
use crate::output::Output;
use crate::{Error, Rect, Result};

/// The most pixels along a preview's side.
const SIDE: usize = 2048;

/// Writes a PNG of at most 2048 pixels a side from the overviews of a class raster that a [`Writer`](super::Writer)
/// made. Pixels with no class are transparent.
pub fn write_preview(raster: &Path, classes: &[Class], output: Output) -> Result<()> {
    let overview = tiff::overview(&Input::new(raster)?, SIDE)?;
    let (height, width) = (overview.layout.height, overview.layout.width);
    let index_of: BTreeMap<i64, u8> = classes.iter().map(|class| class.code).zip(0..NO_CLASS).collect();
    let (none, mut indices) = (index_of.len() as u8, Vec::with_capacity(height * width));
    for rows in Rect::of_size(height, width).tiles(64, width) {
        let codes = overview.read(rows)?.to_f64();
        for run in super::sample::flat(&codes)[..rows.area()].chunk_by(|a, b| a == b) {
            indices.resize(indices.len() + run.len(), index_of.get(&(run[0] as i64)).copied().unwrap_or(none));
        }
    }
    let colours: Vec<u8> = classes.iter().take(none.into()).flat_map(|class| class.colour).chain([0; 3]).collect();
    let alphas: Vec<u8> = (0..=none).map(|index| if index == none { 0 } else { u8::MAX }).collect();
    let png = encode_png(height, width, &indices, |encoder| {
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(colours);
        encoder.set_trns(alphas);
    });
    let png = png.map_err(Error::io(output.path()))?;
    output.write(png)
}
