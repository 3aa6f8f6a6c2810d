//! Features as bits: each is mapped to S in 0 to 8, and five overlapping ranges of S give five bits.

use fearless_simd::{Level, dispatch, prelude::*, u32x16};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::learn::Options;
use crate::learn::columns::{Column, Columns, RUN};
use crate::texture::{Quantity, Statistic};

/// The bits of one feature.
pub const BITS: usize = 5;
/// The features that one word holds, the first in its lowest bits.
pub const PER_WORD: usize = 6;
/// Each bit is set from one whole S to another, both included. 0 and 8 stand for no bound.
pub const RANGES: [(usize, usize); BITS] = [(0, 4), (1, 5), (2, 6), (3, 7), (4, 8)];

/// The values of one feature at which S is 1 to 7. Comparing with them saves a logarithm for each pixel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale(pub [f32; 7]);

impl Scale {
    /// Each feature's scale, from its range among the examples.
    pub fn fit(features: ArrayView2<f32>, options: &Options) -> Vec<Self> {
        let mut ranges = vec![(f32::MAX, f32::MIN); features.ncols()];
        for row in features.rows() {
            for ((low, high), &value) in ranges.iter_mut().zip(row) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        let quantity = |feature: usize| options.features.get(feature).map(|feature| feature.quantity);
        ranges.iter().enumerate().map(|(feature, &range)| Self::spanning(range, quantity(feature))).collect()
    }

    fn spanning((low, high): (f32, f32), quantity: Option<Quantity>) -> Self {
        let (low, high) = (f64::from(low), f64::from(high));
        // S follows ln(energy), ln(inertia + 0.01) and -ln(1.01 - correlation): the log distance from a pole.
        let pole = match quantity {
            Some(Quantity::Statistic(Statistic::Energy)) => Some(0.0),
            Some(Quantity::Statistic(Statistic::Inertia)) => Some(-0.01),
            Some(Quantity::Statistic(Statistic::Correlation)) => Some(1.01),
            _ => None,
        };
        let at = |share: f64| match pole.filter(|pole| !(low..=high).contains(pole)) {
            Some(pole) => pole + (low - pole) * ((high - pole) / (low - pole)).powf(share),
            None => low + (high - low) * share,
        };
        Self(std::array::from_fn(|step| at((step + 1) as f64 / 8.0) as f32))
    }

    /// The value at a whole S. It is infinite at the ends, since pixels may lie beyond the training range.
    #[inline(always)]
    pub fn value_at(&self, step: usize) -> f32 {
        match step {
            0 => f32::NEG_INFINITY,
            1..8 => self.0[step - 1],
            _ => f32::INFINITY,
        }
    }
}

/// The words of a run of pixels.
#[inline(always)]
pub fn encode_run<S: Simd>(simd: S, scales: &[Scale], columns: &[Column], words: &mut Vec<[u32x16<S>; 2]>) {
    let zero = u32x16::splat(simd, 0);
    words.clear();
    for (scales, columns) in scales.chunks(PER_WORD).zip(columns.chunks(PER_WORD)) {
        let mut word = [zero; 2];
        for (place, (scale, column)) in scales.iter().zip(columns).enumerate() {
            for (word, values) in word.iter_mut().zip(column.load(simd)) {
                let mut bits = zero;
                for (bit, (from, to)) in RANGES.into_iter().enumerate() {
                    let within = values.simd_ge(scale.value_at(from)) & values.simd_le(scale.value_at(to));
                    bits = within.select(bits | (1 << bit), bits);
                }
                *word |= bits << (place * BITS) as u32;
            }
        }
        words.push(word);
    }
}

/// Each example's words.
pub fn encode(scales: &[Scale], features: ArrayView2<f32>) -> Vec<Vec<u32>> {
    let (count, mut columns, mut codes) = (features.nrows(), Columns::new(features), Vec::new());
    dispatch!(Level::baseline(), simd => {
        let mut words = Vec::new();
        for run in 0..count.div_ceil(RUN) {
            encode_run(simd, scales, columns.of_run(simd, run), &mut words);
            for half in 0..2 {
                codes.extend((0..RUN / 2).map(|lane| words.iter().map(|word| word[half][lane]).collect()));
            }
        }
    });
    codes.truncate(count);
    codes
}
