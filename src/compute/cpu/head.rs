//! A network after its first layer's sums: activations, later layers and the decision.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::math::{RUN, Run, normalize, round, sigmoid, softmax, vectors};
use super::product::{Rows, Sizes, add_product};
use super::scores::Scores;
use crate::compute::CERTAIN;
use crate::learn::network::{Activation, Block, Shape};

/// A network's later layers, with room for their values over one run of pixels.
pub struct Head<'a> {
    activation: Activation,
    weights: &'a [f32],
    /// The weights after the first layer's.
    blocks: Vec<Block>,
    /// Each layer's units, and then a run of ones that the next layer's biases multiply.
    layers: Vec<Vec<Run>>,
}

impl<'a> Head<'a> {
    pub fn new(shape: &Shape, weights: &'a [f32]) -> Self {
        let sizes = std::iter::once(shape.hidden()).chain(shape.later.iter().copied());
        Self {
            activation: shape.activation,
            weights,
            blocks: shape.blocks().split_off(shape.first.len()),
            layers: sizes.map(|units| vec![Run([1.0; RUN]); units + 1]).collect(),
        }
    }

    /// Scores `count` cells from `(row, col)` rightwards. `sums` has each hidden unit's inputs, bias included,
    /// in rows that are `stride` apart and have room for a multiple of [`RUN`].
    pub fn score(
        &mut self,
        level: Level,
        (sums, stride): (&[f32], usize),
        count: usize,
        scores: &mut Scores,
        (row, col): (usize, usize),
    ) {
        dispatch!(level, simd => score_row(simd, self, Rows { values: sums, stride }, count, scores, row, col));
    }

    /// The units of a layer, counted from the first hidden one. The last has no activation.
    #[inline(always)]
    pub fn layer(&mut self, layer: usize) -> &mut [Run] {
        self.layers[layer].split_last_mut().map_or(&mut [], |(_ones, units)| units)
    }

    /// Takes the first layer's sums for one run through to the output units' sums.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, sums: Rows) -> &mut [Run] {
        let activation = self.activation;
        for (unit, values) in self.layer(0).iter_mut().enumerate() {
            values.0.copy_from_slice(&sums.values[unit * sums.stride..][..RUN]);
            activate(simd, activation, values);
        }
        let last = self.blocks.len();
        for block in &self.blocks {
            let (before, after) = self.layers.split_at_mut(block.layer);
            let units = &mut after[0][..block.units];
            units.fill(Run([0.0; RUN]));
            let sizes = Sizes { rows: block.units, inner: block.inputs + 1, columns: RUN };
            let weights = Rows { values: &self.weights[block.weights()], stride: block.inputs + 1 };
            let inputs = Rows { values: bytemuck::cast_slice(&before[block.layer - 1]), stride: RUN };
            add_product(simd, sizes, weights, inputs, bytemuck::cast_slice_mut(units), RUN);
            if block.layer < last {
                for values in units {
                    activate(simd, activation, values);
                }
            }
        }
        self.layer(last)
    }
}

#[inline(always)]
pub fn activate<S: Simd>(simd: S, activation: Activation, values: &mut Run) {
    for at in vectors::<S>() {
        let sum = values.load(simd, at);
        values.store::<S>(at, if activation == Activation::Relu { sum.max(0.0) } else { sigmoid::<S>(sum) });
    }
}

/// Turns the output units' sums into probabilities.
#[inline(always)]
pub fn to_probabilities<S: Simd>(simd: S, activation: Activation, outputs: &mut [Run]) {
    if activation == Activation::Relu {
        return softmax(simd, outputs);
    }
    for values in outputs.iter_mut() {
        activate(simd, activation, values);
    }
    normalize(simd, outputs);
}

/// The first of the largest outputs, for each pixel of a run.
#[inline(always)]
pub fn largest<S: Simd>(simd: S, outputs: &[Run]) -> [u8; RUN] {
    let mut classes = [0; RUN];
    for at in vectors::<S>() {
        let (mut best, mut class) = (outputs[0].load(simd, at), S::i32s::splat(simd, 0));
        for (index, output) in outputs.iter().enumerate().skip(1) {
            let output = output.load(simd, at);
            class = output.simd_gt(best).select(S::i32s::splat(simd, index as i32), class);
            best = best.max(output);
        }
        class.store_slice(&mut classes[at..at + S::i32s::LEN]);
    }
    let mut bytes = [0; RUN];
    for (byte, class) in bytes.iter_mut().zip(classes) {
        *byte = class as u8;
    }
    bytes
}

/// A run of probabilities in fixed point.
#[inline(always)]
pub fn to_fixed(probabilities: &Run) -> [u16; RUN] {
    let mut fixed = [0; RUN];
    for (fixed, probability) in fixed.iter_mut().zip(probabilities.0) {
        *fixed = round(probability * CERTAIN as f32) as u16;
    }
    fixed
}

/// Copies as much of a run as `out` has room for, without a call for whole runs.
#[inline(always)]
pub fn put<T: Copy>(run: &[T; RUN], out: &mut [T]) {
    match out.first_chunk_mut() {
        Some(whole) => *whole = *run,
        None => out.copy_from_slice(&run[..out.len()]),
    }
}

#[simd]
fn score_row<S: Simd>(simd: S, head: &mut Head, sums: Rows, count: usize, scores: &mut Scores, row: usize, col: usize) {
    let activation = head.activation;
    for start in (0..count).step_by(RUN) {
        let outputs = head.forward(simd, Rows { values: &sums.values[start..], ..sums });
        if let Some(classes) = &mut scores.classes {
            let first = row * classes.ncols() + col;
            let classes = classes.as_slice_mut().expect("scores are in standard layout");
            put(&largest(simd, outputs), &mut classes[first + start..first + count]);
        }
        if let Some(probabilities) = &mut scores.probabilities {
            let (_, height, width) = probabilities.dim();
            let first = row * width + col;
            let planes = probabilities.as_slice_mut().expect("scores are in standard layout");
            to_probabilities(simd, activation, outputs);
            for (class, output) in outputs.iter().enumerate() {
                put(&to_fixed(output), &mut planes[class * height * width..][first + start..first + count]);
            }
        }
    }
}
