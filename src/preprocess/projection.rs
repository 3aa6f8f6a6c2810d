//! Reduces many bands to a few linear mixes of them, such as principal components, before the kernels see them.

use ndarray::{Array2, Array3, s};
use serde::{Deserialize, Serialize};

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
        match samples {
            Samples::U8(bands) => self.mix(bands),
            Samples::U16(bands) => self.mix(bands),
            Samples::F32(bands) => self.mix(bands),
            Samples::F64(bands) => self.mix(bands),
        }
    }

    fn mix<T: Copy + Into<f64>>(&self, bands: &Array3<T>) -> Array3<u16> {
        let (_, height, width) = bands.dim();
        let mut components = Array3::zeros((self.components(), height, width));
        let (mut sums, mut centred) = (Array2::zeros((self.components(), width)), vec![0.0; width]);
        for row in 0..height {
            sums.fill(CENTRE + 0.5);
            for (band, &mean) in self.means.iter().enumerate() {
                let line = bands.slice(s![band, row, ..]).to_slice().expect("samples are in standard layout");
                centred.iter_mut().zip(line).for_each(|(value, &sample)| *value = (sample.into() - mean) as f32);
                for (sums, weights) in sums.rows_mut().into_iter().zip(&self.weights) {
                    let (sums, weight) = (sums.into_slice().expect("a new array is contiguous"), weights[band] as f32);
                    sums.iter_mut().zip(&centred).for_each(|(sum, value)| *sum += weight * value);
                }
            }
            components.slice_mut(s![.., row, ..]).zip_mut_with(&sums, |component, &sum| *component = sum as u16);
        }
        components
    }
}
