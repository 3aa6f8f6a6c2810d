//! Reduces many bands to a few linear mixes of them, such as principal components, before the kernels see them.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::Array3;
use serde::{Deserialize, Serialize};

use crate::buffers;
use crate::raster::Samples;

/// The value that a component has at the bands' means: the middle of 16 bits.
const CENTRE: f32 = 32_768.0;

/// Linear mixes of an image's bands, in 16-bit fixed point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Projection {
    /// What is first subtracted from each band.
    pub means: Vec<f64>,
    /// For each component, the weight of each band.
    pub weights: Vec<Vec<f64>>,
}

impl Projection {
    /// The number of mixes.
    pub fn components(&self) -> usize {
        self.weights.len()
    }

    /// Whether it is for this many bands, and makes no more components than that.
    pub(crate) fn fits(&self, bands: usize) -> bool {
        (1..=bands).contains(&self.components())
            && self.weights.iter().chain([&self.means]).all(|row| row.len() == bands)
    }

    /// Components by rows by columns. Each pixel's sums are made in one order, so they do not depend on the tile.
    pub(crate) fn apply(&self, samples: &Samples) -> Array3<u16> {
        dispatch!(InstructionSet::new(), simd => match samples {
            Samples::U8(bands) => mix(simd, self, bands),
            Samples::U16(bands) => mix(simd, self, bands),
            Samples::F32(bands) => mix(simd, self, bands),
            Samples::F64(bands) => mix(simd, self, bands),
        })
    }
}

/// The pixels whose sums stay in the L1 cache, and the bands that are added to them in one pass.
const PIXELS: usize = 512;
const BANDS: usize = 4;

#[simd]
fn mix<S: Simd, T: Copy + Into<f64>>(_: S, projection: &Projection, bands: &Array3<T>) -> Array3<u16> {
    let ((count, height, width), Projection { means, weights }) = (bands.dim(), projection);
    let (mut components, area) = (buffers::take((weights.len(), height, width)), height * width);
    let (samples, out) = bands.as_slice().zip(components.as_slice_mut()).expect("arrays are in standard layout");
    let (mut sums, mut centred) = (vec![[0.0; PIXELS]; weights.len()], [[0.0; PIXELS]; BANDS]);
    for pixels in (0..area).step_by(PIXELS).map(|start| start..area.min(start + PIXELS)) {
        sums.fill([CENTRE + 0.5; PIXELS]);
        for first in (0..count).step_by(BANDS) {
            for (band, centred) in (first..).zip(&mut centred) {
                let Some(&mean) = means.get(band) else {
                    centred.fill(0.0);
                    continue;
                };
                for (value, &sample) in centred.iter_mut().zip(&samples[band * area..][pixels.clone()]) {
                    *value = (sample.into() - mean) as f32;
                }
            }
            for (sums, weights) in sums.iter_mut().zip(weights) {
                let weights: [f32; BANDS] =
                    std::array::from_fn(|at| weights.get(first + at).map_or(0.0, |&it| it as f32));
                for (pixel, sum) in sums.iter_mut().enumerate() {
                    for (weight, centred) in weights.iter().zip(&centred) {
                        *sum += weight * centred[pixel];
                    }
                }
            }
        }
        for (component, sums) in sums.iter().enumerate() {
            for (out, &sum) in out[component * area..][pixels.clone()].iter_mut().zip(sums) {
                *out = sum as u16;
            }
        }
    }
    components
}
