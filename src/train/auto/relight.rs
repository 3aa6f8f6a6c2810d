//! Shows examples in other light, so that colours need not be exactly those that were labelled.

use ndarray::{Array3, Axis};

use crate::compute::{Bands, Tile};
use crate::model::feature_spec::FeatureSpec;

/// How far brightness swings along each axis, and how far each band swings by itself.
const BRIGHTNESS: f32 = 0.1;
const CAST: f32 = 0.03;

/// Multiplies a tile by slow waves, which add no edges. `phase` shifts them.
pub fn relight(spec: &FeatureSpec, tile: &mut Tile, phase: f32) {
    let zero = |band: usize| spec.fixed_point.as_ref().map_or(0.0, |points| points[band].apply(0.0) as f32);
    match &mut tile.bands {
        Bands::U8(bands) => multiply(bands, phase, zero, |value| value as u8),
        Bands::U16(bands) => multiply(bands, phase, zero, |value| value as u16),
        Bands::Ranks(_) => unreachable!("a recipe takes no ranks"),
    }
}

fn multiply<T: Copy + Into<f32>>(bands: &mut Array3<T>, phase: f32, zero: impl Fn(usize) -> f32, store: fn(f32) -> T) {
    for (band, mut plane) in bands.axis_iter_mut(Axis(0)).enumerate() {
        let (own, zero) = ((band % 4) as f32, zero(band));
        // Wavelengths of about 200 pixels, no two alike.
        let wave = |place: usize, shared: f32, alone: f32| {
            BRIGHTNESS * (place as f32 / shared + phase).sin() + CAST * (place as f32 / alone + phase * own).sin()
        };
        let across = Vec::from_iter((0..plane.ncols()).map(|col| wave(col, 31.0, 23.0 + 9.0 * own)));
        for (row, mut values) in plane.outer_iter_mut().enumerate() {
            let down = 1.0 + wave(row, 37.0, 41.0 - 7.0 * own);
            for (value, across) in values.iter_mut().zip(&across) {
                *value = store(zero + ((*value).into() - zero) * (down + across) + 0.5);
            }
        }
    }
}
