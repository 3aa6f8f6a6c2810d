//! Coarse coding of features as bits. Each feature is scaled to Sullins's S, from 0 to 8, and each of five overlapping
//! ranges of S gives one bit.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::compute::cpu::math::{Run, ZEROS, vectors};
use crate::compute::cpu::transpose::for_each_run;
use crate::learn::Options;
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
        // S is linear in ln(energy), ln(inertia + 0.01) and -ln(1.01 - correlation). `pole` is the value at which that
        // logarithm diverges.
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

/// Encodes a run of pixels into packed 32-bit words. They are stored as float bits so that they fit a [`Run`].
#[inline(always)]
pub fn encode_run<S: Simd>(simd: S, scales: &[Scale], features: &[Run], words: &mut Vec<Run>) {
    words.resize(scales.len().div_ceil(PER_WORD), ZEROS);
    for ((scales, features), out) in scales.chunks(PER_WORD).zip(features.chunks(PER_WORD)).zip(words) {
        let mut word = ZEROS;
        for (place, (scale, values)) in scales.iter().zip(features).enumerate() {
            for at in vectors::<S>() {
                let (values, mut bits) = (values.load(simd, at), S::u32s::splat(simd, 0));
                for (bit, (from, to)) in RANGES.into_iter().enumerate() {
                    let within = values.simd_ge(scale.value_at(from)) & values.simd_le(scale.value_at(to));
                    bits = within.select(bits | (1 << bit), bits);
                }
                word.store::<S>(at, S::f32s::from_bits(word.load(simd, at).to_bits() | bits << (place * BITS) as u32));
            }
        }
        *out = word;
    }
}

/// The packed bits of each example.
pub fn encode(scales: &[Scale], features: ArrayView2<f32>) -> Vec<Vec<u32>> {
    let (instruction_set, mut words, mut codes) = (InstructionSet::baseline(), Vec::new(), Vec::new());
    for_each_run(instruction_set, features, |runs, examples| {
        dispatch!(instruction_set, simd => encode_run(simd, scales, runs, &mut words));
        codes.extend((0..examples.len()).map(|lane| words.iter().map(|word| word.0[lane].to_bits()).collect()));
    });
    codes
}
