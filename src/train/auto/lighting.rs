//! Photometric augmentation: some examples are measured in other light, so that the model tolerates another date.

use ndarray::{Array3, Axis};

use super::tuning::{LIGHTING_CAST, LIGHTING_GAIN};
use crate::Rect;
use crate::raster::Samples;

/// Multiplies the pixels of `rect` by slow waves, which add no edges: one for all bands, and a weaker one for each.
/// The waves are fixed to the image, so a pixel's light does not depend on the rectangle that it is read in.
pub fn vary(samples: &mut Samples, rect: Rect) {
    match samples {
        Samples::U8(bands) => multiply(bands, rect, |value| (value + 0.5) as u8),
        Samples::U16(bands) => multiply(bands, rect, |value| (value + 0.5) as u16),
        Samples::F32(bands) => multiply(bands, rect, |value| value as f32),
        Samples::F64(bands) => multiply(bands, rect, |value| value),
    }
}

fn multiply<T: Copy + Into<f64>>(bands: &mut Array3<T>, rect: Rect, store: impl Fn(f64) -> T) {
    for (band, mut plane) in bands.axis_iter_mut(Axis(0)).enumerate() {
        // Wavelengths of about 200 pixels, no two alike.
        let own = (band as f64 * 0.618_034).fract();
        let wave = |place: isize, shared: f64, alone: f64| {
            LIGHTING_GAIN * (place as f64 / shared).sin() + LIGHTING_CAST * (place as f64 / alone + 40.0 * own).sin()
        };
        let across = Vec::from_iter((rect.left..rect.right()).map(|col| wave(col, 31.0, 23.0 + 27.0 * own)));
        for (row, mut values) in (rect.top..).zip(plane.outer_iter_mut()) {
            let down = 1.0 + wave(row, 37.0, 41.0 - 21.0 * own);
            values
                .iter_mut()
                .zip(&across)
                .for_each(|(value, across)| *value = store((*value).into() * (down + across)));
        }
    }
}
